# A mapping that breaks two of its architecture's constraints; docs/constraints.md explains them.
workload:
  rank_sizes: {M: 8, K: 4, N: 6}
  bits_per_value: 8
  einsums: ['C[m, n] = A[m, k] * B[k, n]']

arch:
  nodes:
  - !Memory {name: Dram, size: inf, component_class: Dummy, tensors: {keep: All}}
  - !Memory
    name: Buffer
    size: 1024
    component_class: Dummy
    tensors: {keep: Inputs, no_refetch_from_above: B}
  - !Compute {name: Mac, component_class: Dummy, spatial: [{name: X, fanout: 8, min_usage: 1}]}

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [A, B, C]}
  - !Temporal {rank_variable: m, tile_shape: 4}
  - !Storage {component: Buffer, tensors: [B]}
  - !Spatial {rank_variable: n, tile_shape: 1, component: Mac, name: X}
  - !Compute {einsum: C, component: Mac}
