# The Q, K and V projections of a transformer, fused on the input that they share.
#
#   polyfuse evaluate configs/arch/tpu_like.yaml configs/examples/shared_qkv.yaml
#
# Notice that X is filled into Shared once, 512 values, although three einsums read it. The loop names m,
# which only Q has; K and V call the token p, and follow Q because they read the same rows of X.
# The sizes are tiny, so that every engine can count them; --set WIDTH=128 fills one array.
{% set WIDTH = WIDTH | default(16) %}
workload:
  rank_sizes: {M: 32, P: 32, D: {{WIDTH}}, E: {{WIDTH}}}
  bits_per_value: {All: 16}
  einsums:
  - Q[m, e] = X[m, d] * WQ[d, e]
  - "K[p, e] = X[M: p, d] * WK[d, e]"
  - "V[p, e] = X[M: p, d] * WV[d, e]"

mapping:
  nodes:
  - !Storage {component: Hbm, tensors: [X, WQ, WK, WV, Q, K, V]}
  - !Storage {component: Shared, tensors: [WQ, WK, WV]}
  - !Temporal {rank_variable: m, tile_shape: 16}
  - !Storage {component: Shared, tensors: [X]}
  - !Sequential
    nodes:
{% for name in ["Q", "K", "V"] %}
    - !Nested
      nodes:
      - !Storage {component: Local, tensors: [X, {{name}}]}
      - !Spatial {rank_variable: d, tile_shape: 1, component: Array, name: Rows}
      - !Spatial {rank_variable: e, tile_shape: 1, component: Array, name: Columns}
      - !Storage {component: Register, tensors: [W{{name}}]}
      - !Compute {einsum: {{name}}, component: Mac}
{% endfor %}
