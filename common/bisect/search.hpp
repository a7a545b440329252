#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cufarm::bisect {

enum class Mark { good, bad, skip };
constexpr std::array<std::string_view, 3> names_of(Mark) { return {"good", "bad", "skip"}; }

/// Narrows down which commit of a history is the first bad one.
class Search {
 public:
  /// Takes the output of `git rev-list --parents --topo-order BAD ^GOOD`, which isn't empty.
  explicit Search(std::string_view listing);

  /// Up to `most` commits whose marks would tell the most. None when there is no more to learn.
  std::vector<std::string> next(std::size_t most) const;
  void mark(const std::string& commit, Mark mark);

  /// The commits that may be the first bad one, oldest first. The last of them is bad.
  std::vector<std::string> suspects() const;

 private:
  struct Commit {
    std::string id;
    std::vector<std::size_t> parents;
    bool is_suspect = true;
    bool is_marked = false;
  };

  /// By index, whether a commit is this one or comes before it.
  std::vector<bool> ancestors_of(std::size_t commit) const;

  std::vector<Commit> commits_;  ///< each before its parents
  std::map<std::string, std::size_t> index_;
};

}  // namespace cufarm::bisect
