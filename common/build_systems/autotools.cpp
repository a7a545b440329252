// Autotools, and any other `configure` script that is followed by make.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/build_systems/scripts.hpp"
#include "common/text.hpp"

namespace cufarm::systems {
namespace {

/// The Makefile beside a `configure` expects that to have run.
std::optional<std::string> has_configure(const ProjectView& project) {
  if (!build_system(project.settings.system).serial || !project.read_here("configure").starts_with("#!"))
    return std::nullopt;
  return "the Makefile has a configure script beside it";
}

Recipe autotools_recipe(const RecipeInputs& inputs) {
  const auto& settings = inputs.settings;
  const auto run_script = [](const std::string& script, const Words& args) {
    return fmt::format("chmod +x {}\n{}", script, step(joined({"./" + script}, args)));
  };
  // A checkout's times are arbitrary, so make would regenerate committed files, with one exact release of automake.
  const auto make = [&](const std::string& flags) {
    return "set --\n[ ! -f Makefile.am ] || set -- ACLOCAL=: AUTOCONF=: AUTOHEADER=: AUTOMAKE=:\nmake " + flags +
           " \"$@\" " + text::shell_line(settings.targets);
  };
  return {.configure = fmt::format(
              "if [ -f configure ]; then :\nelif [ -f autogen.sh ]; then\nexport NOCONFIGURE=1\n{} || exit\n"
              "else\n{} || exit\nfi\n{}",
              run_script("autogen.sh", {}), step({"autoreconf", "--force", "--install"}),
              run_script("configure", settings.args)),
          .build = announce(joined({"make", "-k"}, settings.targets)) + "\n" + make("-k"),
          .plan = make("-k -n"),
          .warm_up = make(fmt::format("-k -j{}", inputs.parallel))};
}

/// An environment's aclocal doesn't look among the machine's macros.
BuildSystem::Variables autotools_variables(const RecipeInputs& /*inputs*/) {
  return {{"ACLOCAL_PATH", "/usr/share/aclocal"}};
}

std::vector<FoundTest> find_automake_tests(const BuiltProject& project) {
  static const RE2 tests(R"((?m)^(?:TESTS\s*\+?=|check-local\s*:))", RE2::Latin1);
  if (!RE2::PartialMatch(project.source.read_all(R"(Makefile\.am)"), tests)) return {};
  return {make_test("check", {"ACLOCAL=:", "AUTOCONF=:", "AUTOHEADER=:", "AUTOMAKE=:", "VERBOSE=1"})};
}

ProjectOptions configure_options(const ProjectView& project) {
  static const RE2 declared(R"(AC_ARG_(ENABLE|WITH)\s*\(\s*\[?([\w-]+)([^\n]*\n?[^\n]*))", RE2::Latin1);
  static const RE2 spelt(R"(--(?:(enable|with|use)-)?([a-z][\w-]*)([^\n]*))", RE2::Latin1);
  const auto source = project.read_here("configure.ac") + project.read_all(R"(.*\.m4)");
  const bool is_generated = text::contains(source, "AC_INIT");
  ProjectOptions options{.assignment = "{}={}", .scripts = is_generated ? source : project.read_here("configure")};
  std::string verb;
  std::string name;
  std::string help;
  for (re2::StringPiece rest(options.scripts);
       RE2::FindAndConsume(&rest, is_generated ? declared : spelt, &verb, &name, &help);) {
    // Every other word with two dashes may be an option of a command that the script runs.
    if (verb.empty() && name != "cuda" && name != "gpu") continue;
    const auto flag = "--" + (verb.empty() ? name : text::lower(verb) + "-" + name);
    // Such an option often takes the toolkit's folder, and then "yes" would be taken for one.
    if (flag.starts_with("--with-cuda")) options.add(name, "yes", help, {"args", flag + "=/usr/local/cuda"});
    options.add(name, "yes", help, {"args", flag});
  }
  return options;
}

}  // namespace

extern const BuildSystem kAutotools{
    .name = "autotools",
    .build_files = {"configure.ac", "configure"},
    .in_source = true,
    .serial = true,
    .cuda_switch = "--enable-cuda",
    .programs = {"make"},
    .takes_over = has_configure,
    .options = configure_options,
    .recipe = autotools_recipe,
    .find_tests = find_automake_tests,
    .variables = autotools_variables,
};

}  // namespace cufarm::systems
