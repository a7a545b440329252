#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "common/os/environment.hpp"
#include "common/text.hpp"
#include "proto/json.hpp"
#include "tests/sharing/history.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"

// Generated projects must get the same answers with sharing and caching as without. CUFARM_DIFFERENTIAL_SEED is the
// first project's seed, and each further project takes the next, until CUFARM_DIFFERENTIAL_CELLS are compared.

using namespace cufarm;
using namespace cufarm::test;

namespace {

constexpr int kQuickSeed = 2;
constexpr int kQuickCells = 60;

int setting(const std::string& name, int fallback) {
  const auto value = os::variable(name);
  if (!value) return fallback;
  const auto number = text::to_integer(*value);
  if (!number || *number < 1 || *number > 1'000'000'000) FAIL(name << " must be a number from 1 to a billion");
  return static_cast<int>(number.value());
}

/// The status, the first cause, the kind and line of each warning, and the kernels' totals.
std::string answer_of(const Cell& cell) {
  auto answer = fmt::format("{} {}", cell.key, name_of(cell.status));
  std::set<std::string> warnings;
  for (const auto& finding : cell.findings) {
    if (finding.severity == Severity::warning)
      warnings.insert(fmt::format("{} at {}", finding.kind, finding.line.value_or(0)));
  }
  if (!cell.findings.empty()) {
    const auto& first = cell.findings.front();
    answer += fmt::format(", {} at {}:{}", first.kind, first.file.value_or("?"), first.line.value_or(0));
  }
  for (const auto& warning : warnings) answer += ", warning " + warning;
  return answer + ", " + proto::encode(cell.kernel_totals);
}

struct Tally {
  int cells = 0;
  int differences = 0;
  int passed = 0;
  int failed = 0;
  int warned = 0;
  int shared_a_build = 0;
  int hit_the_cache = 0;

  void count(const Cell& cell, bool differs) {
    ++cells;
    differences += differs;
    passed += cell.status == Status::pass;
    failed += cell.status == Status::fail;
    warned += std::ranges::count(cell.findings, Severity::warning, &Finding::severity) > 0;
    shared_a_build += cell.reused.build_of.has_value();
    hit_the_cache += cell.reused.compiles > 0;
  }

  std::string summary() const {
    return fmt::format(
        "{} differences in {} cells: {} passed, {} failed, {} warned, {} shared a build, {} hit the cache", differences,
        cells, passed, failed, warned, shared_a_build, hit_the_cache);
  }
};

std::string listing_of(const Files& files) {
  std::string listing;
  for (const auto& [name, content] : files)
    listing += fmt::format("--- {}\n{}\n", name, name.ends_with(".a") ? "(binary)" : content);
  return listing;
}

void compare(const Run& shared, const Run& alone, Tally& tally) {
  REQUIRE_FALSE(alone.cells.empty());
  REQUIRE(shared.cells.size() == alone.cells.size());
  for (std::size_t index = 0; index < alone.cells.size(); ++index) {
    const auto& cell = shared.cells[index];
    const auto& reference = alone.cells[index];
    INFO("shared: " << proto::encode(cell) << "\nalone: " << proto::encode(reference));
    CHECK(answer_of(cell) == answer_of(reference));
    CHECK(proto::encode(reference.reused) == proto::encode(Reuse{}));
    // Two faults of the farm would agree, and prove nothing.
    CHECK((reference.status == Status::pass || reference.status == Status::fail ||
           reference.findings.at(0).kind == "missing-environment"));
    tally.count(cell, answer_of(cell) != answer_of(reference));
  }
}

/// One cache lasts through a project's revisions, and no longer, so that its seed alone reproduces a difference.
void compare_project(int seed, int cells_wanted, Tally& tally) {
  const Home caching;
  const Home uncached;
  const int cells_before = tally.cells;
  std::string story;
  for (const auto& [edits, files] : history_of(seed)) {
    if (tally.cells >= cells_wanted) return;
    story += "\n  " + edits;
    INFO(fmt::format("Reproduce with CUFARM_DIFFERENTIAL_SEED={} CUFARM_DIFFERENTIAL_CELLS={}\nRevisions:{}\n{}", seed,
                     tally.cells - cells_before + 1, story, listing_of(files)));
    const Tree source(files);
    const auto shared = check(caching, source.path(), {"--no-shipped", "-j", "2"});
    compare(shared, check(uncached, source.path(), {"--no-shipped", "-j", "2", "--no-share", "--no-cache"}), tally);
  }
}

}  // namespace

TEST_CASE("differential: sharing and caching change no status and no first cause", "[.][long]") {
  const int cells_wanted = setting("CUFARM_DIFFERENTIAL_CELLS", kQuickCells);
  Tally tally;
  for (int seed = setting("CUFARM_DIFFERENTIAL_SEED", kQuickSeed); tally.cells < cells_wanted; ++seed) {
    compare_project(seed, cells_wanted, tally);
    fmt::print("After seed {}: {}\n", seed, tally.summary());
    std::fflush(stdout);
  }

  // A run that only reproduces one difference is too short to have some of each.
  if (cells_wanted < kQuickCells) return;
  const int fair_share = tally.cells / 20;
  CHECK(tally.passed >= fair_share);
  CHECK(tally.failed >= fair_share);
  CHECK(tally.shared_a_build >= fair_share);
  CHECK(tally.hit_the_cache >= fair_share);
}
