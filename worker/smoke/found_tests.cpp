#include "worker/smoke/found_tests.hpp"

#include <algorithm>

#include "common/build_systems/build_system.hpp"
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

}  // namespace

std::vector<BundledTest> find_tests(const Build& build, std::chrono::seconds time_limit) {
  std::vector<BundledTest> tests;
  for (const auto& found : ask_system(build, &BuildSystem::find_tests)) {
    auto& test = tests.emplace_back(
        BundledTest{{.name = found.name, .command = found.command, .found = true}, found.is_one_program});
    if (found.prepare.empty()) continue;
    const BuildSandbox sandbox(build.workspace(), build.spec());
    const auto before = sandbox.journal->calls().size();
    const auto ended = sandbox.run(found.prepare, std::chrono::steady_clock::now() + time_limit);
    // After a limit the GPU finds what is there. A program that isn't doesn't count against the project.
    if (ended.limit) continue;
    const auto calls = sandbox.journal->calls();
    const auto own = std::span(calls).subspan(std::min(before, calls.size()));
    if (const auto failed = std::ranges::find_if(own, &CompilerCall::failed); failed != own.end()) {
      test.unbuilt = failed->errors;
    } else if (ended.code != 0) {
      test.unbuilt = ended.output;
    }
  }
  return tests;
}

std::vector<std::string> module_folders(const Build& build) { return ask_system(build, &BuildSystem::module_folders); }

}  // namespace cufarm::worker
