// clang as a CudaCompiler. A build calls the shim of worker/nvcc in its place.

#include <fmt/core.h>

#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"
#include "worker/compilers/nvcc.hpp"
#include "worker/compilers/shim_journal.hpp"

namespace cufarm::worker {
namespace clang_compiler {
namespace {

using diagnosis::Pattern;
using Words = std::vector<std::string>;

constexpr int kFirstWithDriverOptions = 16;
constexpr int kNewestName = 30;
const fs::path kFallbackHeaders = kFarmFolder / "clang/include";

/// clang includes this header of cuRAND's in every source, only to redeclare two names for it. A toolkit without cuRAND
/// gets a stand-in with the same standard headers.
constexpr std::string_view kCurandHeader = "curand_mtgp32_kernel.h";
constexpr std::string_view kCurandStandIn = "#include <stdlib.h>\n#include <memory.h>\n#include <string.h>\n";

/// Lays the toolkit out as clang wants it, compiles an empty source, and then lists the targets that get through ptxas.
/// Its status is 0 unless a program didn't end by itself, so that a refusal is remembered too.
constexpr std::string_view kQuestion = R"sh(clang=$1 header=$2 libdevice=$3 ptxas=$4 stand_in=$5 content=$6; shift 6
top=$(mktemp -d) && trap 'rm -r "$top"' EXIT && cd "$top" && mkdir bin lib64 nvvm more || exit
ln -s "${header%/*}" include && ln -s "$libdevice" nvvm/libdevice && ln -s "$ptxas" bin/ptxas || exit
printf %s "$content" >"more/$stand_in"
ask() {
  "$clang" -x cuda /dev/null --cuda-path="$top" --cuda-device-only -fno-crash-diagnostics -w "$@" && return
  [ $? -lt 126 ] || touch killed
  false
}
if ask -fsyntax-only --cuda-gpu-arch=sm_75 -isystem include -isystem include/cccl -idirafter more; then
  for sm; do ask -c -o "$sm" -nocudainc --cuda-gpu-arch="$sm" 2>/dev/null && echo "takes $sm" & done
  wait
fi
[ ! -e killed ])sh";

InstalledCudaCompiler ask_about(const Prober& prober, const Toolkit& toolkit, const InstalledCompiler& clang) {
  static const Pattern error(R"(error: (.*))");
  const auto& layout = toolkit.layout;
  const auto program = fs::canonical(clang.cxx);
  Words argv{"/bin/sh",
             "-c",
             std::string(kQuestion),
             "sh",
             program,
             layout.include / "cuda.h",
             layout.libdevice,
             layout.tools.at("ptxas"),
             std::string(kCurandHeader),
             std::string(kCurandStandIn)};
  for (const auto sm : toolkit.sms) argv.push_back("sm_" + sm.name());
  const auto reply = prober.ask(argv);

  InstalledCudaCompiler found{{{clang.id.family, clang.id.version}}, program, clang.prefix};
  std::ranges::copy_if(toolkit.sms, std::back_inserter(found.sms),
                       [&](Sm sm) { return text::contains(reply.output, "takes sm_" + sm.name() + '\n'); });
  if (!reply.ok || found.sms.empty()) found.refusal = error.first(reply.output).value_or("it compiles for no target");
  return found;
}

std::vector<InstalledCudaCompiler> describe(const Prober& prober, const Toolkit& toolkit,
                                            std::span<const InstalledCompiler> candidates) {
  std::vector<InstalledCudaCompiler> found;
  for (const auto& each : candidates) {
    if (each.id.family == "clang") found.push_back(ask_about(prober, toolkit, each));
  }
  return found;
}

/// clang would take the machine's newest libstdc++, which the cell's GCC may be too old to link.
Words flags_for_host(const InstalledCompiler& host) {
  if (host.collect2.empty()) return {};
  const auto version = host.collect2.parent_path();
  const auto target = version.parent_path().filename();
  Words flags{"--gcc-install-dir=" + (host.prefix / "lib/gcc" / target / version.filename()).string()};
  if (const auto sysroot = host.prefix / target / "sysroot"; fs::exists(sysroot))
    flags.push_back("--sysroot=" + sysroot.string());
  return flags;
}

std::unique_ptr<CallJournal> place(Stage& stage, const BuildSpec& spec, const CompilerSetup& setup) {
  const auto& clang = spec.toolkit->cuda_compiler(spec.cuda_compiler);
  auto config = place_nvcc(stage, spec, setup);
  stand_in_for_tool(stage, spec.toolkit->layout, "fatbinary");
  if (clang.prefix != spec.host_compiler.prefix) stage.show_installation(clang.prefix);

  auto& view = stage.view;
  fs::create_hard_link(stage.tools() / "cufarm_shim", stage.folder() / nvcc::kClangShim);
  view.mounts.push_back({stage.folder() / nvcc::kClangShim, kToolkitBin / nvcc::kClangShim});
  for (const std::string name : {"clang", "clang++"}) {
    view.links.push_back({kToolkitBin / name, nvcc::kClangShim});
    for (int major = 10; major <= kNewestName; ++major)
      view.links.push_back({kToolkitBin / fmt::format("{}-{}", name, major), nvcc::kClangShim});
  }
  stage.variables["CUDACXX"] = stage.seen(kToolkitBin / "clang++");
  // CMake passes it on with nvcc's option.
  stage.variables.erase("CUDAHOSTCXX");
  os::write_file(stage.folder() / kCurandHeader, kCurandStandIn);
  view.mounts.push_back({stage.folder() / kCurandHeader, kFallbackHeaders / kCurandHeader});
  const auto linker = kFarmFolder / "clang/ld";
  view.mounts.push_back({write_link_interceptor(stage, "/usr/bin/ld"), linker});

  const auto toolkit = stage.seen(kToolkitFolder);
  const bool has_options = clang.compiler.major() >= kFirstWithDriverOptions;
  config.clang = {
      .program = clang.program,
      .flags = has_options ? flags_for_host(spec.host_compiler) : Words(),
      // clang looks in /usr/include first, where a distribution may have another toolkit.
      .cuda_flags = {"--cuda-path=" + toolkit, "-Wno-unknown-cuda-version", "-isystem", toolkit + "/include",
                     "-isystem", toolkit + "/include/cccl", "-idirafter", stage.seen(kFallbackHeaders)},
      .old_driver = has_options ? Words{"--no-offload-new-driver"} : Words(),
      .has_linker_wrapper = fs::exists(clang.program.parent_path() / "clang-linker-wrapper"),
      .linker = stage.seen(linker),
      .default_sm = spec.toolkit->default_sm.name()};
  return shim_journal(stage, std::move(config));
}

/// The program is small, and a release of a distribution's may change only its libraries.
std::vector<fs::path> own_files(const BuildSpec& spec) {
  const auto& clang = spec.toolkit->cuda_compiler(spec.cuda_compiler);
  std::vector files{clang.program, spec.toolkit->layout.nvcc};
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(clang.prefix / "lib", absent)) {
    if (entry.path().filename().native().starts_with("libclang-cpp.so.")) files.push_back(fs::weakly_canonical(entry));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace
}  // namespace clang_compiler

extern const CudaCompiler kClang{
    .family = "clang",
    .program = "clang++",
    .self_test = {"-x", "cuda", "/dev/null", "--cuda-gpu-arch=sm_75", "-shared", "-fPIC"},
    .describe = clang_compiler::describe,
    .own_files = clang_compiler::own_files,
    .listing_arguments = [](const CudaCompiler::Words& asked, const fs::path& source, const fs::path& /*cwd*/,
                            const fs::path& folder) { return nvcc::clang::listing_arguments(asked, source, folder); },
    .place = clang_compiler::place,
};

}  // namespace cufarm::worker
