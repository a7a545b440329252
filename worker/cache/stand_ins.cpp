#include "worker/cache/stand_ins.hpp"

#include <algorithm>

#include "worker/nvcc/protocol.hpp"

namespace cufarm::worker {

void stand_in_for_cached_programs(Stage& stage) {
  const auto aside = [](const fs::path& place) {
    return place.parent_path().parent_path() / nvcc::kRealFolder / place.filename();
  };
  const auto shim = stage.tools() / "cufarm_shim";
  View added;
  for (auto& mount : stage.view.mounts) {
    const auto is_among = [&](const auto& names) {
      return std::ranges::count(names, mount.inside.filename().native()) > 0;
    };
    if (!is_among(nvcc::kCachedSteps) || is_among(nvcc::kMeasuredSteps)) continue;
    added.mounts.push_back({shim, std::exchange(mount.inside, aside(mount.inside))});
  }
  // The host compilers are the links there. `c++` stays one, since PyTorch follows it to see which compiler it is.
  std::map<fs::path, fs::path> first_names;
  for (auto& link : stage.view.links) {
    if (link.inside.parent_path() != kFarmBin) continue;
    if (const auto [first, is_new] = first_names.try_emplace(link.target, link.inside); is_new) {
      added.mounts.push_back({shim, link.inside});
    } else {
      added.links.push_back({link.inside, first->second});
    }
    link.inside = aside(link.inside);
  }
  std::ranges::move(added.mounts, std::back_inserter(stage.view.mounts));
  std::ranges::move(added.links, std::back_inserter(stage.view.links));
}

}  // namespace cufarm::worker
