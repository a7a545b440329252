#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/build_systems/build_system.hpp"
#include "worker/cache/cache_server.hpp"
#include "worker/compilers/cuda_compiler.hpp"

namespace cufarm::worker {

/// A stage with all that a build expects: the toolkit in NVIDIA's layout, the compilers under their usual names,
/// stand-ins for a GPU's tools, the environment's packages, and the variables that point to them.
struct BuildSandbox {
  BuildSandbox(const Workspace& workspace, const BuildSpec& spec);
  /// Stages with one `build` name don't count each other's compiles as reused.
  BuildSandbox(const Workspace& workspace, const BuildSpec& spec, const std::optional<CompilerDigests>& digests,
               const std::string& build);

  /// Runs a step of the recipe in the folder where the build starts.
  Ended run(const std::string& script, std::chrono::steady_clock::time_point deadline,
            Sandbox::Launch launch = {}) const;

  Stage stage;
  fs::path start_folder;
  std::optional<CacheServer> cache_server;
  std::unique_ptr<CallJournal> journal;
};

/// As the build sees it.
fs::path start_folder_in(const Workspace& workspace, const BuildSpec& spec);

/// The result refers to `spec`.
RecipeInputs recipe_inputs(const Workspace& workspace, const BuildSpec& spec);

/// One call of the CUDA compiler on a stage of its own. Nothing when it met a limit or a transient fault.
std::optional<CompilerCall> call_compiler(const Workspace& workspace, const BuildSpec& spec,
                                          const std::vector<std::string>& arguments, const fs::path& cwd);

}  // namespace cufarm::worker
