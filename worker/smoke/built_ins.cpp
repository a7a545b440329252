#include "worker/smoke/built_ins.hpp"

#include <fmt/core.h>

#include "common/embedded.hpp"
#include "common/error.hpp"
#include "common/gpus.hpp"
#include "common/source/scan.hpp"
#include "common/text.hpp"

namespace cufarm::worker {
namespace {

void pack_sources(const fs::path& folder, const fs::path& snapshot) {
  for (const auto& file : embedded::kernels()) os::write_file(folder / file.name, file.content);
  source::pack(source::scan(folder, [](const fs::directory_entry&) { return true; }), snapshot, {});
}

/// The shim adds the cell's target and RDC flags, as it does for a project. Only nvcc can launch from device code.
std::string command_for(Sm sm, bool rdc, const CudaCompilerId& compiler) {
  return fmt::format("$CUDACXX -c main.cu{}{}\nnvcc -o kernels *.o", rdc ? " callee.cu" : "",
                     rdc && has_device_runtime(sm) && compiler.is_default() ? " -DWITH_DEVICE_LAUNCH" : "");
}

std::string why_it_failed(const Outcome& outcome) {
  if (outcome.status != Status::fail) return outcome.faults.at(0).message;
  const auto lines = text::lines(outcome.log);
  for (const auto line : lines) {
    if (text::contains(line, "error") || text::contains(line, "fatal")) return std::string(line);
  }
  return lines.empty() ? "nvcc gave no reason" : std::string(lines.back());
}

}  // namespace

fs::path built_in_kernels(const BuildContext& context, const Toolkit& toolkit, const InstalledCompiler& compiler, Sm sm,
                          bool rdc, const CudaCompilerId& cuda_compiler) {
  auto program = context.worker.scratch / "kernels" /
                 fmt::format("{}-{}-{}-{}{}", toolkit.version.name(), compiler.id.key(), cuda_compiler.key(), sm.name(),
                             rdc ? "-rdc" : "");
  if (fs::exists(program)) return program;

  const os::TempDir folder(context.worker.scratch, "kernels-");
  auto own_context = context;
  own_context.snapshot = folder.path() / "snapshot";
  pack_sources(folder.path() / "source", own_context.snapshot);
  Build build(own_context, {.toolkit = &toolkit,
                            .cuda_compiler = cuda_compiler,
                            .host_compiler = compiler,
                            .settings = {.system = "command", .command = command_for(sm, rdc, cuda_compiler)},
                            .sm = sm,
                            .rdc = rdc ? Rdc::on : Rdc::off});
  if (const auto& outcome = build.run(); outcome.status != Status::pass) {
    throw FarmFault("the built-in kernels didn't compile: " + why_it_failed(outcome));
  }
  os::publish_file(program, os::read_file(build.product_root() / "kernels"));
  return program;
}

}  // namespace cufarm::worker
