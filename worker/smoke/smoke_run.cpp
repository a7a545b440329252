#include "worker/smoke/smoke_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/os/process.hpp"
#include "common/smoke/sanitizer.hpp"
#include "common/source/snapshot.hpp"
#include "proto/json.hpp"
#include "worker/smoke/gpu_sandbox.hpp"
#include "worker/smoke/libraries.hpp"
#include "worker/smoke/test_runner.hpp"
#include "worker/smoke/test_tools.hpp"
#include "worker/workspace/workspace.hpp"

namespace cufarm::worker {
namespace {

using namespace std::chrono_literals;
using Module = std::vector<std::string>;
using ModuleLoads = std::map<Module, smoke::ModuleLoad>;

/// The driver may take minutes to compile a large project's PTX.
constexpr auto kLoadLimit = 20min;
constexpr auto kBuiltInLimit = 2min;
constexpr std::size_t kLargestManifest = std::size_t{64} << 20;
constexpr std::size_t kLargestSource = std::size_t{4} << 20;
constexpr int kExcerptReach = 2;

Manifest unpack(const fs::path& bundle, const GpuSandbox& gpu) {
  source::unpack(bundle, gpu.root());
  auto manifest = proto::decode<Manifest>(os::read_beneath(gpu.root(), kBundleManifest, kLargestManifest).value_or(""));
  for (const auto& library : manifest.libraries) {
    if (has_newer_copy(library)) fs::remove(gpu.root() / kBundleLibraries / fs::path(library.soname).filename());
  }
  return manifest;
}

void add_excerpt(Finding& finding, const fs::path& source_root) {
  if (!finding.file || !finding.line) return;
  const auto source = text::decode(os::read_beneath(source_root, *finding.file, kLargestSource).value_or(""));
  const auto lines = text::lines(source);
  if (*finding.line < 1 || *finding.line > std::ssize(lines)) return;
  const int first = std::max(1, *finding.line - kExcerptReach);
  const auto last = std::min<std::ptrdiff_t>(std::ssize(lines), *finding.line + kExcerptReach);
  finding.excerpt = {first, {lines.begin() + first - 1, lines.begin() + last}};
}

class SmokeRun {
 public:
  SmokeRun(const BuildContext& context, Device& device, const proto::SmokeLease& lease, const fs::path& bundle)
      : context_(context),
        device_(device),
        lease_(lease),
        gpu_(context, device),
        manifest_(unpack(bundle, gpu_)),
        evaluator_({lease.toolkit, lease.tasks.at(0).sm, device.offer, manifest_.source_folder}),
        tests_(lease.smoke_tests) {
    if (lease.test_budget > 0) tests_.assign(manifest_.found_tests.begin(), manifest_.found_tests.end());
    try {
      if (!tests_.empty() && !evaluator_.is_blocked()) variables_ = test_variables();
    } catch (const FarmFault& fault) {
      if (context.stop.stop_requested()) throw;
      lack_ = fault.what();
    }
  }

  proto::SmokeReport run() {
    if (!evaluator_.is_blocked()) load_binaries();
    if (!evaluator_.is_blocked() && lease_.tasks.at(0).sm) run_built_ins();
    // None of the project's code has run yet, so another card may safely try.
    if (!is_healthy()) return faulty_card_report(true);
    deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(lease_.test_budget);
    for (const auto& test : tests_) {
      if (try_test(test) && !is_healthy()) return faulty_card_report(false);
    }
    auto outcome = evaluator_.outcome();
    for (auto& finding : outcome.findings) add_excerpt(finding, gpu_.root() / kSourceFolder.relative_path());
    return {.outcome = std::move(outcome)};
  }

 private:
  bool is_healthy() {
    device_.offer.fault = health_problem(context_, device_);
    return !device_.offer.fault;
  }

  /// A faulty card's results count as neither a pass nor a failure.
  proto::SmokeReport faulty_card_report(bool retry) const {
    const auto& gpu = device_.offer;
    return {.outcome = {.status = SmokeStatus::error,
                        .reason = fmt::format("the {} was taken out of service: {}", gpu.model, gpu.fault.value())},
            .retry = retry};
  }

  void load(ModuleLoads& loads, bool with_jit) const;
  void load_binaries();
  void run_built_ins();
  os::Environment test_variables();
  /// Returns whether it ran.
  bool try_test(SmokeTest test);

  const BuildContext& context_;
  Device& device_;
  const proto::SmokeLease& lease_;
  GpuSandbox gpu_;
  Manifest manifest_;
  smoke::Evaluator evaluator_;
  std::vector<SmokeTest> tests_;
  os::Environment variables_;
  std::optional<std::string> lack_;                 ///< why the tests have no environment
  std::chrono::steady_clock::time_point deadline_;  ///< of the tests that were found
};

/// Tries each module that hasn't loaded yet.
void SmokeRun::load(ModuleLoads& loads, bool with_jit) const {
  std::string list;
  std::vector<smoke::ModuleLoad*> waiting;
  for (auto& [module, load_result] : loads) {
    if (load_result.error == 0) continue;
    list += text::join(module, " ") + "\n";
    waiting.push_back(&load_result);
  }
  if (waiting.empty()) return;
  os::write_file(gpu_.root() / "tmp/modules", list);
  os::Environment env{{"CUDA_MODULE_LOADING", "EAGER"}};
  if (!with_jit) env.insert({{"CUDA_DISABLE_PTX_JIT", "1"}, {"CUDA_CACHE_DISABLE", "1"}});
  const auto ending = gpu_.run({.argv = {gpu_.probe(), "load", gpu_.seen("tmp/modules")},
                                .time_limit = kLoadLimit,
                                .cwd = fs::path("/") / kBundleImages,
                                .env = std::move(env)});
  auto next = waiting.begin();
  for (const auto line : text::lines(ending.output)) {
    const auto fields = text::split(line, "\t");
    if (fields.size() != 3 || fields[0] != "load" || next == waiting.end()) continue;
    **next++ = {static_cast<int>(text::to_integer(fields[1]).value_or(-1)), fields[2], with_jit};
  }
}

void SmokeRun::load_binaries() {
  ModuleLoads loads;
  for (const auto& binary : manifest_.binaries) {
    for (const auto& module : binary.modules) loads[module] = {.error = -1, .text = "its process ended early"};
  }
  // What loads only in the second round needs JIT.
  load(loads, false);
  load(loads, true);
  for (const auto& binary : manifest_.binaries) {
    std::vector<smoke::ModuleLoad> answers;
    answers.reserve(binary.modules.size());
    for (const auto& module : binary.modules) answers.push_back(loads.at(module));
    const auto predicted = binary.coverage.find(device_.offer.sm.name());
    evaluator_.add_load(binary.path, answers,
                        predicted == binary.coverage.end() ? std::nullopt : std::optional(predicted->second));
  }
}

void SmokeRun::run_built_ins() {
  if (manifest_.kernels_fault) {
    evaluator_.add_error(SmokeSuite::built_in, "all", *manifest_.kernels_fault);
  } else {
    evaluator_.add_built_ins(gpu_.run({.argv = {gpu_.seen(kBundleKernels)}, .time_limit = kBuiltInLimit}));
  }
}

os::Environment SmokeRun::test_variables() {
  auto variables = provide_for_tests(context_, gpu_, manifest_, lease_.toolkit, tests_);
  auto libraries = to_strings(manifest_.library_folders, [&](const std::string& folder) { return gpu_.seen(folder); });
  libraries.push_back(gpu_.seen(kBundleLibraries));
  if (variables.contains("LD_LIBRARY_PATH")) libraries.push_back(variables.at("LD_LIBRARY_PATH"));
  variables["LD_LIBRARY_PATH"] = text::join(libraries, ":");
  for (const auto& [name, value] : for_target(lease_.build, lease_.tasks.at(0).sm).env) {
    const bool is_joined = (name == "LD_LIBRARY_PATH" || name == "PYTHONPATH") && variables.contains(name);
    variables[name] = is_joined ? value + ":" + variables[name] : value;
  }
  return variables;
}

bool SmokeRun::try_test(SmokeTest test) {
  if (evaluator_.skips(test)) return false;
  auto obstacle = lack_;
  if (const auto found = std::ranges::find(manifest_.found_tests, test.name, &SmokeTest::name); test.found) {
    if (found->unbuilt) {
      evaluator_.add_test(test, {.code = 1, .output = *found->unbuilt});
      return false;
    }
    const auto left = std::chrono::ceil<std::chrono::seconds>(deadline_ - std::chrono::steady_clock::now()).count();
    test.timeout = static_cast<int>(found->is_one_program ? std::min<std::int64_t>(test.timeout, left) : left);
    if (found->obstacle) obstacle = found->obstacle;
    if (left <= 0) obstacle = smoke::kOverTimeBudget;
  }
  if (obstacle) {
    evaluator_.add_untried(test, *obstacle);
  } else {
    evaluator_.add_test(test, run_test(gpu_, manifest_, variables_, test));
  }
  return !obstacle;
}

}  // namespace

proto::SmokeReport run_smoke_tests(const BuildContext& context, Device& device, const proto::SmokeLease& lease,
                                   const fs::path& bundle) {
  // This may install an environment, which needn't keep the card from others.
  SmokeRun run(context, device, lease, bundle);
  // Other workers of this home, such as a `cufarm check` beside a server, may use the same card, so they take turns.
  os::Descriptor turn;
  while (!(turn = os::lock_file(context.worker.scratch.parent_path() / (device.uuid + ".lock"), false))) {
    if (!os::pause(context.stop, 100ms)) throw FarmFault("the task was stopped");
  }
  return run.run();
}

}  // namespace cufarm::worker
