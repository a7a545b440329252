#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/build_systems/scripts.hpp"
#include "common/text.hpp"

namespace cufarm::systems {
namespace {

/// Many Makefiles only work serially, and a race would be a false failure. `args` can ask for -j.
Recipe make_recipe(const RecipeInputs& inputs) {
  const auto words = joined(inputs.settings.args, inputs.settings.targets);
  return {.build = step(joined({"make", "-k"}, words)),
          .plan = text::shell_line(joined({"make", "-k", "-n"}, words)),
          .warm_up = text::shell_line(joined({"make", "-k", fmt::format("-j{}", inputs.parallel)}, words))};
}

struct MakeRule {
  std::string target;
  std::string prerequisites;
  std::string recipe;
};

/// The top Makefile's rules for plain names, such as `all` and `gpu`.
std::vector<MakeRule> named_rules(const ProjectView& project) {
  static const RE2 rule(R"((?m)^([A-Za-z][\w-]*)[ \t]*::?((?:[^=\n#]*)?)(?:#.*)?$((?:\n\t.*)*))", RE2::Latin1);
  std::string top;
  for (const auto* name : {"GNUmakefile", "makefile", "Makefile"}) top += top.empty() ? project.read_here(name) : "";
  top = text::replace_all(text::replace_all(top, "\r", ""), "\\\n", " ");
  std::vector<MakeRule> rules;
  MakeRule one;
  for (re2::StringPiece rest(top); RE2::FindAndConsume(&rest, rule, &one.target, &one.prerequisites, &one.recipe);)
    rules.push_back(one);
  return rules;
}

/// Each variable that a condition tests, unless the Makefile works it out, and each target that isn't a chore.
ProjectOptions make_options(const ProjectView& project) {
  static const RE2 assignment(R"((?m)^ *(?:export +)?(\w+)[ \t]*[:?]*=[ \t]*([^#\n]*))", RE2::Latin1);
  static const RE2 condition(R"((?m)^[ \t]*((?:else +)?if(n?)(?:eq|def)\b([^#\n]*)))", RE2::Latin1);
  static const RE2 variable(R"(^\s*(\w+)\s*$|\$[({](\w+)[)}])", RE2::Latin1);
  static const RE2 expansion(R"(\$[({]\w+[)} ]|^\s*\w+\s*$)", RE2::Latin1);
  static const RE2 chore(
      R"((?i)clean|install|test$|check|^run|bench$|dist|docker|image|upload|release|format|help|docs?$)");

  ProjectOptions options{.assignment = "{}={}",
                         .scripts = project.read_all(R"((?:GNUm|[Mm])akefile(?:\.\w+)?|.*\.mk|[Mm]ake\.\w+)")};
  std::map<std::string, std::string> defaults{{"OS", "$"}, {"MAKECMDGOALS", "$"}, {"MAKELEVEL", "$"}};
  std::string name;
  std::string value;
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, assignment, &name, &value);)
    defaults.try_emplace(name, text::trim(value));

  re2::StringPiece line;
  std::string negated;
  std::string terms;
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, condition, &line, &negated, &terms);) {
    if (!RE2::PartialMatch(terms, variable, &name, &value)) continue;
    name += value;
    if (text::contains(defaults[name], "$")) continue;
    RE2::GlobalReplace(&terms, expansion, "");
    auto values = text::split(terms, " \t(),'\"");
    if (values.empty()) values = {"1"};
    for (const auto& compared : values) {
      // The code for CUDA may be in the other branch.
      const bool flips = compared == defaults[name];
      const std::string_view script(line.data(), rest.data() + rest.size());
      for (const auto& each : {flips ? "" : compared, opposite_of(compared)}) {
        if (!each.empty() && each != defaults[name])
          options.add(name, each, conditional_block(script, each == compared && negated.empty()));
      }
    }
  }

  const auto rules = named_rules(project);
  for (std::size_t i = 1; i < rules.size(); ++i) {
    const auto& [target, prerequisites, recipe] = rules[i];
    if (!RE2::PartialMatch(target, chore)) options.add(target, "1", prerequisites + recipe, {"targets", target});
  }
  return options;
}

std::vector<FoundTest> find_make_tests(const BuiltProject& project) {
  const auto rules = named_rules(project.source);
  std::vector<FoundTest> tests;
  for (const std::string target : {"check", "test", "tests"}) {
    const auto rule = std::ranges::find(rules, target, &MakeRule::target);
    if (rule == rules.end()) continue;
    const auto needs = text::trim(rule->prerequisites);
    const bool is_alias = rule->recipe.empty() && (needs == "check" || needs == "test" || needs == "tests");
    if (!is_alias) tests.push_back(make_test(target, project.source.settings.args));
  }
  return tests;
}

/// The prerequisites of the first rule, without those that make gave up on.
Words working_prerequisites(const ProjectView& project, std::string_view log) {
  static const RE2 failure(R"((?m)^make: \*\*\* \[(?:\S+ )?([^\]]+)\])", RE2::Latin1);
  const auto rules = named_rules(project);
  if (rules.empty() || !project.settings.targets.empty() || text::contains(rules.front().prerequisites, "$")) return {};
  auto targets = text::split(rules.front().prerequisites, " \t|");
  std::size_t dropped = 0;
  std::string failed;
  for (re2::StringPiece rest(log.data(), log.size()); RE2::FindAndConsume(&rest, failure, &failed); ++dropped) {
    if (std::erase(targets, failed) == 0) return {};
  }
  return dropped > 0 ? targets : Words();
}

}  // namespace

extern const BuildSystem kMake{
    .name = "make",
    .build_files = {"GNUmakefile", "makefile", "Makefile"},
    .args_name_build_file = true,
    .in_source = true,
    .serial = true,
    .programs = {"make"},
    .options = make_options,
    .working_targets = working_prerequisites,
    .recipe = make_recipe,
    .find_tests = find_make_tests,
};

}  // namespace cufarm::systems
