#include "frontend/support.h"

// tests/limits has a case for each limit, which it gives to the program.

namespace polyfuse::test {
namespace {

TEST(Limit, HoldsForTextThatCameFromNoFile) {
  EXPECT_EQ(error_of([] { load(std::string(9U << 20U, ' ')); }),
            "'d.yaml' is larger than the limit of 8388608 bytes");
}

TEST(Limit, EveryTruncationAndDeletionLoadsOrIsRefused) {
  const std::string text = std::string(kMatmul) + R"({% set SIZE = SIZE | default(2 ** 10) %}
arch:
  nodes:
  - !Memory {name: D, size: {{SIZE}}, component_class: Dummy, bits_per_value: {~input: 4},
             total_latency: max(a.n_calls / 2 for a in actions)}
  - !Compute {<<: &costs {component_class: Dummy}, name: Mac, spatial: [{name: X, fanout: 2}]}
mapping:
  nodes:
  - !Storage {component: D, tensors: [A, B, C]}
  {% for v in ['m', 'n'] %}
  - !Spatial {rank_variable: {{v}}, tile_shape: 2, component: Mac, name: X}
  {% endfor %}
  - !Compute {einsum: C, component: Mac}
)";
  ASSERT_TRUE(load(text).mapping.has_value());
  for (std::size_t i = 0; i < text.size(); ++i) {
    for (const std::string& damaged : {text.substr(0, i), text.substr(0, i) + text.substr(i + 1)}) {
      const std::string message = error_of([&] { load(damaged); });
      ASSERT_TRUE(message == "no error" || message.starts_with("d.yaml")) << message;
    }
  }
}

}  // namespace
}  // namespace polyfuse::test
