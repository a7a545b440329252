// A Python package that isn't a PyTorch extension: a setup.py, or a backend such as scikit-build-core.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include "common/build_systems/scripts.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cufarm::systems {

extern const BuildSystem kCMake;

namespace {

/// CMake alone is quicker, so it is kept unless the project needs what its backend would tell it.
std::optional<std::string> needs_its_backend(const ProjectView& project) {
  static const RE2 backend(R"((?m)^build-backend\s*=\s*.scikit_build_core\.build)", RE2::Latin1);
  static const RE2 cmake_settings(R"((?m)^(?:\[tool\.scikit-build\.)?cmake(?:\.(?:define|args)|\]))", RE2::Latin1);
  const auto metadata = project.read_here("pyproject.toml");
  if (project.settings.system != kCMake.name || !RE2::PartialMatch(metadata, backend)) return std::nullopt;
  if (!RE2::PartialMatch(metadata, cmake_settings) && !text::contains(project.read_here("CMakeLists.txt"), "${SKBUILD"))
    return std::nullopt;
  return "its CMake build takes settings from scikit-build-core";
}

void refuse_targets(BuildSettings& settings, const SourceFiles& /*source*/) {
  if (!settings.targets.empty()) throw BadInput("build.targets has no meaning for a Python package: use build.subdir");
}

Recipe python_recipe(const RecipeInputs& inputs) {
  const auto& args = inputs.settings.args;
  return {.build = fmt::format("if [ -f setup.py ] && ! grep -s '^build-backend' pyproject.toml | grep -qv "
                               "'setuptools.build_meta'; then\n{}\nelse\n{}\nfi",
                               step(joined({"python3", "setup.py", "build", "--build-base", inputs.products}, args)),
                               step(joined({"python3", "-m", "pip", "install", "--verbose", "--no-build-isolation",
                                            "--no-deps", "--no-index", "--target", inputs.products, "."},
                                           args)))};
}

/// setuptools names its folder after the platform, and pip uses none.
Words python_module_folders(const BuiltProject& project) {
  const auto library =
      std::ranges::find_if(project.products, [](const std::string& file) { return file.starts_with("lib."); });
  return {library == project.products.end() ? "" : library->substr(0, library->find('/'))};
}

/// A version that comes from git's tags would stop the build of an archive.
BuildSystem::Variables python_variables(const RecipeInputs& inputs) {
  if (inputs.settings.system != "python") return {};
  return {{"CMAKE_BUILD_PARALLEL_LEVEL", std::to_string(inputs.parallel)}, {"SETUPTOOLS_SCM_PRETEND_VERSION", "0.0.0"}};
}

/// The variables that setup.py reads, and the options of a CMake build that it starts.
ProjectOptions python_options(const ProjectView& project) {
  static const RE2 variable(R"((?:environ\.get\(|getenv\(|environ\[)\s*["'](\w+)["']|["'](\w+)["'] in os\.environ)",
                            RE2::Latin1);
  ProjectOptions options{.scripts = project.read_here("setup.py")};
  std::string name;
  std::string other;
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, variable, &name, &other);)
    options.add(name + other, "1", "", {"env", name + other + "=1"});
  for (auto& candidate : kCMake.options(project).candidates) {
    candidate.setting = {"env", "CMAKE_ARGS=" + candidate.setting.value};
    options.candidates.push_back(std::move(candidate));
  }
  return options;
}

}  // namespace

extern const BuildSystem kPython{
    .name = "python",
    .build_files = {"pyproject.toml", "setup.py"},
    .cuda_switch = "--config-settings=cmake.define.USE_CUDA=ON",
    .programs = {"python3", "cmake", "ninja"},
    .complete = refuse_targets,
    .takes_over = needs_its_backend,
    .options = python_options,
    .recipe = python_recipe,
    .find_tests = find_pytests,
    .module_folders = python_module_folders,
    .variables = python_variables,
};

}  // namespace cufarm::systems
