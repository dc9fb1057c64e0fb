mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Up, Down, Out]}
  - !Temporal {rank_variable: m, tile_shape: {{ROWS | default(32)}}}
  - !Storage {component: Buffer, tensors: [In, Out]}
  - !Temporal {rank_variable: h, tile_shape: 16}
  - !Storage {component: Buffer, tensors: [Hidden]}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Storage {component: Buffer, tensors: [Up]}
      - !Temporal {rank_variable: h, tile_shape: 8}
      - !Spatial {rank_variable: h, tile_shape: 1, component: Array, name: Lanes}
      - !Compute {einsum: Hidden, component: Mac}
    - !Nested
      nodes:
      - !Storage {component: Buffer, tensors: [Down]}
      - !Temporal {rank_variable: e, tile_shape: 8}
      - !Spatial {rank_variable: e, tile_shape: 1, component: Array, name: Lanes}
      - !Compute {einsum: Out, component: Mac}
