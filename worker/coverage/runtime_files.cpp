#include "worker/coverage/runtime_files.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>
#include "common/binaries/device_code.hpp"
#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "worker/coverage/build_files.hpp"

namespace cufarm::worker {
namespace {

using coverage::Binary;

/// A file is identified by the hash of this much of its start, so that a copy is recognized too.
constexpr std::size_t kComparedBytes = std::size_t{64} << 20;

/// What a build's compiler calls say about its module files.
struct Outputs {
  std::map<std::string, std::string> recipes;  ///< by the digest of the file that the call wrote
  std::set<std::string> removed;               ///< the names of those that are gone
  std::set<std::string> inputs;                ///< the names of all that the compiler read
  std::set<std::string> kept_prefixes;         ///< how the names of --keep's files begin
};

Outputs outputs_of(const Build& build) {
  Outputs outputs;
  for (const auto& call : build.outcome().calls) {
    if (call.probe || call.failed()) continue;
    for (const fs::path input : call.options.inputs) outputs.inputs.insert(input.filename());
    outputs.kept_prefixes.insert(call.options.kept_prefixes.begin(), call.options.kept_prefixes.end());
    for (const auto& [path, recipe] : call.options.module_files) {
      if (const auto bytes = build.workspace().read(path, call.cwd, kComparedBytes)) {
        outputs.recipes[os::sha256(*bytes)] = recipe;
      } else if (path != "/dev/null") {
        outputs.removed.insert(path.filename());
      }
    }
  }
  return outputs;
}

/// Nothing when the file holds no device code of that kind.
std::optional<Binary> read_runtime_file(const BuildFile& file, const std::string& path) try {
  const auto format = format_of(file.bytes);
  const bool is_prebuilt_library = file.came_with_source && format == binaries::Format::elf &&
                                   text::contains(fs::path(path).filename().string(), ".so");
  if (!is_module_file(format) && !is_prebuilt_library) return std::nullopt;
  auto binary = binaries::DeviceCode(file.bytes).binary(path);
  if (file.came_with_source) binary.origin = Binary::Origin::source;
  return binary.modules.empty() && !binary.has_unknown_code ? std::nullopt : std::optional(std::move(binary));
} catch (const binaries::Malformed& fault) {
  if (file.came_with_source) return std::nullopt;
  return Binary{.path = path, .unreadable = true, .fault = fault.what()};
}

}  // namespace

std::vector<Binary> read_runtime_files(const Build& build, std::span<const fs::path> roots) {
  const auto outputs = outputs_of(build);
  std::vector<Binary> binaries;
  for_each_file(roots, build.context().stop, [&](const BuildFile& file, const std::string& path) {
    // CMake makes these on the way to a device link for clang.
    static const RE2 of_device_link(R"((?:^|/)CMakeFiles/.*/sm_\w+\.cubin$)");
    auto binary = RE2::PartialMatch(path, of_device_link) ? std::nullopt : read_runtime_file(file, path);
    if (!binary) return;
    if (binary->origin == Binary::Origin::built) {
      const auto recipe = outputs.recipes.find(os::sha256(file.bytes.read(0, kComparedBytes)));
      const auto name = fs::path(path).filename().string();
      const auto is_kept = [&](const std::string& prefix) { return name.starts_with(prefix); };
      if (recipe != outputs.recipes.end()) {
        binary->recipe = recipe->second;
      } else if (std::ranges::any_of(outputs.kept_prefixes, is_kept)) {
        return;
      }
    }
    binaries.push_back(std::move(*binary));
  });

  // A file that is gone may have been moved, or packed into another, which then has no recipe.
  const auto has_no_recipe = [](const Binary& b) { return b.origin == Binary::Origin::built && b.recipe.empty(); };
  if (std::ranges::any_of(binaries, has_no_recipe)) return binaries;
  for (const auto& name : outputs.removed) {
    if (!outputs.inputs.contains(name)) binaries.push_back({.path = name, .origin = Binary::Origin::removed});
  }
  return binaries;
}

}  // namespace cufarm::worker
