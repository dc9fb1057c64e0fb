// What libFuzzer calls. CMakeLists.txt defines the three macros for each fuzzer.

#include <csignal>
#include <cstdint>
#include <cstdio>

#include "fuzz/mutator.h"
#include "fuzz/targets.h"

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// libFuzzer has no limit on CPU time, so the signal of the soft RLIMIT_CPU asks it to finish.
int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  std::signal(SIGXCPU, [](int /*signal*/) { std::raise(SIGUSR1); });  // NOLINT(bugprone-signal-handler)
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static std::size_t accepted = 0;
  if (!polyfuse::fuzz::POLYFUSE_FUZZ_TARGET({reinterpret_cast<const char*>(data), size})) {
    return size % POLYFUSE_REFUSALS_PER_KEPT == 0 ? 0 : -1;  // -1 keeps it out of the corpus.
  }
  if (++accepted % 100 == 0) std::fprintf(stderr, "accepted: %zu\n", accepted);
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  if (seed % 8 < POLYFUSE_BYTE_EIGHTHS) return LLVMFuzzerMutate(data, size, most);
  const std::string text = polyfuse::fuzz::mutated({reinterpret_cast<const char*>(data), size}, seed);
  return text.copy(reinterpret_cast<char*>(data), most);
}

}  // extern "C"
