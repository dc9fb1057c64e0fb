# Two fused 3 x 3 convolutions for levels.yaml. Each entry of TILES is a loop on p, a loop on q and a level
# that holds their tile. The innermost level is the home of Mid, and keeps what consecutive tiles share.
{% set SIZE = SIZE | default(4096) %}
{% set TILES = TILES | default([16, 4]) %}
workload:
  rank_sizes: {P: {{SIZE}}, Q: {{SIZE}}, Y: {{SIZE + 2}}, X: {{SIZE + 2}}, R: 3, S: 3, C: 8}
  bits_per_value: {All: 8}
  einsums:
  - "Mid[c, y, x] = Image[H: y + r, W: x + s] * First[c, r, s]"
  - "Out[p, q] = Mid[c, Y: p + r, X: q + s] * Second[c, r, s]"

mapping:
  nodes:
  - !Storage {component: Level0, tensors: [Image, First, Second, Out]}
  - !Storage {component: Level1, tensors: [First, Second]}
{% for tile in TILES %}
  - !Temporal {rank_variable: p, tile_shape: {{tile}}}
  - !Temporal {rank_variable: q, tile_shape: {{tile}}}
  - !Storage {component: Level{{loop.index}}, tensors: [Image, Out]}
{% endfor %}
  - !Storage {component: Level{{TILES | length}}, tensors: [Mid]}
  - !Sequential
    nodes:
    - !Nested
      nodes:
      - !Compute {einsum: Mid, component: Mac}
    - !Nested
      nodes:
      - !Compute {einsum: Out, component: Mac}
