#include "common/smoke/evaluator.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/coverage/rules.hpp"
#include "common/smoke/cuda_errors.hpp"
#include "common/smoke/drift.hpp"
#include "common/smoke/fit.hpp"
#include "common/smoke/sanitizer.hpp"
#include "common/text.hpp"

namespace cufarm::smoke {
namespace {

using enum SmokeStatus;

constexpr std::size_t kKeptOutput = 4096;

std::string tail_of(std::string_view output) {
  return std::string(output.substr(output.size() - std::min(output.size(), kKeptOutput)));
}

void set_status(SmokeResult& result, SmokeStatus status, std::string reason) {
  result.status = status;
  result.reason = std::move(reason);
}

/// The program or library that a failed test's output shows to be missing on the GPU worker.
std::optional<std::string> missing_on_worker(std::string_view output) {
  for (const auto* pattern :
       {R"(sh: (?:line )?\d+: ([\w.+-]+): (?:command )?not found)", R"(env: .([\w.+-]+).: No such file)",
        R"(error while loading shared libraries: ([^:\s]+))", R"(version .(GLIBC(?:XX)?_[\d.]+). not found)",
        R"(ModuleNotFoundError: No (module named '[\w.]+'))", R"((lib[\w.+-]+): cannot open shared object file)",
        R"(failed to open (libnvrtc-builtins\.so[.\d]*\d))", R"(Could not find executable (/usr/\S+))"}) {
    if (std::string name; RE2::PartialMatch(output, pattern, &name)) return "the GPU worker has no " + name;
  }
  return std::nullopt;
}

/// Why the test didn't do as expected. One with no command is a runner's.
std::optional<Finding> unmet_expectation(const SmokeTest& test, const ProcessResult& ending) {
  const auto subject = fmt::format("the smoke test '{}'", test.name);
  if (ending.timed_out) {
    return make_finding("timeout", Severity::error, subject + " didn't end in time",
                        fmt::format("It was stopped after {} s. If it needs more, raise its `timeout`.", test.timeout));
  }
  if (ending.code == test.exit_status && text::contains(ending.output, test.output)) return std::nullopt;
  if (const auto fault = device_fault_in(ending.output)) {
    return make_finding("device-fault", Severity::error, fmt::format("a kernel of {} crashed with {}", subject, *fault),
                        "To find the line, give the test sanitizer = \"memcheck\", and build with -lineinfo.");
  }
  if (test.command.empty()) return make_finding("wrong-result", Severity::error, subject + " fails", "");
  return make_finding("wrong-result", Severity::error,
                      ending.code != test.exit_status
                          ? fmt::format("{} exited with status {}, not {}", subject, ending.code, test.exit_status)
                          : fmt::format("{} didn't print '{}'", subject, test.output),
                      fmt::format("The build passed, but `{}` doesn't do as expected on the GPU. {}", test.command,
                                  last_words_of(ending.output)));
}

}  // namespace

Evaluator::Evaluator(BuildOnGpu build) : build_(std::move(build)) {
  if (!is_driver_too_old(build_.gpu, build_.toolkit, Start::native)) return;
  add_finding(driver_limit(kDriverTooOld, build_.toolkit, build_.gpu).value());
  driver_limit_ = findings_.back().message;
}

SmokeResult& Evaluator::add_result(SmokeSuite suite, const std::string& name) {
  return results_.emplace_back(
      SmokeResult{.name = name, .status = pass, .suite = suite, .card = build_.gpu.model, .driver = build_.gpu.driver});
}

const SmokeResult* Evaluator::first(SmokeSuite suite, SmokeStatus status) const {
  const auto found = std::ranges::find_if(
      results_, [&](const SmokeResult& result) { return result.suite == suite && result.status == status; });
  return found == results_.end() ? nullptr : &*found;
}

void Evaluator::add_finding(Finding finding) {
  const auto is_same = [&](const Finding& other) {
    return other.fingerprint == finding.fingerprint && other.line == finding.line;
  };
  if (std::ranges::none_of(findings_, is_same)) findings_.push_back(std::move(finding));
}

void Evaluator::fail(SmokeResult& result, Finding finding) {
  if (result.status == pass) {
    set_status(result, SmokeStatus::fail, finding.message);
    result.kind = finding.kind;
  }
  // Only other builds can show whether a found test's failure is the code's.
  if (!result.found && !result.part_of) add_finding(std::move(finding));
}

bool Evaluator::blame_driver(SmokeResult& result, int error) {
  auto limit = driver_limit(error, build_.toolkit, build_.gpu);
  if (!limit) return false;
  driver_limit_ = limit->message;
  set_status(result, not_run, limit->message);
  add_finding(std::move(*limit));
  return true;
}

void Evaluator::add_error(SmokeSuite suite, const std::string& name, const std::string& reason) {
  set_status(add_result(suite, name), error, reason);
}

void Evaluator::add_load(const std::string& path, std::span<const ModuleLoad> modules, std::optional<Start> predicted) {
  auto& result = add_result(SmokeSuite::load, path);
  std::optional<Start> start;
  for (const auto& module : modules) {
    if (module.error == 0 && start != Start::jit) start = module.by_jit ? Start::jit : Start::native;
  }
  if (start && start_ != Start::jit) start_ = start;

  const auto refused = std::ranges::find_if(modules, [](const ModuleLoad& module) { return module.error != 0; });
  if (refused == modules.end()) {
    result.start = start;
  } else if (refused->error == kNoKernelImage) {
    const bool unpredicted = predicted && coverage::starts(*predicted);
    (unpredicted ? load_failed_ : images_missing_) = true;
    result.start = start ? Start::partial : Start::none;
    fail(result, no_kernel_image(path, build_.gpu, !unpredicted));
  } else if (!blame_driver(result, refused->error)) {
    // Outside its program a module may fail to load for reasons that are no fault of its own.
    set_status(result, error, fmt::format("the driver gave error {}: {}", refused->error, refused->text));
  }
}

void Evaluator::add_built_in(const std::string& name, const std::string& verdict, const std::string& detail) {
  auto& result = add_result(SmokeSuite::built_in, name);
  if (verdict == "pass") return;
  int code = 0;
  if (verdict == "cuda" && RE2::PartialMatch(detail, R"(^(\d+))", &code) && blame_driver(result, code)) return;
  const bool wrong = verdict == "wrong";
  if (!wrong && !device_fault_in(detail)) {
    set_status(result, error, fmt::format("the built-in kernel '{}' didn't start: error {}", name, detail));
    return;
  }
  fail(result, make_finding(wrong ? "wrong-result" : "device-fault", Severity::warning,
                            fmt::format("the built-in kernel '{}' {}", name, wrong ? "is wrong" : "crashed"),
                            fmt::format("It gave: {}. This is cufarm's own code, so suspect the toolkit, the driver or "
                                        "the card, not the project.",
                                        detail)));
}

void Evaluator::add_built_ins(const ProcessResult& ending) {
  static const RE2 identity(R"(arch (\d+) (\d+))");
  static const RE2 check(R"(([\w-]+) (pass|wrong|cuda) ?(.*))");
  const int wanted = build_.sm.value().number;
  int architecture = 0;
  int machine_code = 0;
  const bool identified = RE2::PartialMatch(ending.output, identity, &architecture, &machine_code);
  if (identified && architecture != wanted * 10) {
    add_error(SmokeSuite::built_in, "launch",
              fmt::format("the code that ran has __CUDA_ARCH__ {}, so it isn't this cell's", architecture));
    return;
  }
  const auto before = results_.size();
  for (const auto line : text::lines(ending.output)) {
    std::string name;
    std::string verdict;
    std::string detail;
    if (!RE2::FullMatch(line, check, &name, &verdict, &detail)) continue;
    add_built_in(name, verdict, detail);
    if (!identified) continue;
    results_.back().cuda_arch = architecture;
    results_.back().start = machine_code == wanted ? Start::native : Start::jit;
  }
  if (results_.size() > before && !ending.timed_out && (ending.code == 0 || !identified)) return;
  add_error(SmokeSuite::built_in, "all",
            ending.timed_out ? "the built-in kernels didn't end in time"
                             : fmt::format("the built-in kernels ended early, with status {}", ending.code));
  results_.back().output = tail_of(ending.output);
}

std::optional<std::string> Evaluator::blocker() const {
  if (driver_limit_) return driver_limit_;
  if (images_missing_ && !start_) return fmt::format("the build has no code for sm_{}", build_.gpu.sm.name());
  return std::nullopt;
}

bool Evaluator::skips(const SmokeTest& test) {
  auto reason = blocker();
  if (!reason && test.sanitizer && !build_.gpu.sanitizer) reason = "the GPU worker has no compute-sanitizer";
  if (reason) set_status(results_.emplace_back(result_for(test)), not_run, *reason);
  return reason.has_value();
}

void Evaluator::judge_test(SmokeResult& result, const SmokeTest& test, const ProcessResult& ending) {
  if (ending.limit) return set_status(result, error, "the worker stopped it at " + *ending.limit);
  if (test.found && ending.code == kSkippedStatus) return set_status(result, not_run, "it ran no test");
  SanitizerReport report;
  if (test.sanitizer && !ending.timed_out) report = read_sanitizer_report(ending.output, build_.source_folder);
  if (report.obstacle) return set_status(result, error, *report.obstacle);
  for (auto& finding : report.findings) {
    if (finding.severity == Severity::error) {
      fail(result, std::move(finding));
    } else {
      add_finding(std::move(finding));
    }
  }
  auto unmet = unmet_expectation(test, ending);
  if (result.status != pass) return;
  // A test that expects a non-zero status may have got it by failing to start, so check for that below.
  if (!unmet && ending.code == 0) return;

  const int start_error = start_error_in(ending.output);
  if (blame_driver(result, start_error)) return;
  if (const auto missing = missing_on_worker(ending.output)) return set_status(result, error, *missing);
  if (images_missing_ && start_error == kNoKernelImage) {
    return set_status(result, not_run, fmt::format("a part of the build has no code for sm_{}", build_.gpu.sm.name()));
  }
  if (!unmet) return;
  // Only kernels that ran show that this toolkit works with this driver.
  const bool tried_built_ins = std::ranges::count(results_, SmokeSuite::built_in, &SmokeResult::suite) != 0;
  if (first(SmokeSuite::built_in, SmokeStatus::fail) != nullptr ||
      (tried_built_ins && first(SmokeSuite::built_in, pass) == nullptr)) {
    return set_status(result, error, unmet->message + ", but cufarm's own kernels don't work on this GPU either");
  }
  fail(result, start_error == kNoKernelImage
                   ? no_kernel_image(fmt::format("the smoke test '{}'", test.name), build_.gpu, false)
                   : std::move(*unmet));
}

SmokeResult Evaluator::result_for(const SmokeTest& test) const {
  return {
      .name = test.name, .status = pass, .card = build_.gpu.model, .driver = build_.gpu.driver, .found = test.found};
}

void Evaluator::add_untried(const SmokeTest& test, const std::string& reason) {
  set_status(results_.emplace_back(result_for(test)), test.found ? not_run : error, reason);
}

SmokeResult Evaluator::judge_case(const SmokeTest& test, const TestCase& one) {
  using enum TestCase::Ending;
  const SmokeTest part{.name = test.name + ": " + one.name, .found = test.found};
  auto result = result_for(part);
  result.start = start_;
  result.part_of = test.name;
  result.duration_ms = one.duration_ms;
  if (one.ending == passed) return result;
  result.output = tail_of(one.output);
  if (one.ending == skipped) {
    set_status(result, not_run, std::string(kSkippedByRunner));
  } else {
    judge_test(result, part, {.code = 1, .output = one.output, .timed_out = one.ending == timed_out});
  }
  return result;
}

void Evaluator::take_numbers(SmokeResult& result, const SmokeTest& test, const ProcessResult& ending) {
  const auto& [file, tolerance] = test.drift.value();
  const auto numbers = numbers_in(file.empty() ? ending.output : ending.numbers_file.value_or(""));
  const auto place = file.empty() ? "its output" : file;
  if (numbers.empty()) {
    fail(result, make_finding("wrong-result", Severity::error,
                              fmt::format("the smoke test '{}' left no numbers in {}", test.name, place),
                              "Its `drift` says that they are to be compared. " + last_words_of(ending.output)));
  } else if (numbers.size() > kMostNumbers) {
    set_status(result, error,
               fmt::format("{} has over {} numbers to compare: write sums or a sample", place, kMostNumbers));
  } else {
    result.numbers = {text::join(numbers, " "), tolerance};
  }
}

void Evaluator::add_test(const SmokeTest& test, const ProcessResult& ending) {
  // A result must stay within what the server takes. Failures come first, so that none is left out for a pass.
  constexpr std::size_t kMostParts = 2000;
  constexpr std::size_t kMostOutputs = 50;
  constexpr std::size_t kMostFindings = 20;
  constexpr int kCTestFailed = 8;
  // A command that expects a failure, or ignores one, has its own idea of its runner's results.
  const bool follows_runner = test.exit_status == 0 && !ending.limit;
  std::vector<SmokeResult> parts;
  for (const auto& one : follows_runner ? ending.cases : std::vector<TestCase>())
    parts.push_back(judge_case(test, one));
  if (ending.code == 0 && !test.found && std::ranges::count(parts, SmokeStatus::fail, &SmokeResult::status) > 0)
    parts.clear();
  const auto gravity = [](const SmokeResult& part) {
    return part.status == SmokeStatus::fail ? 0 : part.status == error ? 1 : 2;
  };
  std::ranges::stable_sort(parts, {}, gravity);
  parts.resize(std::min(parts.size(), kMostParts));

  auto result = result_for(test);
  result.start = start_;
  result.duration_ms = ending.duration_ms;
  const bool has_pass = std::ranges::count(parts, pass, &SmokeResult::status) > 0;
  if (!parts.empty() && gravity(parts.front()) < 2 && !test.sanitizer) {
    set_status(result, parts.front().status, parts.front().reason.value_or(""));
  } else if (!parts.empty() && !has_pass && (ending.code == 0 || test.found) && !ending.timed_out) {
    set_status(result, not_run, "its runner ran none of its tests");
  } else if (!test.found || !has_pass || ending.code != kCTestFailed ||
             std::ranges::count(parts, not_run, &SmokeResult::status) == 0) {
    // Otherwise it passes: CTest also fails for a test whose program the default target doesn't build.
    judge_test(result, test, ending);
  }
  if (result.status == pass && test.drift) take_numbers(result, test, ending);
  if (result.status != pass) result.output = tail_of(ending.output);
  parts.insert(parts.begin(), std::move(result));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    auto& each = parts[i];
    if (each.part_of && !each.found && each.status == SmokeStatus::fail && i <= kMostFindings)
      add_finding(finding_of(each));
    if (each.found && each.status == error) each.status = not_run;
    if (each.found && each.status == SmokeStatus::fail) each.counts = false;
    if (i > kMostOutputs) each.output.clear();
    results_.push_back(std::move(each));
  }
}

Outcome Evaluator::outcome() const {
  Outcome outcome{.results = results_, .findings = findings_};
  std::ranges::stable_sort(outcome.findings, {}, &Finding::severity);
  const auto first_test = [&](SmokeStatus status) {
    return std::ranges::find_if(results_, [&](const SmokeResult& result) {
      return result.suite == SmokeSuite::project && !result.part_of && result.status == status;
    });
  };
  for (const auto status : {SmokeStatus::fail, error, not_run, pass}) {
    const auto worst = first_test(status);
    if (worst == results_.end() && !load_failed_) continue;
    const bool fails = load_failed_ || (status == SmokeStatus::fail && worst->counts);
    outcome.status = fails ? SmokeStatus::fail : status == SmokeStatus::fail ? not_run : status;
    if (!fails)
      outcome.reason = status == SmokeStatus::fail ? "a test that was found fails, and doesn't count" : worst->reason;
    return outcome;
  }
  const auto not_passed =
      std::ranges::find_if(results_, [](const SmokeResult& result) { return result.status != pass; });
  outcome.reason = blocker();
  if (!outcome.reason)
    outcome.reason =
        not_passed != results_.end() ? not_passed->reason : "the project names no smoke tests, and none were found";
  return outcome;
}

}  // namespace cufarm::smoke
