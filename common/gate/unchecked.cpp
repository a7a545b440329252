#include "common/gate/unchecked.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/diagnosis/pattern.hpp"
#include "common/gate/builds.hpp"

namespace cufarm::gate {
namespace {

using diagnosis::Pattern;
using Files = std::set<std::string>;

bool is_cuda_source(const std::string& path) { return path.ends_with(".cu"); }

bool is_host_source(const std::string& path) {
  static const Pattern name(R"((?i)\.(?:c|cc|cpp|cxx|c\+\+)(?:\.in)?$)");
  return name.found_in(path);
}

bool is_code(const std::string& path) {
  static const Pattern name(R"((?i)\.(?:cu|cuh|h|hh|hpp|hxx|inc|inl|ipp|tpp)(?:\.in)?$)");
  return is_host_source(path) || name.found_in(path);
}

bool is_makefile(const std::string& path) {
  static const Pattern name(R"((?:^|/)(?:GNUm|[Mm])akefile[^/]*$|\.mk$)");
  return name.found_in(path);
}

bool is_build_script(const std::string& path) {
  static const Pattern name(R"((?:^|/)(?:CMakeLists\.txt|meson\.build|setup\.py)$|\.cmake$)");
  return is_makefile(path) || name.found_in(path);
}

/// How far the builds of a run got, taken together.
struct CompileProgress {
  Files read;                ///< the sources that nvcc read to their end
  Files stopped;             ///< those that it didn't, in a required build
  Files with_errors;         ///< the files that have an error or that no build read, and those that include one
  bool compiled = false;     ///< some build got past its configure step
  bool reached_all = false;  ///< some build reached every CUDA source
  bool complete = true;      ///< each variant with a required build that failed also has one that passed
};

CompileProgress progress_of(const Run& run, const CompiledFiles& compiled, const IncludeGraph& graph) {
  CompileProgress progress;
  std::set<std::string> passed;
  std::set<std::string> failed;
  std::map<std::string, int> stops;
  int failures = 0;
  each_build(run, [&](const BuildResult& build) {
    if (build.status == Status::pass) passed.insert(build.variant);
    if (build.required && (build.status == Status::fail || build.status == Status::error)) failed.insert(build.variant);
    for (const auto& finding : build.findings) {
      if (finding.severity == Severity::error && finding.file) progress.with_errors.insert(*finding.file);
    }
    progress.reached_all |= build.sources && build.sources->skipped.empty();
    const auto calls = compiled.find(build.key);
    if (calls == compiled.end()) return;
    if (build.status == Status::fail || build.status == Status::error) {
      ++failures;
      for (const auto& file : calls->second.stopped) ++stops[file];
    }
    for (const auto& file : calls->second.files) {
      progress.compiled = true;
      const bool stopped = std::ranges::count(calls->second.stopped, file) != 0;
      if (stopped && !build.required) continue;
      for (auto& origin : graph.origins_of(file))
        (stopped ? progress.stopped : progress.read).insert(std::move(origin));
    }
  });
  for (const auto& [file, count] : stops) {
    if (count == failures && !is_cuda_source(file)) progress.with_errors.insert(file);
  }
  progress.with_errors = graph.with_includers(std::move(progress.with_errors));
  progress.complete = std::ranges::includes(passed, failed);
  return progress;
}

bool overlap(const Files& some, const Files& others) {
  return std::ranges::any_of(some, [&](const std::string& file) { return others.contains(file); });
}

/// Whether failures may be why nvcc never saw `file`. `readers` are the file and its includers.
bool is_hidden(const std::string& file, const Files& readers, const CompileProgress& progress) {
  // A configure step runs its whole script, but make stops a recipe at the first line that fails.
  if (is_makefile(file) && !progress.reached_all) return true;
  if (is_build_script(file)) return progress.read.empty() || progress.with_errors.contains(file);
  if (std::ranges::none_of(readers, is_code)) return false;
  if (!progress.compiled || std::ranges::any_of(readers, is_cuda_source)) return true;
  // A host source without an error is taken as compiled.
  return std::ranges::none_of(readers, [&](const std::string& reader) {
    return is_host_source(reader) && !progress.with_errors.contains(reader);
  });
}

}  // namespace

UncheckedFiles unchecked_files(const Run& change, const CompiledFiles& compiled, std::span<const std::string> changed,
                               const IncludeGraph& graph) {
  const auto progress = progress_of(change, compiled, graph);
  UncheckedFiles unchecked;
  for (const auto& file : changed) {
    const auto readers = graph.with_includers({file});
    if (overlap(readers, progress.read)) {
      unchecked.read.push_back(file);
    } else if (overlap(readers, progress.stopped) || (!progress.complete && is_hidden(file, readers, progress))) {
      unchecked.hidden.push_back(file);
    } else if (is_cuda_source(file)) {
      unchecked.unused.push_back(file);
    }
  }
  return unchecked;
}

std::vector<std::string> no_longer_compiled(const Run& change, const CompiledFiles& now, const CompiledFiles& before,
                                            std::span<const std::string> deleted) {
  Files files;
  each_build(change, [&](const BuildResult& build) {
    // A build that failed may have stopped before it came to a file.
    const auto old = before.find(build.key);
    if (build.status != Status::pass || old == before.end()) return;
    files.insert(old->second.files.begin(), old->second.files.end());
  });
  for (const auto& [key, compiled] : now) {
    for (const auto& file : compiled.files) files.erase(file);
  }
  std::erase_if(files, [&](const std::string& file) { return std::ranges::binary_search(deleted, file); });
  return {files.begin(), files.end()};
}

}  // namespace cufarm::gate
