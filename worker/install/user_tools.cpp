#include "worker/install/user_tools.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "common/diagnosis/pattern.hpp"
#include "common/os/process.hpp"
#include "common/text.hpp"
#include "worker/toolkit/installation.hpp"
#include "worker/tracer/events.hpp"
#include "worker/workspace/stage.hpp"

namespace cufarm::worker {
namespace {

using diagnosis::Pattern;

constexpr std::chrono::seconds kLongestStart{30};

bool holds(const fs::path& folder, const fs::path& path) {
  return (path / "").native().starts_with((folder / "").native());
}

bool is_shown_anyway(const fs::path& path) {
  return is_system(path) || std::ranges::any_of(kLocalFolders, [&](const char* folder) { return holds(folder, path); });
}

/// Collects what a program needs: the installation that it is part of, and that of its interpreter.
class Installations {
 public:
  explicit Installations(const WorkerSettings& worker) : path_(worker.user_path), private_(worker.hidden) {
    if (const auto home = os::variable("HOME"))
      private_.insert(private_.end(), {*home, fs::path(*home) / ".local/share"});
    private_.push_back(fs::temp_directory_path());
  }

  void add(const fs::path& program, int depth = 0) {
    static const Pattern interpreter(R"(^#! *(/\S+))");
    constexpr int kLongestChain = 8;
    std::error_code error;
    if (depth > kLongestChain || !fs::exists(program, error)) return;
    if (!is_shown_anyway(fs::canonical(program.parent_path()))) add_installation_of(program);
    if (const auto target = fs::read_symlink(program, error); !error) {
      add((program.parent_path() / target).lexically_normal(), depth + 1);
    } else if (const auto other =
                   interpreter.first(os::read_beneath(program.parent_path(), program.filename(), 256).value_or(""))) {
      add(*other, depth + 1);
    }
  }

  std::vector<fs::path> shown;

 private:
  void add_installation_of(const fs::path& program) {
    static const Pattern base_python(R"((?m)^home *= *(/.*\S))");
    const auto folder = program.parent_path();
    // A link may lead into any folder of the user's, which is no installation.
    const bool has_programs = folder.filename() == "bin" || std::ranges::count(path_, folder) > 0;
    if (!has_programs || !show(folder)) show(program);
    const auto prefix = folder.parent_path();
    if (folder.filename() != "bin" || prefix == os::variable("HOME").value_or("")) return;
    for (const auto* part : {"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"}) show(prefix / part);
    const auto base = base_python.first(os::read_beneath(prefix, "pyvenv.cfg", 4096).value_or(""));
    if (base && fs::path(*base) != folder && !is_shown_anyway(*base) && shown.size() < kMostShown)
      add_installation_of(fs::path(*base) / "python3");
  }

  /// Never a folder that holds the user's home or data, or the farm's.
  bool show(const fs::path& path) {
    std::error_code absent;
    const auto real = fs::canonical(path, absent);
    const auto is_inside = [&](const fs::path& secret) { return holds(real, fs::weakly_canonical(secret)); };
    if (absent || std::ranges::any_of(private_, is_inside)) return false;
    if (std::ranges::count(shown, path) == 0) shown.push_back(path);
    return true;
  }

  static constexpr std::size_t kMostShown = 64;
  std::vector<fs::path> path_;
  std::vector<fs::path> private_;
};

UserTool tool_at(const WorkerSettings& worker, const std::string& name, const fs::path& program) {
  Installations installations(worker);
  installations.add(program);
  return {name, program, std::move(installations.shown)};
}

/// pyenv and rustup put a launcher on the PATH, which needs their own data. The trace shows the program of the same
/// name that it starts.
fs::path behind_launcher(const Stage& stage, const UserTool& tool) {
  const auto trace = stage.folder() / "launcher";
  start_activity(trace);
  auto variables = os::environment();
  variables["LD_PRELOAD"] = stage.tools() / kTracerFile.filename();
  variables[tracer::kActivityVariable] = trace;
  os::run({.argv = {tool.program, "--version"}, .env = std::move(variables), .cwd = "/", .time_limit = kLongestStart});
  for (const fs::path started : activity_of(read_trace(trace)).started) {
    if (started.filename().native().starts_with(tool.name) && started != fs::canonical(tool.program)) return started;
  }
  return tool.program;
}

std::optional<UserTool> tried_in_sandbox(BuildContext context, const UserTool& found) {
  context.snapshot.clear();
  const Workspace workspace(context);
  const auto start = [&](const UserTool& tool) {
    Stage stage(workspace);
    show_tool(tool, stage.view, stage.variables);
    stage.variables["PATH"] = "/usr/local/bin:/usr/bin:/bin";
    return stage.run_script(text::shell_line(std::vector<std::string>{tool.program, "--version"}), {.cwd = "/"},
                            kLongestStart);
  };
  if (start(found).code == 0) return found;
  auto tool = tool_at(context.worker, found.name, behind_launcher(Stage(workspace), found));
  const auto ended = start(tool);
  if (ended.code == 0) return tool;
  spdlog::warn("{} doesn't start in the sandbox, so builds go without it: {}", found.program.string(),
               text::trim(ended.output));
  return std::nullopt;
}

}  // namespace

std::optional<UserTool> find_user_tool(const WorkerSettings& worker, const std::string& name) {
  // The cell names its compilers, and a compiler cache would hide their calls.
  static const Pattern compiler(
      R"(.*/.*|nv.*|cu(?:da|obj|\+\+).*|ptxas|fatbinary|s?ccache|(?:.*-)?(?:g?cc|[cg]\+\+|clang(?:\+\+)?)(?:-[\d.]+)?)");
  if (compiler.matches_all_of(name)) return std::nullopt;
  for (const auto& folder : worker.user_path) {
    const auto program = folder / name;
    std::error_code absent;
    if (!fs::is_regular_file(program, absent) || ::access(program.c_str(), X_OK) != 0) continue;
    if (is_shown_anyway(fs::canonical(folder)) && is_shown_anyway(fs::canonical(program))) break;
    return tool_at(worker, name, program);
  }
  return std::nullopt;
}

std::optional<UserTool> find_build_tool(const BuildContext& context, const std::string& name) {
  static std::mutex mutex;
  static std::map<fs::path, std::optional<UserTool>> tried;
  const auto found = find_user_tool(context.worker, name);
  if (!found) return std::nullopt;
  const std::scoped_lock lock(mutex);
  if (!tried.contains(found->program)) tried.emplace(found->program, tried_in_sandbox(context, *found));
  return tried.at(found->program);
}

std::optional<fs::path> find_pytorch(const std::optional<UserTool>& python, ToolkitVersion toolkit) {
  static const Pattern cuda_major(R"((?m)^cuda\b[^=]*= *['"](\d+)\.)");
  const auto libraries = python ? python->program.parent_path().parent_path() / "lib" : "/usr/local/lib";
  std::error_code absent;
  for (const auto& version : fs::directory_iterator(libraries, absent)) {
    for (const auto* packages : {"site-packages", "dist-packages"}) {
      auto torch = version.path() / packages / "torch";
      if (cuda_major.first(os::read_beneath(torch, "version.py", 4096).value_or("")) == std::to_string(toolkit.major))
        return torch;
    }
  }
  return std::nullopt;
}

}  // namespace cufarm::worker
