# Off-chip memory, one buffer and one multiplier. With TRAFFIC, the energy is the off-chip bits.
{% set ON_CHIP = 0 if TRAFFIC | default(False) else 1 %}
arch:
  nodes:
  - !Memory
    name: Dram
    size: inf
    leak_power: 0
    area: 0
    tensors: {keep: ~Intermediates, may_keep: All}
    actions:
    - {name: read, energy: {{1 + 99 * ON_CHIP}}, throughput: inf}
    - {name: write, energy: {{1 + 99 * ON_CHIP}}, throughput: inf}
  - !Memory
    name: Buffer
    size: {{KIB | default(32)}} * 1024 * 8
    leak_power: 0
    area: 0
    tensors: {keep: ~Dram, may_keep: All}
    actions:
    - {name: read, energy: {{ON_CHIP}}, throughput: inf}
    - {name: write, energy: {{ON_CHIP}}, throughput: inf}
  - !Compute
    name: Mac
    leak_power: 0
    area: 0
    actions: [{name: compute, energy: {{ON_CHIP}}, throughput: 1}]
