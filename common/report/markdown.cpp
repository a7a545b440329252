#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "common/gate/builds.hpp"
#include "common/report/fixes.hpp"
#include "common/report/markdown_text.hpp"
#include "common/report/report.hpp"
#include "common/report/wording.hpp"
#include "common/text.hpp"

namespace cufarm::report {
namespace {

using markdown_text::block;
using markdown_text::code;
using markdown_text::prose;

// GitHub refuses a comment of more than 65,536 characters. These budgets leave room for a patch, the lists and the
// rest.
constexpr std::size_t kCauseBytes = 12000;
constexpr std::size_t kKernelBytes = 4000;
constexpr std::size_t kMatrixBytes = 12000;
constexpr std::size_t kShippedBytes = 7000;
constexpr std::size_t kSourceBytes = 6000;
constexpr std::size_t kInferredBytes = 1500;

/// As many whole `parts` as fit, then a count of the others.
std::string fitted(std::span<const std::string> parts, std::size_t budget, std::string_view noun) {
  std::string result;
  std::size_t shown = 0;
  while (shown < parts.size() && result.size() + parts[shown].size() <= budget) result += parts[shown++];
  if (shown < parts.size()) result += fmt::format("\n{} left out for length: {}.\n", noun, parts.size() - shown);
  return result;
}

std::string heading(const Run& run) {
  auto page = fmt::format("## cufarm: {}\n\n{}", headline_of(run).word, code(run.project));
  if (run.ref) page += " on " + code(*run.ref);
  if (run.commit) page += " at " + code(short_commit(*run.commit));
  if (run.verdict_reason && !run.gate_details) page += ": " + prose(*run.verdict_reason);
  page += "\n";
  if (!run.waiting_for.empty()) page += fmt::format("\nWaiting for {}.\n", prose(text::join(run.waiting_for, ", ")));
  if (!run.gate_details) return page;
  const auto& notes = run.gate_details->notes;
  return page + markdown_gate(run) + (notes.empty() ? "" : "\n### Advisory\n\n" + bullets(notes, "-", prose));
}

std::string cause_section(const Cause& cause, const Statuses& statuses) {
  const auto& finding = cause.finding;
  auto section = fmt::format("\n### {}", code(finding.kind));
  if (finding.file) section += " in " + code(place_of(finding));
  const auto label = is_the_projects(cause, statuses) ? name_of(finding.severity) : "not built";
  section += fmt::format("\n\n**{}** in {} of {} builds", label, cause.keys.size(), statuses.size());
  if (!cause.boundary.empty()) section += ": " + prose(cause.boundary);
  section += fmt::format("\n\n{}\n", block(finding.message));
  if (!finding.places.empty()) section += fmt::format("\nAlso at {}.\n", code(gate::other_places(finding)));
  if (finding.edit_at) section += fmt::format("\nEdit {}.\n", code(gate::place_of(*finding.edit_at)));
  if (text::contains(finding.hint, "\n")) {
    section += fmt::format("\nHint:\n\n{}\n", block(finding.hint));
  } else if (!finding.hint.empty()) {
    section += fmt::format("\nHint: {}\n", markdown_text::prose_with_code(finding.hint));
  }
  if (finding.remedy)
    section += fmt::format("\n**{}:** {}\n", label_of(*finding.remedy), code(finding.remedy->description));
  return section;
}

std::string causes(const Run& run) {
  const auto statuses = statuses_of(run);
  const auto sections = to_strings(run.causes, [&](const Cause& cause) { return cause_section(cause, statuses); });
  return fitted(sections, kCauseBytes, "Causes");
}

std::string status_words(const BuildResult& build) {
  std::string words(name_of(build.status));
  if (build.status != Status::fail) return words;
  return build.required ? "**fail**" : "fail (allowed)";
}

std::string result_words(const Run& run, const BuildResult& build) {
  auto words = status_words(build);
  if (build.smoke != SmokeStatus::not_run) words += fmt::format(", smoke {}", name_of(build.smoke));
  if (gate::breaks_promise(build)) words += ", broken promise";
  const auto* change = change_in(run, build);
  return change != nullptr && change->change == Trend::broken ? words + ", **newly broken**" : words;
}

std::string matrix(const Run& run) {
  if (run.cells.empty()) return {};
  std::set<Sm> sms;
  std::map<std::tuple<ToolkitVersion, std::string, std::string>, std::map<Sm, const Cell*>> configurations;
  for (const auto& cell : run.cells) {
    sms.insert(*cell.sm);
    configurations[{cell.toolkit, cell.label(), cell.platform}][*cell.sm] = &cell;
  }
  std::string header = "| Toolchain |";
  std::string rule = "| --- |";
  for (const auto& sm : sms) {
    header += fmt::format(" sm_{} |", sm.name());
    rule += " --- |";
  }
  std::vector<std::string> rows;
  for (const auto& [configuration, cells] : configurations) {
    auto row = fmt::format("| {} |", prose(std::get<1>(configuration)));
    for (const auto& sm : sms) row += fmt::format(" {} |", cells.contains(sm) ? result_words(run, *cells.at(sm)) : "");
    rows.push_back(row + "\n");
  }
  return fmt::format("\n### Matrix\n\n{}\n{}\n{}", header, rule, fitted(rows, kMatrixBytes, "Rows"));
}

std::string sms_that_start(const Coverage& coverage, Start how) {
  std::set<Sm> sms;
  for (const auto& [name, start] : coverage) {
    const auto sm = Sm::try_parse(name);
    if (sm && start == how) sms.insert(*sm);
  }
  return text::join(spelt(sms), ", ");
}

std::string shipped(const Run& run) {
  if (run.shipped.empty()) return {};
  std::vector<std::string> rows;
  for (const auto& build : run.shipped) {
    auto row = fmt::format("| {} | {} |", prose(build.label()), result_words(run, build));
    for (const auto how : {Start::native, Start::jit, Start::partial, Start::none}) {
      row += fmt::format(" {} |", sms_that_start(build.coverage, how));
    }
    rows.push_back(row + "\n");
  }
  return "\n### Shipped builds\n\n"
         "| Toolchain | Build | Native on SM | By JIT | In part | Won't start |\n"
         "| --- | --- | --- | --- | --- | --- |\n" +
         fitted(rows, kShippedBytes, "Rows");
}

std::string sources_line(const Sources& sources, const std::vector<std::string>& builds, bool is_every_build) {
  const auto line =
      fmt::format("- {} in {}.", share_of(sources), is_every_build ? "every build" : prose(gate::short_list(builds)));
  if (sources.compiled >= sources.total) return line + "\n";
  for (std::size_t most = 50;; most /= 2) {
    const auto skipped = skipped_of(sources, most, code);
    if (skipped.size() <= kSourceBytes / 3) return fmt::format("{} Skipped: {}.\n", line, skipped);
  }
}

/// Builds that compiled the same sources share a line, and so do those with the same toolkit and Thrust.
std::string sources(const Run& run) {
  const gate::Labels labels(run);
  std::map<std::tuple<int, int, std::vector<std::string>>, std::vector<std::string>> builds;
  each_build(run, [&](const auto& build) {
    if (const auto& own = build.sources) builds[{own->compiled, own->total, own->skipped}].push_back(labels.of(build));
  });
  std::vector<std::string> lines;
  for (const auto& [toolkit, thrust] : thrust_versions(run)) {
    lines.push_back(fmt::format("- CUDA {} has Thrust {}.\n", toolkit.name(), prose(thrust)));
  }
  for (const auto& [own, names] : builds) {
    lines.push_back(
        sources_line(std::make_from_tuple<Sources>(own), names, names.size() == run.cells.size() + run.shipped.size()));
  }
  return lines.empty() ? "" : "\n### Sources\n\n" + fitted(lines, kSourceBytes, "Lines");
}

std::string inferred(const Run& run) {
  const auto lines = to_strings(run.inferred, [](const Inferred& each) {
    return fmt::format("- {}: {}\n", code(setting_of(each)), prose(each.reason));
  });
  return lines.empty() ? "" : "\n### Inferred settings\n\n" + fitted(lines, kInferredBytes, "Settings");
}

std::string kernel_changes(const Run& run) {
  constexpr std::size_t kLongestName = 150;
  if (!run.gate_details || run.gate_details->kernel_changes.total == 0) return {};
  const auto& [worse, total] = run.gate_details->kernel_changes;
  auto lines = to_strings(worse, [&](const KernelChange& each) {
    return fmt::format("- {} in {}, {}: {}\n", code(text::shortened(each.kernel.name, kLongestName)),
                       code(each.kernel.file), prose(each.label), prose(text::join(each.concerns, ", ")));
  });
  if (total > std::ssize(worse)) lines.push_back(fmt::format("- and {} more\n", total - std::ssize(worse)));
  return "\n### Kernels that got worse\n\n" + fitted(lines, kKernelBytes, "Lines");
}

}  // namespace

std::string markdown_gate(const Run& run) {
  const auto& details = run.gate_details.value();
  auto page =
      fmt::format("\n{} against {}", run.commit ? code(short_commit(*run.commit)) : "The change", code(details.base));
  if (details.base_commit) page += " at " + code(short_commit(*details.base_commit));
  page += fmt::format(", by the policy `{}`.\n", name_of(details.policy));
  if (run.gate_reason && (details.blockers.empty() || details.overridden)) {
    page += fmt::format("\n{}\n", prose(*run.gate_reason));
  }
  if (!details.blockers.empty()) page += "\n" + bullets(details.blockers, "-", prose);
  return page;
}

std::string markdown_sections(const Run& run) {
  return causes(run) + (run.fix ? markdown_fix(*run.fix, true) : "") + kernel_changes(run) + matrix(run) +
         shipped(run) + inferred(run) + sources(run);
}

std::string markdown(const Run& run, std::string_view run_url) {
  auto page = heading(run) + markdown_sections(run);
  if (!run_url.empty()) page += fmt::format("\n[The whole run](<{}>)\n", run_url);
  return page;
}

}  // namespace cufarm::report
