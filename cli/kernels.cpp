#include <fmt/core.h>

#include "cli/local_run.hpp"
#include "cli/view/kernels_view.hpp"
#include "common/gate/builds.hpp"
#include "common/kernels/review.hpp"
#include "proto/json.hpp"

namespace cufarm::cli::kernels_command {
namespace {

struct Options : LocalRun {
  bool json = false;
};

struct CellKernels : BuildKey {
  Status status = Status::pending;
  std::optional<KernelTotals> kernel_totals;
  std::vector<Kernel> kernels;
};
BOOST_DESCRIBE_STRUCT(CellKernels, (BuildKey), (status, kernel_totals, kernels))

struct KernelsReport {
  std::vector<CellKernels> cells;
  KernelChanges changes;  ///< since the base, or else since the toolkit before
  std::vector<std::string> over_budget;
  std::vector<std::string> notes;
};
BOOST_DESCRIBE_STRUCT(KernelsReport, (), (cells, changes, over_budget, notes))

std::vector<CellKernels> kernels_in(const proto::Client& client, const Run& run) {
  std::vector<CellKernels> cells;
  cells.reserve(run.cells.size());
  for (const auto& cell : run.cells)
    cells.push_back({cell, cell.status, cell.kernel_totals,
                     cell.kernel_totals ? client.kernels(run.id, cell.key) : std::vector<Kernel>()});
  return cells;
}

/// The newest of the measured cells that `is_earlier` picks.
const CellKernels* earlier_among(const std::vector<CellKernels>& cells, const auto& is_earlier) {
  const CellKernels* newest = nullptr;
  for (const auto& cell : cells) {
    if (cell.kernel_totals && is_earlier(cell) && (newest == nullptr || newest->toolkit < cell.toolkit)) newest = &cell;
  }
  return newest;
}

KernelsReport review_run(const proto::Client& client, const Run& run, const Config& config, std::size_t most_changes) {
  const auto base_run = run.gate_details ? run.gate_details->base_run : std::nullopt;
  const auto base = base_run ? kernels_in(client, client.run(*base_run)) : std::vector<CellKernels>();
  KernelsReport report{kernels_in(client, run)};
  kernels::Review against_base(config.budgets);
  kernels::Review across_toolkits;
  const gate::Labels labels(run);
  for (const auto& cell : report.cells) {
    if (!cell.kernel_totals) continue;
    const auto* before = earlier_among(base, [&](const BuildKey& other) { return other.key == cell.key; });
    against_base.add(cell, labels.of(cell), cell.kernels, before != nullptr ? &before->kernels : nullptr);
    const auto* older = earlier_among(report.cells, [&](const BuildKey& other) {
      return other.toolkit < cell.toolkit && kernels::are_alike(cell, other);
    });
    if (older != nullptr)
      across_toolkits.add(cell, labels.of(cell) + ", since " + older->toolkit.name(), cell.kernels, &older->kernels);
  }
  report.changes = (run.gate_details ? against_base : across_toolkits).changes(most_changes);
  report.notes = against_base.unused_patterns();
  for (const auto& cell : run.cells) {
    const auto old = std::ranges::find(base, cell.key, &CellKernels::key);
    const bool lacks_base = cell.kernel_totals && old != base.end() && !old->kernel_totals;
    if (lacks_base) report.notes.push_back(labels.of(cell) + " isn't measured on the base, so nothing counts as new");
    if (const auto lines = against_base.excesses().find(cell.key); lines != against_base.excesses().end()) {
      for (const auto& line : lines->second)
        (cell.required && !lacks_base ? report.over_budget : report.notes).push_back(labels.of(cell) + ": " + line);
    }
    if (!cell.kernel_totals && cell.status != Status::unsupported) {
      const auto cause = gate::cause_of(cell.findings.empty() ? nullptr : &cell.findings.front());
      report.notes.push_back(fmt::format("{} isn't measured: {}: {}", labels.of(cell), name_of(cell.status), cause));
    }
  }
  return report;
}

std::string render(const Run& run, const KernelsReport& report, const Terminal& terminal) {
  const gate::Labels labels(run);
  std::vector<std::string> blocks;
  for (const auto& cell : report.cells) {
    if (cell.kernel_totals)
      blocks.push_back(render_kernels(labels.of(cell), *cell.kernel_totals, cell.kernels, terminal));
  }
  const auto since = run.gate_details ? run.gate_details->base : "the toolkit before";
  blocks.push_back(render_kernel_changes("Worse than on " + since, report.changes, terminal));
  auto& last = blocks.emplace_back();
  for (const auto& note : report.notes)
    last += terminal.paragraph(terminal.paint(Tone::faint, "note") + "  ", printable_line(note));
  for (const auto& line : report.over_budget)
    last += terminal.paragraph(terminal.paint(Tone::bad, "OVER BUDGET") + "  ", printable_line(line));
  std::erase(blocks, "");
  return text::join(blocks, "\n");
}

ExitStatus list_kernels(const Options& options) {
  options.worker_options->gpus = false;
  return options.run([&](LocalFarm& farm, const Run& run, const fs::path& /*snapshot*/, const Config& config) {
    const auto report = review_run(farm.client(), run, config, options.json ? SIZE_MAX : gate::kMostKernelChanges);
    write(stdout, options.json ? proto::encode(report) + "\n" : render(run, report, Terminal::of(stdout)));
    if (!report.over_budget.empty()) return ExitStatus::fail;
    const auto is_measured = [](const Cell& cell) { return cell.kernel_totals.has_value(); };
    const auto has_no_answer = [](const Cell& cell) {
      return cell.required && !cell.kernel_totals && cell.status != Status::fail && cell.status != Status::unsupported;
    };
    const bool is_whole = std::ranges::any_of(run.cells, is_measured) && std::ranges::none_of(run.cells, has_no_answer);
    return is_whole ? ExitStatus::pass : ExitStatus::farm_error;
  });
}

void declare(Command& command) {
  auto& options = command.keep<Options>();
  options.request.submission.shipped = false;
  options.request.declare_base(command);
  command.flag("--json", options.json, "Print every kernel as JSON");
  options.declare(command);
  command.footer(
      "The exit status is 1 when a budget of cufarm.toml is broken.\n\n"
      "Examples:\n"
      "  cufarm kernels . --toolkit 12.9,13.0 --sm 80,90\n"
      "  cufarm kernels . --base origin/main");
  command.on_run([&] { return list_kernels(options); });
}

const Subcommand registered(Section::local, "kernels",
                            "Show each kernel's registers, spills and size, and what got worse", declare);

}  // namespace
}  // namespace cufarm::cli::kernels_command
