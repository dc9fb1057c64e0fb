# One head of causal attention for configs/arch/teaching.yaml, in blocks of QUERIES by KEYS. If it is not
# FUSED, each einsum has the same loops to itself, and the scores go through Dram.
{% set FUSED = FUSED | default(True) %}
{% set QUERIES = QUERIES | default(64) %}
{% set KEYS = KEYS | default(16) %}
workload:
  rank_sizes: {M: 4096, P: 4096, D: 128, E: 128}
  bits_per_value: {All: 16}
  einsums:
  - einsum: Scores[m, p] = Q[m, d] * K[p, d]
    iteration_space_shape: &mask [p <= m]
  - einsum: Probs[m, p] = exp(Scores[m, p])
    iteration_space_shape: *mask
  - einsum: Out[m, e] = Probs[m, p] * V[p, e]
    iteration_space_shape: *mask

mapping:
  nodes:
  - !Storage {component: Dram, tensors: [Q, K, V, Out]}
{% if FUSED %}
  - !Temporal {rank_variable: m, tile_shape: {{QUERIES}}}
  - !Storage {component: Buffer, tensors: [Q, Out]}
  - !Temporal {rank_variable: p, tile_shape: {{KEYS}}}
  - !Storage {component: Buffer, tensors: [K, V, Scores, Probs]}
{% else %}
  - !Storage {component: Dram, tensors: [Scores, Probs]}
{% endif %}
  - !Sequential
    nodes:
{% for einsum, kept, passing in [
  ["Scores", "Q", "K, Scores"], ["Probs", "", "Scores, Probs"], ["Out", "Out", "Probs, V"]] %}
    - !Nested
      nodes:
{% if not FUSED %}
      - !Temporal {rank_variable: m, tile_shape: {{QUERIES}}}
      - !Storage {component: Buffer, tensors: [{{kept}}]}
      - !Temporal {rank_variable: p, tile_shape: {{KEYS}}}
      - !Storage {component: Buffer, tensors: [{{passing}}]}
{% endif %}
      - !Compute {einsum: {{einsum}}, component: Mac}
{% endfor %}
