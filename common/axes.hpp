#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "common/enums.hpp"

// The values that a matrix is made of. Each `parse` throws BadInput, and reads back what `name` gives.

namespace cufarm {

/// One SM target: 86, 90a or 120f.
struct Sm {
  int number = 0;
  char suffix = '\0';  ///< 'a' (this architecture only), 'f' (its family) or none

  /// Takes 86, 8.6, sm_86, SM86, compute_86 and 9.0a. It checks the form, not that such a GPU exists.
  static Sm parse(std::string_view spelling);
  static std::optional<Sm> try_parse(std::string_view spelling);
  std::string name() const;
  auto operator<=>(const Sm&) const = default;
};

/// A CUDA release, without its patch number.
struct ToolkitVersion {
  int major = 0;
  int minor = 0;

  /// Takes 12.9, 12.9.86 and cuda-12.9.
  static ToolkitVersion parse(std::string_view spelling);
  std::string name() const;
  /// As CUDART_VERSION counts: 12090.
  int number() const { return major * 1000 + minor * 10; }
  auto operator<=>(const ToolkitVersion&) const = default;
};

struct HostCompiler {
  std::string family;   ///< "gcc" or "clang"
  std::string version;  ///< "12.2.0"

  static HostCompiler parse(std::string_view spelling);
  std::string name() const;  ///< "gcc 12.2.0"
  std::string key() const;   ///< "gcc-12": how a matrix names it
  int major() const;
  bool operator==(const HostCompiler&) const = default;
};

/// What compiles the device code.
struct CudaCompilerId {
  std::string family = "nvcc";  ///< or "clang"
  std::string version;          ///< "12.9.86"; empty where it isn't known

  static CudaCompilerId parse(std::string_view spelling);
  /// Each toolkit has one nvcc, and a matrix that names no compiler gets it.
  bool is_default() const { return family == "nvcc"; }
  std::string name() const;  ///< "clang 22.1.8"
  std::string key() const;   ///< "nvcc" or "clang-22": how a matrix names it
  int major() const { return HostCompiler{family, version}.major(); }
  bool operator==(const CudaCompilerId&) const = default;
};

/// Relocatable device code: forced off, forced on, or as the project has it.
enum class Rdc { off, on, project };
constexpr std::array<std::string_view, 3> names_of(Rdc) { return {"off", "on", "project"}; }

}  // namespace cufarm
