# Two fused matrix products for configs/arch/teaching.yaml, in the form that AccelForge reads too.
{% set ROWS = ROWS | default(16) %}
{% set HIDDEN = HIDDEN | default(32) %}
workload:
  rank_sizes: {M: 5040, D: 64, H: 5040, E: 64}
  bits_per_value: {All: 8}
  einsums:
  - Hidden[m, h] = In[m, d] * Up[d, h]
  - Out[m, e] = Hidden[m, h] * Down[h, e]

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Up, Down, Out]}
  - !Temporal {rank_variable: m, tile_shape: {{ROWS}}}
  - !Storage {component: Buffer, tensors: [In, Out]}
  - !Temporal {rank_variable: h, tile_shape: {{HIDDEN}}}
  - !Storage {component: Buffer, tensors: [Hidden]}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Storage {component: Buffer, tensors: [Up]}
      - !Temporal {rank_variable: m, tile_shape: 1}
      - !Temporal {rank_variable: h, tile_shape: 1}
      - !Temporal {rank_variable: d, tile_shape: 8}
      - !Spatial {rank_variable: d, tile_shape: 1, component: Array, name: Lanes}
      - !Compute {einsum: Hidden, component: Mac}
    - !Nested
      nodes:
      - !Storage {component: Buffer, tensors: [Down]}
      - !Temporal {rank_variable: m, tile_shape: 1}
      - !Temporal {rank_variable: h, tile_shape: 1}
      - !Temporal {rank_variable: e, tile_shape: 8}
      - !Spatial {rank_variable: e, tile_shape: 1, component: Array, name: Lanes}
      - !Compute {einsum: Out, component: Mac}
