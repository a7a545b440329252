#include "worker/kernels/listing.hpp"

#include <fmt/core.h>

#include "common/kernels/assembly.hpp"
#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "worker/build/build_sandbox.hpp"
#include "worker/nvcc/resources.hpp"

namespace cufarm::worker {
namespace {

/// A source may have thousands of kernels, so only this one's lines leave the sandbox. The first argument is its
/// symbol.
constexpr std::string_view kPtxOfKernel = R"(awk -v entry=".entry $1(" '
  index($0, entry) { on = 1 } on || /^\t\.file/ { print } /^}/ { on = 0 }' $(ls ./*.ptx ./*.s 2>/dev/null))";
constexpr std::string_view kSassOfKernel =
    R"(nvdisasm --print-code --print-line-info ./*.cubin | awk -v section=".text.$1" '
  /^\/\/-+ / { on = $2 == section } on')";

/// The compile of a listing gives names with internal linkage another id.
std::optional<std::string> symbol_in(const Build& build, const CompilerCall& call, const std::string& name) {
  std::set<std::string> symbols;
  for (const auto& report : nvcc::decode_resources(call.resources)) {
    for (const auto& [symbol, kernel] : report.kernels) symbols.insert(symbol);
  }
  KernelNames names;
  names.learn(build.workspace(), symbols);
  const auto found = std::ranges::find(symbols, name, [&](const std::string& symbol) { return names.of(symbol); });
  return found == symbols.end() ? std::nullopt : std::optional(*found);
}

void add_source(const Build& build, const kernels::SourceSpan& span, KernelListing& listing) {
  constexpr std::size_t kLargestSource = std::size_t{16} << 20;
  constexpr int kMostLines = 400;
  listing.file = build.project_path(span.file, "/").value_or(span.file);
  const auto content = text::decode(build.workspace().read(span.file, "/", kLargestSource).value_or(""));
  const auto lines = text::lines(content);
  listing.source.first_line = span.first_line;
  for (int line = span.first_line; line <= std::min(span.last_line, span.first_line + kMostLines); ++line) {
    if (line >= 1 && line <= std::ssize(lines)) listing.source.lines.emplace_back(lines[line - 1]);
  }
}

}  // namespace

KernelListing list_kernel(Build& build, const CompiledKernel& kernel) {
  if (kernel.call->sources.empty())
    return {.problem = "its code isn't made from one source, as with link-time optimization"};
  const auto& workspace = build.workspace();
  const auto name = "listing-" + os::random_hex(8);
  fs::create_directory(workspace.on_machine("/tmp") / name);
  const auto folder = workspace.seen("/tmp") / name;
  auto call = *kernel.call;
  call.asked = cuda_compiler(build.spec().cuda_compiler).listing_arguments(call.asked, kernel.source, call.cwd, folder);
  const auto compiled = build.replay(call, build.spec());
  const auto symbol = compiled && compiled->code == 0 ? symbol_in(build, *compiled, kernel.name) : std::nullopt;
  if (!symbol)
    return {.problem = "its source doesn't compile again after the build: " +
                       (compiled ? text::shortened(compiled->errors, 500) : "")};

  const BuildSandbox sandbox(workspace, build.spec());
  const auto output_of = [&](std::string_view script) {
    const auto start = fmt::format("cd {} && set -- {}\n", text::shell_line(std::vector{folder.string()}),
                                   text::shell_line(std::vector{*symbol}));
    return sandbox
        .run(start + std::string(script), std::chrono::steady_clock::now() + build.context().worker.limits.time)
        .output;
  };
  KernelListing listing;
  kernels::SourceSpan span;
  listing.ptx = kernels::read_ptx(output_of(kPtxOfKernel), *symbol, span);
  if (build.spec().toolkit->layout.tools.contains("nvdisasm")) {
    listing.sass = kernels::read_sass(output_of(kSassOfKernel), *symbol, span);
  } else {
    listing.problem = "the worker's toolkit has no nvdisasm, so there is no SASS";
  }
  if (!listing.problem && (listing.ptx.empty() || listing.sass.empty()))
    listing.problem = "its code wasn't found in what the compiler wrote";
  add_source(build, span, listing);
  return listing;
}

}  // namespace cufarm::worker
