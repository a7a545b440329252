#include "common/choices.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <iterator>

#include "common/card_name.hpp"
#include "common/error.hpp"
#include "common/gpus.hpp"
#include "common/text.hpp"

namespace cufarm {
namespace {

constexpr std::string_view kAll = "all";
constexpr std::string_view kAllMajor = "all-major";

std::vector<std::string> group_names() {
  auto names = gpu_generations();
  names.emplace_back(kAll);
  names.emplace_back(kAllMajor);
  return names;
}

bool in_group(std::string_view group, Sm sm, std::span<const Sm> supported) {
  if (sm.suffix != '\0') return false;
  if (group == kAll) return true;
  // As nvcc has it: each x.0, and the oldest target.
  if (group == kAllMajor) return sm.number % 10 == 0 || sm == std::ranges::min(supported);
  const Gpu* gpu = find_gpu(sm.number);
  return gpu != nullptr && gpu->generation == group;
}

}  // namespace

SmChoice SmChoice::parse(std::string_view spelling) {
  if (const auto sm = Sm::try_parse(spelling)) return {sm->name(), sm};

  auto name = text::replace_all(text::lower(text::trim(spelling)), "_", "-");
  if (name == "lovelace" || name == "ada lovelace") name = "ada";
  const auto groups = group_names();
  if (std::ranges::count(groups, name) != 0) return {name, std::nullopt};
  if (const auto card = find_card(spelling)) return {card->sm.name(), card->sm};

  const auto meant = text::nearest(name, groups);
  throw BadInput(fmt::format(
      "'{}' is not an SM target, a GPU generation or a known card: {}", spelling,
      meant ? fmt::format("did you mean '{}'?", *meant) : "write 86, 8.6, sm_86, 90a, ampere, all or all-major"));
}

std::vector<Sm> SmChoice::among(std::span<const Sm> supported) const {
  std::vector<Sm> chosen;
  std::ranges::copy_if(supported, std::back_inserter(chosen),
                       [&](Sm target) { return sm ? *sm == target : in_group(name, target, supported); });
  return chosen;
}

bool SmChoice::is_generation() const { return !sm && name != kAll && name != kAllMajor; }

HostCompilerChoice HostCompilerChoice::parse(std::string_view spelling) {
  static const RE2 form(R"((?:.*[/-])?(gcc|g\+\+|gnu|clang\+\+|clang)(?:[ _-]?(\d{1,3})(?:\.\d+)*)?)");
  std::string program;
  std::string major;
  if (!RE2::FullMatch(text::lower(text::trim(spelling)), form, &program, &major)) {
    throw BadInput(fmt::format("'{}' is not a host compiler: write gcc-12, clang-15 or plain gcc", spelling));
  }
  HostCompilerChoice choice{.family = program.starts_with("clang") ? "clang" : "gcc"};
  if (const auto number = text::to_integer(major)) choice.major = static_cast<int>(*number);
  return choice;
}

std::string HostCompilerChoice::name() const { return major ? fmt::format("{}-{}", family, *major) : family; }

bool HostCompilerChoice::matches(const HostCompiler& compiler) const {
  return compiler.family == family && (!major || *major == compiler.major());
}

CudaCompilerChoice CudaCompilerChoice::parse(std::string_view spelling) {
  static const RE2 clang(R"((?:.*/)?clang(?:\+\+)?(?:[ _-]?\d{1,3}(?:\.\d+)*)?)");
  const auto word = text::lower(text::trim(spelling));
  if (word == "nvcc") return {};
  if (!RE2::FullMatch(word, clang))
    throw BadInput(fmt::format(
        "'{}' is not a CUDA compiler that cufarm can build with: write nvcc, clang-22 or plain clang", spelling));
  const auto [family, major] = HostCompilerChoice::parse(word);
  return {family, major};
}

Rdc parse_rdc(std::string_view spelling) {
  const auto word = text::lower(text::trim(spelling));
  if (const auto rdc = enum_from<Rdc>(word)) return *rdc;
  if (word == "false" || word == "no" || word == "0") return Rdc::off;
  if (word == "true" || word == "yes" || word == "1") return Rdc::on;
  throw BadInput(fmt::format("'{}' is not an RDC mode: write off, on or project", spelling));
}

std::vector<std::string> split_values(std::string_view spelling) {
  static const RE2 numbers(R"((?i)(?:\s*(?:sm_?|compute_)?\d[\d.]*[af]?\b)+\s*)");
  std::vector<std::string> values;
  for (const auto& piece : text::split(spelling, ",;")) {
    if (RE2::FullMatch(piece, numbers)) {
      std::ranges::move(text::split(piece, " \t\r\n"), std::back_inserter(values));
    } else if (const auto value = text::trim(piece); !value.empty()) {
      values.emplace_back(value);
    }
  }
  if (values.empty()) throw BadInput("a value is empty: give one, or leave the setting out");
  return values;
}

}  // namespace cufarm
