#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <functional>
#include "common/axes.hpp"

// The axes as people name them, where a name may stand for several values. Each `parse` throws BadInput.

namespace cufarm {

/// One SM target, or a group of them: a GPU generation, `all` or `all-major`.
struct SmChoice {
  std::string name;      ///< "86", "ampere" or "all"
  std::optional<Sm> sm;  ///< empty for a group

  /// Takes what Sm::parse takes, a group's name, or a card's name.
  static SmChoice parse(std::string_view spelling);

  /// The `supported` targets that this stands for. A group holds no `a` or `f` target.
  std::vector<Sm> among(std::span<const Sm> supported) const;
  bool is_generation() const;
  bool operator==(const SmChoice&) const = default;
};

/// A family of host compilers, or one major version of it.
struct HostCompilerChoice {
  std::string family;  ///< "gcc" or "clang"
  std::optional<int> major;

  /// Takes gcc-12, g++-12, gcc12, "gcc 12.2.0", clang++-15, /usr/bin/g++-12 and plain gcc.
  static HostCompilerChoice parse(std::string_view spelling);
  std::string name() const;  ///< "gcc-12"
  bool matches(const HostCompiler& compiler) const;
  bool operator==(const HostCompilerChoice&) const = default;
};

struct CudaCompilerChoice {
  std::string family = "nvcc";
  std::optional<int> major;

  /// Takes nvcc, and clang as a host compiler's choice does.
  static CudaCompilerChoice parse(std::string_view spelling);
  std::string name() const { return HostCompilerChoice{family, major}.name(); }
  bool matches(const CudaCompilerId& id) const { return id.family == family && (!major || major == id.major()); }
  bool operator==(const CudaCompilerChoice&) const = default;
};

/// Takes off, on and project, and the usual other words for the first two, such as false and yes.
Rdc parse_rdc(std::string_view spelling);

/// Splits at commas and semicolons, and at spaces between targets or versions: "75 86" is two values, and "RTX 3090"
/// is one. Throws if there is no value.
std::vector<std::string> split_values(std::string_view spelling);

/// Appends each value of `spelling` that `values` doesn't hold yet.
template <class T, class Parse>
void add_values(std::vector<T>& values, std::string_view spelling, Parse parse) {
  for (const auto& word : split_values(spelling)) {
    T value = parse(word);
    if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
  }
}

/// What `to_string` gives for each value.
template <class Values, class ToString>
std::vector<std::string> to_strings(const Values& values, const ToString& to_string) {
  std::vector<std::string> strings;
  strings.reserve(values.size());
  for (const auto& value : values) strings.emplace_back(std::invoke(to_string, value));
  return strings;
}

/// Each value's name, with `prefix` in front.
template <class Values>
std::vector<std::string> spelt(const Values& values, const std::string& prefix = {}) {
  return to_strings(values, [&](const auto& value) { return prefix + value.name(); });
}

}  // namespace cufarm
