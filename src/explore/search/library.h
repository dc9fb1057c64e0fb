#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "explore/search/effort.h"
#include "explore/search/problem.h"

namespace polyfuse::mapper {

/// Finds the partials of sites for one goal, and remembers them, so that identical einsums are solved once.
class Library {
 public:
  struct Request {
    const Site* site = nullptr;
    const std::vector<Score>* ceilings = nullptr;
    std::shared_ptr<const Partials> answer;
  };

  /// It sees changes of the goal's tolerance.
  Library(const Problem& problem, const Goal& goal, Effort& effort)
      : problem_(problem), goal_(goal), effort_(effort) {}

  /// Of several requests for one site, the first must have the highest ceilings. Once the effort is spent it
  /// returns false, or if it `must_answer` takes the first partial that it finds for each site.
  bool answer(std::vector<Request>& requests, bool must_answer);

  /// Whether no answer so far was cut short.
  bool is_complete() const { return is_complete_; }

 private:
  const Catalogue& catalogue(const Site& site);

  const Problem& problem_;
  const Goal& goal_;
  Effort& effort_;
  std::map<std::tuple<int, std::vector<Anchor>, FusedSpread>, Catalogue> catalogues_;
  std::size_t catalogue_bytes_ = 0;
  std::map<Site, std::shared_ptr<Partials>> known_;
  bool is_complete_ = true;
};

}  // namespace polyfuse::mapper
