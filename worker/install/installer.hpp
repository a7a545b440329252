#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "common/choices.hpp"
#include "worker/toolkit/toolkit.hpp"

namespace cufarm::worker {

constexpr ToolkitVersion kFirstOnCondaForge{12, 0};

/// Installs from conda-forge into a CUFARM_HOME, with micromamba, mamba or conda. What is there already is kept.
/// Throws BadInput for what conda-forge doesn't have, and FarmFault when the installation fails.
class Installer {
 public:
  using Notify = std::function<void(const std::string&)>;

  Installer(fs::path home, Notify notify, std::stop_token stop);

  /// Installs and adds the release, with a GCC that it accepts, and with `host_compiler` beside that.
  Toolkit install(ToolkitVersion version, const std::optional<HostCompilerChoice>& host_compiler) const;

  /// Adds components' packages to a toolkit that `install` gave. The `wanted` ones may not exist for its release.
  void add_components(const Toolkit& toolkit, std::vector<std::string> needed, std::vector<std::string> wanted) const;

  /// Installs a clang, which then serves every toolkit. Does nothing for nvcc, or for one that `toolkit` has found.
  Toolkit add_cuda_compiler(const Toolkit& toolkit, const CudaCompilerChoice& choice) const;

  /// Gives an added toolkit a GCC that it accepts, unless it has one.
  Toolkit ensure_gcc(const Toolkit& toolkit) const;

 private:
  struct Packages {
    std::string title;  ///< "CUDA 12.9"
    std::vector<std::string> needed;
    std::vector<std::string> wanted;  ///< left out where the release lacks them
  };
  Notify announcer(std::string words) const;
  fs::path provide(const std::string& folder, Packages packages) const;
  Toolkit add_gcc(const Toolkit& toolkit, int major) const;

  fs::path home_;
  Notify notify_;
  std::stop_token stop_;
};

}  // namespace cufarm::worker
