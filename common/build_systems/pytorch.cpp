#include <fmt/core.h>

#include <algorithm>

#include "common/build_systems/scripts.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cufarm::systems {
namespace {

/// Beside an extension's setup.py, a Makefile is for chores and a CMakeLists.txt is for setup.py to call.
bool has_extensions(const SourceFiles& source, std::string_view top_file) {
  const bool is_pythons = top_file.empty() || top_file == "setup.py" || top_file == "pyproject.toml";
  return std::ranges::count(source.extensions, ".") != 0 || (!source.extensions.empty() && is_pythons);
}

/// An extension at the top builds those below it by itself.
void choose_extensions(BuildSettings& settings, const SourceFiles& source) {
  auto& folders = settings.targets;
  if (folders.empty() && !source.extensions.empty() && std::ranges::count(source.extensions, ".") == 0) {
    folders = source.extensions;
    return;
  }
  if (folders.empty()) folders = {"."};
  for (auto& folder : folders) {
    folder = (std::filesystem::path(folder) / "").lexically_normal().parent_path().string();
    folder = folder.empty() ? "." : as_spelt_in(source.files, folder);
    const auto has = [&](std::string_view file) { return source.has(join_path(folder == "." ? "" : folder, file)); };
    if (!has("setup.py") && !has("pyproject.toml")) {
      throw BadInput(fmt::format("'{}' has no setup.py or pyproject.toml: set build.targets to the extensions' folders",
                                 join_path(settings.subdir, folder)));
    }
  }
}

Recipe pytorch_recipe(const RecipeInputs& inputs) {
  // A setup.py often builds no CUDA, or stops, unless PyTorch sees a GPU. nvidia-smi's stand-in says which.
  constexpr std::string_view kWithGpu = R"(import runpy, subprocess, sys, torch
ask = lambda: subprocess.getoutput("nvidia-smi --query-gpu=compute_cap --format=csv,noheader")
torch.cuda.is_available = lambda: True
torch.cuda.device_count = lambda: 1
torch.cuda.current_device = lambda: 0
torch.cuda.get_device_capability = lambda device=None: tuple(map(int, ask().split(".")))
sys.argv[0] = "setup.py"
runpy.run_path("setup.py", run_name="__main__"))";
  const auto& settings = inputs.settings;
  Words builds;
  for (const auto& folder : settings.targets) {
    const auto output = inputs.products / folder;
    const auto options = joined({"build_ext", "--build-temp", (output / "objects").lexically_normal(), "--build-lib",
                                 output.lexically_normal()},
                                settings.args);
    builds.push_back(fmt::format("cd -- {} || exit\nif [ -f setup.py ]; then\n{}\n{}\nelse\n{}\nfi",
                                 text::shell_line(Words{folder}),
                                 announce(joined({"python3", folder + "/setup.py"}, options)),
                                 text::shell_line(joined({"python3", "-c", std::string(kWithGpu)}, options)),
                                 step(joined({"python3", "-m", "pip", "install", "--verbose", "--no-build-isolation",
                                              "--no-deps", "--no-index", "--target", output.lexically_normal(), "."},
                                             settings.args))));
  }
  return {.build = keep_going(builds)};
}

/// Without a GPU, PyTorch needs to be told a target, and many extensions need to be told to use CUDA at all.
BuildSystem::Variables pytorch_variables(const RecipeInputs& inputs) {
  const int card = inputs.card().number;
  return {{"TORCH_CUDA_ARCH_LIST", fmt::format("{}.{}{}", card / 10, card % 10, inputs.sm ? "" : "+PTX")},
          {"FORCE_CUDA", "1"},
          {"MAX_JOBS", std::to_string(inputs.parallel)}};
}

bool has_pytorchs_target(const Words& arguments, Sm card) {
  const auto is_target = [](const std::string& word) { return word.starts_with("-gencode"); };
  return std::ranges::count_if(arguments, is_target) == 2 &&
         std::ranges::count(arguments, "-DTORCH_API_INCLUDE_EXTENSION_H") > 0 &&
         std::ranges::count(arguments, fmt::format("-gencode=arch=compute_{0},code=compute_{0}", card.number)) > 0;
}

}  // namespace

extern const BuildSystem kPyTorch{
    .name = "pytorch",
    .package = "pytorch",
    .programs = {"ninja"},
    .claims = has_extensions,
    .complete = choose_extensions,
    .recipe = pytorch_recipe,
    .find_tests = find_pytests,
    .module_folders = [](const BuiltProject& project) { return project.source.settings.targets; },
    .variables = pytorch_variables,
    .sm_variable = "TORCH_CUDA_ARCH_LIST",
    .sm_reader = "/cpp_extension.",
    .targets_local_gpu = has_pytorchs_target,
};

}  // namespace cufarm::systems
