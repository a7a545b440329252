#include "worker/install/registry.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/describe/class.hpp>
#include <map>

#include "common/os/environment.hpp"
#include "proto/json.hpp"
#include "worker/compilers/nvcc.hpp"
#include "worker/install/conda.hpp"
#include "worker/toolkit/layout.hpp"

namespace cufarm::worker {
namespace {

/// The content of toolkits/VERSION.json. A path below that folder is stored relative to it, so that it can be moved.
struct ToolkitRecord {
  std::string root;
  std::vector<std::string> host_compilers;  ///< the default first
};
BOOST_DESCRIBE_STRUCT(ToolkitRecord, (), (root, host_compilers))

Prober prober_of(const fs::path& home) { return Prober(toolkits_folder(home) / "probes"); }

std::vector<fs::path> installed_clangs(const fs::path& home) {
  std::vector<fs::path> programs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(toolkits_folder(home), absent)) {
    const auto name = entry.path().filename();
    if (name.native().starts_with("clang-") && conda::is_ours(entry)) programs.push_back(entry.path() / "bin" / name);
  }
  std::ranges::sort(programs);
  return programs;
}

Toolkit describe(const fs::path& home, const ToolkitRecord& record) {
  const auto prober = prober_of(home);
  std::vector<fs::path> compilers(record.host_compilers.begin(), record.host_compilers.end());
  for (auto& compiler : system_compilers()) compilers.push_back(std::move(compiler));
  auto toolkit = describe_toolkit(prober, find_layout(record.root), prober.identify_all(compilers));
  std::ranges::move(installed_clangs(home), std::inserter(compilers, compilers.begin()));
  const auto candidates = prober.identify_all(compilers);
  for (const auto* compiler : cuda_compilers()) {
    if (compiler->describe != nullptr)
      std::ranges::move(compiler->describe(prober, toolkit, candidates), std::back_inserter(toolkit.cuda_compilers));
  }
  return toolkit;
}

ToolkitRecord read_record(const fs::path& file) {
  auto record = proto::decode<ToolkitRecord>(os::read_file(file));
  record.root = file.parent_path() / record.root;
  for (auto& compiler : record.host_compilers) compiler = file.parent_path() / compiler;
  return record;
}

void write_record(const fs::path& file, ToolkitRecord record) {
  const auto shorten = [folder = (file.parent_path() / "").native()](std::string& path) {
    if (path.starts_with(folder)) path.erase(0, folder.size());
  };
  shorten(record.root);
  std::ranges::for_each(record.host_compilers, shorten);
  os::publish_file(file, proto::encode(record));
}

/// A broken record is replaced rather than refused, since adding the toolkit again is how one mends it.
std::vector<std::string> recorded_compilers(const fs::path& file) {
  try {
    return read_record(file).host_compilers;
  } catch (const std::runtime_error&) {
    return {};
  }
}

InstalledCompiler accepted_compiler(const Prober& prober, const Toolkit& toolkit, const fs::path& named) {
  const auto found = named.has_parent_path() ? std::optional(fs::absolute(named)) : os::find_program(named);
  if (!found || !fs::exists(*found)) throw BadInput(fmt::format("there is no host compiler {}", named.string()));
  // The name stays, since clang++ is a link to clang, which acts by the name that it is called by.
  auto cxx = fs::canonical(found->parent_path()) / found->filename();
  if (const auto sibling = cxx.parent_path() / text::replace_all(cxx.filename().string(), "gcc", "g++");
      fs::exists(sibling)) {
    cxx = sibling;
  }
  const auto compiler = prober.identify(cxx);
  if (!compiler) throw BadInput(fmt::format("{} isn't a working GCC or Clang C++ compiler", cxx.string()));
  if (const auto refusal = refusal_of(prober, toolkit.layout, cxx)) {
    throw BadInput(fmt::format("CUDA {} refuses {}: {}", toolkit.version.name(), compiler->id.name(), *refusal));
  }
  return *compiler;
}

/// The new compiler takes the place of one with its family and major version.
void join_compiler(const Prober& prober, std::vector<std::string>& paths, const InstalledCompiler& compiler) {
  const auto twin = std::ranges::find_if(paths, [&](const std::string& path) {
    const auto other = prober.identify(path);
    return other && other->id.key() == compiler.id.key();
  });
  (twin == paths.end() ? paths.emplace_back() : *twin) = compiler.cxx;
}

}  // namespace

fs::path toolkits_folder(const fs::path& home) { return fs::weakly_canonical(fs::absolute(home) / "toolkits"); }

std::vector<Toolkit> list_toolkits(const fs::path& home) {
  std::map<ToolkitVersion, Toolkit> by_version;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(toolkits_folder(home), error)) {
    if (entry.path().extension() != ".json") continue;
    try {
      auto toolkit = describe(home, read_record(entry.path()));
      toolkit.added = true;
      by_version.try_emplace(toolkit.version, toolkit);
    } catch (const std::runtime_error& problem) {
      spdlog::warn("The toolkit in {} is left out: {}", entry.path().string(), problem.what());
    }
  }
  for (const auto& place : usual_toolkit_places()) {
    try {
      const auto toolkit = describe(home, {.root = place});
      by_version.try_emplace(toolkit.version, toolkit);
    } catch (const BadInput& problem) {
      spdlog::warn("A toolkit is left out: {}", problem.what());
    }
  }
  std::vector<Toolkit> toolkits;
  toolkits.reserve(by_version.size());
  for (auto& [version, toolkit] : by_version) toolkits.push_back(std::move(toolkit));
  return toolkits;
}

Toolkit add_toolkit(const fs::path& home, const fs::path& folder, const std::optional<fs::path>& host_compiler) {
  const auto layout = find_layout(folder);
  const auto prober = prober_of(home);
  const auto bare = describe(home, {.root = layout.root});
  const auto file = toolkits_folder(home) / (bare.version.name() + ".json");

  const auto lock = os::lock_file(toolkits_folder(home) / "records.lock", true);
  ToolkitRecord record{.root = layout.root, .host_compilers = recorded_compilers(file)};
  if (host_compiler) join_compiler(prober, record.host_compilers, accepted_compiler(prober, bare, *host_compiler));
  // The default is part of each cell's key, so a compiler that comes later must not displace it.
  if (record.host_compilers.empty() && !bare.host_compilers.empty() && bare.host_compilers.front().id.family == "gcc") {
    record.host_compilers.push_back(bare.host_compilers.front().cxx);
  }
  write_record(file, record);

  auto toolkit = describe(home, record);
  toolkit.added = true;
  return toolkit;
}

}  // namespace cufarm::worker
