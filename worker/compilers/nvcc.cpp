// nvcc as a CudaCompiler. A build calls the shim of worker/nvcc in its place.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "common/build_systems/build_system.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/error.hpp"
#include "common/gpus.hpp"
#include "common/text.hpp"
#include "worker/compilers/nvcc.hpp"
#include "worker/compilers/shim_journal.hpp"
#include "worker/nvcc/passes.hpp"
#include "worker/toolkit/installation.hpp"

namespace cufarm::worker {
namespace {

using diagnosis::Pattern;
using Words = std::vector<std::string>;

// Asking nvcc about itself.

std::vector<Sm> targets_of(const Prober& prober, const Layout& layout) {
  // --list-gpu-code leaves out the `a` and `f` targets, and old releases lack it. The help lists every value of -code.
  static const Pattern allowed(R"((?s)\n--gpu-code .*?Allowed values for this option:([^.]*)\.)");
  const auto values = allowed.first(prober.ask({layout.nvcc, "--help"}).output).value_or("");
  std::set<Sm> targets;
  for (const auto& value : text::split(values, " \n,'")) {
    if (const auto sm = Sm::try_parse(value); sm && value.starts_with("sm_")) targets.insert(*sm);
  }
  if (targets.empty()) throw BadInput(fmt::format("{} names no SM target in its help", layout.nvcc.string()));
  return {targets.begin(), targets.end()};
}

Sm default_target_of(const Prober& prober, const Toolkit& toolkit) {
  static const Pattern target(R"(-arch compute_(\d+))");
  std::vector<std::string> argv{toolkit.layout.nvcc, "--dryrun", "-c", "probe.cu"};
  if (!toolkit.host_compilers.empty()) argv.insert(argv.end(), {"-ccbin", toolkit.host_compilers.front().cxx});
  if (const auto name = target.first(prober.ask(argv).output)) return Sm::parse(*name);
  const auto* release = find_release(toolkit.version);
  return release != nullptr ? release->default_sm : toolkit.sms.front();
}

// Placing nvcc and the shim.

/// TOP must be the shim's toolkit: CMake reads it from `nvcc -v`, and would bypass the shim otherwise.
std::string profile_for(const Layout& layout) {
  std::string profile = R"(TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
)";
  if (fs::exists(layout.include / "cccl"))
    profile += R"(SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_))"
               "\n";
  return profile;
}

/// The nearest target above the cell's that the exception allows, or else the nearest below.
Sm stand_in_for(const BuildSpec& spec, const std::function<bool(Sm)>& is_skipped) {
  std::optional<Sm> nearest;
  for (const auto sm : spec.toolkit->sms) {
    if (sm.suffix != '\0' || is_skipped(sm)) continue;
    nearest = sm;
    if (sm > spec.sm) break;
  }
  return nearest.value_or(spec.sm.value());
}

/// An exception's patterns start from each of the `roots`.
nvcc::Changes changes_for(const BuildSpec& spec, const std::vector<fs::path>& roots) {
  nvcc::Changes changes{
      .sm = spec.sm ? spec.sm->name() : "", .rdc = std::string(name_of(spec.rdc)), .flags = spec.settings.nvcc_flags};
  changes.keeps_specific_targets = spec.keeps_specific_targets;
  for (const auto& [from, to] : spec.retarget) changes.retarget[from.name()] = to ? to->name() : "";

  std::set<Sm> skipped;
  const auto skips = [](const auto& sms, Sm sm) {
    return std::ranges::count(sms, sm) + std::ranges::count(sms, Sm{sm.number}) > 0;
  };
  for (const auto& exception : spec.settings.exceptions) {
    const bool leaves_out = spec.sm && skips(exception.skip_sm, *spec.sm);
    if (leaves_out) skipped.insert(exception.skip_sm.begin(), exception.skip_sm.end());
    for (const auto& pattern : exception.files) {
      for (const auto& root : roots) {
        if (leaves_out) changes.left_out.push_back(root / pattern);
        if (exception.keep_rdc && spec.rdc != Rdc::project) changes.keeping_rdc.push_back(root / pattern);
      }
    }
  }
  if (!skipped.empty()) changes.stand_in_sm = stand_in_for(spec, [&](Sm sm) { return skips(skipped, sm); }).name();
  return changes;
}

nvcc::ShimConfig shim_config_for(const Stage& stage, const BuildSpec& spec, const CompilerSetup& setup) {
  constexpr ToolkitVersion kFirstWithFlagVariables{11, 5};
  nvcc::ShimConfig config{.real_nvcc = stage.seen(kToolkitBin / "nvcc.real"),
                          .journal = stage.seen(kJournalFolder / stage.folder().filename()),
                          .activity = stage.seen(kActivityFile),
                          .device_runtime = stage.seen(kToolkitFolder / "lib64/libcudadevrt.a"),
                          .reads_flag_variables = spec.toolkit->version >= kFirstWithFlagVariables,
                          .changes = changes_for(spec, {stage.seen(kSourceFolder), stage.seen(kProductFolder)}),
                          .tracer = stage.seen(kTracerFile),
                          .toolkit = setup.toolkit_folders,
                          .recipe = stage.seen(kRecipeFile),
                          .cache = setup.cache_socket,
                          .build = setup.build};
  config.changes.host_compiler = setup.host_compiler;
  for (int core = 0; core < stage.workspace().context().worker.cores; ++core)
    config.cores.push_back(stage.seen(kToolsFolder / "cores" / std::to_string(core)));
  return config;
}

/// Sends each host link through the shim, which adds the device link that forced RDC needs.
void intercept_links(Stage& stage, const BuildSpec& spec) {
  const auto& host = spec.host_compiler;
  const auto folder = kFarmFolder / "link";
  if (host.collect2.empty()) {
    stage.view.mounts.push_back({write_link_interceptor(stage, "/usr/bin/ld"), folder / "ld"});
    stage.variables["COMPILER_PATH"] = stage.seen(folder);
  }
  if (!stage.workspace().context().worker.sandbox) {
    if (host.collect2.empty()) return;
    if (!is_system(host.prefix)) throw FarmFault(fmt::format("forcing RDC with {} needs the sandbox", host.id.name()));
    stage.view.mounts.push_back({write_link_interceptor(stage, host.collect2), folder / "collect2"});
    stage.variables["COMPILER_PATH"] = stage.seen(folder);
    return;
  }
  // conda's GCC ignores COMPILER_PATH, and a project may call /usr/bin/g++ whatever its cell's compiler is.
  std::set<fs::path> covered{fs::path()};
  for (const auto* compilers : {&spec.toolkit->host_compilers, &spec.toolkit->refused_host_compilers}) {
    for (const auto& compiler : *compilers) {
      if ((compiler.id != host.id && !is_system(compiler.prefix)) || !covered.insert(compiler.collect2).second)
        continue;
      const auto real = folder / std::to_string(covered.size()) / "collect2";
      stage.view.mounts.push_back({compiler.collect2, real});
      stage.view.overlays.push_back({write_link_interceptor(stage, real), compiler.collect2});
    }
  }
}

/// Makes every other nvcc that the build can see call the shim.
void cover_other_nvccs(Stage& stage, const BuildSpec& spec) {
  std::vector<fs::path> others{"/usr/bin/nvcc", "/usr/local/bin/nvcc", "/usr/lib/nvidia-cuda-toolkit/bin/nvcc"};
  if (spec.environment) others.push_back(spec.environment->prefix / "bin/nvcc");
  const auto script = stage.write_script(fmt::format(R"(exec {} "$@")", (kToolkitBin / "nvcc").string()));
  for (const auto& other : others) {
    if (fs::is_regular_file(fs::symlink_status(other))) stage.view.overlays.push_back({script, other});
  }
}

Words listing_arguments(const Words& asked, const fs::path& source, const fs::path& cwd, const fs::path& folder) {
  auto arguments = nvcc::device_pass(nvcc::parse(asked), folder);
  std::erase_if(arguments,
                [&](const auto& each) { return each.name.empty() && (cwd / each.value).lexically_normal() != source; });
  if (!nvcc::has_any(arguments, {"device-debug", "generate-line-info"})) nvcc::append(arguments, {"-lineinfo"});
  nvcc::append(arguments, {"--keep", "--keep-dir", folder});
  return nvcc::words_of(arguments);
}

}  // namespace

std::optional<std::string> refusal_of(const Prober& prober, const Layout& layout, const fs::path& cxx) {
  static const Pattern reason("(unsupported [^\n]*?)!? The nvcc flag");
  const auto reply = prober.ask({cxx, "-E", "-x", "c++", "-o", "/dev/null", "-D__CUDACC__",
                                 "-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__", layout.include / "crt/host_config.h"});
  if (reply.ok) return std::nullopt;
  return reason.first(reply.output).value_or(std::string(text::trim(reply.output)));
}

Toolkit describe_toolkit(const Prober& prober, const Layout& layout, std::span<const InstalledCompiler> hosts) {
  static const Pattern version(R"(release (\d+\.\d+))");
  const auto banner = prober.ask({layout.nvcc, "--version"}).output;
  const auto release = version.first(banner);
  if (!release)
    throw BadInput(fmt::format("{} doesn't give its version: {}", layout.nvcc.string(), text::trim(banner)));
  Toolkit toolkit{.layout = layout, .version = ToolkitVersion::parse(*release), .sms = targets_of(prober, layout)};
  toolkit.nvcc = Pattern(R"(, V(\d+(?:\.\d+)+))").first(banner).value_or(*release);
  for (const auto& host : hosts)
    (refusal_of(prober, layout, host.cxx) ? toolkit.refused_host_compilers : toolkit.host_compilers).push_back(host);
  toolkit.default_sm = default_target_of(prober, toolkit);
  return toolkit;
}

fs::path write_link_interceptor(Stage& stage, const fs::path& linker) {
  const Words words{stage.seen(kToolkitBin / "nvcc"), std::string(nvcc::kHostLinkFlag), linker};
  return stage.write_script(fmt::format(R"(exec {} "$@")", text::shell_line(words)));
}

/// Without the sandbox a mount is only a link, so the stage's own folder has the same layout.
void stand_in_for_tool(Stage& stage, const Layout& layout, const std::string& name) {
  const auto& program = layout.tools.at(name);
  const auto stand_in = stage.folder() / "bin" / name;
  fs::create_directories(stand_in.parent_path());
  fs::create_directories(stage.folder() / nvcc::kRealFolder);
  fs::create_hard_link(stage.tools() / "cufarm_shim", stand_in);
  fs::create_symlink(program, stage.folder() / nvcc::kRealFolder / name);
  std::ranges::find(stage.view.mounts, kToolkitBin / name, &Mount::inside)->host = stand_in;
  stage.view.mounts.push_back({program, kToolkitFolder / nvcc::kRealFolder / name});
}

nvcc::ShimConfig place_nvcc(Stage& stage, const BuildSpec& spec, const CompilerSetup& setup) {
  const auto& layout = spec.toolkit->layout;
  auto& mounts = stage.view.mounts;
  mounts.push_back({layout.nvcc, kToolkitBin / "nvcc.real"});
  mounts.push_back({layout.cicc, kToolkitFolder / "nvvm/bin/cicc"});
  os::write_file(stage.folder() / "nvcc.profile", profile_for(layout));
  fs::create_hard_link(stage.tools() / "cufarm_shim", stage.folder() / "nvcc");
  for (const auto name : std::initializer_list<std::string_view>{"nvcc", "nvcc.profile", nvcc::kShimConfigFile})
    mounts.push_back({stage.folder() / name, kToolkitBin / name});

  for (const auto name : nvcc::kMeasuredSteps) stand_in_for_tool(stage, layout, std::string(name));
  cover_other_nvccs(stage, spec);
  if (spec.rdc == Rdc::on && !build_system(spec.settings.system).file_by_file) intercept_links(stage, spec);
  stage.variables["CUDACXX"] = stage.seen(kToolkitBin / "nvcc");
  return shim_config_for(stage, spec, setup);
}

extern const CudaCompiler kNvcc{
    .family = "nvcc",
    .program = "nvcc",
    .flag_variables = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"},
    .self_test = {"-x", "cu", "/dev/null", "-shared", "-Xcompiler=-fPIC"},
    .shares_builds = true,
    .own_files =
        [](const BuildSpec& spec) { return std::vector{spec.toolkit->layout.nvcc, spec.toolkit->layout.cicc}; },
    .listing_arguments = listing_arguments,
    .place = [](Stage& stage, const BuildSpec& spec,
                const CompilerSetup& setup) { return shim_journal(stage, place_nvcc(stage, spec, setup)); },
};

}  // namespace cufarm::worker
