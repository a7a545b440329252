#include "worker/smoke/test_tools.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "common/build_systems/build_system.hpp"
#include "common/diagnosis/tables/packages.hpp"
#include "common/text.hpp"
#include "worker/compilers/cuda_compiler.hpp"
#include "worker/install/provisioner.hpp"
#include "worker/install/user_tools.hpp"
#include "worker/toolkit/installation.hpp"
#include "worker/workspace/stage.hpp"

namespace cufarm::worker {
namespace {

using Words = std::vector<std::string>;

const fs::path kEnvironmentLibraries = kFarmFolder / "environment-libraries";

std::optional<fs::path> site_packages_with(const fs::path& prefix, const std::string& package) {
  std::error_code absent;
  for (const auto& python : fs::directory_iterator(prefix / "lib", absent)) {
    for (const auto* folder : {"site-packages", "dist-packages"}) {
      if (fs::exists(python.path() / folder / package, absent)) return python.path() / folder;
    }
  }
  return std::nullopt;
}

class TestTools {
 public:
  TestTools(const BuildContext& context, GpuSandbox& gpu, ToolkitVersion toolkit)
      : context_(context), gpu_(gpu), toolkit_{.version = toolkit}, installer_(context, [&](const std::string& line) {
          if (context.worker.installs.announce) context.worker.installs.announce(line);
        }) {}

  void add_environment(const Surroundings& built);
  void add_programs(const Words& names);
  void add_pytest();
  void add_compilers();

  os::Environment variables(const Manifest& manifest) && {
    Words path{gpu_.seen(kFarmBin)};
    if (spec_.environment) path.push_back(spec_.environment->prefix / "bin");
    path.insert(path.end(), {gpu_.seen(kUserBin), "/usr/local/bin:/usr/bin:/bin"});
    variables_["PATH"] = text::join(path, ":");
    auto modules = to_strings(manifest.python_path, [&](const std::string& folder) { return gpu_.seen(folder); });
    if (pytest_) modules.push_back(*pytest_);
    if (!modules.empty()) variables_["PYTHONPATH"] = text::join(modules, ":");
    return std::move(variables_);
  }

 private:
  void show(const fs::path& folder, const fs::path& inside) {
    auto& overlays = gpu_.view().overlays;
    if (std::ranges::count(overlays, inside, &Mount::inside) == 0) overlays.push_back({folder, inside});
  }
  void add_launcher(const std::string& name, const fs::path& program) {
    gpu_.add_script(kUserBin / name, launcher_of(program));
    programs_[name] = program;
  }
  std::optional<fs::path> install(const std::string& package);

  const BuildContext& context_;
  GpuSandbox& gpu_;
  Toolkit toolkit_;
  Provisioner installer_;
  BuildSpec spec_;
  std::map<std::string, fs::path> programs_;
  std::optional<fs::path> pytest_;
  os::Environment variables_;
};

void TestTools::add_environment(const Surroundings& built) {
  // What was compiled against a package needs that very version, and the newest may have changed since.
  auto names = to_strings(packages_for(built.settings), package_name);
  names.emplace_back("python");
  Words pinned;
  std::ranges::copy_if(built.packages, std::back_inserter(pinned), [&](const std::string& package) {
    return std::ranges::count(names, package.substr(0, package.find('='))) > 0;
  });
  const auto is_at_hand = [&](const std::string& package) {
    return spec_.environment && std::ranges::count(spec_.environment->packages, package) > 0;
  };
  spec_ = {.toolkit = &toolkit_, .settings = built.settings};
  auto lack = Provisioner(context_, {}).provide(spec_);
  if (built.settings.environment.empty() && (lack || !std::ranges::all_of(pinned, is_at_hand))) {
    spec_ = {.toolkit = &toolkit_, .settings = built.settings};
    if (!pinned.empty()) spec_.settings.packages = pinned;
    lack = installer_.provide(spec_);
  }
  if (lack) throw FarmFault("the GPU worker lacks the build's environment: " + lack->finding.message);
  if (!spec_.environment) return;

  const auto& prefix = spec_.environment->prefix;
  if (const auto& python = spec_.environment->interpreter; python && !is_system(*python)) {
    for (const auto* part : {"bin", "lib"}) show(*python / part, *python / part);
  }
  show(prefix, prefix);
  // The build wrote the builder's path into its programs and its lists of tests.
  if (!built.prefix.empty()) show(prefix, built.prefix);
  for (const fs::path soname : built.libraries)
    gpu_.view().links.push_back({kEnvironmentLibraries / soname.filename(), prefix / "lib" / soname.filename()});
  variables_["LD_LIBRARY_PATH"] = gpu_.seen(kEnvironmentLibraries);
  variables_["CONDA_PREFIX"] = prefix;
}

/// In an environment of its own, which every project shares. Without it, the test says what is missing.
std::optional<fs::path> TestTools::install(const std::string& package) try {
  BuildSpec spec{.toolkit = &toolkit_, .settings = {.packages = {package}}};
  if (installer_.provide(spec)) return std::nullopt;
  const auto& prefix = spec.environment.value().prefix;
  show(prefix, prefix);
  return prefix;
} catch (const FarmFault& fault) {
  spdlog::warn("{} can't be installed for a test: {}", package, fault.what());
  return std::nullopt;
}

void TestTools::add_programs(const Words& names) {
  for (const auto& name : std::set(names.begin(), names.end())) {
    if (name == "pytest" || (spec_.environment && fs::exists(spec_.environment->prefix / "bin" / name))) continue;
    const auto package = diagnosis::package_with_program(name);
    // Only a well-known program is started outside the sandbox, to see through its launcher.
    if (const auto tool = package ? find_build_tool(context_, name) : find_user_tool(context_.worker, name)) {
      show_tool(*tool, gpu_.view(), variables_);
      add_launcher(name, tool->program);
    } else if (package && !fs::exists("/usr/local/bin/" + name) && !fs::exists("/usr/bin/" + name)) {
      if (const auto prefix = install(*package)) add_launcher(name, *prefix / "bin" / name);
    }
  }
}

/// pytest is pure Python, so any installation of it serves the build's interpreter.
void TestTools::add_pytest() {
  gpu_.add_script(kFarmBin / "pytest", R"(exec python3 -m pytest "$@")");
  std::vector<fs::path> prefixes{"/usr", "/usr/local"};
  if (programs_.contains("python3")) prefixes = {programs_.at("python3").parent_path().parent_path()};
  if (spec_.environment && fs::exists(spec_.environment->prefix / "bin/python3"))
    prefixes = {spec_.environment->prefix};
  if (std::ranges::any_of(prefixes,
                          [](const fs::path& prefix) { return site_packages_with(prefix, "pytest").has_value(); }))
    return;
  if (const auto prefix = install("pytest")) pytest_ = site_packages_with(*prefix, "pytest");
}

/// A target of make may compile as it goes. The builder has done that, and noted any failure.
void TestTools::add_compilers() {
  for (const auto& place : {kFarmBin, kToolkitBin}) {
    for (const auto* compiler : cuda_compilers()) gpu_.add_script(place / compiler->program, ":");
  }
  variables_["CUDA_HOME"] = variables_["CUDA_PATH"] = gpu_.seen(kToolkitFolder);
}

}  // namespace

os::Environment provide_for_tests(const BuildContext& context, GpuSandbox& gpu, const Manifest& manifest,
                                  ToolkitVersion toolkit, std::span<const SmokeTest> tests) {
  auto words = manifest.surroundings.tools;
  for (const auto& test : tests)
    std::ranges::move(text::split(test.command, " \t\n;&|()`'\""), std::back_inserter(words));
  std::erase_if(words, [](const std::string& word) {
    return text::contains(word, "/") || word.starts_with('.') || word.size() > 64;
  });
  const bool uses_pytest = std::ranges::count(words, "pytest") > 0;
  if (uses_pytest) words.emplace_back("python3");

  TestTools tools(context, gpu, toolkit);
  tools.add_environment(manifest.surroundings);
  tools.add_programs(words);
  if (uses_pytest) tools.add_pytest();
  if (!manifest.found_tests.empty() && build_system(manifest.surroundings.settings.system).serial)
    tools.add_compilers();
  return std::move(tools).variables(manifest);
}

}  // namespace cufarm::worker
