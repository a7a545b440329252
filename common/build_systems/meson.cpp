#include <re2/re2.h>

#include "common/build_systems/scripts.hpp"
#include "common/text.hpp"

namespace cufarm::systems {
namespace {

Recipe meson_recipe(const RecipeInputs& inputs) {
  const Words compile{"meson",           "compile", "-C", inputs.products, "-j", std::to_string(inputs.parallel),
                      "--ninja-args=-k0"};
  return {.configure = step(joined({"meson", "setup", inputs.products}, inputs.settings.args)),
          .build = step(joined(compile, inputs.settings.targets)),
          .plan = text::shell_line(Words{"ninja", "-C", inputs.products, "-t", "commands"})};
}

std::vector<FoundTest> find_meson_tests(const BuiltProject& project) {
  static const RE2 test(R"((?m)^\s*test\s*\()", RE2::Latin1);
  if (!RE2::PartialMatch(project.source.read_all(R"(meson\.build)"), test)) return {};
  return {{.name = "meson",
           .prepare = step({"ninja", "-C", project.inputs.products, "-k0", "meson-test-prereq"}),
           .command = "meson test --no-rebuild --num-processes 1"}};
}

ProjectOptions meson_options(const ProjectView& project) {
  static const RE2 option(R"(option\s*\(\s*'([\w-]+)'((?:'[^']*'|[^')])*))", RE2::Latin1);
  static const RE2 choices(R"(choices\s*:\s*\[([^\]]*))", RE2::Latin1);
  static const RE2 is_on(R"(value\s*:\s*'?(?:true|enabled))", RE2::Latin1);
  ProjectOptions options{.assignment = "-D{}={}", .scripts = project.read_all(R"(meson\.build)")};
  const auto declared = project.read_here("meson.options") + project.read_here("meson_options.txt");
  std::string name;
  std::string details;
  for (re2::StringPiece rest(declared); RE2::FindAndConsume(&rest, option, &name, &details);) {
    const bool on = RE2::PartialMatch(details, is_on);
    if (std::string list; RE2::PartialMatch(details, choices, &list)) {
      for (const auto& choice : text::split(list, " \t\r\n,'")) options.add(name, choice, "");
    } else if (text::contains(details, "'boolean'")) {
      options.add(name, on ? "false" : "true", details);
    } else if (text::contains(details, "'feature'") && !on) {
      options.add(name, "true", details, {"args", "-D" + name + "=enabled"});
    }
  }
  return options;
}

}  // namespace

extern const BuildSystem kMeson{
    .name = "meson",
    .build_files = {"meson.build"},
    .cuda_switch = "-Dcuda=true",
    .programs = {"meson", "ninja"},
    .configure_state = {"meson-private", "meson-info", "build.ninja"},
    .options = meson_options,
    .recipe = meson_recipe,
    .find_tests = find_meson_tests,
};

}  // namespace cufarm::systems
