#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace polyfuse::testing {

/// Random choices. The standard distributions are avoided, as they differ from library to library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// Both included.
  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <typename T>
  T one_of(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return one_of(std::vector<T>(choices));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace polyfuse::testing
