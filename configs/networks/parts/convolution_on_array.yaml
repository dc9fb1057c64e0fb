# The branch of a mapping that runs the convolution EINSUM on the array of arch/edge_npu.yaml. Input channels
# c go across the rows and output channels k across the columns. Each cell keeps one of WEIGHTS while the
# pixels pass. TAPS lists the filter's other variables.
!Nested
nodes:
- !Temporal {rank_variable: k, tile_shape: 32}
- !Temporal {rank_variable: c, tile_shape: 32}
{% for tap in TAPS %}
- !Temporal {rank_variable: {{tap}}, tile_shape: 1}
{% endfor %}
- !Spatial {rank_variable: c, tile_shape: 1, component: Array, name: Rows}
- !Spatial {rank_variable: k, tile_shape: 1, component: Array, name: Columns}
- !Storage {component: Register, tensors: [{{WEIGHTS}}]}
- !Compute {einsum: {{EINSUM}}, component: Mac}
