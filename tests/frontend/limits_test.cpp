#include "frontend/support.h"

namespace polyfuse::test {
namespace {

std::string with_size(const std::string& expression) {
  return "workload: {einsums: ['B[m] = A[m]'], rank_sizes: {M: '" + expression + "'}}";
}

std::string with_index(const std::string& expression) {
  return "workload: {einsums: ['B[m] = A[X: " + expression + "]']}";
}

TEST(Limit, FileSize) {
  EXPECT_EQ(error_of([] { load(std::string(9U << 20U, ' ')); }),
            "'d.yaml' is larger than the limit of 8388608 bytes");
}

TEST(Limit, YamlNesting) {
  EXPECT_TRUE(refuses(repeat("[", 5000) + repeat("]", 5000), 1, "the limit of 256"));
}

TEST(Limit, FlowMarks) {
  EXPECT_TRUE(
      says(error_of([] { load(std::string(2'000'000, '[')); }), "d.yaml", "the limit of 1000000 commas"));
}

TEST(Limit, YamlNestingThroughAliases) {
  EXPECT_TRUE(
      refuses("[&a0 1{% for i in range(300) %}, &a{{i + 1}} [*a{{i}}]{% endfor %}]", 1, "the limit of 256"));
}

TEST(Limit, AliasExpansion) {
  EXPECT_TRUE(refuses("[&a0 1{% for i in range(40) %}, &a{{i + 1}} [*a{{i}}, *a{{i}}]{% endfor %}]", 1,
                      "the limit of 1000000 YAML nodes"));
}

TEST(Limit, MergeExpansion) {
  EXPECT_TRUE(
      refuses("[&a0 {l: [1]}{% for i in range(40) %}, &a{{i + 1}} {<<<: [*a{{i}}, *a{{i}}]}{% endfor %}]", 1,
              "the limit of 1000000 YAML nodes"));
}

TEST(Limit, Brackets) {
  EXPECT_TRUE(refuses(with_size(repeat("(", 5000)), 1, "the limit of 64"));
}

TEST(Limit, Signs) {
  EXPECT_TRUE(refuses(with_size(repeat("-", 5000) + "1"), 1, "the limit of 64"));
}

TEST(Limit, ChainedOperations) {
  EXPECT_TRUE(refuses(with_size(repeat("1+", 5000) + "1"), 1, "the limit of 500"));
}

TEST(Limit, ExpressionLength) {
  EXPECT_TRUE(refuses(with_size(repeat("1", 70000) + "+1"), 1, "the limit of 65536 bytes"));
}

TEST(Limit, TokensInTemplates) {
  EXPECT_TRUE(refuses(repeat("{{" + repeat("1+", 400) + "1}}", 1300), 1, "the limit of 1000000 tokens"));
}

TEST(Limit, TokensInFields) {
  EXPECT_TRUE(refuses(with_size("1") + "\nvariables: { {% for i in range(1300) %}v{{i}}: " +
                          repeat("1+", 400) + "1, {% endfor %} }",
                      2, "the limit of 1000000 tokens"));
}

TEST(Limit, ChainedDefinitions) {
  EXPECT_TRUE(
      refuses(with_size("1") + "\nvariables: { {% for i in range(999) %}v{{i}}: v{{i + 1}}, {% endfor %} }",
              2, "the limit of 600"));
}

TEST(Limit, BlockNesting) {
  EXPECT_TRUE(refuses(repeat("{% if true %}", 100), 1, "the limit of 32"));
}

TEST(Limit, Range) {
  EXPECT_TRUE(refuses("{{ range(10**12) }}", 1, "the limit of 1000000 items"));
}

TEST(Limit, Repetition) {
  EXPECT_TRUE(refuses("{{ 'a' * 10**12 }}", 1, "the limit of 1000000 items"));
}

TEST(Limit, DoublingList) {
  EXPECT_TRUE(
      refuses("{% set a = [1] %}" + repeat("{% set a = [a, a] %}", 40), 1, "the limit of 1000000 items"));
}

TEST(Limit, ValueNesting) {
  EXPECT_TRUE(refuses("{% set a = 1 %}" + repeat("{% set a = [a] %}", 100), 1, "the limit of 64"));
}

TEST(Limit, LoopIterations) {
  EXPECT_TRUE(refuses("{% for i in range(999999) %}{% for j in range(9) %}{% endfor %}{% endfor %}", 1,
                      "the limit of 1000000 iterations"));
}

TEST(Limit, OutputSize) {
  EXPECT_TRUE(refuses("{% set a = 'a' * 10**5 %}{% for i in range(1000) %}{{a}}{% endfor %}", 1,
                      "the limit of 8388608 bytes"));
}

TEST(Limit, Steps) {
  EXPECT_TRUE(refuses("{% set a = range(10**4) %}{% for i in a %}{% set b = a %}{% endfor %}", 1,
                      "the limit of 20000000 steps"));
}

TEST(Limit, Einsums) {
  EXPECT_TRUE(refuses("workload: {einsums: [&e 'B[m] = A[m]'{{ ', *e' * 10000 }}]}", 1,
                      "the limit of 10000 einsums"));
}

TEST(Limit, Accesses) {
  EXPECT_TRUE(
      refuses("workload: {einsums: ['B[m] = {{ 'A[m] ' * 64 }}']}", 1, "the limit of 64 tensor accesses"));
}

TEST(Limit, RankVariables) {
  EXPECT_TRUE(refuses(with_index("{% for i in range(33) %}v{{i}} + {% endfor %}0"), 1,
                      "the limit of 32 rank variables"));
}

TEST(Limit, Ranks) {
  EXPECT_TRUE(
      refuses(with_index("m{% for i in range(32) %}, R{{i}}: m{% endfor %}"), 1, "the limit of 32 ranks"));
}

TEST(Limit, RankSize) {
  EXPECT_TRUE(refuses(with_size("2**49"), 1, "the limit of 281474976710656"));
}

TEST(Limit, Coefficient) {
  EXPECT_TRUE(refuses(with_index("2**40 * (2**40 * m)"), 1, "the limit of 281474976710656"));
}

TEST(Limit, Divisions) {
  EXPECT_TRUE(refuses(with_index("m{% for i in range(40) %} % {{1000 - i}}{% endfor %}"), 1,
                      "the limit of 32 divisions"));
}

TEST(Limit, Comparisons) {
  EXPECT_TRUE(
      refuses("workload: {einsums: ['B[m] = A[m]'], iteration_space_shape: {m: 'm{{ ', m' * 50 }} < 1{{ ', "
              "1' * 50 }}'}}",
              1, "the limit of 1000 comparisons"));
}

TEST(Limit, Components) {
  EXPECT_TRUE(
      refuses_with_matmul("arch: {nodes: [{% for i in range(300) %}!Container {name: C{{i}}}, {% endfor %}]}",
                          1, "the limit of 256 components"));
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
