// Linked into tests of hard or random designs, so that their result does not depend on the machine's speed.

#include <gtest/gtest.h>

#include "polyfuse/analysis/work_limit.h"

namespace polyfuse::testing {
namespace {

class AmpleWork : public ::testing::Environment {
 public:
  void SetUp() override { set_work_limit(20); }
};

const auto* const kAmpleWork = ::testing::AddGlobalTestEnvironment(new AmpleWork);

}  // namespace
}  // namespace polyfuse::testing
