#include <polyfuse/driver/driver.h>
#include <polyfuse/frontend/load.h>

#include <iostream>

int main(int argc, char** argv) {
  const polyfuse::Spec spec = polyfuse::load_files({argv + 1, argv + argc});
  const polyfuse::Evaluation evaluation = polyfuse::evaluate(spec);
  std::cout << evaluation.energy.value() << " J\n";
}
