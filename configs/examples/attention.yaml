# Causal attention, fused by blocks of queries and keys, so that the scores never leave the buffer.
# Probs stands for the exponential; the softmax's normalization is left out.
#
#   polyfuse evaluate configs/arch/teaching.yaml configs/examples/attention.yaml
#   polyfuse evaluate configs/arch/teaching.yaml configs/examples/attention.yaml --set CAUSAL=False
#
# Notice that only the triangle is counted: 32 x 33 / 2 = 528 scores, not 1,024. Blocks above the diagonal
# are skipped, so K and V are fetched for 10 of the 16 blocks. CAUSAL=False gives the square.
{% set TOKENS = TOKENS | default(32) %}
{% set CAUSAL = CAUSAL | default(True) %}
workload:
  rank_sizes: {M: {{TOKENS}}, P: {{TOKENS}}, D: 8, E: 8}
  bits_per_value: {All: 16}
  einsums:
  - einsum: Scores[m, p] = Q[m, d] * K[p, d]
    iteration_space_shape: &mask [{{"p <= m" if CAUSAL else ""}}]
  - einsum: Probs[m, p] = exp(Scores[m, p])
    iteration_space_shape: *mask
  - einsum: Out[m, e] = Probs[m, p] * V[p, e]
    iteration_space_shape: *mask

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [Q, K, V, Out]}
  - !Temporal {rank_variable: m, tile_shape: 8}
  - !Storage {component: Buffer, tensors: [Q, Out]}
  - !Temporal {rank_variable: p, tile_shape: 8}
  - !Storage {component: Buffer, tensors: [K, V, Scores, Probs]}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Spatial {rank_variable: d, tile_shape: 1, component: Array, name: Lanes}
      - !Compute {einsum: Scores, component: Mac}
    - !Nested
      nodes:
      - !Compute {einsum: Probs, component: Mac}
    - !Nested
      nodes:
      - !Spatial {rank_variable: e, tile_shape: 1, component: Array, name: Lanes}
      - !Compute {einsum: Out, component: Mac}
