#include "worker/smoke/found_tests.hpp"

#include <algorithm>

#include "common/build_systems/build_system.hpp"
#include "common/smoke/outcome.hpp"
#include "common/source/scan.hpp"
#include "common/text.hpp"
#include "worker/build/build_sandbox.hpp"

namespace cufarm::worker {
namespace {

/// Asks one of the build system's optional functions.
template <class Answer>
Answer ask_system(const Build& build, Answer (*BuildSystem::*function)(const BuiltProject&)) {
  const auto& spec = build.spec();
  const auto ask = build_system(spec.settings.system).*function;
  if (ask == nullptr) return {};
  const std::vector<std::string> sources(build.submitted().begin(), build.submitted().end());
  std::vector<std::string> products;
  for (const auto& [path, entry] : source::scan(build.product_root(), [](const fs::directory_entry&) { return true; }))
    products.push_back(path);
  const ProjectView view{
      spec.settings, sources, [&](const std::string& file) {
        return text::decode(os::read_beneath(build.source_root(), file, source::kLargestText).value_or(""));
      }};
  return ask({view, recipe_inputs(build.workspace(), spec), products});
}

void prepare(const Build& build, const std::string& script, std::chrono::steady_clock::time_point deadline,
             BundledTest& test) {
  const BuildSandbox sandbox(build.workspace(), build.spec());
  const auto ended = sandbox.run(script, deadline);
  const auto calls = sandbox.journal->calls();
  const auto failed = std::ranges::find_if(calls, &CompilerCall::failed);
  if (ended.limit) {
    test.obstacle = "building it was stopped at " + *ended.limit;
  } else if (failed == calls.end()) {
    if (ended.code != 0) test.unbuilt = ended.output;
  } else if (!failed->sources.empty() && failed->program != cuda_compiler(build.spec().cuda_compiler).program) {
    test.obstacle = "it is written for " + failed->program + " alone";
  } else {
    test.unbuilt = failed->errors;
  }
}

}  // namespace

std::vector<BundledTest> find_tests(const Build& build, std::chrono::seconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + std::min(time_limit, build.context().worker.limits.time);
  std::vector<BundledTest> tests;
  for (const auto& found : ask_system(build, &BuildSystem::find_tests)) {
    auto& test = tests.emplace_back(
        BundledTest{{.name = found.name, .command = found.command, .found = true}, found.is_one_program});
    if (found.prepare.empty()) continue;
    if (std::chrono::steady_clock::now() < deadline) {
      prepare(build, found.prepare, deadline, test);
    } else {
      test.obstacle = smoke::kOverTimeBudget;
    }
  }
  return tests;
}

std::vector<std::string> module_folders(const Build& build) { return ask_system(build, &BuildSystem::module_folders); }

}  // namespace cufarm::worker
