#include "cli/view/run_view.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <boost/algorithm/string/case_conv.hpp>
#include "cli/view/finding_view.hpp"
#include "cli/view/kernels_view.hpp"
#include "common/report/wording.hpp"
#include "common/text.hpp"

namespace cufarm::cli {
namespace {

/// The most causes shown of each severity. A project with hundreds of causes would push its matrix off the screen.
constexpr std::size_t kMostCauses = 10;
constexpr std::size_t kShortCommit = 10;

std::string title(const Run& run, const Terminal& terminal) {
  std::string details;
  if (run.ref) details += " " + *run.ref;
  if (run.commit && run.commit != run.ref) details += " " + run.commit->substr(0, kShortCommit);
  return terminal.paint(Tone::strong, printable_line(run.project)) +
         terminal.paint(Tone::faint, printable_line(details)) + "\n";
}

std::vector<std::string> keys_with(Status status, const Cause& cause, const report::Statuses& statuses) {
  auto keys = cause.keys;
  std::erase_if(keys, [&](const std::string& key) { return !statuses.contains(key) || statuses.at(key) != status; });
  return keys;
}

bool is_toolkit_limit(const Cause& cause, const report::Statuses& statuses) {
  return keys_with(Status::unsupported, cause, statuses).size() == cause.keys.size();
}

/// One line on why cells are `unsupported`. It is brief, because the project can't change that.
std::string toolkit_limits(const Run& run, const report::Statuses& statuses, const Terminal& terminal) {
  std::vector<std::string> reasons;
  for (const auto& cause : run.causes) {
    if (is_toolkit_limit(cause, statuses)) reasons.push_back(printable_line(cause.finding.message));
  }
  if (reasons.empty()) return {};
  return terminal.paragraph("  " + terminal.paint(Tone::faint, "unsupported:") + " ", text::join(reasons, "; "),
                            Tone::faint);
}

/// The files that an exception applies to, which may differ from build to build.
std::vector<std::string> excepted_files(const Run& run, const Finding& exception) {
  std::set<std::string> files;
  each_build(run, [&](const BuildResult& build) {
    for (const auto& finding : build.findings) {
      if (finding.fingerprint == exception.fingerprint) files.insert(finding.echoes.begin(), finding.echoes.end());
    }
  });
  return {files.begin(), files.end()};
}

std::string render_cause(const Run& run, const Cause& cause, const report::Statuses& statuses, const Terminal& terminal,
                         const LogLocator& locate_log) {
  auto block = render_finding(cause.finding, terminal, cause.boundary);
  if (cause.finding.kind == "exception") {
    const auto files = excepted_files(run, cause.finding);
    if (!files.empty()) block += render_detail("files", printable_line(text::listed(files)), terminal);
  }
  auto keys = keys_with(Status::fail, cause, statuses);
  if (keys.empty()) keys = keys_with(Status::error, cause, statuses);
  if (keys.empty() || cause.finding.severity != Severity::error) return block;

  // Unwrapped, so that it can be pasted.
  auto unwrapped = terminal;
  unwrapped.columns = 0;
  const auto log = locate_log(keys.front());
  return log.empty() ? block : block + render_detail("log", log, unwrapped, Tone::faint);
}

void add_causes(std::vector<std::string>& blocks, const Run& run, Severity severity, const Terminal& terminal,
                const LogLocator& locate_log) {
  const auto statuses = report::statuses_of(run);
  std::size_t count = 0;
  for (const auto& cause : run.causes) {
    if (cause.finding.severity != severity || is_toolkit_limit(cause, statuses)) continue;
    if (++count <= kMostCauses) blocks.push_back(render_cause(run, cause, statuses, terminal, locate_log));
  }
  if (count <= kMostCauses) return;
  const auto rest = text::counted(count - kMostCauses, "more " + std::string(name_of(severity)));
  blocks.push_back(terminal.paint(Tone::faint, "... and " + rest + ", which --json lists") + "\n");
}

Tone outcome_tone(const Run& run) {
  if (run.state != RunState::done) return Tone::warning;
  if (run.verdict == Verdict::pass) return Tone::good;
  return run.verdict == Verdict::fail ? Tone::bad : Tone::fault;
}

std::string outcome(const Run& run, const Terminal& terminal) {
  const auto word = boost::to_upper_copy(std::string(report::outcome_of(run)));
  auto reason = run.verdict_reason.value_or("");
  if (!run.waiting_for.empty()) reason = "waiting for " + text::listed(run.waiting_for);
  return terminal.paragraph(terminal.paint(outcome_tone(run), word) + "  ", printable_line(reason));
}

constexpr std::size_t kMostBlockers = 10;

std::string gate_headline(const Run& run, const Terminal& terminal) {
  if (!run.gate) return terminal.paint(Tone::warning, "GATE PENDING") + "\n";
  const auto word = *run.gate == Verdict::pass   ? terminal.paint(Tone::good, "GATE PASS")
                    : *run.gate == Verdict::fail ? terminal.paint(Tone::bad, "GATE FAIL")
                                                 : terminal.paint(Tone::fault, "GATE ERROR");
  return terminal.paragraph(word + "  ", printable_line(run.gate_reason.value_or("")));
}

std::string base_of(const GateDetails& details) {
  auto words = details.base;
  if (details.base_commit) words += " " + details.base_commit->substr(0, kShortCommit);
  if (details.base_run) words += ", run " + *details.base_run;
  return fmt::format("{}, by the policy {}", words, name_of(details.policy));
}

/// The merge gate with its reasons, its request and its base. Empty for a run that has none.
std::string render_gate(const Run& run, const Terminal& terminal) {
  if (!run.gate_details) return {};
  const auto& details = *run.gate_details;
  auto block = gate_headline(run, terminal);
  const auto add = [&](std::string_view label, const std::string& words, Tone tone) {
    block += render_detail(label, printable_line(words), terminal, tone);
  };
  const auto& blockers = details.blockers;
  for (std::size_t i = 0; i < std::min(blockers.size(), kMostBlockers); ++i) {
    if (blockers[i] != run.gate_reason) add(details.overridden ? "was" : "also", blockers[i], Tone::plain);
  }
  if (blockers.size() > kMostBlockers) {
    add("also", fmt::format("{} more, which --json lists", blockers.size() - kMostBlockers), Tone::faint);
  }
  for (const auto& note : details.notes) add("note", note, Tone::plain);
  if (details.advisory_run) add("note", "run " + *details.advisory_run + " has its own cufarm.toml", Tone::plain);
  if (details.request) add("for", details.request->url, Tone::faint);
  add("base", base_of(details), Tone::faint);
  return block;
}

}  // namespace

std::string render_run(const Run& run, const Terminal& terminal, const LogLocator& locate_log) {
  std::vector<std::string> blocks{title(run, terminal)};
  blocks.push_back(render_matrix(run, terminal) + toolkit_limits(run, report::statuses_of(run), terminal) +
                   render_inferred(run, terminal) + render_sources(run, terminal) + render_thrust(run, terminal) +
                   render_spills(run, terminal) + render_reuse(run, terminal));
  blocks.push_back(render_smoke(run, terminal));
  add_causes(blocks, run, Severity::error, terminal, locate_log);
  blocks.push_back(render_coverage(run, terminal));
  add_causes(blocks, run, Severity::warning, terminal, locate_log);
  add_causes(blocks, run, Severity::note, terminal, locate_log);
  if (run.gate_details)
    blocks.push_back(render_kernel_changes("Kernels that got worse", run.gate_details->kernel_changes, terminal));
  blocks.push_back(outcome(run, terminal));
  blocks.push_back(render_gate(run, terminal));
  std::erase(blocks, "");
  return text::join(blocks, "\n");
}

}  // namespace cufarm::cli
