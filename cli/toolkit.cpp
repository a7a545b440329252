#include <fmt/core.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "cli/command.hpp"
#include "cli/interrupt.hpp"
#include "cli/view/terminal.hpp"
#include "common/components.hpp"
#include "common/os/environment.hpp"
#include "proto/json.hpp"
#include "worker/cache/toolchain.hpp"
#include "worker/install/installer.hpp"
#include "worker/install/registry.hpp"

namespace cufarm::cli::toolkit_command {
namespace {

std::string compiler_names(const std::vector<worker::InstalledCompiler>& compilers) {
  std::vector<std::string> names;
  names.reserve(compilers.size());
  for (const auto& compiler : compilers) names.push_back(compiler.id.key());
  return text::join(names, ", ");
}

void show(const worker::Toolkit& toolkit) {
  const auto terminal = Terminal::of(stdout);
  auto shown = fmt::format("{}  {}{}\n", terminal.paint(Tone::strong, "CUDA " + toolkit.version.name()),
                           printable_line(toolkit.layout.root.string()), toolkit.added ? "" : " (found)");
  std::string targets;
  for (const auto& sm : toolkit.sms) targets += sm.name() + ' ';
  shown += terminal.paragraph("  SM targets      ", fmt::format("{}(default {})", targets, toolkit.default_sm.name()));
  const auto* const lead = "  host compilers  ";
  if (toolkit.host_compilers.empty()) {
    shown += terminal.paragraph(
        lead, "none that it accepts: add it with --host-compiler CXX or --install-host-compiler", Tone::warning);
  } else {
    shown += terminal.paragraph(lead, compiler_names(toolkit.host_compilers));
  }
  if (!toolkit.refused_host_compilers.empty()) {
    shown += terminal.paragraph("  refuses         ", compiler_names(toolkit.refused_host_compilers), Tone::faint);
  }
  for (const auto& [compiler, sms, refusal] : toolkit.offer().cuda_compilers) {
    const auto words =
        refusal ? "can't use it: " + printable_line(*refusal) : "builds CUDA for " + text::join(spelt(sms), " ");
    shown += terminal.paragraph(fmt::format("  {:<16}", compiler.key()), words, Tone::faint);
  }
  write(stdout, shown);
}

void prepare_and_show(const worker::Toolkit& toolkit) {
  worker::prepare_digests(os::farm_home(), toolkit);
  show(toolkit);
}

worker::Installer installer() {
  return {os::farm_home(), [](const std::string& line) { write(stderr, line + '\n'); }, interruption()};
}

void declare_add(Command& command) {
  struct Options {
    fs::path folder;
    std::optional<fs::path> host_compiler;
    bool install_host_compiler = false;
  };
  auto& options = command.keep<Options>();
  command.option("DIR", options.folder, "The toolkit's root, such as /usr/local/cuda-12.9").required();
  command
      .option("--host-compiler", options.host_compiler,
              "A C++ compiler to use with it. Add the toolkit again for each further one")
      .value_name("CXX");
  command.flag("--install-host-compiler", options.install_host_compiler,
               "Install a GCC from conda-forge if it accepts none of this machine's");
  command.on_run([&options] {
    const auto toolkit = worker::add_toolkit(os::farm_home(), options.folder, options.host_compiler);
    prepare_and_show(options.install_host_compiler ? installer().ensure_gcc(toolkit) : toolkit);
  });
}

void declare_install(Command& command) {
  struct Options {
    ToolkitVersion version;
    std::optional<HostCompilerChoice> host_compiler;
    std::vector<std::string> cuda_compilers;
    std::vector<std::string> components;
    bool full = false;
  };
  auto& options = command.keep<Options>();
  command.option("VERSION", options.version, "A release from 12.0 on, such as 12.9").required();
  command.option("--host-compiler", options.host_compiler, "A further GCC to install for it, such as gcc-11")
      .value_name("NAME");
  command.option("--cuda-compiler", options.cuda_compilers, "Further CUDA compilers, such as clang-22")
      .value_name("LIST");
  command.option("--with", options.components, "Optional parts, such as cublas,curand").value_name("LIST");
  command.flag("--full", options.full, "Every optional part that the release has, but for the static libraries");
  command.on_run([&options] {
    auto needed = options.components;
    for (auto& name : needed) name = component_package(name);
    std::vector<CudaCompilerChoice> compilers;
    for (const auto& spelling : options.cuda_compilers) add_values(compilers, spelling, CudaCompilerChoice::parse);
    auto toolkit = installer().install(options.version, options.host_compiler);
    for (const auto& choice : compilers) toolkit = installer().add_cuda_compiler(toolkit, choice);
    installer().add_components(toolkit, needed, options.full ? usual_component_packages() : std::vector<std::string>());
    prepare_and_show(toolkit);
  });
}

boost::json::object as_json(const std::vector<worker::Toolkit>& toolkits) {
  boost::json::array entries;
  for (const auto& toolkit : toolkits) {
    auto entry = proto::to_json(toolkit.offer()).as_object();
    entry["root"] = proto::to_json(toolkit.layout.root.string());
    entry["added"] = toolkit.added;
    entries.emplace_back(std::move(entry));
  }
  return {{"toolkits", std::move(entries)}};
}

void declare_list(Command& command) {
  auto& json = command.keep<bool>();
  command.flag("--json", json, "Print JSON");
  command.on_run([&json] {
    const auto toolkits = worker::list_toolkits(os::farm_home());
    if (json) return write(stdout, proto::serialize_json(as_json(toolkits)) + '\n');
    for (const auto& toolkit : toolkits) show(toolkit);
    if (toolkits.empty())
      write(stdout, "No toolkit yet. Try `cufarm toolkit install 12.9`, or `cufarm toolkit add DIR`.\n");
  });
}

void declare(Command& command) {
  declare_add(command.subcommand("add", "Use a toolkit that is already on this machine"));
  declare_install(
      command.subcommand("install", "Install a toolkit from conda-forge, with a host compiler that it accepts"));
  declare_list(command.subcommand("list", "Show the toolkits, with their targets and host compilers"));
}

const Subcommand registered(Section::farm, "toolkit", "Add, install and list CUDA toolkits", declare);

}  // namespace
}  // namespace cufarm::cli::toolkit_command
