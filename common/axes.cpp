#include "common/axes.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cufarm {

std::optional<Sm> Sm::try_parse(std::string_view spelling) {
  static const RE2 form(R"((?:sm|compute|cc)?[_-]?([1-9]\d?)\.?(\d)([af]?))");
  int major = 0;
  int minor = 0;
  std::string suffix;
  if (!RE2::FullMatch(text::lower(text::trim(spelling)), form, &major, &minor, &suffix)) return std::nullopt;
  return Sm{major * 10 + minor, suffix.empty() ? '\0' : suffix.front()};
}

Sm Sm::parse(std::string_view spelling) {
  if (const auto sm = try_parse(spelling)) return *sm;
  throw BadInput(fmt::format("'{}' is not an SM target: write it as 86, 8.6, sm_86 or 90a", spelling));
}

std::string Sm::name() const { return suffix == '\0' ? std::to_string(number) : std::to_string(number) + suffix; }

ToolkitVersion ToolkitVersion::parse(std::string_view spelling) {
  static const RE2 form(R"((?:cuda[ _-]?|v)?(\d{1,2})\.(\d{1,2})(?:\.\d+)?)");
  ToolkitVersion version;
  if (!RE2::FullMatch(text::lower(text::trim(spelling)), form, &version.major, &version.minor)) {
    throw BadInput(fmt::format("'{}' is not a toolkit version: write major and minor, such as 12.9", spelling));
  }
  return version;
}

std::string ToolkitVersion::name() const { return fmt::format("{}.{}", major, minor); }

HostCompiler HostCompiler::parse(std::string_view spelling) {
  static const RE2 form(R"(([a-z]+) (\d{1,3}(?:\.\d+)*))");
  HostCompiler compiler;
  if (!RE2::FullMatch(std::string(spelling), form, &compiler.family, &compiler.version)) {
    throw BadInput(fmt::format("'{}' is not a host compiler and its version, such as 'gcc 12.2.0'", spelling));
  }
  return compiler;
}

std::string HostCompiler::name() const { return family + " " + version; }

std::string HostCompiler::key() const { return fmt::format("{}-{}", family, major()); }

CudaCompilerId CudaCompilerId::parse(std::string_view spelling) {
  static const RE2 form(R"(([a-z]+)(?: (\d{1,3}(?:\.\d+)*))?)");
  CudaCompilerId compiler;
  if (!RE2::FullMatch(std::string(spelling), form, &compiler.family, &compiler.version))
    throw BadInput(fmt::format("'{}' is not a CUDA compiler and its version, such as 'clang 22.1.8'", spelling));
  return compiler;
}

std::string CudaCompilerId::name() const { return version.empty() ? family : family + " " + version; }

std::string CudaCompilerId::key() const { return is_default() ? family : fmt::format("{}-{}", family, major()); }

int HostCompiler::major() const {
  return static_cast<int>(text::to_integer(version.substr(0, version.find('.'))).value_or(0));
}

}  // namespace cufarm
