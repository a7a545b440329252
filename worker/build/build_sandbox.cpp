#include "worker/build/build_sandbox.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "common/os/crypto.hpp"
#include "common/status/errors.hpp"
#include "common/text.hpp"
#include "worker/cache/stand_ins.hpp"
#include "worker/cache/toolchain.hpp"
#include "worker/nvcc/rewrite.hpp"
#include "worker/toolkit/installation.hpp"

namespace cufarm::worker {
namespace {

void place_headers(Stage& stage, const fs::path& include) {
  if (include != "/usr/include") {
    stage.view.mounts.push_back({include, kToolkitFolder / "include"});
    return;
  }
  // Given /usr/include itself with -isystem, GCC would search it too early for libstdc++ to work.
  for (const auto& entry : fs::directory_iterator(include)) {
    const auto name = entry.path().filename();
    if (is_named_as_cuda(name)) stage.view.links.push_back({kToolkitFolder / "include" / name, entry.path()});
  }
}

/// Returns each name of its folder.
std::vector<std::string> place_toolkit(Stage& stage, const Toolkit& toolkit) {
  const auto& layout = toolkit.layout;
  auto& mounts = stage.view.mounts;
  for (const auto& [name, tool] : layout.tools) mounts.push_back({tool, kToolkitBin / name});
  mounts.push_back({layout.libdevice, kToolkitFolder / "nvvm/libdevice"});
  place_headers(stage, layout.include);
  mounts.push_back({layout.lib, kToolkitFolder / "lib64"});
  for (const auto* part : kOptionalToolkitParts) {
    if (fs::exists(layout.root / part)) mounts.push_back({layout.root / part, kToolkitFolder / part});
  }

  const auto target = kToolkitFolder / "targets" / (machine_name() + "-linux");
  stage.view.links.push_back({kToolkitFolder / "lib", "lib64"});
  stage.view.links.push_back({target / "include", "../../include"});
  stage.view.links.push_back({target / "lib", "../../lib64"});
  const auto root = stage.seen(kToolkitFolder);
  std::vector names{root};
  for (const auto& alias :
       {fmt::format("{}-{}", kToolkitFolder.string(), toolkit.version.name()),
        fmt::format("{}-{}", kToolkitFolder.string(), toolkit.version.major), std::string("/opt/cuda")}) {
    stage.view.links.push_back({alias, root});
    names.push_back(stage.seen(alias));
  }

  auto& variables = stage.variables;
  variables["CUDA_HOME"] = variables["CUDA_PATH"] = root;
  variables["LD_LIBRARY_PATH"] = root + "/lib64:" + stage.seen(kFarmFolder / "lib");
  // A user's machine has the driver's libcuda.so where the linker and CMake look.
  variables["LIBRARY_PATH"] = variables["CMAKE_LIBRARY_PATH"] = root + "/lib64/stubs";
  return names;
}

std::string cxx_name(const InstalledCompiler& compiler) { return compiler.id.family == "gcc" ? "g++" : "clang++"; }
std::string c_name(const InstalledCompiler& compiler) { return compiler.id.family == "gcc" ? "gcc" : "clang"; }

/// The C compiler that is installed beside it, if there is one.
std::optional<fs::path> c_compiler_of(const InstalledCompiler& compiler) {
  for (const auto& cxx : {compiler.cxx, fs::canonical(compiler.cxx)}) {
    const auto name = text::replace_all(
        text::replace_all(cxx.filename().string(), cxx_name(compiler), c_name(compiler)), "c++", "cc");
    if (name != cxx.filename() && fs::exists(cxx.parent_path() / name)) return fs::canonical(cxx.parent_path() / name);
  }
  return std::nullopt;
}

/// Returns its path on the stage.
std::string place_host_compiler(Stage& stage, const InstalledCompiler& compiler) {
  stage.show_installation(compiler.prefix);
  const auto offer_as = [&](const fs::path& program, std::initializer_list<std::string> names) {
    if (!is_system(program) && !path_below(compiler.prefix, program, "/"))
      stage.view.overlays.push_back({program, program});
    for (const auto& name : names) stage.view.links.push_back({kFarmBin / name, program});
  };
  offer_as(fs::canonical(compiler.cxx), {cxx_name(compiler), "c++"});
  for (const auto* name : {"CXX", "CUDAHOSTCXX", "OMPI_CXX", "MPICH_CXX"})
    stage.variables[name] = stage.seen(kFarmBin / cxx_name(compiler));
  if (const auto c_compiler = c_compiler_of(compiler)) {
    offer_as(*c_compiler, {c_name(compiler), "cc"});
    stage.variables["CC"] = stage.seen(kFarmBin / c_name(compiler));
  }
  return stage.variables["CXX"];
}

/// Returns the further names of the toolkit's folder.
std::vector<std::string> place_toolkit_paths(Stage& stage, const std::vector<fs::path>& paths) {
  std::vector<std::string> names;
  for (const auto& path : paths) {
    if (!can_link(stage.view, path)) continue;
    const bool is_compiler = path.parent_path().filename() == "bin";
    stage.view.links.push_back({path, is_compiler ? kToolkitBin / path.filename() : kToolkitFolder});
    if (!is_compiler) names.push_back(path);
    // A distribution's toolkit has its headers and libraries where every compiler looks.
    if (!is_system(path)) continue;
    stage.variables["CPATH"] = kToolkitFolder / "include";
    stage.variables["LIBRARY_PATH"] += ":" + (kToolkitFolder / "lib64").string();
  }
  return names;
}

void place_user_tools(Stage& stage, const BuildSpec& spec) {
  for (const auto& tool : spec.tools) {
    if (std::ranges::count(stage.view.mounts, kUserBin / tool.name, &Mount::inside) > 0) continue;
    show_tool(tool, stage.view, stage.variables);
    stage.view.mounts.push_back({stage.write_script(launcher_of(tool.program)), kUserBin / tool.name});
  }
  if (spec.pytorch) stage.variables["Torch_ROOT"] = *spec.pytorch;
}

void place_gpu_stand_ins(Stage& stage, Sm card) {
  // A library that links the driver's stub needs it under the driver's own name.
  for (const std::string library : {"libcuda.so", "libnvidia-ml.so"}) {
    stage.view.links.push_back(
        {kFarmFolder / "lib" / (library + ".1"), stage.seen(kToolkitFolder / "lib64/stubs" / library)});
  }
  const auto mark = ": >" + text::shell_line(std::vector{stage.seen(kGpuMarkFile)});
  stage.view.mounts.push_back(
      {stage.write_script(fmt::format("{}\nprintf {}", mark, card.number)), kToolkitBin / "__nvcc_device_query"});
  stage.view.mounts.push_back(
      {stage.write_script(fmt::format(
           R"(case "$*" in *=compute_cap | *=compute_cap\ *) ;; *) echo "No devices were found" >&2; exit 6 ;; esac
case "$*" in *noheader*) ;; *) echo compute_cap ;; esac
{}
echo {}.{})",
           mark, card.number / 10, card.number % 10)),
       kFarmBin / "nvidia-smi"});
}

void place_environment(Stage& stage, const Environment& environment, const Layout& toolkit) {
  const auto& prefix = environment.prefix;
  if (environment.interpreter) stage.show_installation(*environment.interpreter);
  stage.view.overlays.push_back({prefix, prefix});
  // A package may bring parts of another toolkit along, as PyTorch does.
  const auto headers = prefix / "targets" / (machine_name() + "-linux") / "include";
  if (fs::exists(headers)) stage.view.overlays.push_back({toolkit.include, headers});

  auto& variables = stage.variables;
  variables["CONDA_PREFIX"] = variables["CMAKE_PREFIX_PATH"] = prefix;
  variables["PKG_CONFIG_PATH"] = fmt::format("{0}/lib/pkgconfig:{0}/share/pkgconfig", prefix.string());
  variables["C_INCLUDE_PATH"] = variables["CPLUS_INCLUDE_PATH"] = prefix / "include";
  variables["LIBRARY_PATH"] += ":" + (prefix / "lib").string();
  // Its libraries need its own libstdc++, which must come before the compiler's.
  // nvcc refuses -Wl, and takes -Xlinker as the host compilers do.
  variables["LDFLAGS"] = fmt::format("-L{0}/lib -Xlinker -rpath={0}/lib", prefix.string());
}

std::array<fs::path, 4> usual_places_of(const fs::path& program, const BuildSpec& spec) {
  const auto tool = std::ranges::find(spec.tools, program.native(), &UserTool::name);
  return {spec.environment ? spec.environment->prefix / "bin" / program : "",
          tool == spec.tools.end() ? "" : tool->program, "/usr/local/bin" / program, "/usr/bin" / program};
}

/// Of every build system, since one may start another.
void place_build_tools(Stage& stage, const BuildSpec& spec) {
  const auto inputs = recipe_inputs(stage.workspace(), spec);
  for (const auto* system : build_systems()) {
    if (system->variables != nullptr) stage.variables.merge(system->variables(inputs));
    if (system->wrapper == nullptr) continue;
    const auto places = usual_places_of(system->name, spec);
    const auto real = std::ranges::find_if(places, [](const fs::path& place) { return fs::exists(place); });
    if (real != places.end())
      stage.view.mounts.push_back({stage.write_script(system->wrapper(*real, inputs)), kFarmBin / system->name});
  }
}

/// ccache would skip calls, and sccache would run nvcc's steps by itself. Neither could be retargeted or recorded.
void disable_compiler_caches(Stage& stage, const BuildSpec& spec) {
  stage.variables["CCACHE_DISABLE"] = "1";
  for (const auto& place : usual_places_of("sccache", spec)) {
    if (!fs::is_regular_file(place)) continue;
    const auto script = stage.write_script(R"(case ${1--} in -*) ;; *) exec "$@" ;; esac)");
    if (fs::is_regular_file(fs::symlink_status(place))) stage.view.overlays.push_back({script, place});
    if (std::ranges::count(stage.view.mounts, kFarmBin / "sccache", &Mount::inside) == 0)
      stage.view.mounts.push_back({script, kFarmBin / "sccache"});
  }
}

}  // namespace

BuildSandbox::BuildSandbox(const Workspace& workspace, const BuildSpec& spec)
    : BuildSandbox(workspace, spec, compiler_digests(workspace.context(), spec), os::random_hex(8)) {}

BuildSandbox::BuildSandbox(const Workspace& workspace, const BuildSpec& spec,
                           const std::optional<CompilerDigests>& digests, const std::string& build)
    : stage(workspace), start_folder(start_folder_in(workspace, spec)) {
  auto& variables = stage.variables;
  variables["PATH"] =
      fmt::format("{}:{}:{}{}/usr/local/bin:/usr/bin:/bin", stage.seen(kToolkitBin), stage.seen(kFarmBin),
                  spec.environment ? spec.environment->prefix.string() + "/bin:" : "",
                  spec.tools.empty() ? "" : stage.seen(kUserBin) + ":");
  variables["HOME"] = variables["TMPDIR"] = stage.seen("/tmp");
  variables["LC_ALL"] = "C";

  // The order matters, since a later overlay covers an earlier one.
  CompilerSetup setup{.toolkit_folders = place_toolkit(stage, *spec.toolkit),
                      .host_compiler = place_host_compiler(stage, spec.host_compiler),
                      .build = build};
  place_gpu_stand_ins(stage, spec.card());
  place_user_tools(stage, spec);
  if (spec.environment) place_environment(stage, *spec.environment, spec.toolkit->layout);
  place_build_tools(stage, spec);
  disable_compiler_caches(stage, spec);
  std::ranges::move(place_toolkit_paths(stage, spec.toolkit_paths), std::back_inserter(setup.toolkit_folders));
  for (const auto* name : {"http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    if (const auto proxy = spec.online ? os::variable(name) : std::nullopt) variables[name] = *proxy;
  }

  if (digests) {
    cache_server.emplace(stage.folder() / "cache", *workspace.context().cache, *digests, spec.toolkit->version);
    setup.cache_socket = kFarmFolder / "cache";
    stage.view.mounts.push_back({stage.folder() / "cache", setup.cache_socket});
  }
  journal = cuda_compiler(spec.cuda_compiler).place(stage, spec, setup);
  if (digests) stand_in_for_cached_programs(stage);
  for (const auto& [name, value] : spec.settings.env) variables[name] = value;
}

Ended BuildSandbox::run(const std::string& script, std::chrono::steady_clock::time_point deadline,
                        Sandbox::Launch launch) const {
  launch.cwd = start_folder;
  return stage.run_script(script, std::move(launch),
                          std::chrono::ceil<std::chrono::seconds>(deadline - std::chrono::steady_clock::now()));
}

fs::path start_folder_in(const Workspace& workspace, const BuildSpec& spec) {
  const auto root = workspace.seen(kSourceFolder);
  return spec.settings.subdir.empty() ? root : root / spec.settings.subdir;
}

RecipeInputs recipe_inputs(const Workspace& workspace, const BuildSpec& spec) {
  const auto& compiler = cuda_compiler(spec.cuda_compiler);
  return {.settings = spec.settings,
          .toolkit = spec.toolkit->version,
          .sm = spec.sm,
          .products = workspace.seen(kProductFolder),
          .parallel = spec.parallel,
          .compiler = std::string(compiler.program),
          .relocatable = spec.rdc == Rdc::project ? nvcc::is_relocatable(nvcc::parse(spec.settings.nvcc_flags))
                                                  : spec.rdc == Rdc::on,
          .downloaded = spec.downloads.has_value()};
}

std::optional<CompilerCall> call_compiler(const Workspace& workspace, const BuildSpec& spec,
                                          const std::vector<std::string>& arguments, const fs::path& cwd) {
  const BuildSandbox sandbox(workspace, spec);
  const auto& stage = sandbox.stage;
  // The build may have removed the folder since, which is no fault of the sandbox's.
  Sandbox::Launch launch{.argv = {"/usr/bin/env", "--chdir", cwd, "--",
                                  stage.seen(kToolkitBin / cuda_compiler(spec.cuda_compiler).program)},
                         .cwd = "/",
                         .env = stage.variables};
  launch.argv.insert(launch.argv.end(), arguments.begin(), arguments.end());
  // The arguments have these in them already.
  for (const auto& name : cuda_compiler(spec.cuda_compiler).flag_variables) launch.env.erase(name);
  const auto ended = workspace.sandbox().run(stage.view, std::move(launch), workspace.context().worker.limits.time);
  auto calls = sandbox.journal->calls();
  if (ended.limit || calls.empty()) return std::nullopt;
  auto trace = status::trace_of_call(spec.toolkit->version, ended.code, ended.output);
  std::ranges::copy(activity_of(stage.take_trace()).signals, std::back_inserter(trace.signals));
  if (status::transient_fault(trace)) return std::nullopt;
  return std::move(calls.back());
}

}  // namespace cufarm::worker
