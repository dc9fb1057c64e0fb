# In the style of a phone's neural engine: DRAM, one SRAM, a vector unit, and a 32 x 32 array in which every
# cell keeps one 8-bit weight.
# The sizes and costs are illustrative. They are not measurements of any chip.
variables:
  clock: 1e9
  sram_bytes: 2 * 2**20

arch:
  nodes:
  - !Memory
    name: Dram
    size: inf
    bits_per_action: 8
    actions:
    - {name: read, energy: 60e-12, throughput: 16 * clock}
    - {name: write, energy: 60e-12, throughput: 16 * clock}

  - !Memory
    name: Sram
    size: sram_bytes * 8
    bits_per_action: 8
    leak_power: 0.02
    actions:
    - {name: read, energy: 1.5e-12, throughput: 256 * clock}
    - {name: write, energy: 1.5e-12, throughput: 256 * clock}

  - !Compute
    name: Vector
    leak_power: 1e-3
    actions: [{name: compute, energy: 0.3e-12, throughput: 64 * clock}]

  - !Container
    name: Array
    spatial:
    - {name: Rows, fanout: 32}
    - {name: Columns, fanout: 32}

  - !Memory
    name: Register
    size: 8
    bits_per_action: 8
    leak_power: 1e-7
    actions:
    - {name: read, energy: 0.01e-12, throughput: inf}
    - {name: write, energy: 0.02e-12, throughput: inf}

  - !Compute
    name: Mac
    leak_power: 1e-6
    actions: [{name: compute, energy: 0.2e-12, throughput: clock}]
