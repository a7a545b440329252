#include "worker/workspace/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "common/embedded.hpp"
#include "common/text.hpp"
#include "worker/toolkit/installation.hpp"
#include "worker/tracer/events.hpp"

namespace cufarm::worker {
namespace {

void write_program(const fs::path& file, std::string_view content) {
  os::write_file(file, content);
  fs::permissions(file, fs::perms::owner_exec, fs::perm_options::add);
}

/// Written once for all builds. A program can't run while a child of another thread still has it open for writing.
fs::path unpacked_tools(const WorkerSettings& worker) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  auto folder = worker.scratch / "tools";
  if (!fs::exists(folder)) {
    const auto part = worker.scratch / "tools.part";
    for (const auto& file : embedded::shim()) write_program(part / file.name, file.content);
    fs::create_directories(part / "cores");
    for (int core = 0; core < worker.cores; ++core) os::write_file(part / "cores" / std::to_string(core), "");
    fs::rename(part, folder);
  }
  return folder;
}

}  // namespace

void write_shell_script(const fs::path& file, const std::string& body) {
  write_program(file, "#!/bin/sh\n" + body + "\n");
}

std::string launcher_of(const fs::path& program) {
  return "exec " + text::shell_line(std::vector{program.string()}) + R"( "$@")";
}

void show_tool(const UserTool& tool, View& view, os::Environment& variables) {
  for (const auto& path : tool.shown) {
    if (std::ranges::count(view.overlays, path, &Mount::inside) == 0) view.overlays.push_back({path, path});
    // Python finds what `pip install --user` added through HOME, and a build has a home of its own.
    if (path.native().ends_with("/.local/lib")) variables["PYTHONUSERBASE"] = path.parent_path();
  }
}

Stage::Stage(const Workspace& workspace)
    : workspace_(workspace),
      folder_(workspace.context().worker.scratch, "stage-"),
      tools_(unpacked_tools(workspace.context().worker)) {
  view.mounts.push_back({tools_, kToolsFolder});
  start_activity(workspace.journals() / kActivityFile.filename());
  if (workspace.context().worker.sandbox) {
    // Unlike a variable, this reaches a program whose environment was cleared.
    os::write_file(folder() / "ld.so.preload", seen(kTracerFile) + '\n');
    view.overlays.push_back({folder() / "ld.so.preload", "/etc/ld.so.preload"});
  } else {
    variables["LD_PRELOAD"] = seen(kTracerFile);
    variables[tracer::kActivityVariable] = seen(kActivityFile);
  }
}

fs::path Stage::write_script(const std::string& body) {
  auto file = folder_.path() / fmt::format("script-{}", ++scripts_);
  write_shell_script(file, body);
  return file;
}

void Stage::show_installation(const fs::path& prefix) {
  if (is_system(prefix)) return;
  for (const auto& entry : fs::directory_iterator(prefix)) {
    if (is_usual_folder(entry.path().filename()) && entry.is_directory())
      view.overlays.push_back({entry.path(), entry.path()});
  }
}

/// A script goes in a file, since one for many sources may be too long for a command line.
Ended Stage::run_script(const std::string& script, Sandbox::Launch launch, std::chrono::seconds time_limit) const {
  os::write_file(folder() / "recipe", script + "\n");
  auto with_script = view;
  with_script.mounts.push_back({folder() / "recipe", kRecipeFile});
  launch.argv = {"/bin/sh", seen(kRecipeFile)};
  launch.env = variables;
  return workspace_.sandbox().run(with_script, std::move(launch), time_limit);
}

std::string Stage::take_trace() const {
  const auto& folder = workspace_.journals();
  auto trace = read_trace(folder / kActivityFile.filename());
  if (os::read_beneath(folder, kGpuMarkFile.filename(), 1))
    trace += {static_cast<char>(tracer::Event::asked_for_gpu), '\0'};
  os::remove_tree(folder / kGpuMarkFile.filename());
  start_activity(folder / kActivityFile.filename());
  return trace;
}

}  // namespace cufarm::worker
