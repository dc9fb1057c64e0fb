#include "explore/search/library.h"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace polyfuse::mapper {
namespace {

constexpr std::size_t kSitesPerRound = 16;
constexpr std::size_t kMostKnownSites = 200000;
constexpr std::size_t kMostCatalogueBytes = std::size_t{1} << 30;
constexpr int kStepsPerSite = 30;

struct Job {
  const Library::Request* request;
  Partials* partials;
  const Catalogue* catalogue = nullptr;
};

}  // namespace

const Catalogue& Library::catalogue(const Site& site) {
  FusedSpread fused = fused_spread(site);
  if (!problem_.is_in_fanout(fused.pinned)) fused.pinned = -1;
  const auto [entry, is_new] = catalogues_.try_emplace({site.nest, site.anchors, fused});
  if (is_new) {
    entry->second = make_catalogue(problem_.nests[site.nest], goal_, problem_.routes[site.nest],
                                   problem_.targets[site.nest], site.anchors, fused, effort_);
    catalogue_bytes_ += entry->second.entries.capacity() * sizeof(Catalogue::Entry);
    for (const Catalogue::Shelf& shelf : entry->second.shelves)
      catalogue_bytes_ += shelf.spreads.size() * shelf.route->dimensions.size() * sizeof(Extents);
  }
  return entry->second;
}

bool Library::answer(std::vector<Request>& requests, bool must_answer) {
  if (known_.size() > kMostKnownSites) known_.clear();
  std::vector<Job> jobs;
  for (Request& request : requests) {
    std::shared_ptr<Partials>& known = known_[*request.site];
    const auto is_excluded_now = [&](const Score& old) {
      return std::ranges::any_of(*request.ceilings,
                                 [&](const Score& ceiling) { return goal_.covers(ceiling, old); });
    };
    if (!known || !std::ranges::all_of(known->ceilings, is_excluded_now)) {
      known = std::make_shared<Partials>(Partials{.ceilings = *request.ceilings});
      jobs.push_back({&request, known.get()});
    }
    request.answer = known;
  }
  for (std::size_t first = 0; first < jobs.size(); first += kSitesPerRound) {
    const std::size_t end = std::min(jobs.size(), first + kSitesPerRound);
    for (std::size_t job = first; job < end; ++job) {
      if (!must_answer && (effort_.is_spent() || catalogue_bytes_ > kMostCatalogueBytes)) {
        known_.clear();
        return is_complete_ = false;
      }
      jobs[job].catalogue = &catalogue(*jobs[job].request->site);
    }
    const bool is_late = effort_.is_out_of_steps();
    const std::function<bool(bool)> should_stop = [&](bool has_found) {
      return (is_late || effort_.is_interrupted()) && (has_found || !must_answer);
    };
    tbb::parallel_for(first, end, [&](std::size_t number) {
      const Job& job = jobs[number];
      const Site& site = *job.request->site;
      *job.partials = find_partials({problem_.nests[site.nest], goal_, problem_.sharing, *job.catalogue, site,
                                     *job.request->ceilings, should_stop});
    });
    for (std::size_t job = first; job < end; ++job) {
      effort_.spend(jobs[job].partials->steps + kStepsPerSite);
      is_complete_ = is_complete_ && jobs[job].partials->is_complete;
    }
  }
  return true;
}

}  // namespace polyfuse::mapper
