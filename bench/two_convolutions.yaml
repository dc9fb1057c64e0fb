# Two fused 3 x 3 convolutions for configs/arch/eyeriss_like.yaml, in tiles whose halos are kept or recomputed.
{% set ROWS = ROWS | default(8) %}
{% set COLUMNS = COLUMNS | default(8) %}
{% set KEEP = KEEP | default(True) %}
workload:
  rank_sizes: {H: 116, W: 116, Y: 114, X: 114, P: 112, Q: 112, R: 3, S: 3, C: 16, K: 16}
  bits_per_value: {All: 16}
  einsums:
  - "Mid[c, y, x] = Image[H: y + r, W: x + s] * First[c, r, s]"
  - "Out[k, p, q] = Mid[c, Y: p + r, X: q + s] * Second[k, c, r, s]"

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [Image, First, Second, Out]}
  - !Storage {component: Global, tensors: [First, Second]}
  - !Temporal {rank_variable: p, tile_shape: {{ROWS}}}
  - !Temporal {rank_variable: q, tile_shape: {{COLUMNS}}}
  - !Storage {component: Global, tensors: [Mid], retain: {{KEEP}}}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Storage {component: Global, tensors: [Image]}
      - !Temporal {rank_variable: y, tile_shape: 14}
      - !Spatial {rank_variable: r, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: y, tile_shape: 1, component: Array, name: Columns}
      - !Storage {component: WeightPad, tensors: [First]}
      - !Temporal {rank_variable: x, tile_shape: 1}
      - !Storage {component: InputPad, tensors: [Image], retain: true}
      - !Storage {component: SumPad, tensors: [Mid]}
      - !Compute {einsum: Mid, component: Mac}
    - !Nested
      nodes:
      - !Storage {component: Global, tensors: [Out]}
      - !Temporal {rank_variable: p, tile_shape: 14}
      - !Temporal {rank_variable: k, tile_shape: 4}
      - !Temporal {rank_variable: c, tile_shape: 4}
      - !Spatial {rank_variable: r, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: p, tile_shape: 1, component: Array, name: Columns}
      - !Storage {component: WeightPad, tensors: [Second]}
      - !Temporal {rank_variable: q, tile_shape: 1}
      - !Storage {component: InputPad, tensors: [Mid], retain: true}
      - !Storage {component: SumPad, tensors: [Out]}
      - !Compute {einsum: Out, component: Mac}
