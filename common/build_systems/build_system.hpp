#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/build_settings.hpp"
#include "common/build_systems/options.hpp"
#include "common/build_systems/source_files.hpp"

// Each build system is a BuildSystem in its own file of this folder, listed in build_system.cpp. None does any I/O.

namespace cufarm {

/// What one build's scripts and variables are made from.
struct RecipeInputs {
  const BuildSettings& settings;
  ToolkitVersion toolkit;
  std::optional<Sm> sm;            ///< empty for the shipped build
  std::filesystem::path products;  ///< a folder outside the source, as the build sees it
  int parallel = 1;
  std::string compiler;      ///< the CUDA compiler's name on the PATH. nvcc can link what any of them makes
  bool relocatable = false;  ///< whether the cell or its flags turn RDC on
  bool downloaded = false;   ///< whether its folders hold what an earlier configure step downloaded

  /// The GPU that the build finds when it asks the machine.
  Sm card() const { return sm.value_or(settings.reference_sm); }
};

/// Shell scripts that build a project, keep-going, from `subdir`.
struct Recipe {
  std::string configure;  ///< may be empty; its compiler calls are probes
  std::string build;
  std::string plan;  ///< after `configure`, prints the commands that `build` would run; empty if it can't
  /// The compiles of a serial `build`, side by side. It runs in a copy only to fill the cache, so a race does no harm.
  std::string warm_up;
};

/// For a configure step that is told the SM. It is run for each, and the SMs that get equal files share a build.
struct ConfigureBySm {
  /// Of a file below the products' folder: whether it holds what the step found out about the compilers.
  bool (*is_seed)(const std::string& path);
  /// The part of such a file that holds for every SM. Starting from it spares the other steps their probes.
  std::string (*seed_of)(const std::string& path, const std::string& content);
  /// A file that the step wrote, without the SM where only the compiler gets it.
  std::string (*without_target)(const std::string& path, const std::string& content, Sm sm);
  /// The programs that read such a file, and only pass the SM on.
  std::vector<std::string_view> readers;
};

/// A build that has passed.
struct BuiltProject {
  const ProjectView& source;
  const RecipeInputs& inputs;
  std::span<const std::string> products;  ///< the files below the products' folder, sorted
};

/// Tests that a project has, without its config naming them.
struct FoundTest {
  std::string name;
  std::string prepare;          ///< builds what it needs beyond the default targets, from `subdir` and with no GPU
  std::string command;          ///< in the build folder
  bool is_one_program = false;  ///< and no runner, so it may not take the whole time budget
};

/// Only `name` and `recipe` are needed. A function that is null does nothing.
struct BuildSystem {
  using Words = std::vector<std::string>;
  using Variables = std::map<std::string, std::string>;

  std::string_view name;                      ///< in cufarm.toml, the API and the database
  std::vector<std::string_view> build_files;  ///< any of them marks the top of such a build; the last is the usual one

  bool takes_command = false;         ///< it runs `build.command`, which every other system refuses
  bool args_name_build_file = false;  ///< with `build.args`, it needs none of `build_files`
  bool file_by_file = false;          ///< cufarm compiles the files itself, so there is no build to ship
  bool in_source = false;             ///< its products lie among the sources
  bool serial = false;                ///< the order of its compiles is the project's, and no race

  std::string_view cuda_switch = "CUDA=1";  ///< an example, for hints, of an argument that turns CUDA on
  std::string_view package;                 ///< from conda-forge, which each such build needs
  Words programs;                           ///< that it runs. `check` takes them from its user's PATH
  Words configure_state;                    ///< in the products' folder: without these it configures anew

  /// Whether it takes a source whatever `build_files` say. `top_file` is the build file at its top, if it has one.
  bool (*claims)(const SourceFiles& source, std::string_view top_file) = nullptr;
  /// Fills in `targets`, and throws BadInput for a setting that it would ignore.
  void (*complete)(BuildSettings& settings, const SourceFiles& source) = nullptr;
  /// Why it should build a source for which another system was detected, if it should.
  std::optional<std::string> (*takes_over)(const ProjectView& project) = nullptr;
  /// The options that the project's build files offer.
  ProjectOptions (*options)(const ProjectView& project) = nullptr;
  /// Where a header is, for a `source` that doesn't find it.
  std::optional<Inferred> (*locate_header)(const ProjectView& project, const std::string& header,
                                           const std::string& source) = nullptr;
  /// After a build that printed `log`: the targets that build all but the parts that failed.
  Words (*working_targets)(const ProjectView& project, std::string_view log) = nullptr;

  Recipe (*recipe)(const RecipeInputs& inputs) = nullptr;
  std::vector<FoundTest> (*find_tests)(const BuiltProject& project) = nullptr;
  /// The folders below the products' from which Python imports what was built. Empty is that folder itself.
  Words (*module_folders)(const BuiltProject& project) = nullptr;
  const ConfigureBySm* configure_by_sm = nullptr;
  /// The option with which it passes the compiler's default target on, unless the project chose that target.
  /// `files` and `read` start from the source's root.
  std::optional<std::string> (*default_target_option)(const BuildSettings& settings, Sm default_sm,
                                                      std::span<const std::string> files,
                                                      const ReadFile& read) = nullptr;

  // One build system may start another, so the rest applies to every build, whichever system it has.

  Variables (*variables)(const RecipeInputs& inputs) = nullptr;
  /// A shell script that takes the place of the program `name` on the PATH, and runs the `real` one.
  std::string (*wrapper)(const std::string& real, const RecipeInputs& inputs) = nullptr;
  std::string_view sm_variable;  ///< it tells a build its SM, so each SM runs a script that names it
  std::string_view sm_reader;    ///< the same for a build that reads a file with this in its path
  /// Whether a compiler call has its target because this system asked the machine for its `card`.
  bool (*targets_local_gpu)(const Words& arguments, Sm card) = nullptr;
};

/// In the order in which they are detected.
std::span<const BuildSystem* const> build_systems();

/// Throws BadInput for an unknown name. kAutoSystem gives one with the default traits and no recipe.
const BuildSystem& build_system(std::string_view name);

/// For a source with no build file.
const BuildSystem& fallback_build_system();

/// The settings' packages, and the one that their system needs.
std::vector<std::string> packages_for(const BuildSettings& settings);

/// Whether the text has the `sm_variable` of any system.
bool names_sm_variable(std::string_view text);

}  // namespace cufarm
