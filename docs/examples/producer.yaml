workload:
  rank_sizes: {H: 16, Y: 14, P: 12, R: 3}
  bits_per_value: {All: 8}
  einsums:
  - "Mid[y] = In[H: y + r] * First[r]"
  - "Out[p] = Mid[Y: p + r] * Second[r]"
mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, First, Second, Out]}
  - !Temporal {rank_variable: p, tile_shape: 4}
  - !Storage {component: Buffer, tensors: [Mid], retain: {{KEEP | default(True)}}}
  - !Storage {component: Buffer, tensors: [In]}
  - !Sequential
    nodes:
    - !Nested {nodes: [!Compute {einsum: Mid, component: Mac}]}
    - !Nested {nodes: [!Compute {einsum: Out, component: Mac}]}
