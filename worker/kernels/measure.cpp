#include "worker/kernels/measure.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/kernels/occupancy.hpp"
#include "worker/nvcc/resources.hpp"

namespace cufarm::worker {
namespace {

/// A step's input is named after its source, with a prefix if it is temporary.
fs::path source_of(const CompilerCall& call, std::string input) {
  static const RE2 around_stem(R"(^tmpxft_[\da-f_]+-\d+_|(?:\.compute_\w+)?\.ptx$|-sm_\w+-\w+\.\w+$)");
  RE2::GlobalReplace(&input, around_stem, "");
  const auto named = std::ranges::find(call.sources, fs::path(input), &fs::path::stem);
  if (named != call.sources.end()) return *named;
  if (!call.sources.empty()) return call.sources.front();
  return (call.cwd / (input.empty() ? call.options.output : input + ".ptx")).lexically_normal();
}

std::string file_name(const Build& build, const fs::path& source) {
  const auto generated = path_below(build.workspace().seen(kProductFolder), source, "/");
  return build.project_path(source, "/").value_or(generated ? (kProductFolder / *generated).native() : source.native());
}

/// Only a link knows what the functions of other files add to a kernel.
void add_link(nvcc::KernelResources& kernel, const nvcc::KernelResources& linked, Sm sm) {
  // From sm_90 on, nvlink counts the shared memory that the driver reserves for each block. ptxas and the driver don't.
  const int reserved = sm.number >= 90 ? kernels::reserved_shared_bytes(sm) : 0;
  kernel.registers = std::max(kernel.registers, linked.registers);
  kernel.stack = std::max(kernel.stack, linked.stack);
  kernel.shared = std::max(kernel.shared, linked.shared - reserved);
}

KernelFigures figures_of(const nvcc::KernelResources& kernel, Sm sm) {
  return {.registers = kernel.registers,
          .spill_stores = kernel.spill_stores,
          .spill_loads = kernel.spill_loads,
          .stack = kernel.stack,
          .shared = kernel.shared,
          .code_bytes = kernel.code_bytes,
          .max_threads = kernels::largest_block(kernel.registers, kernel.launch_bound, sm)};
}

}  // namespace

Measurement measure_kernels(const Build& build, KernelNames& names) {
  const auto sm = build.spec().sm.value();
  std::vector<std::pair<const CompilerCall*, nvcc::ResourceReport>> compiles;
  std::vector<std::pair<const CompilerCall*, nvcc::ResourceReport>> links;
  std::set<std::string> symbols;
  for (const auto& call : build.outcome().calls) {
    if (call.probe || call.code != 0) continue;
    for (auto& report : nvcc::decode_resources(call.resources)) {
      if (report.sm != sm.name()) continue;
      if (report.code_bytes == nvcc::kUnmeasured)
        throw FarmFault("a second device link, for the kernels' figures, failed");
      (report.input.empty() ? links : compiles).emplace_back(&call, std::move(report));
    }
  }
  for (const auto& [call, report] : compiles) {
    for (const auto& [symbol, kernel] : report.kernels) symbols.insert(symbol);
  }
  // With link-time optimization the link makes the code.
  for (auto [call, report] : links) {
    if (std::ranges::none_of(
            call->ran, [](const std::string& word) { return word.ends_with("lto") || word == "--dlink-time-opt"; }))
      continue;
    std::erase_if(report.kernels, [&](const auto& kernel) { return !symbols.insert(kernel.first).second; });
    if (!report.kernels.empty()) compiles.emplace_back(call, std::move(report));
  }
  names.learn(build.workspace(), symbols);

  Measurement measured;
  for (auto& [call, report] : compiles) {
    measured.code_bytes += report.code_bytes;
    const auto source = source_of(*call, report.input);
    const auto file = file_name(build, source);
    for (auto& [symbol, kernel] : report.kernels) {
      for (const auto& [linker, link] : links) {
        if (const auto linked = link.kernels.find(symbol); linked != link.kernels.end())
          add_link(kernel, linked->second, sm);
      }
      measured.kernels.push_back({{figures_of(kernel, sm), names.of(symbol), file}, symbol, call, source});
    }
  }
  // A source that is compiled twice has each kernel once, with the figures of the worse compile.
  auto& all = measured.kernels;
  std::ranges::sort(all, [](const Kernel& a, const Kernel& b) {
    return std::tie(a.file, a.name, b.spill_stores, b.registers, b.code_bytes) <
           std::tie(b.file, b.name, a.spill_stores, a.registers, a.code_bytes);
  });
  const auto is_same = [](const Kernel& a, const Kernel& b) { return a.file == b.file && a.name == b.name; };
  all.erase(std::unique(all.begin(), all.end(), is_same), all.end());
  return measured;
}

}  // namespace cufarm::worker
