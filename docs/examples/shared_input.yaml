workload:
  rank_sizes: {I: 8, P: 6, R: 3}
  bits_per_value: {All: 8}
  einsums:
  - "Blurred[p] = In[I: p + r] * Taps[r]"
  - Scaled[i] = In[i] * Gain[i]
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Taps, Gain, Blurred, Scaled]}
  - !Temporal {rank_variable: p, tile_shape: 2}
  - !Storage {component: Buffer, tensors: [In, Gain]}
  - !Sequential
    nodes:
    - !Nested {nodes: [!Compute {einsum: Blurred, component: Mac}]}
    - !Nested {nodes: [!Compute {einsum: Scaled, component: Mac}]}
