#include "verify/quantized.h"

#include "verify/elements.h"

namespace polyfuse::verify {
namespace {

/// The row-major position in a part of what a value needs, or -1 outside its box.
Index position_in_part(const Quantization& scheme, int part, const TensorFacts& box,
                       const std::vector<Index>& value) {
  Index position = 0;
  for (int rank = 0; rank < std::ssize(box.shape); ++rank) {
    const Index offset = floor_divide(value[rank], scheme.divisor(part, rank)) - box.first[rank];
    if (offset < 0 || offset >= box.shape[rank]) return -1;
    position = position * box.shape[rank] + offset;
  }
  return position;
}

}  // namespace

void quantize(const Quantization& scheme, int tensor, const std::vector<int>& integers,
              const std::vector<TensorFacts>& facts, Tensors& tensors) {
  const TensorFacts& box = facts[tensor];
  const Index per_word = scheme.per_word();
  std::vector<int> by_word(integers.size());
  std::vector<double>& values = tensors[tensor].values = std::vector<double>(integers.size());
  std::vector<Index> index(box.shape.size());
  for (Index element = 0; element < box.elements; ++element) {
    Index rest = element;
    for (std::size_t rank = index.size(); rank-- > 0; rest /= box.shape[rank])
      index[rank] = box.first[rank] + rest % box.shape[rank];
    const Index word = position_in_part(scheme, scheme.words, facts[scheme.words], index);
    const Index place = (index[scheme.packed_rank] - box.first[scheme.packed_rank]) % per_word;
    by_word[word * per_word + place] = integers[element];
    const Index scale = position_in_part(scheme, scheme.scales, facts[scheme.scales], index);
    if (scale < 0) continue;
    const double product =
        converted(integers[element] * tensors[scheme.scales].values[scale], ElementType::F32);
    values[element] = converted(product, box.type);
  }
  std::vector<double>& words = tensors[scheme.words].values = {};
  for (Index first = 0; first < box.elements; first += per_word)
    words.push_back(pack_word(std::span(by_word).subspan(first, per_word), scheme.bits));
}

}  // namespace polyfuse::verify
