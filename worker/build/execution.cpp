#include "worker/build/execution.hpp"

#include <algorithm>
#include <map>

#include "common/diagnosis/log_text.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/status/errors.hpp"
#include "common/text.hpp"
#include "worker/build/lookups.hpp"
#include "worker/sandbox/inherited_limits.hpp"
#include "worker/share/device_code.hpp"
#include "worker/toolkit/installation.hpp"

namespace cufarm::worker {
namespace {

using diagnosis::Pattern;
using status::FileOwner;
using status::TracedError;

constexpr std::size_t kLongestOutput = std::size_t{4} << 20;
constexpr std::size_t kLargestSource = std::size_t{4} << 20;
constexpr std::size_t kMostErrorsOfAStep = 200;

status::CallCounts count_calls(const std::vector<CompilerCall>& calls, int begun) {
  status::CallCounts counts{.begun = begun, .ended = static_cast<int>(calls.size())};
  for (const auto& call : calls) {
    const bool compiles = call.step == CompilerCall::Step::compile && !call.probe;
    counts.failed += call.failed() ? 1 : 0;
    counts.compiles += compiles ? 1 : 0;
    counts.by_nvcc += compiles && call.program == "nvcc" ? 1 : 0;
    counts.left_out += compiles && call.left_out ? 1 : 0;
  }
  return counts;
}

/// Finds out whose file each error is in, and adds the code at its line.
class Locator {
 public:
  explicit Locator(const Workspace& workspace) : workspace_(workspace) {}

  void locate(TracedError& error, std::span<const fs::path> folders) {
    if (error.file.empty()) return;
    for (const auto& folder : folders) {
      const auto path = path_below(workspace_.seen(kSourceFolder), error.file, folder);
      if (!path || !workspace_.submitted().contains(*path)) continue;
      error.file = *path;
      if (const auto* file = read(*path)) status::add_context(error, *file);
      return;
    }
    error.origin = origin_of(fs::path(error.file).lexically_normal());
  }

 private:
  FileOwner origin_of(const fs::path& file) const {
    static const Pattern of_toolkit(R"(/(?:usr/local|opt)/cuda[-\d.]*/|tmpxft_)");
    if (of_toolkit.found_in(file.native())) return FileOwner::toolkit;
    const auto is_in = [&](const fs::path& folder) {
      return path_below(workspace_.seen(folder), file, "/").has_value();
    };
    // A sandbox's /tmp is its own, apart from the environments and tools that it is shown there.
    std::error_code unreadable;
    const bool is_temporary = is_in("/tmp") && !(workspace_.context().worker.sandbox && fs::exists(file, unreadable));
    const bool is_builds = file.is_relative() || is_in(kSourceFolder) || is_in(kProductFolder) || is_temporary;
    return is_builds ? FileOwner::generated : FileOwner::machine;
  }

  const diagnosis::SourceFile* read(const std::string& path) {
    auto [slot, is_new] = files_.try_emplace(path);
    if (const auto bytes = is_new ? os::read_beneath(workspace_.source(), path, kLargestSource) : std::nullopt)
      slot->second.emplace(text::decode(*bytes));
    return slot->second ? &*slot->second : nullptr;
  }

  const Workspace& workspace_;
  std::map<std::string, std::optional<diagnosis::SourceFile>> files_;
};

std::vector<TracedError> errors_of(const Workspace& workspace, const BuildSpec& spec, const Outcome& outcome) {
  Locator locator(workspace);
  std::vector<TracedError> all;
  std::set<std::string> of_calls;
  for (const auto& call : outcome.calls) {
    // CMake's probes are in the log only when one stops it.
    if (call.code == 0 || call.options.cmake_probe) continue;
    std::size_t count = 0;
    for (auto& error : status::errors_in(call.errors, true)) {
      of_calls.insert(error.message);
      if (call.probe || ++count > kMostErrorsOfAStep) continue;
      error.left_out = call.left_out;
      error.empty_macros = call.options.empty_macros;
      locator.locate(error, {&call.cwd, 1});
      all.push_back(std::move(error));
    }
  }
  auto folders = step_folders(workspace.seen(kSourceFolder) / spec.settings.subdir, outcome);
  folders.push_back(workspace.seen(kProductFolder));
  for (auto& error : status::errors_in(outcome.log, false)) {
    if (of_calls.contains(error.message)) continue;
    locator.locate(error, folders);
    all.push_back(std::move(error));
  }
  return all;
}

/// The failed calls' messages are added, since a build may hide them.
std::string output_of(const Outcome& outcome, bool failed) {
  std::string output;
  for (const auto& call : outcome.calls) {
    if (call.code != 0 && output.size() < kLongestOutput) output.append(call.errors).push_back('\n');
  }
  if (failed) output.append(outcome.log, outcome.log.size() - std::min(outcome.log.size(), kLongestOutput));
  return diagnosis::plain_text(std::move(output));
}

std::vector<status::ForeignCompile> foreign_compiles_in(const Workspace& workspace, const Activity& activity) {
  static const Pattern of_cmake_probe(
      "__cmake_determine_cuda|CompilerIdCUDA|CMakeCUDACompilerABI|CMakeFiles/CMake(?:Scratch|Tmp)|cmTC_");
  std::vector<status::ForeignCompile> compiles;
  for (const auto& [program, source] : activity.cuda_compiles) {
    if (of_cmake_probe.found_in(source)) continue;
    const auto file = path_below(workspace.seen(kSourceFolder), source, "/").value_or(source);
    compiles.push_back({program, source.ends_with('/') ? "" : file});
  }
  return compiles;
}

/// A distribution's toolkit can't be hidden, and its headers would stand in for those that the job's lacks.
std::optional<std::string> foreign_header_in(const Layout& toolkit, const Activity& activity) {
  const fs::path system = "/usr/include";
  if (toolkit.include == system) return std::nullopt;
  const bool has_toolkit = fs::exists(system / "cuda_runtime.h");
  const auto prefix = system.native() + '/';
  for (auto path = activity.read.lower_bound(prefix); path != activity.read.end() && path->starts_with(prefix);
       ++path) {
    const auto top = path->substr(prefix.size(), path->find('/', prefix.size()) - prefix.size());
    if (has_toolkit ? is_nvidia_header(top) : top == "thrust" || top == "cub") return *path;
  }
  return std::nullopt;
}

bool read_generated_code(const Workspace& workspace, const Activity& activity) {
  static const Pattern header(R"(\.(?:h|hh|hpp|cuh|inc)$)");
  return std::ranges::any_of(activity.read, [&](const std::string& path) {
    if (!header.found_in(path) || text::contains(path, "/CMakeFiles/")) return false;
    const auto file = path_below(workspace.seen(kSourceFolder), path, "/");
    return file ? !workspace.submitted().contains(*file)
                : path_below(workspace.seen(kProductFolder), path, "/").has_value();
  });
}

}  // namespace

std::vector<fs::path> step_folders(const fs::path& start, const Outcome& outcome) {
  static const Pattern entering(R"(Entering directory [`']([^'\n]+)')");
  std::set<fs::path> others;
  for (const auto& folder : entering.each(outcome.log)) others.insert(start / folder);
  for (const auto& call : outcome.calls) others.insert(call.cwd);
  std::vector<fs::path> folders{start};
  folders.insert(folders.end(), others.begin(), others.end());
  return folders;
}

status::BuildTrace trace_of(const Workspace& workspace, const BuildSpec& spec, const Execution& execution,
                            const Outcome& outcome) {
  const auto& activity = execution.activity;
  status::BuildTrace trace{.toolkit = spec.toolkit->version,
                           .sm = spec.sm,
                           .system = spec.settings.system,
                           .cuda_compiler = spec.cuda_compiler,
                           .exit_code = execution.exit_code,
                           .calls = count_calls(outcome.calls, execution.calls_begun),
                           .limit = execution.limit,
                           .fetch_failed = execution.fetch_failed,
                           .online = spec.online,
                           .signals = status::signals_behind(execution.exit_code),
                           .foreign_compiles = foreign_compiles_in(workspace, activity),
                           .foreign_header = foreign_header_in(spec.toolkit->layout, activity),
                           .farm_fault = execution.farm_fault};
  trace.signals.insert(trace.signals.end(), activity.signals.begin(), activity.signals.end());
  trace.output = output_of(outcome, trace.failed());
  if (!trace.failed() && !trace.limit) return trace;

  trace.errors = errors_of(workspace, spec, outcome);
  trace.files.assign(workspace.submitted().begin(), workspace.submitted().end());
  trace.in_vain = lookups_of(workspace, activity, trace.output);
  trace.whereabouts = whereabouts_of(workspace, spec, trace.errors);
  trace.inferred_packages = spec.inferred_packages;
  trace.disk_full = execution.disk_full;
  trace.inherited_limits = inherited_limits(workspace.context().worker.limits);
  trace.read_generated_code = read_generated_code(workspace, activity);
  trace.read_device_code = inspection_of(workspace, activity) == Inspection::certain;
  return trace;
}

}  // namespace cufarm::worker
