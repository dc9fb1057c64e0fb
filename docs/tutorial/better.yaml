mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Up, Hidden]}
  - !Storage {component: Buffer, tensors: [Up]}
  - !Temporal {rank_variable: m, tile_shape: 4}
  - !Storage {component: Buffer, tensors: [In, Hidden]}
  - !Temporal {rank_variable: h, tile_shape: 8}
  - !Spatial {rank_variable: h, tile_shape: 1, component: Array, name: Lanes}
  - !Compute {einsum: Hidden, component: Mac}
