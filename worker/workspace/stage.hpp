#pragma once

#include <chrono>
#include <string>

#include "worker/workspace/activity.hpp"
#include "worker/workspace/workspace.hpp"

namespace cufarm::worker {

inline const fs::path kToolkitBin = kToolkitFolder / "bin";
inline const fs::path kFarmBin = kFarmFolder / "bin";   ///< on the PATH, before the machine's programs
inline const fs::path kUserBin = kFarmFolder / "user";  ///< on the PATH, after an environment's programs
inline const fs::path kRecipeFile = kFarmFolder / "recipe";
inline const fs::path kToolsFolder = kFarmFolder / "tools";  ///< see Stage::tools
inline const fs::path kTracerFile = kToolsFolder / "libcufarm_tracer.so";
inline const fs::path kActivityFile = kJournalFolder / "activity";
/// A stand-in creates this file when the build asks the machine for its GPU.
inline const fs::path kGpuMarkFile = kJournalFolder / "asked-for-gpu";

void write_shell_script(const fs::path& file, const std::string& body);

/// A script that runs `program`. Through a link, a virtual environment's Python wouldn't find its environment.
std::string launcher_of(const fs::path& program);

/// Shows what a program of the user's needs, at its own paths.
void show_tool(const UserTool& tool, View& view, os::Environment& variables);

/// The files and variables that commands find around a workspace. It starts with only the tracer, which watches them.
class Stage {
 public:
  explicit Stage(const Workspace& workspace);

  const Workspace& workspace() const { return workspace_; }
  std::string seen(const fs::path& inside) const { return workspace_.seen(inside); }
  /// A private folder of this machine, for files that are to be mounted.
  const fs::path& folder() const { return folder_.path(); }
  /// Where kToolsFolder is on this machine. It has the embedded programs, and in `cores` a lock file for each core.
  const fs::path& tools() const { return tools_; }

  /// Returns a new shell script in `folder`.
  fs::path write_script(const std::string& body);
  /// Shows the programs, headers and libraries below `prefix` at their own paths.
  void show_installation(const fs::path& prefix);

  /// Sets the launch's `argv` and `env`.
  Ended run_script(const std::string& script, Sandbox::Launch launch, std::chrono::seconds time_limit) const;

  /// What its processes did since the last call. A later stage in the same workspace starts that anew.
  std::string take_trace() const;

  View view;
  os::Environment variables;

 private:
  const Workspace& workspace_;
  os::TempDir folder_;
  fs::path tools_;
  int scripts_ = 0;
};

}  // namespace cufarm::worker
