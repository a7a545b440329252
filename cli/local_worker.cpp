#include "cli/local_worker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/interrupt.hpp"
#include "common/error.hpp"
#include "common/matrix/toolchains.hpp"
#include "common/text.hpp"
#include "worker/install/installer.hpp"
#include "worker/install/registry.hpp"

namespace cufarm::cli {
namespace {

/// For a machine with no toolkit, and a matrix that names none: the last release that builds for every card in use.
constexpr ToolkitVersion kFirstToolkit{12, 9};

std::string missing_toolkit(ToolkitVersion version) {
  const auto mend = version >= worker::kFirstOnCondaForge ? "`cufarm toolkit install " + version.name() + "` gets it"
                                                          : "install it, and run `cufarm toolkit add DIR`";
  return fmt::format("CUDA {} isn't installed: {}", version.name(), mend);
}

std::string missing_compiler(const HostCompilerChoice& compiler, ToolkitVersion version) {
  const bool installable = version >= worker::kFirstOnCondaForge && compiler.family == "gcc" && compiler.major;
  const auto mend = installable ? fmt::format("`cufarm toolkit install {} --host-compiler {}` gets it", version.name(),
                                              compiler.name())
                                : "install it, and run `cufarm toolkit add DIR --host-compiler CXX`";
  return fmt::format("{} isn't installed for CUDA {}: {}", compiler.name(), version.name(), mend);
}

/// What is missing to build the matrix with only these `toolkits`: one version, or none for the default.
std::vector<std::string> problems_with(MatrixSettings matrix, const std::vector<ToolkitVersion>& toolkits,
                                       std::span<const ToolkitOffer> offers) {
  const auto waits = [&] { return !select_toolchains(matrix, offers).waiting_for.empty(); };
  matrix.toolkits = toolkits;
  if (!waits() || (toolkits.empty() && offers.empty())) return {};
  const auto version = toolkits.empty() ? offers.back().version : toolkits.front();
  if (std::ranges::count(offers, version, &ToolkitOffer::version) == 0) return {missing_toolkit(version)};

  std::vector<std::string> problems;
  for (const auto& compiler : std::exchange(matrix.cuda_compilers, {})) {
    if (std::ranges::find(offers, version, &ToolkitOffer::version)->find(compiler)) continue;
    problems.push_back(fmt::format("{0} isn't installed: `cufarm toolkit install {1} --cuda-compiler {0}` gets it",
                                   compiler.name(), std::max(version, worker::kFirstOnCondaForge).name()));
  }
  for (const auto& compiler : std::vector(matrix.host_compilers)) {
    matrix.host_compilers = {compiler};
    if (waits()) problems.push_back(missing_compiler(compiler, version));
  }
  if (problems.empty()) {
    problems.push_back("CUDA " + version.name() +
                       " has no host compiler: `cufarm toolkit add DIR --install-host-compiler` gets one");
  }
  return problems;
}

/// Throws BadInput, saying how to get them, when the matrix names toolkits or host compilers that `offers` lack.
/// A server would wait for a worker that has them, but `check` has only this machine.
void require_installed(const MatrixSettings& matrix, std::span<const ToolkitOffer> offers) {
  auto problems = matrix.toolkits.empty() ? problems_with(matrix, {}, offers) : std::vector<std::string>();
  for (const auto version : matrix.toolkits)
    std::ranges::copy(problems_with(matrix, {version}, offers), std::back_inserter(problems));
  if (!problems.empty())
    throw BadInput(text::join(problems, "\n") + "\n`cufarm toolkit list` shows what this machine has.");
}

/// Installs the toolkits and the releases of GCC that the matrix names, and that this machine lacks.
void install_missing(MatrixSettings matrix, const worker::WorkerOptions& options) {
  const auto offers = [&] {
    std::vector<ToolkitOffer> all;
    for (const auto& toolkit : worker::list_toolkits(options.home)) all.push_back(toolkit.offer());
    return all;
  };
  const auto present = offers();
  if (select_toolchains(matrix, present).waiting_for.empty()) return;
  auto versions = matrix.toolkits;
  if (versions.empty() && present.empty()) versions = {kFirstToolkit};
  std::vector<std::optional<HostCompilerChoice>> compilers{std::nullopt};
  for (const auto& choice : matrix.host_compilers) {
    if (choice.family == "gcc" && choice.major) compilers.emplace_back(choice);
  }
  for (const auto version : versions) {
    // cufarm's own toolkit would take the place of one that the machine has.
    const bool is_foreign = std::ranges::count(present, version, &ToolkitOffer::version) > 0 &&
                            !fs::exists(worker::toolkits_folder(options.home) / ("cuda-" + version.name()));
    matrix.toolkits = {version};
    if (is_foreign || version < worker::kFirstOnCondaForge || select_toolchains(matrix, present).waiting_for.empty())
      continue;
    for (const auto& compiler : compilers)
      worker::Installer(options.home, options.installs.announce, interruption()).install(version, compiler);
  }
}

/// A clang serves every toolkit, so it is installed for the newest.
void install_cuda_compilers(const MatrixSettings& matrix, const worker::WorkerOptions& options) {
  for (const auto& choice : matrix.cuda_compilers) {
    auto toolkits = worker::list_toolkits(options.home);
    std::erase_if(toolkits, [&](const worker::Toolkit& toolkit) {
      return !matrix.toolkits.empty() && std::ranges::count(matrix.toolkits, toolkit.version) == 0;
    });
    if (!toolkits.empty())
      worker::Installer(options.home, options.installs.announce, interruption())
          .add_cuda_compiler(toolkits.back(), choice);
  }
}

}  // namespace

std::unique_ptr<worker::Worker> worker_for(const MatrixSettings& matrix, const worker::WorkerOptions& options) {
  if (options.installs.automatic) {
    install_missing(matrix, options);
    install_cuda_compilers(matrix, options);
  }
  std::unique_ptr<worker::Worker> worker;
  try {
    worker = std::make_unique<worker::Worker>(options);
  } catch (const FarmFault&) {
    if (worker::list_toolkits(options.home).empty()) require_installed(matrix, {});
    throw;
  }
  require_installed(matrix, worker->offers());
  // A worker may start with only a GPU, but `check` has no other worker to build with.
  if (worker->offers().empty()) throw FarmFault(std::string(worker::kNoToolkit));
  return worker;
}

}  // namespace cufarm::cli
