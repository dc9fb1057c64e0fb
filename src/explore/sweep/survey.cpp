#include "explore/sweep/survey.h"

#include <algorithm>
#include <chrono>
#include <random>

#include "frontend/load_steps.h"
#include "polyfuse/driver/driver.h"

namespace polyfuse::sweep {
namespace {

constexpr std::uint64_t kSampledPoints = 256;
constexpr std::uint64_t kSampledValues = 64;  ///< Of one dimension.
/// While no point can be read, so many are tried.
constexpr std::uint64_t kMostWrongPoints = 4096;

class MemorySurvey {
 public:
  MemorySurvey(const frontend::VariedDesign& design, const Grid& grid)
      : design_(design), grid_(grid), reader_(design, true) {}

  std::vector<std::string> run() {
    if (grid_.size() <= kSampledPoints) {
      for (std::uint64_t point = 0; point < grid_.size(); ++point) visit(point);
    } else {
      sample();
    }
    if (has_spec_) return std::move(memories_);
    const std::optional<std::string> unvaried_error = read_unvaried();
    // If all points are wrong alike, their values are not to blame. But an assertion is about values.
    const bool agree = errors_.size() == 1 && (grid_.size() > 1 || unvaried_error == *errors_.begin());
    if (agree && errors_.begin()->find(frontend::kAssertionFails) == std::string::npos) {
      throw InputError({}, *errors_.begin());
    }
    const std::uint64_t more = grid_.size() <= kSampledPoints ? 0 : std::min(kMostWrongPoints, grid_.size());
    for (std::uint64_t drawn = 0; drawn < more && memories_.empty(); ++drawn) {
      visit(more == grid_.size() ? drawn : random_() % grid_.size());
    }
    return std::move(memories_);
  }

 private:
  void sample() {
    visit(0);
    for (const auto& [size, stride] : grid_.dimensions()) {
      const std::uint64_t count = std::min(size, kSampledValues);
      for (std::uint64_t step = 1; count > 1 && step <= count; ++step) {
        const std::uint64_t other = random_() % grid_.size();
        visit(other - other / stride % size * stride + (step * size / count - 1) * stride);
      }
    }
    for (std::uint64_t drawn = 0; drawn < kSampledPoints; ++drawn) visit(random_() % grid_.size());
  }

  /// Once one point of a structure has been read, the others have nothing to add.
  void visit(std::uint64_t point) {
    grid_.write(point, values_);
    if (reader_.meet(values_) && has_spec_) return;
    try {
      note(reader_.read(values_));
      has_spec_ = true;
    } catch (const InputError& error) {
      errors_.insert(error.what());
    }
  }

  void note(const Spec& spec) {
    if (!spec.architecture || !spec.mapping) {
      evaluate(spec);  // It says what is missing.
      return;
    }
    auto place = memories_.begin();
    for (const Component& component : spec.architecture->components) {
      if (component.kind != ComponentKind::Memory) continue;
      const auto known = std::ranges::find(memories_, component.name);
      place = (known != memories_.end() ? known : memories_.insert(place, component.name)) + 1;
    }
  }

  /// Notes the design as `evaluate` reads it without the varied values, or else gives its error.
  std::optional<std::string> read_unvaried() {
    try {
      note(frontend::load(design_.sources, design_.settings, design_.files.get(), nullptr));
    } catch (const InputError& error) {
      return error.what();
    }
    return std::nullopt;
  }

  const frontend::VariedDesign& design_;
  const Grid& grid_;
  frontend::PointReader reader_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the columns must be the same in every run.
  std::mt19937_64 random_;
  std::vector<std::string> values_;
  std::vector<std::string> memories_;
  std::set<std::string> errors_;
  bool has_spec_ = false;
};

bool may_reach_files(const Source& source) {
  return std::ranges::any_of(std::array{"include", "find_path", "path_exists"}, [&](const char* function) {
    return source.text.find(function) != std::string::npos;
  });
}

}  // namespace

std::vector<std::string> survey_memories(const frontend::VariedDesign& design, const Grid& grid) {
  return MemorySurvey(design, grid).run();
}

// Only the names that templates read can matter. It goes through all combinations of those that it knows of,
// with 0 for the others, until that shows no more.
bool gather_files(const frontend::VariedDesign& design, const Grid& grid,
                  const std::function<bool()>& cancelled) {
  if (std::ranges::none_of(design.sources, may_reach_files)) return true;
  frontend::PointReader reader(design, true);
  std::vector<std::string> values;
  auto next_question = std::chrono::steady_clock::now();
  for (std::optional<std::vector<bool>> read; read != reader.read_names();) {
    read = reader.read_names();
    std::map<std::size_t, Grid::Dimension> moving;
    for (std::size_t name = 0; name < read->size(); ++name) {
      if ((*read)[name]) moving.emplace(grid.dimension_of(name), grid.dimensions()[grid.dimension_of(name)]);
    }
    std::uint64_t combinations = std::min<std::uint64_t>(grid.size(), 1);
    for (const auto& [number, dimension] : moving) combinations *= dimension.size;
    for (std::uint64_t combination = 0; combination < combinations && read == reader.read_names();
         ++combination) {
      if (const auto now = std::chrono::steady_clock::now(); cancelled && now >= next_question) {
        if (cancelled()) return false;
        next_question = now + std::chrono::milliseconds(50);
      }
      std::uint64_t point = 0;
      std::uint64_t rest = combination;
      for (auto entry = moving.rbegin(); entry != moving.rend(); rest /= entry->second.size, ++entry) {
        point += rest % entry->second.size * entry->second.stride;
      }
      grid.write(point, values);
      for (std::size_t name = 0; name < values.size(); ++name) {
        if (!(*read)[name]) values[name] = "0";
      }
      reader.meet(values);
    }
  }
  return true;
}

}  // namespace polyfuse::sweep
