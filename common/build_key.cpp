#include "common/build_key.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "common/text.hpp"

namespace cufarm {
namespace {

using Targets = std::span<const Sm>;

/// Completes `axis` for the choices in `field`. `matches` says whether one choice stands for a build.
template <class Choice, class Parse, class Matches>
MatrixAxis make_axis(MatrixAxis axis, std::vector<Choice> AxisChoices::* field, Parse parse, Matches matches) {
  axis.add = [=](AxisChoices& choices, std::string_view spelling) { add_values(choices.*field, spelling, parse); };
  axis.clear = [=](AxisChoices& choices) { (choices.*field).clear(); };
  axis.is_named = [=](const AxisChoices& choices) { return !(choices.*field).empty(); };
  axis.matches = [=](const AxisChoices& choices, const BuildKey& build, Targets supported) {
    return std::ranges::any_of(choices.*field, [&](const Choice& choice) { return matches(choice, build, supported); });
  };
  return axis;
}

/// For an axis whose choices are its plain values.
template <class Value>
auto equal_to(Value BuildKey::* field) {
  return [=](const Value& choice, const BuildKey& build, Targets) { return choice == build.*field; };
}

bool matches_sm(const SmChoice& choice, const BuildKey& build, Targets supported) {
  // A generation also stands for its `a` and `f` targets, and for those that this toolkit lacks.
  const Sm wanted = choice.sm ? *build.sm : Sm{build.sm->number};
  std::vector<Sm> known(supported.begin(), supported.end());
  known.push_back(wanted);
  return std::ranges::count(choice.among(known), wanted) != 0;
}

std::string rdc_label(Rdc rdc) { return fmt::format("RDC {}", name_of(rdc)); }

}  // namespace

std::span<const MatrixAxis> matrix_axes() {
  static const std::vector axes{
      make_axis({"toolkit", "toolkits", &MatrixRequest::toolkits, "CUDA releases, as in 12.9,13.0. By default, all"},
                &AxisChoices::toolkits, ToolkitVersion::parse, equal_to<ToolkitVersion>(&BuildKey::toolkit)),
      make_axis({"sm", "sm", &MatrixRequest::sm,
                 "Targets, as in 75,90a,ampere. By default, each generation and GeForce series", true},
                &AxisChoices::sms, SmChoice::parse, matches_sm),
      make_axis({"rdc", "rdc", &MatrixRequest::rdc, "Relocatable device code: off, on, project (the default)", true},
                &AxisChoices::rdc, parse_rdc, equal_to<Rdc>(&BuildKey::rdc)),
      make_axis({"host_compiler", "host_compilers", &MatrixRequest::host_compilers,
                 "As in gcc-12. By default, one for each toolkit"},
                &AxisChoices::host_compilers, HostCompilerChoice::parse,
                [](const auto& choice, const BuildKey& build, Targets) { return choice.matches(build.host_compiler); }),
      make_axis(
          {"cuda_compiler", "cuda_compilers", &MatrixRequest::cuda_compilers, "As in nvcc,clang-22. By default, nvcc"},
          &AxisChoices::cuda_compilers, CudaCompilerChoice::parse,
          [](const auto& choice, const BuildKey& build, Targets) { return choice.matches(build.cuda_compiler); }),
      make_axis(
          {"variant"}, &AxisChoices::variants, [](std::string_view name) { return std::string(name); },
          equal_to<std::string>(&BuildKey::variant))};
  return axes;
}

std::span<const MatrixAxis> listed_axes() {
  static const auto listed = [] {
    std::vector<MatrixAxis> axes;
    std::ranges::copy_if(matrix_axes(), std::back_inserter(axes), [](const auto& axis) { return !axis.list.empty(); });
    return axes;
  }();
  return listed;
}

BuildKey BuildKey::of(const Configuration& configuration, std::optional<Sm> sm) {
  BuildKey build{configuration, sm};
  // Stored runs are compared by this key, so a further axis may add to it only when it isn't at its default.
  build.key = fmt::format("{}:{}:{}:{}:{}", build.platform, build.toolkit.name(), build.host_compiler.key(),
                          build.variant, sm ? fmt::format("{}:{}", sm->name(), name_of(build.rdc)) : "shipped");
  if (!build.cuda_compiler.is_default()) build.key += ":" + build.cuda_compiler.key();
  return build;
}

std::string Configuration::label() const {
  auto words = fmt::format("CUDA {}, {}", toolkit.name(), host_compiler.name());
  if (!cuda_compiler.is_default()) words += ", by " + cuda_compiler.name();
  if (variant != kDefaultVariant) words += ", variant " + variant;
  if (rdc != Rdc::project) words += ", " + rdc_label(rdc);
  return words;
}

std::string BuildKey::short_label(bool with_host_compiler) const {
  std::vector<std::string> details;
  if (with_host_compiler) details.push_back(host_compiler.key());
  if (variant != kDefaultVariant) details.push_back(variant);
  auto words = fmt::format("{} on CUDA {}", sm ? "sm_" + sm->name() : "the shipped build", toolkit.name());
  if (!cuda_compiler.is_default()) words += " by " + cuda_compiler.key();
  if (!details.empty()) words += " (" + text::join(details, ", ") + ")";
  return rdc == Rdc::project ? words : words + " with " + rdc_label(rdc);
}

std::vector<std::string> Configuration::heading(std::span<const Configuration> all, bool has_cells) const {
  const auto any_differs = [&](auto field, const auto& usual) {
    return std::ranges::any_of(all, [&](const Configuration& other) { return other.*field != usual; });
  };
  std::vector lines{"CUDA " + toolkit.name(), host_compiler.name()};
  if (std::ranges::any_of(all, [](const Configuration& other) { return !other.cuda_compiler.is_default(); }))
    lines.push_back(cuda_compiler.key());
  if (any_differs(&Configuration::platform, platform)) lines.push_back(platform);
  if (any_differs(&Configuration::variant, kDefaultVariant)) lines.push_back(variant);
  if (any_differs(&Configuration::rdc, Rdc::project)) lines.push_back(has_cells ? rdc_label(rdc) : "");
  return lines;
}

bool Configuration::operator<(const Configuration& other) const {
  // The RDC mode is last, so that a shipped build sorts beside its cells.
  const auto rank = [](const Configuration& c) {
    return std::tuple(c.platform, c.toolkit, c.host_compiler.family, c.host_compiler.major(),
                      !c.cuda_compiler.is_default(), c.cuda_compiler.key(), c.variant, c.rdc);
  };
  return rank(*this) < rank(other);
}

void MatrixRequest::narrow_to(const Toolchain& toolchain) {
  toolkits = {toolchain.toolkit.name()};
  host_compilers = {toolchain.host_compiler.key()};
  cuda_compilers = {toolchain.cuda_compiler.key()};
}

void AxisChoices::apply(const MatrixRequest& request) {
  for (const auto& axis : listed_axes()) {
    const auto& spellings = request.*axis.spellings;
    if (!spellings.empty()) axis.clear(*this);
    for (const auto& spelling : spellings) axis.add(*this, spelling);
  }
}

bool BuildPattern::matches(const BuildKey& build, Targets supported) const {
  if (shipped == build.sm.has_value()) return false;
  return std::ranges::all_of(matrix_axes(), [&](const MatrixAxis& axis) {
    return !axis.is_named(*this) || ((build.sm || !axis.cells_only) && axis.matches(*this, build, supported));
  });
}

bool BuildPattern::is_about_toolchains() const {
  AxisChoices rest = *this;
  rest.toolkits.clear();
  rest.host_compilers.clear();
  return !shipped && std::ranges::none_of(matrix_axes(), [&](const MatrixAxis& axis) { return axis.is_named(rest); });
}

}  // namespace cufarm
