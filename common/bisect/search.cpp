#include "common/bisect/search.hpp"

#include <algorithm>
#include <cstdint>

#include "common/text.hpp"

namespace cufarm::bisect {
namespace {

/// Weighing one commit reads the whole history, so in a long one only so many are weighed.
constexpr std::size_t kMostWeighed = 256;

/// Groups of suspects that the commits so far can't tell apart.
class Groups {
 public:
  explicit Groups(std::vector<std::size_t> suspects) : groups_{std::move(suspects)} {}

  /// The pairs within a group that this commit would tell apart. It is greatest in the middle of the largest.
  std::uint64_t pairs_parted_by(const std::vector<bool>& ancestors) const {
    std::uint64_t pairs = 0;
    for (const auto& group : groups_) {
      const std::uint64_t before = std::ranges::count_if(group, [&](std::size_t each) { return ancestors[each]; });
      pairs += before * (group.size() - before);
    }
    return pairs;
  }

  void split(const std::vector<bool>& ancestors) {
    std::vector<std::vector<std::size_t>> halves;
    for (const auto& group : groups_) {
      halves.resize(halves.size() + 2);
      for (const auto each : group) halves[halves.size() - (ancestors[each] ? 1 : 2)].push_back(each);
    }
    std::erase(halves, std::vector<std::size_t>());
    groups_ = std::move(halves);
  }

 private:
  std::vector<std::vector<std::size_t>> groups_;
};

}  // namespace

Search::Search(std::string_view listing) {
  const auto lines = text::lines(listing);
  for (const auto line : lines) {
    const std::string id(line.substr(0, line.find(' ')));
    index_[id] = commits_.size();
    commits_.push_back({id});
  }
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (const auto& parent : text::split(lines[i].substr(commits_[i].id.size()), " ")) {
      if (const auto found = index_.find(parent); found != index_.end()) commits_[i].parents.push_back(found->second);
    }
  }
  commits_.at(0).is_marked = true;
}

std::vector<bool> Search::ancestors_of(std::size_t commit) const {
  std::vector<bool> ancestors(commits_.size());
  ancestors[commit] = true;
  for (auto i = commit; i < commits_.size(); ++i) {
    if (!ancestors[i]) continue;
    for (const auto parent : commits_[i].parents) ancestors[parent] = true;
  }
  return ancestors;
}

std::vector<std::string> Search::next(std::size_t most) const {
  std::vector<std::size_t> suspects;
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < commits_.size(); ++i) {
    if (!commits_[i].is_suspect) continue;
    suspects.push_back(i);
    if (!commits_[i].is_marked) open.push_back(i);
  }
  // A skipped commit splits the groups as if it had a mark. That leads away from it, and its neighbours often have no
  // answer either.
  Groups groups(suspects);
  for (const auto suspect : suspects) {
    if (commits_[suspect].is_marked) groups.split(ancestors_of(suspect));
  }
  std::map<std::size_t, std::vector<bool>> weighed;
  for (std::size_t i = 0; i < open.size(); i += open.size() / kMostWeighed + 1)
    weighed[open[i]] = ancestors_of(open[i]);

  std::vector<std::string> chosen;
  while (chosen.size() < most && !weighed.empty()) {
    const auto best =
        std::ranges::max_element(weighed, {}, [&](const auto& each) { return groups.pairs_parted_by(each.second); });
    chosen.push_back(commits_[best->first].id);
    groups.split(best->second);
    weighed.erase(best);
  }
  return chosen;
}

void Search::mark(const std::string& commit, Mark mark) {
  const auto index = index_.at(commit);
  // One that was built beside others may have been ruled out by them.
  if (!commits_[index].is_suspect) return;
  commits_[index].is_marked = true;
  if (mark == Mark::skip) return;
  const auto ancestors = ancestors_of(index);
  for (std::size_t i = 0; i < commits_.size(); ++i) {
    if (ancestors[i] == (mark == Mark::good)) commits_[i].is_suspect = false;
  }
}

std::vector<std::string> Search::suspects() const {
  std::vector<std::string> ids;
  for (const auto& commit : commits_) {
    if (commit.is_suspect) ids.push_back(commit.id);
  }
  std::ranges::reverse(ids);
  return ids;
}

}  // namespace cufarm::bisect
