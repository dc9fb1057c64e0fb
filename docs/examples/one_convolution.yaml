workload:
  rank_sizes: {H: 10, P: 8, R: 3}
  bits_per_value: {All: 8}
  einsums:
  - "Out[p] = In[H: p + r] * Taps[r]"
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Taps, Out]}
  - !Storage {component: Buffer, tensors: [Taps]}
  - !Temporal {rank_variable: p, tile_shape: 4}
  - !Storage {component: Buffer, tensors: [In, Out]}
  - !Spatial {rank_variable: p, tile_shape: 1, component: Array, name: Lanes}
  - !Compute {einsum: Out, component: Mac}
