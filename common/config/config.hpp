#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/build_key.hpp"
#include "common/build_settings.hpp"
#include "common/kernel_budget.hpp"
#include "common/smoke/settings.hpp"

// cufarm.toml. A run's settings come about in this order, and each step throws BadInput:
//
//   Config config = parse_config(text, "cufarm.toml");  // the text may be empty
//   config.matrix.apply(request);
//   config.build = detect_build(config.build, snapshot.files);
//   Plan plan = plan_run(config, offers, shipped);

namespace cufarm {

/// An empty axis has its default.
struct MatrixSettings : AxisChoices {
  std::vector<BuildPattern> exclude;
  std::vector<BuildPattern> allow_failure;
};

struct Variant {
  std::string name;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::vector<std::string> packages;
  std::string environment;
};

struct CoverageSettings {
  std::vector<Sm> promised;        ///< the GPUs that shipped builds must start on: sorted, without suffixes
  std::vector<std::string> ships;  ///< patterns of the artifacts that the project ships; empty for all
};

struct Config {
  MatrixSettings matrix;
  std::optional<MatrixRequest> nightly;
  BuildSettings build;
  std::vector<Variant> variants{{.name = std::string(kDefaultVariant)}};  ///< never empty
  SmokeSettings smoke;
  CoverageSettings coverage;
  std::vector<KernelBudget> budgets;
};

/// `text` is the file's bytes, in UTF-8 or UTF-16. `origin` names it in messages.
Config parse_config(std::string_view text, std::string_view origin);

/// The variant's flags and arguments come after those of `build`, and its variables, packages and environment win.
BuildSettings with_variant(BuildSettings build, const Variant& variant);

}  // namespace cufarm
