// The entry point for tests of hard or random designs, whose result must not depend on the machine's speed.

#include <gtest/gtest.h>

#include "polyfuse/analysis/work_limit.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  polyfuse::set_work_limit(20);
  return RUN_ALL_TESTS();
}
