#include <fmt/core.h>

#include <map>

#include <algorithm>
#include "cli/view/run_view.hpp"
#include "common/text.hpp"

namespace cufarm::cli {
namespace {

/// A project with hundreds of tests would push its matrix off the screen.
constexpr std::size_t kMostRows = 20;

/// How the results of one row ended: "6 pass, 2 pass by JIT, 1 fail".
class SmokeCounts {
 public:
  void add(const SmokeResult& result) {
    ++counts_[{result.status, result.status == SmokeStatus::pass && result.start == Start::jit}];
  }

  bool has_failure() const { return counts_.contains({SmokeStatus::fail, false}); }

  std::string words(const Terminal& terminal, Tone for_pass) const {
    std::vector<std::string> parts;
    for (const auto& [ending, count] : counts_) {
      const auto [status, by_jit] = ending;
      auto tone = status == SmokeStatus::pass ? for_pass : Tone::faint;
      if (status == SmokeStatus::fail) tone = Tone::bad;
      if (status == SmokeStatus::error) tone = Tone::fault;
      parts.push_back(terminal.paint(tone, fmt::format("{} {}{}", count, name_of(status), by_jit ? " by JIT" : "")));
    }
    return text::join(parts, ", ");
  }

 private:
  std::map<std::pair<SmokeStatus, bool>, int> counts_;
};

/// By suite, and for the project's own tests by name too.
using Rows = std::map<std::pair<SmokeSuite, std::string>, SmokeCounts>;

std::string render_card(const std::string& card, const Rows& rows, const Terminal& terminal) {
  constexpr std::size_t kLabelWidth = 26;
  auto block = terminal.paint(Tone::strong, "On " + printable_line(card)) + "\n";
  std::size_t tests = 0;
  std::vector<std::pair<Rows::key_type, SmokeCounts>> failures_first(rows.begin(), rows.end());
  std::ranges::stable_partition(failures_first, [](const auto& row) { return row.second.has_failure(); });
  for (const auto suite : {SmokeSuite::project, SmokeSuite::load, SmokeSuite::built_in}) {
    for (const auto& [row, counts] : failures_first) {
      if (row.first != suite || (suite == SmokeSuite::project && ++tests > kMostRows)) continue;
      auto label = "test " + printable_line(row.second);
      if (suite != SmokeSuite::project)
        label = suite == SmokeSuite::load ? "device code loaded" : "cufarm's own kernels";
      // Only the project's own tests show that it computes correctly, so only their passes are green.
      block += fmt::format("  {} {}\n", padded(label, kLabelWidth),
                           counts.words(terminal, suite == SmokeSuite::project ? Tone::good : Tone::faint));
    }
  }
  if (tests <= kMostRows) return block;
  return block +
         terminal.paint(Tone::faint, fmt::format("  ... and {} more tests, which --json lists", tests - kMostRows)) +
         "\n";
}

}  // namespace

std::string render_smoke(const Run& run, const Terminal& terminal) {
  std::map<std::string, Rows> cards;
  std::map<std::pair<SmokeStatus, std::string>, std::size_t> reasons;
  each_build(run, [&](const BuildResult& build) {
    for (const auto& result : build.smoke_results) {
      auto& rows = cards[fmt::format("{}, driver {}", result.card, result.driver)];
      rows[{result.suite, result.suite == SmokeSuite::project ? result.name : ""}].add(result);
    }
    if (build.smoke_reason) ++reasons[{build.smoke, *build.smoke_reason}];
  });

  std::string block;
  for (const auto& [card, rows] : cards) block += render_card(card, rows, terminal);
  for (const auto& [why, count] : reasons) {
    const bool erred = why.first == SmokeStatus::error;
    const auto tone = erred ? Tone::fault : Tone::faint;
    const auto lead =
        fmt::format("{} for {}:", erred ? "no smoke result" : "smoke not run", text::counted(count, "build"));
    block += terminal.paragraph("  " + terminal.paint(tone, lead) + " ", printable_line(why.second), tone);
  }
  return block;
}

}  // namespace cufarm::cli
