#include "common/config/config.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "common/build_systems/build_system.hpp"
#include "common/config/smoke.hpp"
#include "common/config/values.hpp"
#include "common/gpus.hpp"
#include "common/targets.hpp"
#include "common/text.hpp"

namespace cufarm {
namespace {

using config::axis_of;
using config::items_of;
using config::read_axis;
using config::read_table;
using config::refuse;
using config::text_of;
using config::Value;

constexpr std::string_view kOneEnvironment = "set packages or environment, not both";

/// It must be new among `others`, and safe in a cell's key.
std::string variant_name(const Value& value, const std::vector<Variant>& others) {
  static const RE2 form(R"([A-Za-z0-9][\w.+-]{0,63})");
  std::string name(text::trim(text_of(value)));
  if (!RE2::FullMatch(name, form)) {
    refuse(value, fmt::format("'{}' can't be a name: use up to 64 ASCII letters, digits and . _ + -", name));
  }
  if (std::ranges::count(others, name, &Variant::name) != 0) refuse(value, fmt::format("'{}' is used twice", name));
  return name;
}

/// "pytorch 2.10" and "PyTorch = 2.10" are "pytorch=2.10".
std::vector<std::string> read_packages(const Value& value) {
  static const RE2 around_operator(R"(\s*([=<>!~,|]+)\s*)");
  std::vector<std::string> packages;
  for (const auto& item : items_of(value)) {
    auto package = text::lower(text::trim(text_of(item)));
    RE2::GlobalReplace(&package, around_operator, R"(\1)");
    RE2::Replace(&package, R"( +(\d))", R"(=\1)");
    for (auto& each : text::split(package, " ")) {
      package_name(each);
      packages.push_back(std::move(each));
    }
  }
  return packages;
}

std::vector<Variant> read_variants(const Value& value) {
  constexpr std::size_t most_variants = 256;
  if (items_of(value).size() > most_variants) refuse(value, fmt::format("there may be {} at most", most_variants));
  std::vector<Variant> variants;
  for (const auto& table : items_of(value)) {
    Variant variant;
    read_table(table, {{"name", [&](const Value& v) { variant.name = variant_name(v, variants); }},
                       {"nvcc_flags", [&](const Value& v) { variant.nvcc_flags = config::flags_of(v); }},
                       {"args", [&](const Value& v) { variant.args = config::words_of(v); }},
                       {"env", [&](const Value& v) { variant.env = config::environment_of(v); }},
                       {"packages", [&](const Value& v) { variant.packages = read_packages(v); }},
                       {"environment", [&](const Value& v) { variant.environment = text::trim(text_of(v)); }}});
    if (variant.name.empty()) refuse(table, "each variant needs a name");
    if (!variant.environment.empty() && !variant.packages.empty()) refuse(table, kOneEnvironment);
    variants.push_back(std::move(variant));
  }
  return variants.empty() ? Config{}.variants : variants;
}

std::string parse_system(std::string_view spelling) {
  const auto name = text::lower(text::trim(spelling));
  return std::string(build_system(name == "makefile" ? "make" : name).name);
}

/// A target as the GPU that it names, which must exist.
BuildSettings read_build(const Value& table) {
  BuildSettings build;
  read_table(table,
             {{"system", [&](const Value& v) { build.system = parse_system(text_of(v)); }},
              {"subdir", [&](const Value& v) { build.subdir = config::path_of(v); }},
              {"command", [&](const Value& v) { build.command = config::command_of(v); }},
              {"targets", [&](const Value& v) { build.targets = config::words_of(v); }},
              {"args", [&](const Value& v) { build.args = config::words_of(v); }},
              {"nvcc_flags", [&](const Value& v) { build.nvcc_flags = config::flags_of(v); }},
              {"env", [&](const Value& v) { build.env = config::environment_of(v); }},
              {"packages", [&](const Value& v) { build.packages = read_packages(v); }},
              {"environment", [&](const Value& v) { build.environment = text::trim(text_of(v)); }},
              {"fetch", [&](const Value& v) { build.fetch = config::command_of(v); }},
              {"reference_sm", [&](const Value& v) { build.reference_sm = gpu_of(SmChoice::parse(text_of(v))); }}});
  if (!build.environment.empty() && !build.packages.empty()) refuse(table, kOneEnvironment);
  return build;
}

/// Refuses unknown targets, which would silently match nothing. One above the newest known GPU is allowed, since a
/// newer toolkit may have it.
void require_known_sms(std::span<const SmChoice> choices) {
  for (const auto& choice : choices) {
    if (choice.sm && choice.sm->number < known_gpus().back().sm) require_known_targets({&choice, 1}, {});
  }
}

SmChoice parse_known_sm(std::string_view spelling) {
  auto choice = SmChoice::parse(spelling);
  require_known_sms({&choice, 1});
  return choice;
}

/// A field for each axis, which adds to the `pattern`.
std::vector<config::Field> pattern_fields(BuildPattern& pattern, const std::vector<Variant>& variants) {
  const auto add = [&](const MatrixAxis& axis, std::string_view spelling) {
    axis.add(pattern, spelling);
    require_known_sms(pattern.sms);
    for (const auto& name : pattern.variants) {
      if (std::ranges::count(variants, name, &Variant::name) == 0) {
        throw BadInput(fmt::format("no [[variant]] is named '{}'", name));
      }
    }
  };
  std::vector<config::Field> fields;
  for (const auto& axis : matrix_axes()) {
    fields.push_back({axis.name, [&axis, add](const Value& v) { read_axis(v, [&](auto text) { add(axis, text); }); }});
  }
  return fields;
}

KernelBudget read_budget(const Value& table, const std::vector<Variant>& variants) {
  KernelBudget budget;
  auto fields = pattern_fields(budget.cells, variants);
  fields.push_back({"kernels", [&](const Value& value) {
                      read_axis(value,
                                [&](std::string_view pattern) { budget.kernels.emplace_back(text::trim(pattern)); });
                    }});
  std::vector<std::string> keys;
  for (const auto& on : kBudgetFigures) {
    fields.push_back({on.key, [&](const Value& v) {
                        budget.limits.push_back({&on, config::number_of(v, 0, INT32_MAX, "a number")});
                      }});
    keys.emplace_back(on.key);
  }
  read_table(table, fields);
  if (budget.limits.empty()) refuse(table, "each budget needs a limit: " + text::listed(keys, "or"));
  return budget;
}

BuildPattern read_pattern(const Value& table, const std::vector<Variant>& variants) {
  BuildPattern pattern;
  auto fields = pattern_fields(pattern, variants);
  fields.push_back({"shipped", [&](const Value& v) { pattern.shipped = config::truth_of(v); }});
  read_table(table, fields);
  if (table.items.empty()) refuse(table, "this entry would pick every build: name a toolkit, an SM or another axis");
  const auto needs_a_cell = [&](const MatrixAxis& axis) { return axis.cells_only && axis.is_named(pattern); };
  if (pattern.shipped == true && std::ranges::any_of(matrix_axes(), needs_a_cell)) {
    refuse(table, "a shipped build has no SM or RDC mode, so this entry picks nothing");
  }
  return pattern;
}

FileException read_exception(const Value& table) {
  FileException exception;
  const auto read_files = [&](const Value& value) {
    for (const auto& item : items_of(value)) exception.files.push_back(config::path_of(item));
  };
  const auto read_sms = [&](const Value& value) {
    for (const auto& choice : axis_of(value, parse_known_sm)) {
      if (choice.sm) exception.skip_sm.push_back(*choice.sm);
      for (const auto& gpu : known_gpus()) {
        if (gpu.generation == choice.name) exception.skip_sm.push_back(Sm{gpu.sm});
      }
    }
  };
  read_table(table, {{"files", read_files}, {"skip_sm", read_sms}, {"keep_rdc", [&](const Value& v) {
                                                                      exception.keep_rdc = config::truth_of(v);
                                                                    }}});
  if (exception.files.empty() || (exception.skip_sm.empty() && !exception.keep_rdc)) {
    refuse(table, "each exception needs files, and either skip_sm with SMs or generations, or keep_rdc = true");
  }
  return exception;
}

/// A field for each axis that can be listed. `add` is called with each of its values as it is spelt.
std::vector<config::Field> axis_fields(const std::function<void(const MatrixAxis&, std::string_view)>& add) {
  std::vector<config::Field> fields;
  for (const auto& axis : listed_axes()) {
    fields.push_back({axis.list, [&axis, add](const Value& v) { read_axis(v, [&](auto text) { add(axis, text); }); }});
  }
  return fields;
}

MatrixSettings read_matrix(const Value& table, const std::vector<Variant>& variants) {
  const auto patterns_of = [&](const Value& value) {
    std::vector<BuildPattern> patterns;
    for (const auto& item : items_of(value)) patterns.push_back(read_pattern(item, variants));
    return patterns;
  };
  MatrixSettings matrix;
  auto fields = axis_fields([&](const MatrixAxis& axis, std::string_view spelling) { axis.add(matrix, spelling); });
  fields.push_back({"exclude", [&](const Value& v) { matrix.exclude = patterns_of(v); }});
  fields.push_back({"allow_failure", [&](const Value& v) { matrix.allow_failure = patterns_of(v); }});
  read_table(table, fields);
  return matrix;
}

MatrixRequest read_nightly(const Value& table) {
  MatrixRequest request;
  read_table(table, axis_fields([&](const MatrixAxis& axis, std::string_view spelling) {
               AxisChoices parsed;
               axis.add(parsed, spelling);
               require_known_sms(parsed.sms);
               (request.*axis.spellings).emplace_back(spelling);
             }));
  return request;
}

CoverageSettings read_coverage(const Value& table) {
  CoverageSettings coverage;
  const auto read_ships = [&](const Value& value) {
    for (const auto& item : items_of(value)) {
      const auto pattern = config::path_of(item);
      coverage.ships.push_back(pattern.empty() ? "*" : pattern);
    }
  };
  read_table(table, {{"promise", [&](const Value& v) { coverage.promised = gpus_of(axis_of(v, SmChoice::parse)); }},
                     {"ships", read_ships}});
  return coverage;
}

Config read_config(const Value& root) {
  Config config;
  const Value* matrix = nullptr;
  std::span<const Value> budgets;
  std::vector<FileException> exceptions;
  const auto read_exceptions = [&](const Value& value) {
    for (const auto& item : items_of(value)) exceptions.push_back(read_exception(item));
  };
  read_table(root, {{"matrix", [&](const Value& v) { matrix = &v; }},
                    {"nightly", [&](const Value& v) { config.nightly = read_nightly(v); }},
                    {"build", [&](const Value& v) { config.build = read_build(v); }},
                    {"variant", [&](const Value& v) { config.variants = read_variants(v); }},
                    {"exception", read_exceptions},
                    {"budget", [&](const Value& v) { budgets = items_of(v); }},
                    {"smoke", [&](const Value& v) { config.smoke.tests = config::read_smoke_tests(v); }},
                    {"gpu", [&](const Value& v) { config::read_gpu_table(v, config.smoke); }},
                    {"coverage", [&](const Value& v) { config.coverage = read_coverage(v); }}});
  config.build.exceptions = std::move(exceptions);
  // Last, because their patterns name variants.
  for (const auto& table : budgets) config.budgets.push_back(read_budget(table, config.variants));
  if (matrix != nullptr) config.matrix = read_matrix(*matrix, config.variants);
  return config;
}

}  // namespace

Config parse_config(std::string_view text, std::string_view origin) {
  constexpr std::size_t most_bytes = std::size_t{1} << 20;
  if (text.size() > most_bytes) throw BadInput(fmt::format("{} is larger than 1 MiB", origin));
  try {
    return read_config(config::parse_document(text));
  } catch (const config::Fault& fault) {
    throw BadInput(fmt::format("{}, line {}: {}", origin, fault.line(), fault.what()));
  }
}

BuildSettings with_variant(BuildSettings build, const Variant& variant) {
  build.nvcc_flags.insert(build.nvcc_flags.end(), variant.nvcc_flags.begin(), variant.nvcc_flags.end());
  build.args.insert(build.args.end(), variant.args.begin(), variant.args.end());
  for (const auto& [name, value] : variant.env) build.env[name] = value;
  for (const auto& package : variant.packages) {
    std::erase_if(build.packages, [&](const std::string& each) { return package_name(each) == package_name(package); });
  }
  build.packages.insert(build.packages.end(), variant.packages.begin(), variant.packages.end());
  if (!variant.packages.empty() || !variant.environment.empty()) build.environment = variant.environment;
  if (!build.environment.empty()) build.packages.clear();
  return build;
}

}  // namespace cufarm
