# A matrix product of f16 activations and 4-bit weights, with a scale for each 128 weights of a column. The ring keeps
# the weights packed, so it is filled by asynchronous copies. Each warp decodes its 32 columns as it reads them, and
# uses them for all 128 rows.
#
#   polyfuse verify configs/gpu/matmul_w4a16.yaml --target cuda
#   polyfuse emit configs/gpu/matmul_w4a16.yaml --set M=4096 --set N=4096 --set K=4096 --set GPU=h100 -o kernels
{{ include_text("arch/" ~ GPU | default("a100") ~ ".yaml") }}

variables: {M: 150, N: 136, K: 168}

workload:
  rank_sizes: {M: M, N: N, K: K}
  element_types: {All: f16}
  quantization:
    W: {bits: 4, packed_rank: K, block: {K: 128, N: 1}}
  einsums:
  - C[m, n] = A[m, k] * W[k, n]

mapping:
  nodes:
  - !Storage {component: Global, tensors: [A, W, C]}
  - !Spatial {rank_variable: m, tile_shape: 128, component: Grid, name: Blocks}
  - !Spatial {rank_variable: n, tile_shape: 128, component: Grid, name: Blocks}
  - !Storage {component: Shared, tensors: [C]}
  - !Spatial {rank_variable: n, tile_shape: 32, component: Block, name: Warps}
  - !Storage {component: Fragments, tensors: [C]}
  - !Temporal {rank_variable: k, tile_shape: 32}
  - !Storage {component: Shared, tensors: [A, W], buffers: 4}
  - !Storage {component: Fragments, tensors: [W], decode: on_load}
  - !Temporal {rank_variable: m, tile_shape: 64}
  - !Storage {component: Fragments, tensors: [A]}
  - !Compute {einsum: C, component: TensorCore}
