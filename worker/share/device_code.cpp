#include "worker/share/device_code.hpp"

#include <ar.h>
#include <elf.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include <fcntl.h>
#include "common/binaries/elf.hpp"
#include "common/diagnosis/pattern.hpp"

namespace cufarm::worker {
namespace {

using diagnosis::Pattern;

/// Where a file that the build names is on this machine, unless a link leads out of that folder.
std::optional<fs::path> beneath(const fs::path& seen, const fs::path& real, const std::string& path) {
  const auto relative = path_below(seen, path, "/");
  std::error_code absent;
  auto file = relative ? fs::canonical(real / *relative, absent) : fs::path();
  if (!path_below(fs::weakly_canonical(real, absent), file, "/") || !fs::is_regular_file(file, absent))
    return std::nullopt;
  return file;
}

bool has(const binaries::Bytes& bytes, const Pattern& pattern) {
  constexpr std::size_t kBlock = std::size_t{4} << 20;
  constexpr std::size_t kOverlap = 256;
  for (std::uint64_t at = 0; at < bytes.size(); at += kBlock) {
    if (pattern.found_in(bytes.read(at, kBlock + kOverlap))) return true;
  }
  return false;
}

/// Looks among the names of sections and symbols, since a library may have gigabytes of code.
bool is_binary_with(const fs::path& path, const Pattern& name) {
  os::Descriptor opened(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened) os::fail_with_errno("can't read " + path.string());
  const binaries::Bytes file(std::move(opened), fs::file_size(path));
  const auto magic = file.read(0, SARMAG);
  if (!magic.starts_with(ELFMAG)) return magic == ARMAG && has(file, name);
  bool found = false;
  try {
    binaries::for_each_section(file, [&](const binaries::ElfSection& section) {
      found = found || (section.header.sh_type == SHT_STRTAB && has(section.bytes, name));
    });
  } catch (const binaries::Malformed&) {
    return has(file, name);
  }
  return found;
}

}  // namespace

Inspection inspection_of(const Workspace& workspace, const Activity& activity) {
  static const Pattern ignores_device_code(
      R"((?:.*-)?(?:ld(?:\.\w+)?|mold|collect2|lto1|lto-wrapper|ar|ranlib|strip)(?:-\d+)?)"
      R"(|cp|mv|ln|install|patchelf|cmake -E|(?:.*-)?(?:g?cc|[gc]\+\+|clang(?:\+\+)?)(?:-\d+)?)");
  static const Pattern of_probe(R"(/CMakeFiles/(?:\d|CMakeScratch|CMakeTmp)|/conftest[^/]*$|/meson-private/)");
  static const Pattern device_code("nv_(?:rel)?fatbin");
  auto found = Inspection::none;
  for (const auto& [program, path] : activity.inspected) {
    if (ignores_device_code.matches_all_of(program) || of_probe.found_in(path)) continue;
    auto file = beneath(workspace.seen(kSourceFolder), workspace.source(), path);
    if (!file) file = beneath(workspace.seen(kProductFolder), workspace.products(), path);
    if (file && is_binary_with(*file, device_code)) return Inspection::certain;
    const auto is_in = [&](const fs::path& folder) {
      return path_below(workspace.seen(folder), path, "/").has_value();
    };
    if (!file && (is_in(kSourceFolder) || is_in(kProductFolder) || is_in("/tmp"))) found = Inspection::possible;
  }
  return found;
}

bool links_prebuilt_thrust(const Workspace& workspace, const BuildSpec& spec, const Activity& activity) {
  static const Pattern linkable(R"(\.(?:a|o|obj|lib|so[.\d]*)$)");
  // A namespace with several SMs, as PyTorch's is, is no cell's.
  static const Pattern names_sm(R"((?:THRUST|CUB|_V)_\d{6}_(?:SM_)?\d{3,}(?:[^_\d]|_\D))");
  const auto source = workspace.seen(kSourceFolder);
  std::set<fs::path> files;
  for (const auto& path : activity.read) {
    if (!linkable.found_in(path)) continue;
    const bool submitted = workspace.submitted().contains(path_below(source, path, "/").value_or(""));
    auto file = submitted ? beneath(source, workspace.source(), path) : std::nullopt;
    if (!file && !path.starts_with(kToolkitFolder.native())) file = beneath("/usr", "/usr", path);
    if (!file) file = beneath("/lib", "/usr/lib", path);
    if (!file && spec.environment) file = beneath(spec.environment->prefix, spec.environment->prefix, path);
    if (file) files.insert(std::move(*file));
  }
  return std::ranges::any_of(files, [](const fs::path& file) { return is_binary_with(file, names_sm); });
}

bool names_sm_in_namespace(std::string_view text, Sm sm) {
  return RE2::PartialMatch(text, RE2(fmt::format(R"((?:^|\D)\d{{6}}(?:_SM)?_{}0)", sm.number), RE2::Latin1));
}

}  // namespace cufarm::worker
