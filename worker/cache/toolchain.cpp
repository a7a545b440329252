#include "worker/cache/toolchain.hpp"

#include <array>

#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "worker/cache/file_digests.hpp"
#include "worker/compilers/cuda_compiler.hpp"
#include "worker/install/registry.hpp"
#include "worker/sandbox/inherited_limits.hpp"
#include "worker/toolkit/installation.hpp"

namespace cufarm::worker {
namespace {

bool is_library_of_cuda(const std::string& name) {
  return name.starts_with("lib") ? is_named_as_cuda(name.substr(3)) : name == "stubs";
}

std::string digest_toolkit(const os::EntryStore& memo, const Layout& layout) {
  // Debian's packages put a toolkit's headers and libraries among the machine's.
  const bool scattered = layout.root == "/usr";
  auto all = content_digest(memo, layout.include, scattered ? is_named_as_cuda : NameFilter());
  all += content_digest(memo, layout.lib, scattered ? is_library_of_cuda : NameFilter());
  all += content_digest(memo, layout.libdevice);
  for (const auto& [name, tool] : layout.tools) all.append(name).append(content_digest(memo, tool));
  for (const auto* part : kOptionalToolkitParts) all += content_digest(memo, layout.root / part);
  return all;
}

std::string digest_installation(const os::EntryStore& memo, const fs::path& prefix) {
  return is_system(prefix) ? "" : content_digest(memo, prefix, is_usual_folder);
}

std::string digest_compiler(const os::EntryStore& memo, const InstalledCompiler& compiler) {
  auto all = compiler.id.name() + content_digest(memo, compiler.cxx) + digest_installation(memo, compiler.prefix);
  // cc1plus is in collect2's folder, which may also hold thousands of files for Ada.
  const auto is_for_cxx = [](const std::string& name) { return !name.starts_with("ada"); };
  if (!compiler.collect2.empty()) all += content_digest(memo, compiler.collect2.parent_path(), is_for_cxx);
  for (const auto* program : {"/usr/bin/as", "/usr/bin/ld"}) all += content_digest(memo, program);
  return all;
}

CompilerDigests digests_of(const fs::path& home, const BuildSpec& spec) {
  const auto memo = digest_memo(home);
  const auto host = content_digest(memo, "/proc/self/exe") + digest_compiler(memo, spec.host_compiler);
  auto all = host + spec.cuda_compiler.key() + digest_toolkit(memo, spec.toolkit->layout);
  for (const auto& file : cuda_compiler(spec.cuda_compiler).own_files(spec)) all += content_digest(memo, file);
  if (const auto& environment = spec.environment) {
    all += is_system(environment->prefix) ? "system" : content_digest(memo, environment->prefix);
    if (environment->interpreter) all += digest_installation(memo, *environment->interpreter);
  }
  return {os::sha256(all), os::sha256(host)};
}

}  // namespace

os::EntryStore digest_memo(const fs::path& home) {
  return {toolkits_folder(home) / "digests", std::uint64_t{256} << 20};
}

std::string toolchain_digest(const fs::path& home, const BuildSpec& spec) { return digests_of(home, spec).toolchain; }

std::optional<CompilerDigests> compiler_digests(const BuildContext& context, const BuildSpec& spec) {
  // Without the sandbox each build has paths of its own, and no key would come twice.
  if (context.cache == nullptr || !context.worker.sandbox) return std::nullopt;
  const auto limits = text::join(inherited_limits(context.worker.limits), " ");
  const auto [toolchain, host] = digests_of(context.worker.home, spec);
  return CompilerDigests{toolchain + limits, host + limits};
}

std::string system_digest(const fs::path& home) {
  constexpr std::array kPackageLists{"/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages",
                                     "/usr/lib/sysimage/rpm/rpmdb.sqlite", "/lib/apk/db/installed"};
  const auto memo = digest_memo(home);
  std::string all;
  for (const auto* list : kPackageLists) {
    if (fs::exists(list)) all += content_digest(memo, list);
  }
  if (all.empty()) {
    for (const auto* folder : {"/usr/bin", "/usr/include", "/usr/lib"}) all += listing_digest(folder);
  }
  all += listing_digest("/etc/alternatives");
  for (const auto* folder : kLocalFolders) all += listing_digest(folder);
  return os::sha256(all);
}

void prepare_digests(const fs::path& home, const Toolkit& toolkit) {
  for (const auto& compiler : toolkit.host_compilers)
    toolchain_digest(home, {.toolkit = &toolkit, .host_compiler = compiler});
}

}  // namespace cufarm::worker
