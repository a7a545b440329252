#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/smoke/evaluator.hpp"
#include "worker/sandbox/sandbox.hpp"
#include "worker/smoke/device.hpp"
#include "worker/workspace/context.hpp"

namespace cufarm::worker {

/// A sandbox with one GPU and its driver in it, and a bundle's folders in the places that the build had them.
class GpuSandbox {
 public:
  struct Launch {
    std::vector<std::string> argv;
    std::chrono::seconds time_limit;
    fs::path cwd = "/tmp";
    os::Environment env;  ///< its LD_LIBRARY_PATH comes after the driver's
  };

  GpuSandbox(const BuildContext& context, const Device& device);

  /// The folder of this machine in which a bundle's paths lie.
  const fs::path& root() const { return folder_.path(); }

  /// What a command must call a path of the bundle, the probe and compute-sanitizer.
  std::string seen(const fs::path& in_bundle) const { return sandbox_.seen("/" / in_bundle); }
  std::string probe() const;
  std::string sanitizer() const;

  View& view() { return view_; }
  void add_script(const fs::path& inside, const std::string& body);

  /// Throws FarmFault when the sandbox can't start, or the context is told to stop.
  smoke::ProcessResult run(Launch launch) const;

 private:
  const BuildContext& context_;
  os::TempDir folder_;
  os::TempDir scripts_;
  Sandbox sandbox_;
  View view_;
  std::string uuid_;
};

/// Runs a small kernel in a new process. Says what went wrong, if anything did. It never resets the card.
std::optional<std::string> health_problem(const BuildContext& context, const Device& device);

}  // namespace cufarm::worker
