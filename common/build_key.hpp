#pragma once

#include <boost/describe/class.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/axes.hpp"
#include "common/choices.hpp"

// The axes of the matrix. Each is declared here once, and has one row in `matrix_axes`.
// Field names are those of the public JSON and of the database's columns.

namespace cufarm {

constexpr std::string_view kDefaultVariant = "default";

/// What a worker must offer to take a build.
struct Toolchain {
  std::string platform;  ///< "linux-x86_64"
  ToolkitVersion toolkit;
  HostCompiler host_compiler;
  CudaCompilerId cuda_compiler;
};
BOOST_DESCRIBE_STRUCT(Toolchain, (), (platform, toolkit, host_compiler, cuda_compiler))

/// Every axis but the SM. The builds of one job have the same configuration.
struct Configuration : Toolchain {
  std::string variant{kDefaultVariant};
  Rdc rdc = Rdc::project;  ///< a shipped build always has `project`

  /// "CUDA 12.9, gcc 12.2.0, variant debug, RDC on", without the axes that are at their default.
  std::string label() const;

  /// The lines above its column in a table of `all`. Every column of that table gets the same number.
  std::vector<std::string> heading(std::span<const Configuration> all, bool has_cells) const;

  /// The order of a table's columns. Releases of one major version of a host compiler are equivalent.
  bool operator<(const Configuration& other) const;
};
BOOST_DESCRIBE_STRUCT(Configuration, (Toolchain), (variant, rdc))

/// Where a build lies in the matrix.
struct BuildKey : Configuration {
  std::optional<Sm> sm;  ///< empty for a shipped build
  std::string key;       ///< the identity across runs; safe in a URL's path

  static BuildKey of(const Configuration& configuration, std::optional<Sm> sm);

  /// "sm_60 on CUDA 12.4 (debug) with RDC on", without the axes that are at their default.
  std::string short_label(bool with_host_compiler) const;
};
BOOST_DESCRIBE_STRUCT(BuildKey, (Configuration), (sm, key))

/// Axes as people spell them, several to a string if commas part them. One that isn't empty replaces cufarm.toml's.
struct MatrixRequest {
  std::vector<std::string> toolkits;
  std::vector<std::string> sm;
  std::vector<std::string> rdc;
  std::vector<std::string> host_compilers;
  std::vector<std::string> cuda_compilers;

  /// Names only this toolchain.
  void narrow_to(const Toolchain& toolchain);
};
BOOST_DESCRIBE_STRUCT(MatrixRequest, (), (toolkits, sm, rdc, host_compilers, cuda_compilers))

/// The same once they are parsed. An axis that is empty wasn't named.
struct AxisChoices {
  std::vector<ToolkitVersion> toolkits;
  std::vector<SmChoice> sms;
  std::vector<Rdc> rdc;
  std::vector<HostCompilerChoice> host_compilers;
  std::vector<CudaCompilerChoice> cuda_compilers;
  std::vector<std::string> variants;

  /// Replaces each axis that the request names. Throws BadInput.
  void apply(const MatrixRequest& request);
};

/// An entry of `exclude` or `allow_failure`.
struct BuildPattern : AxisChoices {
  std::optional<bool> shipped;  ///< only shipped builds, or only cells

  /// Whether the build matches on every axis that is named. `supported` are its toolkit's targets.
  bool matches(const BuildKey& build, std::span<const Sm> supported) const;

  /// Whether it names nothing but toolkits and host compilers.
  bool is_about_toolchains() const;
};

/// How cufarm.toml, the command line and the API name an axis, and how they read it.
struct MatrixAxis {
  std::string_view name;  ///< in a pattern and a query; with dashes, the command line's option
  std::string_view list;  ///< in `[matrix]` and in a request's JSON; empty for an axis that isn't listed there
  std::vector<std::string> MatrixRequest::* spellings = nullptr;  ///< null without a `list`
  std::string_view help;
  bool cells_only = false;  ///< a shipped build has no value on it

  std::function<void(AxisChoices&, std::string_view spelling)> add;  ///< throws BadInput
  std::function<void(AxisChoices&)> clear;
  std::function<bool(const AxisChoices&)> is_named;
  std::function<bool(const AxisChoices&, const BuildKey&, std::span<const Sm> supported)> matches;
};

std::span<const MatrixAxis> matrix_axes();

/// The axes that have a `list`.
std::span<const MatrixAxis> listed_axes();

}  // namespace cufarm
