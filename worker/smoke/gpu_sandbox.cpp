#include "worker/smoke/gpu_sandbox.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "worker/workspace/stage.hpp"
#include "worker/workspace/workspace.hpp"

namespace cufarm::worker {
namespace {

const fs::path kProbe = "/opt/cufarm/probe";
const fs::path kDriverFolder = "/opt/cufarm/driver";
const fs::path kSanitizerFolder = "/opt/cufarm/sanitizer";

/// File by file, since the driver's folder may hold anything else too.
void show_driver(View& view, const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const auto name = entry.path().filename().string();
    const bool is_drivers =
        name.starts_with("libcuda.so") || name.starts_with("libcudadebugger.so") || name.starts_with("libnvidia-");
    if (is_drivers && entry.is_regular_file()) view.mounts.push_back({fs::canonical(entry), kDriverFolder / name});
  }
}

}  // namespace

GpuSandbox::GpuSandbox(const BuildContext& context, const Device& device)
    : context_(context),
      folder_(context.worker.scratch, "gpu-"),
      scripts_(context.worker.scratch, "scripts-"),
      sandbox_({.folder = folder_.path(),
                .hidden = context.worker.hidden,
                .limits = context.worker.limits,
                .isolated = context.worker.sandbox,
                .stop = context.stop}),
      uuid_(device.uuid) {
  for (const auto& folder : {kSourceFolder, kProductFolder, fs::path("/smoke")}) sandbox_.add_folder(folder);
  view_.mounts.push_back({device.probe, kProbe});
  if (device.sanitizer_folder) view_.mounts.push_back({*device.sanitizer_folder, kSanitizerFolder});
  show_driver(view_, device.driver_folder);
  for (const auto& node : device.nodes) view_.overlays.push_back({.host = node, .inside = node, .device = true});
}

std::string GpuSandbox::probe() const { return sandbox_.seen(kProbe); }
std::string GpuSandbox::sanitizer() const { return sandbox_.seen(kSanitizerFolder / "compute-sanitizer"); }

void GpuSandbox::add_script(const fs::path& inside, const std::string& body) {
  const auto file = scripts_.path() / std::to_string(view_.mounts.size());
  write_shell_script(file, body);
  view_.mounts.push_back({file, inside});
}

smoke::ProcessResult GpuSandbox::run(Launch launch) const {
  const auto start = std::chrono::steady_clock::now();
  auto& env = launch.env;
  env.insert(
      {{"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"HOME", seen("tmp")}, {"TMPDIR", seen("tmp")}, {"LC_ALL", "C"}});
  env["CUDA_VISIBLE_DEVICES"] = uuid_;
  auto& libraries = env["LD_LIBRARY_PATH"];
  libraries.insert(0, sandbox_.seen(kDriverFolder).string() + (libraries.empty() ? "" : ":"));

  const bool capped = context_.worker.limits.time < launch.time_limit;
  auto ended =
      sandbox_.run(view_, {.argv = std::move(launch.argv), .cwd = sandbox_.seen(launch.cwd), .env = std::move(env)},
                   std::min(launch.time_limit, context_.worker.limits.time));
  // If the worker's lower limit stopped the test, that is a farm limit and not the test's timeout.
  const bool timed_out = ended.timed_out && !capped;
  return {.code = ended.code,
          .output = std::move(ended.output),
          .timed_out = timed_out,
          .limit = timed_out ? std::nullopt : std::move(ended.limit),
          .duration_ms =
              std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start).count()};
}

std::optional<std::string> health_problem(const BuildContext& context, const Device& device) {
  const GpuSandbox gpu(context, device);
  const auto ending = gpu.run({.argv = {gpu.probe(), "health"}, .time_limit = std::chrono::minutes(2)});
  if (ending.timed_out || ending.limit) return "its health check didn't end";
  if (ending.code == 0) return std::nullopt;
  const auto words = text::trim(ending.output);
  return words.empty() ? fmt::format("its health check ended with status {}", ending.code) : std::string(words);
}

}  // namespace cufarm::worker
