#include "worker/install/installer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/components.hpp"
#include "common/text.hpp"
#include "worker/install/conda.hpp"
#include "worker/install/registry.hpp"

namespace cufarm::worker {
namespace {

using Words = std::vector<std::string>;

/// Leaves out the wanted packages that this release lacks.
void install_what_exists(void (*install)(const conda::Request&), conda::Request request, Words wanted,
                         const std::string& title) {
  const auto needed = request.packages;
  for (;;) {
    request.packages = needed;
    request.packages.insert(request.packages.end(), wanted.begin(), wanted.end());
    try {
      install(request);
      return;
    } catch (const conda::Unsolvable& problem) {
      if (wanted.empty()) throw BadInput(fmt::format("conda-forge has no {} for this machine", title));
      const auto is_blamed = [&](const std::string& package) { return text::contains(problem.what(), package); };
      if (std::erase_if(wanted, is_blamed) == 0) wanted.clear();
    }
  }
}

int newest_accepted_gcc(const Toolkit& toolkit) {
  int major = 0;
  if (!RE2::PartialMatch(os::read_file(toolkit.layout.include / "crt/host_config.h"), R"(#\s*if __GNUC__ > (\d+))",
                         &major)) {
    throw FarmFault(
        fmt::format("CUDA {} doesn't say which GCC it accepts: name one with --host-compiler", toolkit.version.name()));
  }
  return major;
}

}  // namespace

Installer::Installer(fs::path home, Notify notify, std::stop_token stop)
    : home_(std::move(home)), notify_(std::move(notify)), stop_(std::move(stop)) {}

Installer::Notify Installer::announcer(std::string words) const {
  return [this, words = std::move(words)](const std::string& size) { notify_(words + size); };
}

fs::path Installer::provide(const std::string& folder, Packages packages) const {
  auto prefix = toolkits_folder(home_) / folder;
  const auto lock = os::lock_file(toolkits_folder(home_) / "install.lock", true);
  if (conda::is_ours(prefix)) return prefix;
  const auto announce =
      announcer(fmt::format("Installing {} from conda-forge into {}", packages.title, prefix.string()));
  install_what_exists(conda::create,
                      {.prefix = prefix, .packages = std::move(packages.needed), .stop = stop_, .announce = announce},
                      std::move(packages.wanted), packages.title);
  return prefix;
}

void Installer::add_components(const Toolkit& toolkit, Words needed, Words wanted) const {
  const auto lock = os::lock_file(toolkits_folder(home_) / "install.lock", true);
  // Builds with this toolkit wait for this one.
  const auto in_use = os::lock_file(toolkit.layout.root.string() + ".lock", true);
  const auto present = conda::packages_in(toolkit.layout.root);
  const auto is_present = [&](const std::string& package) {
    return std::ranges::any_of(present, [&](const std::string& each) { return each.starts_with(package + '='); });
  };
  std::erase_if(needed, is_present);
  std::erase_if(wanted, is_present);
  if (needed.empty() && wanted.empty()) return;

  Words names;
  for (const auto& package : needed.empty() ? wanted : needed) names.push_back(component_name(package));
  const auto title = fmt::format("{} of CUDA {}", text::listed(names), toolkit.version.name());
  const auto announce = announcer(fmt::format("Installing {} from conda-forge", title));
  needed.push_back("cuda-version=" + toolkit.version.name());
  install_what_exists(
      conda::extend,
      {.prefix = toolkit.layout.root, .packages = std::move(needed), .stop = stop_, .announce = announce},
      std::move(wanted), title);
}

Toolkit Installer::add_gcc(const Toolkit& toolkit, int major) const {
  const auto machine = machine_name();
  const auto package = fmt::format("gxx_linux-{}={}", machine == "x86_64" ? "64" : machine, major);
  const auto prefix =
      provide(fmt::format("gcc-{}", major), {.title = fmt::format("GCC {}", major), .needed = {package}});
  return add_toolkit(home_, toolkit.layout.root, prefix / "bin" / (machine + "-conda-linux-gnu-g++"));
}

Toolkit Installer::add_cuda_compiler(const Toolkit& toolkit, const CudaCompilerChoice& choice) const {
  constexpr int kUsualClang = 22;
  // Plain `clang` asks for one that works.
  if (const auto found = toolkit.offer().find(choice); found && (choice.major || !found->refusal)) return toolkit;
  const auto package = fmt::format("clang-{}", choice.major.value_or(kUsualClang));
  provide(package, {.title = package, .needed = {package}});
  // Running workers notice a record that was written.
  return add_toolkit(home_, toolkit.layout.root, std::nullopt);
}

Toolkit Installer::ensure_gcc(const Toolkit& toolkit) const {
  const auto is_gcc = [](const InstalledCompiler& compiler) { return compiler.id.family == "gcc"; };
  return std::ranges::any_of(toolkit.host_compilers, is_gcc) ? toolkit : add_gcc(toolkit, newest_accepted_gcc(toolkit));
}

Toolkit Installer::install(ToolkitVersion version, const std::optional<HostCompilerChoice>& host_compiler) const {
  if (version < kFirstOnCondaForge) {
    throw BadInput(
        fmt::format("conda-forge has nvcc from 12.0 on. Install CUDA {} another way, such as with "
                    "scripts/debian-toolkit for 11.2 and 11.8, and use `cufarm toolkit add DIR`",
                    version.name()));
  }
  const auto prefix = provide("cuda-" + version.name(),
                              {.title = "CUDA " + version.name(),
                               .needed = {"cuda-version=" + version.name(), "cuda-nvcc-impl", "cuda-nvcc-tools",
                                          "cuda-cudart-dev", "cuda-cudart-static"},
                               .wanted = {"cuda-cuobjdump", "cuda-driver-dev", "cuda-nvtx-dev", "cuda-profiler-api"}});
  auto toolkit = ensure_gcc(add_toolkit(home_, prefix, std::nullopt));

  const auto is_chosen = [&](const InstalledCompiler& compiler) { return host_compiler->matches(compiler.id); };
  if (!host_compiler || std::ranges::any_of(toolkit.host_compilers, is_chosen)) return toolkit;
  if (host_compiler->family != "gcc" || !host_compiler->major) {
    throw BadInput(
        fmt::format("cufarm installs only GCC, as in gcc-12. Add {} with `cufarm toolkit add {} --host-compiler CXX`",
                    host_compiler->name(), prefix.string()));
  }
  if (const int newest = newest_accepted_gcc(toolkit); *host_compiler->major > newest) {
    throw BadInput(
        fmt::format("CUDA {} refuses {}: it accepts GCC up to {}", version.name(), host_compiler->name(), newest));
  }
  return add_gcc(toolkit, *host_compiler->major);
}

}  // namespace cufarm::worker
