#include "worker/toolkit/toolkit.hpp"

#include <re2/re2.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"
#include "worker/toolkit/installation.hpp"

namespace cufarm::worker {
namespace {

std::vector<HostCompiler> ids_of(const std::vector<InstalledCompiler>& compilers) {
  std::vector<HostCompiler> ids;
  ids.reserve(compilers.size());
  for (const auto& compiler : compilers) ids.push_back(compiler.id);
  return ids;
}

}  // namespace

bool is_system(const fs::path& path) {
  const auto folder = (path / "").native();
  return folder.starts_with("/usr/") && !folder.starts_with("/usr/local/");
}

bool is_usual_folder(const std::string& name) {
  return name == "bin" || name == "include" || name.starts_with("lib") || text::contains(name, "-linux");
}

bool is_named_as_cuda(const std::string& name) {
  static const RE2 of_cuda(
      "(cu|nv|npp|crt|thrust|cooperative_groups|sm_|mma|fatbinary|(device|driver|host|surface|texture|vector|math"
      "|builtin|channel|common|library)_).*");
  return RE2::FullMatch(name, of_cuda);
}

bool is_nvidia_header(const std::string& name) {
  static const RE2 names(
      R"((?:cu(?:da|b|C|fft|file|rand|s[op]|pti)|nv|npp|sm_|device_|driver_|host_|math_|surface_|texture_|vector_)"
      R"(|cooperative_groups|fat[bB]inary)[\w.]*|crt|thrust|(?:mma|(?:builtin|library)_types|channel_descriptor)\.h)"
      R"(|common_functions\.h)");
  return RE2::FullMatch(name, names);
}

std::string machine_name() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

bool Toolkit::supports(Sm sm) const { return std::ranges::binary_search(sms, sm); }

const InstalledCompiler* Toolkit::find_compiler(const HostCompiler& wanted) const {
  const auto found = std::ranges::find(host_compilers, wanted.key(), [](const auto& each) { return each.id.key(); });
  return found == host_compilers.end() ? nullptr : &*found;
}

const InstalledCudaCompiler& Toolkit::cuda_compiler(const CudaCompilerId& wanted) const {
  for (const auto& each : cuda_compilers) {
    if (each.compiler.key() == wanted.key() && !each.refusal) return each;
  }
  throw FarmFault("this worker has no " + wanted.key() + " for CUDA " + version.name());
}

ToolkitOffer Toolkit::offer() const {
  return {.platform = "linux-" + machine_name(),
          .version = version,
          .sms = sms,
          .default_sm = default_sm,
          .host_compilers = ids_of(host_compilers),
          .refused_host_compilers = ids_of(refused_host_compilers),
          .nvcc = nvcc,
          .cuda_compilers = {cuda_compilers.begin(), cuda_compilers.end()}};
}

}  // namespace cufarm::worker
