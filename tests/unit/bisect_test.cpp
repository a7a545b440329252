#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "common/bisect/breakage.hpp"
#include "common/error.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/results.hpp"

namespace cufarm::bisect {
namespace {

/// Commits 1 to `size` above the good commit 0, in which every tenth or so merges a branch.
struct MadeUpHistory {
  MadeUpHistory(int size, std::mt19937& random) : ancestors(size + 1) {
    for (int commit = 1, tip = 0, side = 0; commit <= size; ++commit) {
      const bool merges = side != 0 && (commit == size || random() % 8 == 0);
      const bool is_aside = !merges && commit != size && random() % 3 == 0;
      std::set parents{is_aside && side != 0 ? side : tip};
      if (merges) parents.insert(std::exchange(side, 0));
      (is_aside ? side : tip) = commit;
      auto line = std::to_string(commit);
      ancestors[commit] = {commit};
      for (const int parent : parents) {
        line += fmt::format(" {}", parent);
        ancestors[commit].insert(ancestors[parent].begin(), ancestors[parent].end());
      }
      listing.insert(0, line + "\n");
    }
  }

  std::vector<std::set<int>> ancestors;
  std::string listing;
};

Run run_having(Status status, const std::vector<std::string>& errors = {}, const std::string& file = "k.cu") {
  std::vector<Finding> findings;
  findings.reserve(errors.size());
  for (const auto& error : errors) findings.push_back({.file = file, .message = error, .fingerprint = file + error});
  return {.cells = {test::cell_with("a", {12, 9}, {60}, status, findings)}};
}

TEST_CASE("property: a search finds the first bad commit, or names it among those that were skipped") {
  const auto at_once = GENERATE(std::size_t{1}, std::size_t{3});
  std::size_t rounds = 0;
  constexpr std::size_t kHistories = 30;
  for (unsigned seed = 0; seed < kHistories; ++seed) {
    std::mt19937 random(seed);
    const MadeUpHistory history(200, random);
    const int culprit = 1 + static_cast<int>(random() % 200);
    const int stretch = static_cast<int>(random() % 200);
    const auto is_skipped = [&](int commit) {
      return commit != 200 && (commit % 23 == 0 || (commit > stretch && commit <= stretch + 8));
    };
    Search search(history.listing);
    for (auto batch = search.next(at_once); !batch.empty(); batch = search.next(at_once), ++rounds) {
      for (const auto& id : batch) {
        const int commit = std::stoi(id);
        const auto mark = history.ancestors[commit].contains(culprit) ? Mark::bad : Mark::good;
        search.mark(id, is_skipped(commit) ? Mark::skip : mark);
      }
    }
    auto suspects = search.suspects();
    CAPTURE(seed, culprit, suspects);
    REQUIRE(std::ranges::count(suspects, std::to_string(culprit)) == 1);
    suspects.pop_back();
    REQUIRE(std::ranges::all_of(suspects, [&](const std::string& id) { return is_skipped(std::stoi(id)); }));
  }
  CHECK(rounds <= kHistories * (at_once == 1 ? 10 : 5));
}

TEST_CASE("a commit is bad only if it has what the bad commit brought") {
  const Breakage breakage(run_having(Status::fail, {"old"}), run_having(Status::fail, {"old", "new", "newer"}));
  CHECK(breakage.mark(run_having(Status::pass)).mark == Mark::good);
  CHECK(breakage.mark(run_having(Status::fail, {"old"})).mark == Mark::good);
  CHECK(breakage.mark(run_having(Status::fail, {"new"})).mark == Mark::bad);
  CHECK(breakage.mark(run_having(Status::fail, {"new"}, "another.cu")).mark == Mark::skip);
  CHECK(breakage.mark(run_having(Status::fail, {"a typo"})).mark == Mark::skip);
  CHECK(breakage.mark(run_having(Status::error, {"new"})).mark == Mark::skip);
  CHECK(breakage.mark({}).mark == Mark::skip);
}

TEST_CASE("a search for a smoke test's failure skips the commits at which it didn't run") {
  const auto smoked = [](SmokeStatus sum, SmokeStatus fill = SmokeStatus::pass) {
    auto run = run_having(Status::pass);
    run.cells[0].smoke_results = {{.name = "sum", .status = sum}, {.name = "fill", .status = fill}};
    return run;
  };
  const Breakage breakage(smoked(SmokeStatus::pass), smoked(SmokeStatus::fail));
  CHECK(breakage.description() == "breaks the smoke test 'sum' in sm_60 on CUDA 12.9");
  CHECK(breakage.mark(smoked(SmokeStatus::fail)).mark == Mark::bad);
  CHECK(breakage.mark(smoked(SmokeStatus::pass, SmokeStatus::fail)).mark == Mark::good);
  CHECK(breakage.mark(smoked(SmokeStatus::error)).mark == Mark::skip);
  CHECK(breakage.mark(run_having(Status::fail, {"a typo"})).mark == Mark::skip);
}

TEST_CASE("a search needs a good commit that is better than the bad one") {
  CHECK_THROWS_AS(Breakage(run_having(Status::pass), run_having(Status::pass)), BadInput);
  CHECK_THROWS_AS(Breakage(run_having(Status::fail, {"a"}), run_having(Status::fail, {"a"})), BadInput);
  CHECK_THROWS_AS(Breakage(run_having(Status::error), run_having(Status::fail, {"a"})), FarmFault);
}

}  // namespace
}  // namespace cufarm::bisect
