#include <cublas_v2.h>

#include <type_traits>

#include "baseline.h"
#include "device_array.h"
#include "values.h"

namespace gpu_check {
namespace {

constexpr int kLanes = 32;
constexpr int kThreads = 128;

/// What a thread moves with one access. Wide accesses keep the baseline from being an easy one to beat.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  T at[kWidth];
};

/// A block for each row.
template <class T, int kWidth>
__global__ void add_bias_and_gelu(T* rows, const T* bias, int length) {
  using Values = Pack<T, kWidth>;
  auto* const row = reinterpret_cast<Values*>(rows + static_cast<std::size_t>(blockIdx.x) * length);
  for (int pack = threadIdx.x; pack < length / kWidth; pack += kThreads) {
    Values values = row[pack];
    const Values biases = reinterpret_cast<const Values*>(bias)[pack];
    for (int i = 0; i < kWidth; ++i) {
      const float x = static_cast<float>(values.at[i]) + static_cast<float>(biases.at[i]);
      values.at[i] = T(0.5F * x * (1 + erff(x * 0.70710678F)));
    }
    row[pack] = values;
  }
}

/// A block for each row of the values. Eight rows share a row of words, and `block` rows one of scales.
template <class T, int kWidth>
__global__ void decode_4_bits(T* rows, const std::uint32_t* words, const T* scales, int length, int block) {
  using Values = Pack<T, kWidth>;
  const std::size_t k = blockIdx.x;
  for (int pack = threadIdx.x; pack < length / kWidth; pack += kThreads) {
    const auto own = reinterpret_cast<const Pack<std::uint32_t, kWidth>*>(words + k / 8 * length)[pack];
    Values values = reinterpret_cast<const Values*>(scales + k / block * length)[pack];
    for (int i = 0; i < kWidth; ++i) {
      const int integer = static_cast<int>((own.at[i] >> (4 * (k % 8)) & 15U) ^ 8U) - 8;
      values.at[i] = T(static_cast<float>(integer) * static_cast<float>(values.at[i]));
    }
    reinterpret_cast<Values*>(rows + k * length)[pack] = values;
  }
}

/// Gives each thread the greatest of the block's values, or their sum.
template <bool kIsMax>
__device__ float reduce_block(float value) {
  __shared__ float of_warps[kThreads / kLanes];
  for (int bit = 1; bit < kLanes; bit *= 2) {
    const float other = __shfl_xor_sync(0xffffffffU, value, bit);
    value = kIsMax ? fmaxf(value, other) : value + other;
  }
  if (threadIdx.x % kLanes == 0) of_warps[threadIdx.x / kLanes] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < kThreads / kLanes; ++warp) {
    value = kIsMax ? fmaxf(value, of_warps[warp]) : value + of_warps[warp];
  }
  return value;
}

/// A block for each row of square matrices. It reads up to the diagonal, and writes zeros after it.
template <class T, int kWidth>
__global__ void causal_softmax(T* rows, int length, float scale) {
  using Values = Pack<T, kWidth>;
  auto* const row = reinterpret_cast<Values*>(rows + static_cast<std::size_t>(blockIdx.x) * length);
  const int diagonal = blockIdx.x % length;
  const auto logit = [&](const Values& scores, int pack, int i) {
    return pack * kWidth + i <= diagonal ? static_cast<float>(scores.at[i]) * scale : -INFINITY;
  };

  float top = -INFINITY;
  for (int pack = threadIdx.x; pack <= diagonal / kWidth; pack += kThreads) {
    const Values scores = row[pack];
    for (int i = 0; i < kWidth; ++i) top = fmaxf(top, logit(scores, pack, i));
  }
  top = reduce_block<true>(top);

  float sum = 0;
  for (int pack = threadIdx.x; pack <= diagonal / kWidth; pack += kThreads) {
    const Values scores = row[pack];
    for (int i = 0; i < kWidth; ++i) sum += expf(logit(scores, pack, i) - top);
  }
  const float inverse = 1 / reduce_block<false>(sum);

  for (int pack = threadIdx.x; pack < length / kWidth; pack += kThreads) {
    Values weights;
    for (int i = 0; i < kWidth; ++i) weights.at[i] = T(0.0F);
    if (pack <= diagonal / kWidth) {
      const Values scores = row[pack];
      for (int i = 0; i < kWidth; ++i) weights.at[i] = T(expf(logit(scores, pack, i) - top) * inverse);
    }
    row[pack] = weights;
  }
}

template <class... Parameters, class... Arguments>
void launch_on_rows(void (*kernel)(Parameters...), int rows, Arguments... arguments) {
  cudaLaunchConfig_t config = {};
  config.gridDim = rows;
  config.blockDim = kThreads;
  require(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel of the baseline");
}

void require_cublas(cublasStatus_t status, const char* what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string(what) + ": " + cublasGetStatusString(status));
}

/// C[m, n] = A[m, k] * B[k, n], or with B[n, k]. All are row-major, and those of a batch follow each other.
struct Product {
  int m;
  int n;
  int k;
  int batch = 1;
  bool is_b_transposed = false;
};

template <class T>
class Unfused {
 public:
  explicit Unfused(const Case& example) : example_(example), middle_(middle_elements() * sizeof(T)) {
    require_cublas(cublasCreate(&handle_), "starting cuBLAS");
    // The default mode uses no TF32, but may add the parts of a split sum in the output's type.
    require_cublas(cublasSetMathMode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                   "setting up cuBLAS");
  }
  Unfused(const Unfused&) = delete;
  Unfused& operator=(const Unfused&) = delete;
  ~Unfused() { cublasDestroy(handle_); }

  void run(void* const* pointers) const {
    const auto at = [&](const char* name) { return static_cast<T*>(pointers[position(name)]); };
    T* const middle = static_cast<T*>(middle_.data());
    switch (example_.work) {
      case Work::Matmul:
        return multiply({extent("C", 0), extent("C", 1), extent("A", 1)}, at("A"), at("B"), at("C"));
      case Work::QuantizedMatmul: {
        const Product product{extent("C", 0), extent("C", 1), extent("A", 1)};
        launch_on_rows(product.n % 4 == 0 ? &decode_4_bits<T, 4> : &decode_4_bits<T, 1>, product.k, middle,
                       static_cast<const std::uint32_t*>(pointers[position("W_words")]), at("W_scales"),
                       product.n, example_.tensors[position("W_scales")].block.at(0));
        return multiply(product, at("A"), middle, at("C"));
      }
      case Work::Qkv: {
        const Product product{extent("Q", 0), extent("Q", 1), extent("In", 1)};
        multiply(product, at("In"), at("Wq"), at("Q"));
        multiply(product, at("In"), at("Wk"), at("K"));
        return multiply(product, at("In"), at("Wv"), at("V"));
      }
      case Work::Mlp: {
        const int rows = extent("In", 0);
        const int hidden = extent("Up", 1);
        multiply({rows, hidden, extent("In", 1)}, at("In"), at("Up"), middle);
        launch_on_rows(hidden % kWide == 0 ? &add_bias_and_gelu<T, kWide> : &add_bias_and_gelu<T, 1>, rows,
                       middle, at("Bias"), hidden);
        return multiply({rows, extent("Out", 1), hidden}, middle, at("Down"), at("Out"));
      }
      case Work::Attention: {
        const int heads = extent("Q", 0);
        const int tokens = extent("Q", 1);
        const int width = extent("Q", 2);
        multiply({tokens, tokens, width, heads, /*is_b_transposed=*/true}, at("Q"), at("K"), middle);
        launch_on_rows(tokens % kWide == 0 ? &causal_softmax<T, kWide> : &causal_softmax<T, 1>,
                       heads * tokens, middle, tokens, 1 / std::sqrt(static_cast<float>(width)));
        return multiply({tokens, extent("V", 2), tokens, heads}, middle, at("V"), at("Out"));
      }
      case Work::Other: throw std::logic_error("there is no baseline");
    }
  }

 private:
  static constexpr int kWide = 16 / sizeof(T);
  static constexpr cudaDataType kType = std::is_same_v<T, float>    ? CUDA_R_32F
                                        : std::is_same_v<T, __half> ? CUDA_R_16F
                                                                    : CUDA_R_16BF;

  std::size_t position(const std::string& name) const {
    for (std::size_t at = 0; at < example_.tensors.size(); ++at) {
      if (name == example_.tensors[at].name) return at;
    }
    throw std::runtime_error("the baseline needs a tensor named " + name);
  }

  int extent(const char* name, int axis) const { return example_.tensors[position(name)].shape.at(axis); }

  std::size_t middle_elements() const {
    if (example_.work == Work::QuantizedMatmul) return std::size_t{1} * extent("A", 1) * extent("C", 1);
    if (example_.work == Work::Mlp) return std::size_t{1} * extent("In", 0) * extent("Up", 1);
    if (example_.work == Work::Attention)
      return std::size_t{1} * extent("Q", 0) * extent("Q", 1) * extent("Q", 1);
    return 0;
  }

  /// cuBLAS is column-major, so it sees each matrix transposed. It is asked for C' = B' * A', which has n
  /// rows and m columns. A leading dimension is the length of one of our rows.
  void multiply(const Product& product, const T* a, const T* b, T* c) const {
    const auto [m, n, k, batch, is_b_transposed] = product;
    const cublasOperation_t on_b = is_b_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    const int b_row = is_b_transposed ? k : n;
    const float one = 1;
    const float zero = 0;
    if (batch == 1) {
      require_cublas(cublasGemmEx(handle_, on_b, CUBLAS_OP_N, n, m, k, &one, b, kType, b_row, a, kType, k,
                                  &zero, c, kType, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                     "cublasGemmEx");
    } else {
      require_cublas(cublasGemmStridedBatchedEx(handle_, on_b, CUBLAS_OP_N, n, m, k, &one, b, kType, b_row,
                                                1LL * k * n, a, kType, k, 1LL * m * k, &zero, c, kType, n,
                                                1LL * m * n, batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
                     "cublasGemmStridedBatchedEx");
    }
  }

  const Case& example_;
  DeviceArray middle_;  ///< The decoded weights, the hidden values, or the scores.
  cublasHandle_t handle_ = nullptr;
};

}  // namespace

std::function<void(void* const*)> unfused(const Case& example) {
  const Type type = example.tensors.front().type;
  for (const Tensor& tensor : example.tensors) {
    if (tensor.type != type && tensor.type != Type::Integer)
      throw std::runtime_error("the baseline needs reals of one type");
  }
  return with_real_type(type, [&](auto value) -> std::function<void(void* const*)> {
    const auto work = std::make_shared<Unfused<decltype(value)>>(example);
    return [work](void* const* pointers) { work->run(pointers); };
  });
}

}  // namespace gpu_check
