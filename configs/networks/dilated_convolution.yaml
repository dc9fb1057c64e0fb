# A padded 3 x 3 convolution with its taps 6 pixels apart, on a 129 x 129 x 256 map as in a segmentation
# network. It runs by bands of four output rows, the last of which has only one.
#
#   polyfuse evaluate configs/arch/edge_npu.yaml configs/networks/dilated_convolution.yaml
#
# Notice that a band's tile of In is three separate runs of four rows: 12 rows, where a box would have 16.
# Each row is fetched once per row of taps that reaches it, which makes 3 x 129 - 2 x 6 = 375 rows.
{% set SIZE = SIZE | default(129) %}
{% set CHANNELS = CHANNELS | default(256) %}
{% set RATE = RATE | default(6) %}
{% set BAND = BAND | default(4) %}
workload:
  rank_sizes:
    {H: {{SIZE}}, W: {{SIZE}}, P: {{SIZE}}, Q: {{SIZE}}, R: 3, S: 3, C: {{CHANNELS}}, K: {{CHANNELS}}}
  bits_per_value: {All: 8}
  einsums:
  - einsum: "Out[k, p, q] = In[c, H: p + {{RATE}}*(r - 1), W: q + {{RATE}}*(s - 1)] * Taps[k, c, r, s]"
    tensor_accesses: [{name: In, zero_padded: true}]

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, Taps, Out]}
  - !Storage {component: Sram, tensors: [Taps]}
  - !Temporal {rank_variable: p, tile_shape: {{BAND}}}
  - !Storage {component: Sram, tensors: [In, Out]}
  - {{include("parts/convolution_on_array.yaml", EINSUM="Out", WEIGHTS="Taps", TAPS=["r", "s"])}}
