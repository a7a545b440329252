#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/os/files.hpp"

namespace cufarm::worker {

/// One call of the CUDA compiler in a build. Its paths are as the build saw them: see Build::project_path.
struct CompilerCall {
  using Words = std::vector<std::string>;
  enum class Step { compile, device_link, link, other };

  Step step = Step::other;  ///< a call that compiles and then links is a `compile`
  std::string program = "nvcc";
  fs::path cwd;
  Words asked;                    ///< the project's arguments, with options files and flag variables expanded
  Words ran;                      ///< the arguments that the compiler was given
  std::vector<fs::path> sources;  ///< the CUDA sources, absolute
  int code = 0;
  std::string errors;  ///< its standard error
  bool probe = false;  ///< it only tested for a feature, so its failure isn't the build's

  bool left_out = false;      ///< an exception leaves its sources out on the cell's SM, so they were built for another
  bool kept_rdc = false;      ///< an exception kept their RDC mode from being forced
  bool kept_targets = false;  ///< the project builds its sources only for `a` or `f` targets, and they kept those

  std::string caller;  ///< if it failed: the command or script of the shell that made it
  bool quiet = false;  ///< its messages went to /dev/null

  bool cached = false;    ///< no compiler ran for it
  std::string resources;  ///< encoded nvcc::ResourceReports, in a cell's build

  /// What the arguments mean. The compiler's own file fills this in, so that nothing else parses them.
  struct Options {
    /// A cubin, fatbin or PTX file that the call writes.
    struct ModuleFile {
      fs::path path;
      std::string recipe;  ///< equal for two files that differ only in their targets
    };

    std::string output;  ///< as it was named, if it was
    Words inputs;        ///< the files of any kind
    Words purpose;       ///< equal for two tries at one compile
    std::vector<fs::path> include_folders;
    Words empty_macros;            ///< those defined with no value
    std::optional<Words> targets;  ///< the options that name them, if the call makes machine code
    std::vector<ModuleFile> module_files;
    Words kept_prefixes;  ///< how the names of the intermediate files that it keeps begin
    bool relocatable = false;
    bool cmake_probe = false;
  } options;

  /// How the call would have been for a secondary SM, with the same exit status.
  struct SmResult {
    Words ran;
    std::string errors;
    bool cached = false;
    std::string resources;
  };
  std::map<std::string, SmResult> sm_results;  ///< by the SM's name

  bool failed() const { return code != 0 && !probe; }
  bool is_retargeted_compile() const { return step == Step::compile && !probe && !left_out && !kept_targets; }
};

/// Why a shared build has no result for a secondary SM. Those with equal divergences may share the next build.
struct Divergence {
  std::string why;
  std::string group_key;
  bool may_follow = false;  ///< whether its own build may still make the same compiler calls as the primary's

  bool operator==(const Divergence&) const = default;
};

}  // namespace cufarm::worker
