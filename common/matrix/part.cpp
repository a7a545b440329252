#include "common/matrix/part.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cufarm {

MatrixPart MatrixPart::parse(std::string_view spelling) {
  const auto slash = std::min(spelling.find('/'), spelling.size());
  const auto number = text::to_integer(text::trim(spelling.substr(0, slash))).value_or(0);
  const auto count = text::to_integer(text::trim(spelling.substr(std::min(slash + 1, spelling.size())))).value_or(0);
  if (number < 1 || number > count || std::cmp_greater(count, kMostCells))
    throw BadInput(fmt::format("'{}' isn't a part such as 2/3, the second of three", spelling));
  return {static_cast<int>(number), static_cast<int>(count)};
}

void keep_part(Plan& plan, MatrixPart part) {
  // A part has every variant of its builds, since the gate asks whether each variant does without a file.
  const auto place_of = [](BuildKey build) {
    build.variant.clear();
    return BuildKey::of(build, build.sm).key;
  };
  std::map<std::string, std::size_t> ranks;
  for (const auto& job : plan.jobs) {
    for (const auto& task : job.tasks) ranks.try_emplace(place_of(task), ranks.size());
  }
  // Neighbours stay together, since they share their host code.
  const auto is_others = [&](const BuildKey& build) {
    return std::cmp_not_equal(ranks.at(place_of(build)) * part.count / ranks.size() + 1, part.number);
  };
  for (auto& job : plan.jobs) std::erase_if(job.tasks, is_others);
  std::erase_if(plan.jobs, [](const PlannedJob& job) { return job.tasks.empty(); });
  each_build(plan, [&](BuildResult& build) {
    if (build.status == Status::pending && is_others(build)) build.status = Status::cancelled;
  });
}

void keep_cell(Plan& plan, const std::string& key) {
  const auto is_other = [&](const BuildKey& build) { return build.key != key; };
  for (auto& job : plan.jobs) std::erase_if(job.tasks, is_other);
  std::erase_if(plan.jobs, [](const PlannedJob& job) { return job.tasks.empty(); });
  std::erase_if(plan.cells, is_other);
  plan.shipped.clear();
  plan.expectations = {};
  plan.smoke = {};
}

}  // namespace cufarm
