#include "worker/share/groups.hpp"

#include <algorithm>
#include "worker/compilers/cuda_compiler.hpp"

namespace cufarm::worker {
namespace {

/// Whether its compiler calls are changed as another SM's are.
bool is_like_others(const proto::BuildLease& lease, const proto::Task& task) {
  if (!lease.share || !task.sm || !cuda_compiler(lease.cuda_compiler).shares_builds) return false;
  const auto leaves_out = [&](const FileException& exception) {
    return std::ranges::count(exception.skip_sm, task.sm->number, &Sm::number) > 0;
  };
  return std::ranges::none_of(lease.build.exceptions, leaves_out);
}

}  // namespace

std::vector<Group> groups_of(const proto::BuildLease& lease, std::span<const proto::Task> tasks) {
  std::vector<Group> groups;
  std::optional<std::size_t> shared;
  for (const auto& task : tasks) {
    const bool alike = is_like_others(lease, task);
    // A GPU needs the cell's own programs, and only a primary has those.
    if (!alike || !shared || (task.smoke && groups[*shared].tasks.front().smoke)) {
      if (alike && !shared) shared = groups.size();
      groups.push_back({.tasks = {task}});
    } else {
      auto& group = groups[*shared].tasks;
      group.insert(task.smoke ? group.begin() : group.end(), task);
    }
  }
  return groups;
}

std::vector<Group> regroup(std::span<const proto::Task> tasks, std::optional<Sm> primary,
                           const std::map<Sm, Divergence>& diverged) {
  const auto divergence_of = [&](const proto::Task& task) {
    return task.sm && diverged.contains(*task.sm) ? std::optional(diverged.at(*task.sm)) : std::nullopt;
  };
  std::vector<Group> groups;
  for (const auto& task : tasks) {
    const auto joined = std::ranges::find_if(groups, [&](const Group& group) {
      return divergence_of(task) && divergence_of(task) == divergence_of(group.tasks.front());
    });
    (joined == groups.end() ? groups.emplace_back() : *joined).tasks.push_back(task);
  }
  for (auto& group : groups) {
    const auto divergence = divergence_of(group.tasks.front());
    if (group.tasks.size() == 1 && divergence && divergence->may_follow) group.follows = primary;
  }
  return groups;
}

}  // namespace cufarm::worker
