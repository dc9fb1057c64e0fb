{% set ROWS = ROWS | default(64) %}
variables: {tile: 8}
workload:
  rank_sizes: {M: {{ROWS}}, K: 32, N: 16}
  bits_per_value: {All: 8}
  einsums:
  - C[m, n] = A[m, k] * B[k, n]
arch:
  nodes:
  - !Memory
    name: Dram
    size: inf
    actions: [{name: read, energy: 9e-12, throughput: 1e9}, {name: write, energy: 9e-12, throughput: 1e9}]
  - !Memory {name: Buffer, size: 8 * 1024, component_class: Dummy}
  - !Compute {name: Mac, actions: [{name: compute, energy: 1e-12, throughput: 1e9}]}
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [A, B, C]}
  - !Temporal {rank_variable: m, tile_shape: tile}
  - !Storage {component: Buffer, tensors: [A, C]}
  - !Compute {einsum: C, component: Mac}
