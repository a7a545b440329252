#include "common/status/classify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "common/build_systems/build_system.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/finding_kinds.hpp"
#include "common/status/blame.hpp"
#include "common/status/minimum.hpp"
#include "common/status/nvcc_only.hpp"
#include "common/text.hpp"

namespace cufarm::status {
namespace {

using diagnosis::Pattern;

constexpr std::size_t kMostFaults = 20;

Finding fault(Kind kind, std::string message, std::string hint) {
  return make_finding(kind.name(), Severity::error, std::move(message), std::move(hint));
}

Classification no_answer(Finding why) { return {.faults = {std::move(why)}}; }

std::optional<Finding> limit_fault(const BuildTrace& trace) {
  if (trace.limit) {
    return fault("farm-limit", "the build was stopped at " + *trace.limit,
                 "If the build needs more, the worker's operator can raise it: see `cufarm worker --help`.");
  }
  const auto is_for_limit = [](int signal) { return signal == SIGXCPU || signal == SIGXFSZ; };
  if (std::ranges::none_of(trace.signals, is_for_limit)) return std::nullopt;
  return fault("farm-limit", "a process of the build met its limit on CPU time or on a file's size",
               "Start the worker with a higher `ulimit -t` and `ulimit -f`.");
}

std::optional<Finding> refusal_by_pytorch(const BuildTrace& trace) {
  static const Pattern other_major(R"(RuntimeError: \W*The detected CUDA version .* mismatches)");
  static const Pattern compiler(
      R"(RuntimeError: (The current installed version of .* required version by CUDA [\d.]*\d))");
  static const Pattern target(R"(ValueError: Unknown CUDA arch \((\d+\.\da?)\))");
  if (other_major.found_in(trace.output)) {
    return fault("pytorch-refuses", "this PyTorch was built with another major version of CUDA",
                 "PyTorch only builds extensions with a toolkit of its own major version.");
  }
  if (const auto message = compiler.first(trace.output))
    return fault("pytorch-refuses", *message, "Name another in matrix.host_compilers.");
  if (const auto sm = target.first(trace.output); sm && trace.sm && Sm::parse(*sm).number == trace.sm->number) {
    return fault("pytorch-refuses", "this PyTorch doesn't know sm_" + trace.sm->name(),
                 "Another version of PyTorch may.");
  }
  return std::nullopt;
}

/// For device code that bypassed the shim. A shipped build isn't retargeted, so there only another nvcc matters.
std::optional<Finding> foreign_compile_fault(const BuildTrace& trace) {
  for (const auto& [program, source] : trace.foreign_compiles) {
    const bool is_nvcc = program == "cicc";
    if (!trace.sm && !is_nvcc) continue;
    return fault(
        "other-compiler",
        fmt::format("{} was compiled by {}, so not with the toolkit and target under test",
                    source.empty() ? "device code" : source, is_nvcc ? "another nvcc" : program),
        "Only the cell's compiler is retargeted, by its name, and in the sandbox by the toolkit's usual paths too. For "
        "a build that calls clang, pass --cuda-compiler clang. Or leave this file out with build.targets.");
  }
  return std::nullopt;
}

Finding nothing_compiled_fault(std::string_view system) {
  return fault("build-system", "the build ended without giving nvcc any CUDA source, so nothing was checked",
               fmt::format("If CUDA is an option of the project, turn it on, as with `--arg {}`. Or reach the CUDA "
                           "code with --target or --subdir. For a header-only library, set build.system = "
                           "\"headers\" in cufarm.toml.",
                           build_system(system).cuda_switch));
}

Classification unfinished_call() {
  return {.faults = {fault("farm-fault", "an nvcc call began, but never ended",
                           "Something on the worker killed it, unless the build itself stops it or doesn't wait for "
                           "it.")},
          .retry = true};
}

Classification of_success(const BuildTrace& trace) {
  if (trace.calls.begun > trace.calls.ended) return unfinished_call();
  if (auto foreign = foreign_compile_fault(trace)) return no_answer(std::move(*foreign));
  if (trace.calls.compiles == 0) return no_answer(nothing_compiled_fault(trace.system));
  if (trace.calls.compiles > trace.calls.left_out) return {.status = Status::pass};
  return {.status = Status::unsupported,
          .faults = {make_finding(Kind("exception").name(), Severity::note,
                                  "cufarm.toml leaves out every CUDA source on this SM", "")}};
}

/// Weighs a failed build's errors against its missing dependencies, to decide between `fail` and `error`.
class Assessment {
 public:
  explicit Assessment(const BuildTrace& trace) : trace_(trace), missing_(missing_in_build(trace)) {
    for (const auto& error : trace.errors) {
      auto [certainty, missing] = blame(error, trace);
      if (missing) add(std::move(*missing));
      if (certainty == Certainty::none) continue;
      own_errors_.insert(error.message);
      strongest_ = std::max(strongest_, certainty);
      has_error_in_source_ |= error.tool != diagnosis::Tool::build_system && error.line > 0;
    }
    // A build that fails after reading its own device code has probably failed a check of the project's own.
    if (trace.read_device_code) strongest_ = std::max(strongest_, Certainty::weak);
    std::ranges::stable_sort(missing_, {}, &MissingDependency::rank);
  }

  bool has_evidence() const {
    const auto explains = [&](const MissingDependency& one) { return one.explains >= strongest_; };
    return strongest_ != Certainty::none && std::ranges::none_of(missing_, explains);
  }

  /// An error on a source line stands even if an nvcc call was killed. A link error may just be the lost object.
  bool has_error_in_source() const { return has_error_in_source_; }
  bool names_missing_file() const { return std::ranges::count(missing_, Rank::named, &MissingDependency::rank) > 0; }
  const std::set<std::string>& own_errors() const { return own_errors_; }

  Classification failure() const {
    Classification result{.status = Status::fail, .own_errors = own_errors_, .minimum = stated_minimum(trace_)};
    for (const auto& one : missing_) {
      if (one.rank == Rank::named && !has_root_cause()) result.faults.push_back(one.finding);
    }
    return result;
  }

  Classification no_answer() const {
    Classification result{.own_errors = own_errors_, .has_root_cause = has_root_cause()};
    for (const auto& one : missing_) {
      if (has_root_cause() && one.rank != Rank::root) break;
      if (one.rank != Rank::unlisted || result.faults.empty()) result.faults.push_back(one.finding);
      if (!one.program.empty()) result.programs.insert(one.program);
    }
    if (result.faults.empty()) result.faults.push_back(unexplained_stop(trace_));
    return result;
  }

 private:
  /// What else is missing probably follows from it. No package may stand in for a submodule or a download either.
  bool has_root_cause() const { return !missing_.empty() && missing_.front().rank == Rank::root; }

  void add(MissingDependency missing) {
    const auto is_same = [&](const MissingDependency& other) {
      return other.finding.fingerprint == missing.finding.fingerprint;
    };
    if (const auto known = std::ranges::find_if(missing_, is_same); known != missing_.end()) {
      known->explains = std::max(known->explains, missing.explains);
    } else if (missing_.size() < kMostFaults) {
      missing_.push_back(std::move(missing));
    }
  }

  const BuildTrace& trace_;
  std::vector<MissingDependency> missing_;
  std::set<std::string> own_errors_;
  Certainty strongest_ = Certainty::none;
  bool has_error_in_source_ = false;
};

Classification of_failure(const BuildTrace& trace) {
  if (auto refusal = trace.calls.compiles == 0 ? refusal_by_pytorch(trace) : std::nullopt)
    return {.status = Status::unsupported, .faults = {std::move(*refusal)}};
  const Assessment assessment(trace);
  // A build tool may stop its other compiles at the first error.
  if (trace.calls.begun > trace.calls.ended && !assessment.has_error_in_source() && !assessment.names_missing_file())
    return unfinished_call();
  if (auto foreign = trace.calls.failed == 0 ? foreign_compile_fault(trace) : std::nullopt)
    return no_answer(std::move(*foreign));
  return assessment.has_evidence() ? assessment.failure() : assessment.no_answer();
}

}  // namespace

std::optional<Finding> transient_fault(const BuildTrace& trace) {
  // Matches libc's and the compilers' messages for exhausted resources. Indented lines are skipped: they are quoted
  // source.
  static const Pattern shortage(
      R"((?m)^((?:[^\s#][^#\n]*)?(?:No space left on device|Disk quota exceeded|Cannot allocate memory|Cannot fork)"
      R"(|Too many open files|Input/output error|fork: (?:retry: )?Resource temporarily unavailable)"
      R"(|virtual memory exhausted|(?:cc1\w*|LLVM ERROR|error|fatal *): out of memory|Memory allocation failure|std::bad_alloc'|\bMemoryError$).*))");
  const auto farm_fault = [](std::string_view message, std::string hint) {
    return fault("farm-fault", text::shortened(text::trim(message), kLongestMessage), std::move(hint));
  };
  const auto limits = trace.inherited_limits.empty()
                          ? std::string()
                          : fmt::format(" It was started under {}.", text::listed(trace.inherited_limits));
  for (const int signal : trace.signals) {
    if (signal != SIGHUP && signal != SIGINT && signal != SIGQUIT && signal != SIGKILL && signal != SIGTERM) continue;
    return farm_fault(fmt::format("a process of the build was ended by signal {}", signal),
                      "Something on the worker killed it: a person, a service manager, or a lack of memory." + limits);
  }
  if (trace.disk_full)
    return farm_fault("the build failed, and the worker's disk is full", "Free space on the worker's disk.");
  if (trace.farm_fault)
    return farm_fault(*trace.farm_fault,
                      "This says nothing about the project. See the worker's log and its disk." + limits);
  if (const auto line = shortage.first(trace.output))
    return farm_fault(*line,
                      "The worker ran short of disk, memory or processes. Give it more, or a lower -j." + limits);
  return std::nullopt;
}

Classification classify(const BuildTrace& trace) {
  if (trace.fetch_refused) {
    return no_answer(fault("fetch", "build.fetch uses the network, so it only runs in trusted runs",
                           "Commit what it downloads, or name a package in build.packages."));
  }
  if (auto limit = limit_fault(trace))
    return {.faults = {std::move(*limit)}, .own_errors = Assessment(trace).own_errors()};
  if (auto transient = transient_fault(trace)) return {.faults = {std::move(*transient)}, .retry = true};
  if (auto nvcc_only = written_for_nvcc(trace))
    return {.status = Status::unsupported, .faults = {std::move(*nvcc_only)}};
  if (trace.fetch_failed) {
    return no_answer(fault("fetch", "the fetch step failed",
                           "Its output is in the log. A download that fails says nothing about the source."));
  }
  if (trace.foreign_header) {
    return no_answer(fault("farm-fault",
                           fmt::format("the build read {}, which is another toolkit's", *trace.foreign_header),
                           "Remove the distribution's CUDA packages from a worker that has other toolkits. If host "
                           "code includes it, give that compiler the toolkit's own folder with -I."));
  }
  return trace.failed() ? of_failure(trace) : of_success(trace);
}

}  // namespace cufarm::status
