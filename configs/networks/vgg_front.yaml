# The first five convolutions of VGG-16 with their two poolings, from a 224 x 224 x 3 image to 56 x 56 x 256,
# all fused: with line buffers by single output rows, or with recomputation by tiles of 14 x 14 outputs.
# ROWS and TILE change those sizes. Activations are left out.
#
#   polyfuse evaluate configs/arch/edge_npu.yaml configs/networks/vgg_front.yaml
#   polyfuse evaluate configs/arch/edge_npu.yaml configs/networks/vgg_front.yaml --set RECOMPUTE=True
#
# Notice that the only feature maps in Dram are the image and the result. With line buffers each crosses once,
# 150,528 and 802,816 values, and nothing is computed twice. With recomputation nothing is kept from tile to
# tile, and the halo grows layer by layer to 10 pixels a side, so the image is fetched as 284 x 284 x 3.
{% set SIZE = SIZE | default(224) %}
{% set CHANNELS = CHANNELS | default(64) %}
{% set RECOMPUTE = RECOMPUTE | default(False) %}
{% set TILE = TILE | default(14) %}
{% set ROWS = ROWS | default(1) %}
{% set PART = "parts/convolution_on_array.yaml" %}
{% set LAYERS = [
  {"name": "Conv1_1", "input": "Image", "size": SIZE, "c": 3, "k": CHANNELS},
  {"name": "Conv1_2", "input": "Conv1_1", "size": SIZE, "c": CHANNELS, "k": CHANNELS},
  {"name": "Pool1", "input": "Conv1_2", "size": SIZE // 2, "c": CHANNELS},
  {"name": "Conv2_1", "input": "Pool1", "size": SIZE // 2, "c": CHANNELS, "k": 2 * CHANNELS},
  {"name": "Conv2_2", "input": "Conv2_1", "size": SIZE // 2, "c": 2 * CHANNELS, "k": 2 * CHANNELS},
  {"name": "Pool2", "input": "Conv2_2", "size": SIZE // 4, "c": 2 * CHANNELS},
  {"name": "Conv3_1", "input": "Pool2", "size": SIZE // 4, "c": 2 * CHANNELS, "k": 4 * CHANNELS},
] %}
workload:
  rank_sizes: {R: 3, S: 3}
  bits_per_value: {All: 8}
  einsums:
{% for layer in LAYERS %}
{% if "k" in layer %}
  - einsum: "{{layer.name}}[C: k, H: p, W: q] =
      {{layer.input}}[c, H: p + r - 1, W: q + s - 1] * W{{layer.name[4:]}}[k, c, r, s]"
    tensor_accesses: [{name: {{layer.input}}, zero_padded: true}]
    rank_sizes: {H: {{layer.size}}, W: {{layer.size}}}
    iteration_space_shape: [0 <= c < {{layer.c}}, 0 <= k < {{layer.k}}]
{% else %}
  - einsum: "{{layer.name}}[c, H: p, W: q] = max({{layer.input}}[c, H: 2*p + r, W: 2*q + s])"
    iteration_space_shape: [0 <= c < {{layer.c}}, "0 <= p, q < {{layer.size}}", "0 <= r, s < 2"]
{% endif %}
{% endfor %}

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [Image, W1_1, W1_2, W2_1, W2_2, W3_1, Conv3_1]}
  - !Storage {component: Sram, tensors: [W1_1, W1_2, W2_1, W2_2, W3_1]}
{% if RECOMPUTE %}
  - !Temporal {rank_variable: p, tile_shape: {{TILE}}}
  - !Temporal {rank_variable: q, tile_shape: {{TILE}}}
{% else %}
  - !Temporal {rank_variable: p, tile_shape: {{ROWS}}}
{% endif %}
  - !Storage
    component: Sram
    tensors: [Image, Conv1_1, Conv1_2, Pool1, Conv2_1, Conv2_2, Pool2]
    retain: {{not RECOMPUTE}}
  - !Storage {component: Sram, tensors: [Conv3_1]}
  - !Sequential
    nodes:
{% for layer in LAYERS %}
{% if "k" in layer %}
    - {{include(PART, EINSUM=layer.name, WEIGHTS="W" ~ layer.name[4:], TAPS=["r", "s"])}}
{% else %}
    - !Nested
      nodes:
      - !Compute {einsum: {{layer.name}}, component: Vector}
{% endif %}
{% endfor %}
