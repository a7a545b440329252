#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/offer.hpp"
#include "common/os/files.hpp"

namespace cufarm::worker {

/// "x86_64"
std::string machine_name();

/// Where the parts of a toolkit are on this machine. NVIDIA, conda and Debian each put them elsewhere.
struct Layout {
  fs::path root;
  fs::path nvcc;                          ///< the program itself, never a wrapper script
  std::map<std::string, fs::path> tools;  ///< what else belongs in `bin`, by name: "ptxas", "cuobjdump"
  fs::path cicc;
  fs::path libdevice;
  fs::path include;
  fs::path lib;
};

struct InstalledCompiler {
  HostCompiler id;
  fs::path cxx;
  fs::path prefix;    ///< where its own programs, headers and libraries are
  fs::path collect2;  ///< through which GCC calls the linker; empty for Clang
};

/// Libraries and tools that a build sees read-only, at their own paths: a conda prefix, a Python virtual environment,
/// or any folder with `bin`, `include` or `lib`.
struct Environment {
  fs::path prefix;
  std::optional<fs::path> interpreter;  ///< the installation of Python that a virtual environment rests on
  std::vector<std::string> packages;    ///< as "name=version", or "name=version=build", sorted
};

/// A CUDA compiler beside the toolkit's own.
struct InstalledCudaCompiler : CudaCompilerOffer {
  fs::path program;
  fs::path prefix;  ///< where its own programs, headers and libraries are
};

/// An installed toolkit, as its compiler described it.
struct Toolkit {
  Layout layout;
  ToolkitVersion version;
  std::vector<Sm> sms;  ///< sorted, with the `a` and `f` targets
  Sm default_sm;
  std::vector<InstalledCompiler> host_compilers;  ///< those that it accepts, the default first
  std::vector<InstalledCompiler> refused_host_compilers;
  std::string nvcc;  ///< its whole version
  std::vector<InstalledCudaCompiler> cuda_compilers;
  bool added = false;  ///< added or installed by the operator, rather than found

  bool supports(Sm sm) const;
  /// Any release of the same family and major version, or null.
  const InstalledCompiler* find_compiler(const HostCompiler& wanted) const;
  /// Any release of the same family and major version that can use this toolkit. Throws FarmFault without one.
  const InstalledCudaCompiler& cuda_compiler(const CudaCompilerId& wanted) const;
  ToolkitOffer offer() const;
};

}  // namespace cufarm::worker
