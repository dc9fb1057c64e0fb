# Causal attention over 131,072 tokens with 8 heads of width 128, or with WINDOW its sliding-window form.
# It is fused by blocks of queries m and keys p at two levels, so the scores never leave a core's memory.
# Probs stands for the exponential; the softmax's normalization is left out.
#
#   polyfuse evaluate configs/arch/tpu_like.yaml configs/networks/long_attention.yaml
#   polyfuse evaluate configs/arch/tpu_like.yaml configs/networks/long_attention.yaml --set WINDOW=4096
#
# Notice that a head has n (n + 1) / 2 scores, and with a window w (w + 1) / 2 + (n - w) w. Blocks outside the
# mask are skipped, so K and V are fetched for 528 of the 32 x 32 outer blocks, and with the window for 63.
{% set TOKENS = TOKENS | default(131072) %}
{% set WINDOW = WINDOW | default(None) %}
{% set HEADS = HEADS | default(8) %}
{% set WIDTH = WIDTH | default(128) %}
{% set BLOCK = BLOCK | default(4096) %}
{% set QUERIES = QUERIES | default(512) %}
{% set KEYS = KEYS | default(128) %}
workload:
  rank_sizes: {H: {{HEADS}}, M: {{TOKENS}}, P: {{TOKENS}}, D: {{WIDTH}}, E: {{WIDTH}}}
  bits_per_value: {All: 16}
  einsums:
  - einsum: Scores[h, m, p] = Q[h, m, d] * K[h, p, d]
    iteration_space_shape: &mask
    - p <= m
{% if WINDOW %}
    - m - p < {{WINDOW}}
{% endif %}
  - einsum: Probs[h, m, p] = exp(Scores[h, m, p])
    iteration_space_shape: *mask
  - einsum: Out[h, m, e] = Probs[h, m, p] * V[h, p, e]
    iteration_space_shape: *mask

mapping:
  nodes:
  - !Storage {component: Hbm, tensors: [Q, K, V, Out]}
  - !Temporal {rank_variable: h, tile_shape: 4}
  - !Temporal {rank_variable: m, tile_shape: {{BLOCK}}}
  - !Storage {component: Shared, tensors: [Q, Out]}
  - !Temporal {rank_variable: p, tile_shape: {{BLOCK}}}
  - !Storage {component: Shared, tensors: [K, V]}
  - !Spatial {rank_variable: h, tile_shape: 1, component: Core, name: Cores}
  - !Temporal {rank_variable: m, tile_shape: {{QUERIES}}}
  - !Storage {component: Local, tensors: [Q, Out]}
  - !Temporal {rank_variable: p, tile_shape: {{KEYS}}}
  - !Storage {component: Local, tensors: [K, V, Scores, Probs]}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Spatial {rank_variable: d, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: p, tile_shape: 1, component: Array, name: Columns}
      - !Storage {component: Register, tensors: [K]}
      - !Compute {einsum: Scores, component: Mac}
    - !Nested
      nodes:
      - !Compute {einsum: Probs, component: Vector}
    - !Nested
      nodes:
      - !Spatial {rank_variable: p, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: e, tile_shape: 1, component: Array, name: Columns}
      - !Storage {component: Register, tensors: [V]}
      - !Compute {einsum: Out, component: Mac}
