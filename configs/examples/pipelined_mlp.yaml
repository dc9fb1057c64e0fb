# Two matrix products on two units: while Second uses four rows of Hidden, First makes the next four.
# The costs are round numbers, and an operation takes 1 ns.
#
#   polyfuse evaluate configs/examples/pipelined_mlp.yaml
#   polyfuse evaluate configs/examples/pipelined_mlp.yaml --set PIPELINED=False
#
# Notice that the stages take 32,768 and 16,384 ns, but over 8 arrivals only 32,768 + 16,384 / 8 = 34,816 ns
# together. The same data moves as with PIPELINED=False, and the buffer leaks for less time. The price is a
# second tile of Hidden.
{% set PIPELINED = PIPELINED | default(True) %}
{% set ROWS = ROWS | default(32) %}
workload:
  rank_sizes: {M: {{ROWS}}, D: 16, H: 64, E: 8}
  bits_per_value: {All: 8}
  einsums:
  - Hidden[m, h] = In[m, d] * Up[d, h]
  - Out[m, e] = Hidden[m, h] * Down[h, e]

arch:
  nodes:
  - !Memory
    name: Dram
    size: inf
    bits_per_action: 8
    actions:
    - {name: read, energy: 100e-12, throughput: 1e9}
    - {name: write, energy: 100e-12, throughput: 1e9}
  - !Memory
    name: Buffer
    size: 4096 * 8
    bits_per_action: 8
    leak_power: 1e-3
    actions:
    - {name: read, energy: 2e-12, throughput: 32e9}
    - {name: write, energy: 2e-12, throughput: 32e9}
  - !Compute {name: First, actions: [{name: compute, energy: 1e-12, throughput: 1e9}]}
  - !Compute {name: Second, actions: [{name: compute, energy: 1e-12, throughput: 1e9}]}

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Up, Down, Out]}
  - !Storage {component: Buffer, tensors: [Up, Down]}
  - !Temporal {rank_variable: m, tile_shape: 4}
  - !Storage {component: Buffer, tensors: [In, Hidden, Out]}
  - {{"!Pipeline" if PIPELINED else "!Sequential"}}
    nodes:
    - !Nested
      nodes:
      - !Compute {einsum: Hidden, component: First}
    - !Nested
      nodes:
      - !Compute {einsum: Out, component: Second}
