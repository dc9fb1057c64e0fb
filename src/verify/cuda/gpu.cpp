#include "verify/cuda/gpu.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "codegen/ir.h"
#include "cuda_files.h"
#include "verify/cuda/harness.h"

namespace polyfuse::verify {
namespace {

// Values of the driver's CUdevice_attribute.
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

/// Calls a function of the driver's API, and gives its CUresult, in which 0 is success.
template <typename... Arguments>
int call(void* driver, const char* name, Arguments... arguments) {
  constexpr int kNotFound = 500;
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
  return function == nullptr ? kNotFound : function(arguments...);
}

}  // namespace

Gpu find_gpu() {
  // Asking through nvcc would take seconds. The driver stays loaded, since it may have started threads.
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return {.absence = "no CUDA driver is installed"};
  int device = 0;
  int major = 0;
  int minor = 0;
  std::array<char, 256> name{};
  int status = call(driver, "cuInit", 0U);
  if (status == 0) status = call(driver, "cuDeviceGet", &device, 0);
  if (status == 0)
    status = call(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
  if (status == 0) status = call(driver, "cuDeviceGetAttribute", &major, kCapabilityMajor, device);
  if (status == 0) status = call(driver, "cuDeviceGetAttribute", &minor, kCapabilityMinor, device);
  if (status != 0) return {.absence = fmt::format("no CUDA device answers (error {} of the driver)", status)};
  if (major < 8) return {.absence = fmt::format("{} is older than sm_80", name.data())};
  return {name.data(), fmt::format("sm_{}{}", major, minor)};
}

Run run_on_gpu(const Gpu& gpu, const Emission& emission, const std::vector<Arrays>& data,
               const Scratch& scratch, std::chrono::milliseconds time_limit) {
  if (!gpu.absence.empty()) return {.judge = "GPU", .skipped = gpu.absence};
  const Scratch folder(scratch.folder());
  if (!run_if_installed({{"nvcc", "--version"}}, folder)) {
    return {.judge = "GPU", .skipped = "nvcc is not on the PATH; install the CUDA toolkit"};
  }

  const ir::Program& program = *emission.program;
  stage(emission, data, folder);
  folder.write("polyfuse_driver.cu", caller_text(program));
  folder.write("polyfuse_main.cpp", kGpuMain);  // As host code, which compiles faster.
  Run run{.judge = "GPU", .device = gpu.name};
  // nvcc hands the names of its temporary files to a shell, so they must not depend on the folder's path.
  const Command build{{"nvcc", "-std=c++17", "-arch=" + gpu.architecture, "polyfuse_driver.cu",
                       "polyfuse_main.cpp", "-o", "polyfuse_gpu"},
                      "the CUDA toolkit",
                      {"TMPDIR=."}};
  if (!compile(build, folder, run)) return run;

  Command command{.argv = {folder.path("polyfuse_gpu"), std::to_string(data.size()),
                           std::to_string(program.workspace_bytes)},
                  .time_limit = time_limit};
  for (const ir::Array& array : program.arrays) {
    if (array.role == ir::Role::Workspace) continue;
    command.argv.push_back(std::to_string(array.bytes()));
  }
  execute(command, data, folder, run);
  return run;
}

}  // namespace polyfuse::verify
