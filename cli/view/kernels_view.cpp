#include "cli/view/kernels_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/gate/builds.hpp"
#include "common/text.hpp"

namespace cufarm::cli {
namespace {

std::string title_of(const Kernel& kernel, const Terminal& terminal) {
  constexpr std::size_t kLongestName = 100;
  return printable_line(text::shortened(kernel.name, kLongestName)) + "  " +
         terminal.paint(Tone::faint, printable_line(kernel.file));
}

std::string rest_of(std::size_t count, const Terminal& terminal) {
  return count == 0 ? "" : terminal.paint(Tone::faint, fmt::format("  ... and {} more", count)) + "\n";
}

}  // namespace

std::string render_kernels(const std::string& label, const KernelTotals& totals, std::vector<Kernel> kernels,
                           const Terminal& terminal) {
  constexpr std::size_t kMostKernels = 10;
  constexpr std::string_view kRow = "  {:>9} {:>7} {:>6} {:>7} {:>8} {:>8} {:>9}  ";
  auto table = terminal.paint(Tone::strong, printable_line(label)) +
               fmt::format(": {}, {} bytes of code\n", text::counted(kernels.size(), "kernel"), totals.code_bytes);
  if (kernels.empty()) return table;
  table += terminal.paint(
               Tone::faint,
               fmt::format(kRow, "registers", "spills", "stack", "shared", "code", "threads", "occupancy") + "kernel") +
           "\n";
  std::ranges::stable_sort(kernels, std::greater(),
                           [](const Kernel& each) { return std::pair(each.spill_stores, each.registers); });
  const auto shown = std::span(kernels).first(std::min(kernels.size(), kMostKernels));
  for (const auto& each : shown) {
    const auto figures = fmt::format(kRow, each.registers, each.spill_stores, each.stack, each.shared, each.code_bytes,
                                     each.max_threads, fmt::format("{}%", each.occupancy));
    table +=
        terminal.paint(each.spill_stores > 0 ? Tone::warning : Tone::plain, figures) + title_of(each, terminal) + "\n";
  }
  return table + rest_of(kernels.size() - shown.size(), terminal);
}

std::string render_kernel_changes(const std::string& heading, const KernelChanges& changes, const Terminal& terminal) {
  if (changes.total == 0) return {};
  auto block = terminal.paint(Tone::warning, printable_line(heading)) + "\n";
  for (const auto& change : changes.worse) {
    block += "  " + title_of(change.kernel, terminal) + "\n";
    block += terminal.paragraph("    ", printable_line(change.label + ": " + text::join(change.concerns, ", ")));
  }
  return block + rest_of(static_cast<std::size_t>(changes.total) - changes.worse.size(), terminal);
}

std::string render_spills(const Run& run, const Terminal& terminal) {
  const gate::Labels labels(run);
  gate::StatementList spills;
  for (const auto& cell : run.cells) {
    const auto count = cell.kernel_totals.value_or(KernelTotals{}).spilling;
    if (count > 0) spills.add(text::counted(static_cast<std::size_t>(count), "kernel") + " in", labels.of(cell));
  }
  if (spills.empty()) return {};
  return terminal.paragraph("  " + terminal.paint(Tone::faint, "spills:") + " ",
                            printable_line(text::join(spills.lines(), "; ") + ". `cufarm kernels` names them"),
                            Tone::warning);
}

}  // namespace cufarm::cli
