# The bottleneck that halves ResNet-50's maps from 56 x 56 x 256 to 28 x 28 x 512: a 1 x 1 convolution, a
# padded 3 x 3 one of stride 2 and another 1 x 1, added to a shortcut of stride 2. It is fused depth-first by
# bands of four output rows. Activations and normalization are left out.
#
#   polyfuse evaluate configs/arch/edge_npu.yaml configs/networks/resnet_bottleneck.yaml
#
# Notice that a band reads nine rows of Reduced but makes eight: the ninth is kept from the band before, or in
# the first band is padding, which takes no room. Both paths share one fetch of In, 56 x 56 x 256 values.
{% set SIZE = SIZE | default(56) %}
{% set CHANNELS = CHANNELS | default(128) %}
{% set BAND = BAND | default(4) %}
{% set PART = "parts/convolution_on_array.yaml" %}
workload:
  rank_sizes:
    {H: {{SIZE}}, W: {{SIZE}}, P: {{(SIZE + 1) // 2}}, Q: {{(SIZE + 1) // 2}}, R: 3, S: 3,
     Cin: {{2 * CHANNELS}}, Cmid: {{CHANNELS}}, Kmid: {{CHANNELS}}, Cout: {{4 * CHANNELS}}}
  bits_per_value: {All: 8}
  einsums:
  - "Reduced[Cmid: k, h, w] = In[Cin: c, h, w] * W1[Cmid: k, Cin: c]"
  - einsum: "Strided[Kmid: k, p, q] =
      Reduced[Cmid: c, H: 2*p + r - 1, W: 2*q + s - 1] * W2[Kmid: k, Cmid: c, r, s]"
    tensor_accesses: [{name: Reduced, zero_padded: true}]
  - "Expanded[Cout: k, p, q] = Strided[Kmid: c, p, q] * W3[Cout: k, Kmid: c]"
  - "Shortcut[Cout: k, p, q] = In[Cin: c, H: 2*p, W: 2*q] * W4[Cout: k, Cin: c]"
  - "Out[Cout: k, p, q] = Expanded[Cout: k, p, q] + Shortcut[Cout: k, p, q]"

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [In, W1, W2, W3, W4, Out]}
  - !Storage {component: Sram, tensors: [W1, W2, W3, W4]}
  - !Temporal {rank_variable: p, tile_shape: {{BAND}}}
  - !Storage {component: Sram, tensors: [In, Reduced, Strided, Expanded, Shortcut, Out]}
  - !Sequential
    nodes:
    - {{include(PART, EINSUM="Reduced", WEIGHTS="W1", TAPS=[])}}
    - {{include(PART, EINSUM="Strided", WEIGHTS="W2", TAPS=["r", "s"])}}
    - {{include(PART, EINSUM="Expanded", WEIGHTS="W3", TAPS=[])}}
    - {{include(PART, EINSUM="Shortcut", WEIGHTS="W4", TAPS=[])}}
    - !Nested
      nodes:
      - !Compute {einsum: Out, component: Vector}
