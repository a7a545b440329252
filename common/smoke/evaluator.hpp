#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/offer.hpp"
#include "common/smoke/outcome.hpp"
#include "common/smoke/settings.hpp"
#include "common/smoke/test_cases.hpp"

namespace cufarm::smoke {

/// One build on one card.
struct BuildOnGpu {
  ToolkitVersion toolkit;
  std::optional<Sm> sm;  ///< empty for a shipped build
  GpuOffer gpu;
  std::string source_folder;  ///< as the build saw it
};

/// How a process on the GPU ended.
struct ProcessResult {
  int code = 0;
  std::string output;
  bool timed_out = false;
  std::optional<std::string> limit;  ///< another limit of the worker's that stopped it
  std::int64_t duration_ms = 0;
  std::vector<TestCase> cases;              ///< if it ran a test runner
  std::optional<std::string> numbers_file;  ///< the content of the one that its drift check names
};

/// The driver's answer when it was given one module.
struct ModuleLoad {
  int error = 0;
  std::string text;
  bool by_jit = false;
};

/// Turns what happened on a GPU into results, and decides whose fault each failure is. Add the project's tests last.
class Evaluator {
 public:
  explicit Evaluator(BuildOnGpu build);

  /// One program or library. `predicted` is what its coverage says of this card.
  void add_load(const std::string& path, std::span<const ModuleLoad> modules, std::optional<Start> predicted);

  /// Reads what the program of worker/smoke/kernels printed.
  void add_built_ins(const ProcessResult& ending);

  /// For something that the farm couldn't try.
  void add_error(SmokeSuite suite, const std::string& name, const std::string& reason);

  /// Whether the card can run nothing of this build: its driver is too old, or the build has no code for it.
  bool is_blocked() const { return blocker().has_value(); }

  /// Records the test as `not-run`, and returns true, if running it could show nothing.
  bool skips(const SmokeTest& test);
  /// For a test that the farm can't run. That is an `error` only if the project named it.
  void add_untried(const SmokeTest& test, const std::string& reason);
  void add_test(const SmokeTest& test, const ProcessResult& ending);

  Outcome outcome() const;

 private:
  SmokeResult& add_result(SmokeSuite suite, const std::string& name);
  void fail(SmokeResult& result, Finding finding);
  void add_finding(Finding finding);
  /// Returns whether the error is the driver's limit, and then marks the result so.
  bool blame_driver(SmokeResult& result, int error);
  void add_built_in(const std::string& name, const std::string& verdict, const std::string& detail);
  SmokeResult result_for(const SmokeTest& test) const;
  void judge_test(SmokeResult& result, const SmokeTest& test, const ProcessResult& ending);
  SmokeResult judge_case(const SmokeTest& test, const TestCase& one);
  void take_numbers(SmokeResult& result, const SmokeTest& test, const ProcessResult& ending);
  std::optional<std::string> blocker() const;
  const SmokeResult* first(SmokeSuite suite, SmokeStatus status) const;

  BuildOnGpu build_;
  std::vector<SmokeResult> results_;
  std::vector<Finding> findings_;
  std::optional<std::string> driver_limit_;
  std::optional<Start> start_;   ///< of the modules that loaded
  bool images_missing_ = false;  ///< a module has no kernel image, as coverage predicted
  bool load_failed_ = false;     ///< a module has no kernel image, though coverage promised one
};

}  // namespace cufarm::smoke
