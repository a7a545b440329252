#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/build_systems/scripts.hpp"
#include "common/text.hpp"

namespace cufarm::systems {
namespace {

Recipe cmake_recipe(const RecipeInputs& inputs) {
  const auto& settings = inputs.settings;
  const auto& products = inputs.products;
  Words configure{"cmake", "-S", ".", "-B", products};
  // For projects that choose sources by it. CMake before 4.0 refuses the `f` suffix, which the shim puts back.
  if (const auto sm = inputs.sm)
    configure.push_back(fmt::format("-DCMAKE_CUDA_ARCHITECTURES={}{}", sm->number, sm->suffix == 'a' ? "a" : ""));

  Words build{"cmake", "--build", products, "--parallel", std::to_string(inputs.parallel)};
  if (!settings.targets.empty()) build = joined(joined(build, {"--target"}), settings.targets);
  return {
      .configure = step(joined(configure, settings.args)),
      .build = fmt::format("if [ -f {} ]; then\n{}\nelse\n{}\nfi", text::shell_line(Words{products / "build.ninja"}),
                           step(joined(build, {"--", "-k", "0"})), step(joined(build, {"--", "-k"}))),
      // A dry run stops at the first library that isn't there yet. FindCUDA writes a script for each source.
      .plan = fmt::format(R"(cd {0} && if [ -f build.ninja ]; then ninja -t commands; else
grep -rh --include=build.make --include=flags.make -e {1} -e nvcc -e '^CUDA_FLAGS' .; fi
grep -rh --include='*.o*.cmake' -e '^set(source_file ' -e '^set(CUDA_NVCC_FLAGS ' . | sed 's/^set(source/nvcc -x cu /')",
                          text::shell_line(Words{products}), inputs.compiler)};
}

/// CMake 4 refuses a project that asks for less than 3.5, and which CMake builds it is the farm's choice.
BuildSystem::Variables cmake_variables(const RecipeInputs& /*inputs*/) {
  return {{"CMAKE_POLICY_VERSION_MINIMUM", "3.5"}};
}

std::string cmake_wrapper(const std::string& real, const RecipeInputs& inputs) {
  // nvcc takes a repeated target as one, and the repeat shows that a call came from `native`.
  auto settings =
      fmt::format("--no-warn-unused-cli '-DCMAKE_CUDA_ARCHITECTURES_NATIVE={0}-real;{0}-real'", inputs.card().number);
  // Debian 12's CMake is one patch release too old to know this, and would fall back to C++17.
  if (inputs.toolkit.major >= 12)
    settings += " -DCMAKE_CUDA20_STANDARD_COMPILE_OPTION=-std=c++20 -DCMAKE_CUDA20_EXTENSION_COMPILE_OPTION=-std=c++20";
  if (inputs.downloaded) settings += " -DFETCHCONTENT_UPDATES_DISCONNECTED=ON";
  return fmt::format(R"(for word; do
  case $word in -E | -P | --build | --install | --open | --workflow | --find-package | -version | --version | --help* | --system-information) exec {0} "$@" ;; esac
done
exec {0} {1} "$@")",
                     text::shell_line(Words{real}), settings);
}

bool has_native_target(const Words& arguments, Sm card) {
  return std::ranges::count(arguments, fmt::format("--generate-code=arch=compute_{0},code=[sm_{0}]", card.number)) > 1;
}

/// A project that chose the target says so in the build's settings, or in one of its CMake files. A list that has
/// others beside it was set too late to count.
std::optional<std::string> cmake_default_target(const BuildSettings& settings, Sm sm,
                                                std::span<const std::string> files, const ReadFile& read) {
  const RE2 setting(
      fmt::format(R"((?mi)^[^#\n]*(?:ARCH|\bSMS?\b)[^)#\d]*\b{}\b(?:-real|-virtual)?[\s;"]*(?:[^\s;"\d-]|$))",
                  sm.name()),
      RE2::Latin1);
  auto given = text::join(settings.args, ")\n");
  for (const auto& [name, value] : settings.env) given += fmt::format(")\n{}={}", name, value);
  const auto chooses = [&](const std::filesystem::path& file) {
    return (file.filename() == "CMakeLists.txt" || file.extension() == ".cmake") &&
           RE2::PartialMatch(read(file), setting);
  };
  if (RE2::PartialMatch(given, setting) || std::ranges::any_of(files, chooses)) return std::nullopt;
  return fmt::format("--generate-code=arch=compute_{0},code=[compute_{0},sm_{0}]", sm.name());
}

bool is_cmake_seed(const std::string& path) {
  static const RE2 seed(R"(CMakeCache\.txt|CMakeFiles/\d[^/]*/CMake\w+\.cmake)");
  return RE2::FullMatch(path, seed);
}

/// A project's own checks may depend on the SM, so of the cache only the paths of CMake's tools stay.
std::string cmake_seed_of(const std::string& path, const std::string& content) {
  static const RE2 tool(R"(^CMAKE_(?:\w+:FILEPATH|(?:PLATFORM_INFO_INITIALIZED|EXECUTABLE_FORMAT|UNAME):INTERNAL)=)",
                        RE2::Latin1);
  std::string seed;
  for (const auto line : text::lines(content)) {
    if (path == "CMakeCache.txt" ? RE2::PartialMatch(line, tool) : !text::contains(line, "_ARCHITECTURES_NATIVE"))
      seed.append(line) += '\n';
  }
  return seed;
}

/// The shim gives each call the cell's target, unless the call is only for some other `a` or `f` one.
std::string cmake_without_target(const std::string& path, const std::string& content, Sm sm) {
  static const RE2 flag(R"re((-(?:-generate-code|gencode)[= ]"?arch=compute_\w+,code=[\\"\[]*(?:,?[a-z]+_\d\w*)+))re",
                        RE2::Latin1);
  // What CMake made of its cache is in the other files.
  if (path == "CMakeCache.txt") return {};
  const RE2 target(fmt::format(R"(_(?:{}|\d+)\b)", sm.name()), RE2::Latin1);
  std::string result;
  re2::StringPiece rest(content);
  for (re2::StringPiece found; RE2::PartialMatch(rest, flag, &found);) {
    std::string option(found);
    RE2::GlobalReplace(&option, target, "_");
    result.append(rest.data(), found.data()).append(option);
    rest.remove_prefix(static_cast<std::size_t>(found.data() - rest.data()) + found.size());
  }
  return result.append(rest.data(), rest.size());
}

const ConfigureBySm kCMakeBySm{.is_seed = is_cmake_seed,
                               .seed_of = cmake_seed_of,
                               .without_target = cmake_without_target,
                               .readers = {"cmake", "cmake -E", "make", "gmake", "ninja"}};

/// A project may enable testing only in a folder below its top.
std::vector<FoundTest> find_ctests(const BuiltProject& project) {
  // `include(CTest)` alone writes those files too.
  static const RE2 adds_test(R"((?i)_(?:add|discover)_tests|add_test\b)", RE2::Latin1);
  if (!RE2::PartialMatch(project.source.read_all(R"(CMakeLists\.txt|.*\.cmake)"), adds_test)) return {};
  Words folders;
  for (const std::filesystem::path file : project.products) {
    if (file.filename() == "CTestTestfile.cmake" && !file.native().starts_with("_deps/"))
      folders.push_back(file.parent_path() / "");
  }
  std::ranges::sort(folders);
  std::vector<FoundTest> tests;
  const std::string* top = nullptr;
  for (const auto& folder : folders) {
    if (top != nullptr && folder.starts_with(*top)) continue;
    top = &folder;
    tests.push_back({.name = folder.empty() ? "ctest" : "ctest in " + folder.substr(0, folder.size() - 1),
                     .command = fmt::format("cd {} && ctest --output-on-failure --no-tests=error --timeout 60",
                                            text::shell_line(Words{"./" + folder}))});
  }
  return tests;
}

/// Each option that is declared, and each variable that a condition tests and no script sets.
ProjectOptions cmake_options(const ProjectView& project) {
  static const RE2 comment(R"((?m)^[ \t]*#.*)", RE2::Latin1);
  static const RE2 flag(R"re((?i)\w*option\s*\(\s*(\w+)\s+"([^"]*)"\s*"?([^\s")]*))re", RE2::Latin1);
  static const RE2 cached(R"re((?i)\bset\s*\(\s*(\w+)\s+"?([^\s")]*)"?\s+CACHE\s+\w+\s+"([^"]*)")re", RE2::Latin1);
  static const RE2 choices(R"((?i)\bCACHE\s+(\w+)\s+PROPERTY\s+STRINGS\s+([^)]*))", RE2::Latin1);
  static const RE2 assigned(R"((?i)\b(?:set|foreach|list\s*\(\s*APPEND|string\s*\(\s*TO\w+\s+\S+)\s*\(?\s*(\w+))",
                            RE2::Latin1);
  static const RE2 condition(R"((?im)^[ \t]*((?:else)?if\s*\(([^\n]*)))", RE2::Latin1);
  static const RE2 term(R"re((\w+)\}?"?(?:\s+(?:STREQUAL|MATCHES)\s+"?\^?([\w.-]*))?)re", RE2::Latin1);
  // These describe the machine, or are words of the language.
  static const RE2 reserved(
      R"(_.*|\d.*|(?:CMAKE|PROJECT|MSVC|SKBUILD)\w*|\w*(?:FOUND|VERSION\w*|_DIRS?|_LIBRAR\w+|_EXECUTABLE)|WIN32|APPLE|UNIX)"
      R"(|LINUX|ANDROID|IOS|MINGW|MSYS|CYGWIN|EMSCRIPTEN|NOT|AND|OR|DEFINED|ENV|TARGET|EXISTS|POLICY|CMP\d+)"
      R"(|COMMAND|(?:STR)?(?:EQUAL|LESS|GREATER)\w*|MATCHES|IN_LIST|IS_\w+|ON|OFF|TRUE|FALSE|[a-z]+)");

  ProjectOptions options{.assignment = "-D{}={}", .scripts = project.read_all(R"(CMakeLists\.txt|.*\.cmake)")};
  RE2::GlobalReplace(&options.scripts, comment, "");
  std::map<std::string, std::string> defaults;
  std::string name;
  std::string value;
  std::string help;
  const auto declare = [&] {
    const auto& first = defaults.try_emplace(name, value).first->second;
    if (!opposite_of(first).empty()) options.add(name, opposite_of(first), help);
  };
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, flag, &name, &help, &value); declare()) {
    if (opposite_of(value).empty()) value = "OFF";
  }
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, cached, &name, &value, &help);) declare();
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, choices, &name, &value);) {
    for (const auto& choice : text::split(value, " \t\n;\"")) {
      if (choice != defaults[name] && !choice.starts_with('$')) options.add(name, choice, "");
    }
  }

  std::set<std::string> computed;
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, assigned, &name);) computed.insert(name);
  re2::StringPiece line;
  re2::StringPiece terms;
  for (re2::StringPiece rest(options.scripts); RE2::FindAndConsume(&rest, condition, &line, &terms);) {
    const auto block = conditional_block({line.data(), rest.data() + rest.size()}, true);
    while (RE2::FindAndConsume(&terms, term, &name, &value)) {
      const auto declared = defaults.find(name);
      const bool is_declared = declared != defaults.end();
      if (!is_declared && RE2::FullMatch(name, reserved)) continue;
      // A variable that is only given a default can still be chosen.
      if (!is_declared && computed.contains(name) &&
          !RE2::PartialMatch(
              options.scripts,
              RE2(R"(\(\s*NOT\s+(?:DEFINED\s+)?)" + name + R"(\s*\)\s*(?i:set)\s*\(\s*)" + name, RE2::Latin1)))
        continue;
      if (value.empty()) value = is_declared ? opposite_of(declared->second) : "ON";
      if (!value.empty() && (!is_declared || value != declared->second)) options.add(name, value, block);
    }
  }
  return options;
}

}  // namespace

extern const BuildSystem kCMake{
    .name = "cmake",
    .build_files = {"CMakeLists.txt"},
    .cuda_switch = "-DUSE_CUDA=ON",
    .programs = {"cmake", "ninja"},
    .configure_state = {"CMakeCache.txt", "CMakeFiles"},
    .options = cmake_options,
    .recipe = cmake_recipe,
    .find_tests = find_ctests,
    .configure_by_sm = &kCMakeBySm,
    .default_target_option = cmake_default_target,
    .variables = cmake_variables,
    .wrapper = cmake_wrapper,
    .sm_variable = "CUDA_ARCHITECTURES_NATIVE",
    .sm_reader = "/CMakeDetermineCUDACompiler.cmake",
    .targets_local_gpu = has_native_target,
};

}  // namespace cufarm::systems
