#include <gtest/gtest.h>
#include <isl/map.h>

#include <memory>

#include "engines/designs.h"
#include "polyfuse/analysis/plan.h"
#include "polyfuse/frontend/load.h"

namespace polyfuse::testing {
namespace {

class PrintedRelations : public ::testing::TestWithParam<Arithmetic> {
 protected:
  using Map = std::unique_ptr<isl_map, decltype(&isl_map_free)>;

  void print(const std::string& text) {
    const Spec spec = load_sources({{kDesignFile, text}});
    Plan(spec).run({GetParam(), &relations});
  }
  Map read(const std::string& text) const {
    return {isl_map_read_from_str(context_.get(), text.c_str()), isl_map_free};
  }

  void expect(std::string_view stage, std::string_view subject, const std::string& expected) const {
    const auto found = std::find_if(relations.begin(), relations.end(), [&](const PrintedRelation& relation) {
      return relation.stage == stage && relation.subject.starts_with(subject);
    });
    ASSERT_NE(found, relations.end()) << stage << ": " << subject;
    EXPECT_EQ(isl_map_is_equal(read(found->text).get(), read(expected).get()), isl_bool_true) << found->text;
  }

  std::vector<PrintedRelation> relations;

 private:
  std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)> context_{isl_ctx_alloc(), isl_ctx_free};
};

TEST_P(PrintedRelations, ShowTheTilesOfTwoFusedConvolutions) {
  print(design(two_convolutions(16), {storage("Dram", "I, WA, WB, B"), temporal("pb", 8),
                                      storage("Buffer", "I, A"), split({{compute("A")}, {compute("B")}})}));
  expect("consumer-based inference", "einsum A",
         "{ Iteration[0] -> A[0:9, 0:2]; Iteration[1] -> A[10:15, 0:2] }");
  expect("tiles", "tensor I in Buffer", "{ Buffer[0] -> I[0:11]; Buffer[1] -> I[10:17] }");
}

TEST_P(PrintedRelations, ReadBackWhateverTheNames) {
  // These are isl's keywords and its own names for floors.
  print(design(
      {einsum("Exists[infty] = Floor[H: 2 * infty + 3 * e0] * NaN[e0, rat]",
              "0 <= infty < 9, 0 <= e0 < 2, 0 <= rat < 2")},
      {storage("Dram", "Exists, Floor, NaN"), temporal("infty", 4), spatial("rat", 1, "Local", "Shared"),
       storage("Local", "Floor, Exists", "retain: true"), compute("Exists")}));
  EXPECT_GT(relations.size(), 10);
  for (const PrintedRelation& relation : relations) EXPECT_NE(read(relation.text), nullptr) << relation.text;
  expect("tiles", "tensor Floor in Dram", "{ Dram[] -> Floor_[x] : 0 <= x <= 19 and x != 1 and x != 18 }");
}

TEST_P(PrintedRelations, IncludeEmptyOnes) {
  // The consumer fills nothing, since the producer has written all of the tile.
  print(design(two_matmuls(), {storage("Dram", "X, First, Mid, Second, Out"), temporal("m", 2),
                               storage("Buffer", "Mid"), split({{compute("Mid")}, {compute("Out")}})}));
  expect("fills", "tensor Mid in Buffer for einsum Out", "{ Buffer[] -> Mid[m, h] : false }");
}

INSTANTIATE_TEST_SUITE_P(Engines, PrintedRelations, ::testing::Values(Arithmetic::Factored, Arithmetic::Isl));

}  // namespace
}  // namespace polyfuse::testing
