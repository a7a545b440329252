// Stands in nvcc's place in every build, and in that of ptxas and nvlink. With the cache it stands for the host
// compilers and nvcc's other steps too. See docs/builds.md.

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "worker/nvcc/shim/call.hpp"
#include "worker/nvcc/shim/host_compile.hpp"
#include "worker/nvcc/shim/host_link.hpp"
#include "worker/nvcc/shim/measure.hpp"
#include "worker/tracer/recorder.hpp"

namespace cufarm::shim {
namespace {

namespace fs = std::filesystem;

/// The config is a file, since a build may clear its environment.
nvcc::ShimConfig start_with_config_in(const fs::path& folder) {
  const auto file = folder / nvcc::kShimConfigFile;
  const auto bytes = read_file(file);
  if (!bytes) throw std::runtime_error("can't read " + file.string());
  auto config = nvcc::decode_shim_config(*bytes);
  tracer::start_recording(config.activity.c_str());
  return config;
}

std::optional<nvcc::ShimConfig> config_with_cache() {
  if (!fs::exists(fs::path(nvcc::kSandboxConfigFolder) / nvcc::kShimConfigFile)) return std::nullopt;
  auto config = start_with_config_in(nvcc::kSandboxConfigFolder);
  // The keys of steps know only nvcc's arguments.
  return config.cache.empty() || !config.clang.program.empty() ? std::nullopt : std::optional(std::move(config));
}

int stand_in_for_nvcc(const fs::path& self, const Words& words) {
  const auto config = start_with_config_in(self.parent_path());
  if (words.size() > 1 && words.front() == nvcc::kHostLinkFlag) {
    return link_with_device_code(config, {words.begin() + 1, words.end()});
  }
  return call_nvcc(config, words, environment());
}

int run_shim(Words argv) {
  const auto self = fs::read_symlink("/proc/self/exe");
  const Words arguments(argv.begin() + 1, argv.end());
  if (self.filename() == "nvcc") return stand_in_for_nvcc(self, arguments);

  if (self.filename() == nvcc::kClangShim) {
    const bool is_for_cxx = fs::path(argv.front()).filename().native().find("++") != std::string::npos;
    return call_clang(start_with_config_in(self.parent_path()), arguments, is_for_cxx);
  }

  auto real = self.parent_path().parent_path() / nvcc::kRealFolder / self.filename();
  const auto variables = environment();
  const bool is_in_traced_run = variable_in(variables, tracer::kFolderVariable).has_value();
  const bool is_in_nvcc = variable_in(variables, tracer::kShimVariable).has_value();
  const auto is_among = [&](const auto& names) { return std::ranges::count(names, self.filename().native()) > 0; };
  if (self.filename() == "nvlink" || self.filename() == "fatbinary") {
    // Without the sandbox the stand-ins are a folder below the config.
    const auto folder =
        fs::exists(self.parent_path() / nvcc::kShimConfigFile) ? self.parent_path() : self.parent_path().parent_path();
    if (!is_in_nvcc && fs::exists(folder / nvcc::kClangShim))
      return link_for_clang(start_with_config_in(folder), real, argv);
    if (self.filename() == "fatbinary") become(real, std::move(argv));
  }
  if (is_among(nvcc::kCachedSteps) || is_among(nvcc::kMeasuredSteps)) {
    if (!is_in_nvcc || (!is_in_traced_run && !variable_in(variables, kResourcesVariable)))
      become(real, std::move(argv));
    if (self.filename() == "nvlink") return run_nvlink({real, std::nullopt}, argv);
    const StepRunner step(real, is_in_traced_run ? config_with_cache() : std::nullopt);
    return self.filename() == "ptxas" ? run_ptxas(step, argv) : step.run(argv);
  }

  // A host compiler goes by the name that it is called with, such as `c++`, and finds its parts through that path.
  if (const auto called = real.parent_path() / fs::path(argv.front()).filename(); fs::exists(called)) real = called;
  argv.front() = real;
  if (is_in_traced_run || is_in_nvcc || cacheable_sources(arguments).empty() || !has_temporary_folder(variables))
    become(real, std::move(argv));
  return compile_for_host(start_with_config_in(nvcc::kSandboxConfigFolder), real, arguments);
}

}  // namespace
}  // namespace cufarm::shim

int main(int argc, char** argv) {
  // A call must be recorded though its reader has gone. Unlike SIG_IGN, a handler isn't passed on to the compilers.
  std::signal(SIGPIPE, [](int) {});
  try {
    return cufarm::shim::run_shim({argv, argv + argc});
  } catch (const std::exception& error) {
    const auto prefix = cufarm::nvcc::kShimFaultPrefix;
    std::fprintf(stderr, "%.*s%s\n", static_cast<int>(prefix.size()), prefix.data(), error.what());
    return cufarm::nvcc::kShimFaultCode;
  }
}
