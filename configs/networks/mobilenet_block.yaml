# The inverted bottleneck that takes MobileNetV2 from 112 x 112 x 16 to 56 x 56 x 24: a 1 x 1 expansion to 96
# channels, a padded 3 x 3 depthwise convolution of stride 2 and a 1 x 1 projection. It is fused depth-first by
# tiles of 8 x 8 outputs. Activations and normalization are left out.
#
#   polyfuse evaluate configs/arch/edge_npu.yaml configs/networks/mobilenet_block.yaml
#
# Notice that Expanded, six times the size of the input, only ever exists as 17 x 17 x 96 values. The column
# that a tile shares with its left neighbour is kept. The row that it shares with the one above is long gone,
# so 6 rows are made twice: 6 x 112 x 96 x 16 = 1,032,192 recomputed operations.
{% set SIZE = SIZE | default(112) %}
{% set CHANNELS = CHANNELS | default(16) %}
{% set TILE = TILE | default(8) %}
{% set PART = "parts/convolution_on_array.yaml" %}
workload:
  rank_sizes:
    {H: {{SIZE}}, W: {{SIZE}}, P: {{(SIZE + 1) // 2}}, Q: {{(SIZE + 1) // 2}}, R: 3, S: 3,
     Cin: {{CHANNELS}}, C: {{6 * CHANNELS}}, K: {{3 * CHANNELS // 2}}}
  bits_per_value: {All: 8}
  einsums:
  - "Expanded[C: k, h, w] = In[Cin: c, h, w] * W1[C: k, Cin: c]"
  - einsum: "Filtered[c, p, q] = Expanded[c, H: 2*p + r - 1, W: 2*q + s - 1] * W2[c, r, s]"
    tensor_accesses: [{name: Expanded, zero_padded: true}]
  - Out[k, p, q] = Filtered[c, p, q] * W3[k, c]

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, W1, W2, W3, Out]}
  - !Storage {component: Sram, tensors: [W1, W2, W3]}
  - !Temporal {rank_variable: p, tile_shape: {{TILE}}}
  - !Temporal {rank_variable: q, tile_shape: {{TILE}}}
  - !Storage {component: Sram, tensors: [In, Expanded, Filtered, Out]}
  - !Sequential
    nodes:
    - {{include(PART, EINSUM="Expanded", WEIGHTS="W1", TAPS=[])}}
    # No sum over channels: the nine taps go across the rows instead.
    - !Nested
      nodes:
      - !Temporal {rank_variable: c, tile_shape: 32}
      - !Spatial {rank_variable: r, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: s, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: c, tile_shape: 1, component: Array, name: Columns}
      - !Storage {component: Register, tensors: [W2]}
      - !Compute {einsum: Filtered, component: Mac}
    - {{include(PART, EINSUM="Out", WEIGHTS="W3", TAPS=[])}}
