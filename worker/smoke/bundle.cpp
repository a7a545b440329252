#include "worker/smoke/bundle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/binaries/device_code.hpp"
#include "common/gpus.hpp"
#include "common/os/crypto.hpp"
#include "common/source/scan.hpp"
#include "proto/json.hpp"
#include "worker/coverage/binaries.hpp"
#include "worker/smoke/built_ins.hpp"
#include "worker/smoke/found_tests.hpp"
#include "worker/smoke/libraries.hpp"
#include "worker/smoke/python_modules.hpp"
#include "worker/workspace/workspace.hpp"

namespace cufarm::worker {
namespace {

using source::Entry;

constexpr std::size_t kLargestBinary = std::size_t{4} << 30;

bool is_only_for(const coverage::Images& images, Sm sm) {
  return std::ranges::all_of(images, [&](const coverage::Image& image) { return image.target.number == sm.number; });
}

bool uses_rdc(const Build& build) {
  if (build.spec().rdc != Rdc::project) return build.spec().rdc == Rdc::on;
  return std::ranges::any_of(build.outcome().calls,
                             [](const CompilerCall& call) { return !call.probe && call.options.relocatable; });
}

class Packer {
 public:
  explicit Packer(const Build& build) : build_(build), drafts_(build.context().worker.scratch, "bundle-") {
    const fs::path subdir = build.spec().settings.subdir;
    const bool in_place = build.product_root() == build.source_root();
    manifest_.test_folder = in_place ? kSourceFolder.relative_path() / subdir : kProductFolder.relative_path();
    auto seen = build.start_folder();
    for (auto depth = std::distance(subdir.begin(), subdir.end()); depth > 0; --depth) seen = seen.parent_path();
    manifest_.source_folder = seen;
  }

  void add_device_code();
  void add_kernels(Sm sm);
  void add_project(std::vector<BundledTest> found);

  void write(const fs::path& output) {
    add_text(kBundleManifest, proto::encode(manifest_));
    source::pack(tree_, output, build_.context().stop);
  }

 private:
  void add_file(const std::string& path, const fs::path& file, bool executable) {
    tree_[path] = {.executable = executable, .store = file, .size = fs::file_size(file)};
  }

  void add_text(const std::string& path, std::string_view content) {
    if (tree_.contains(path)) return;
    os::write_file(drafts_.path() / path, content);
    add_file(path, drafts_.path() / path, false);
  }

  void add_binary(const std::string& path);
  void add_folder(const fs::path& root, const fs::path& inside);
  void add_libraries();

  const Build& build_;
  os::TempDir drafts_;
  source::Tree tree_;
  Manifest manifest_;
  bool saw_other_targets_ = false;
};

void Packer::add_binary(const std::string& path) {
  auto bytes = os::read_beneath(build_.product_root(), path, kLargestBinary);
  if (!bytes) bytes = os::read_beneath(build_.source_root(), path, kLargestBinary);
  if (!bytes) throw FarmFault("can't read " + path);

  BundledBinary binary{.path = path};
  std::vector<coverage::Module> modules;
  for (const auto& loadable : binaries::DeviceCode(binaries::Bytes(std::move(*bytes))).loadables()) {
    // A library that came ready-made, such as cuBLAS, has code for many targets, and picks among its modules itself.
    if (const auto sm = build_.spec().sm; sm && !is_only_for(loadable.module.images, *sm)) {
      saw_other_targets_ = true;
      continue;
    }
    modules.push_back(loadable.module);
    auto& names = binary.modules.emplace_back();
    for (const auto& stored : loadable.fatbins) {
      const auto fatbin = stored.read(0, stored.size());
      add_text(fmt::format("{}/{}", kBundleImages, names.emplace_back(os::sha256(fatbin))), fatbin);
    }
  }
  if (modules.empty()) return;
  for (const auto& gpu : known_gpus()) binary.coverage[std::to_string(gpu.sm)] = coverage::start_on(modules, gpu.sm);
  manifest_.binaries.push_back(std::move(binary));
}

void Packer::add_device_code() {
  for (const auto& binary :
       read_binaries(std::array{build_.product_root(), build_.source_root()}, build_.context().stop)) {
    if (!binary.unreadable && !binary.modules.empty()) add_binary(binary.path);
  }
  if (saw_other_targets_ && manifest_.binaries.empty()) {
    throw FarmFault(
        fmt::format("the cell's programs hold no code that is for sm_{} alone, so a GPU might run another SM's",
                    build_.spec().sm.value().name()));
  }
}

void Packer::add_kernels(Sm sm) {
  const auto& spec = build_.spec();
  try {
    add_file(
        kBundleKernels,
        built_in_kernels(build_.context(), *spec.toolkit, spec.host_compiler, sm, uses_rdc(build_), spec.cuda_compiler),
        true);
  } catch (const FarmFault& fault) {
    manifest_.kernels_fault = fault.what();
  }
}

void Packer::add_folder(const fs::path& root, const fs::path& inside) {
  // CMake's objects and probes are most of its folder, and no test runs them.
  const auto is_wanted = [](const fs::directory_entry& item) { return item.path().filename() != "CMakeFiles"; };
  for (auto& [path, entry] : source::scan(root, is_wanted)) {
    const auto place = inside / path;
    if (entry.kind == Entry::Kind::link && entry.target.starts_with('/')) {
      entry.target = fs::path(entry.target).lexically_relative(place.parent_path());
    }
    tree_[place.relative_path()] = std::move(entry);
  }
}

void Packer::add_libraries() {
  std::set<std::string> needed;
  std::multimap<std::string, std::string> folders_by_name;
  for (const auto& [path, entry] : tree_) {
    folders_by_name.emplace(fs::path(path).filename(), fs::path(path).parent_path());
    if (entry.kind != Entry::Kind::file || path.starts_with("smoke/")) continue;
    if (const auto names = libraries_needed_by(entry.store)) needed.insert(names->begin(), names->end());
  }
  std::set<std::string> own_folders;
  std::erase_if(needed, [&](const std::string& soname) {
    const auto own = folders_by_name.find(soname);
    if (own != folders_by_name.end()) own_folders.insert(own->second);
    return own != folders_by_name.end();
  });
  manifest_.library_folders.assign(own_folders.begin(), own_folders.end());

  const auto& environment = build_.spec().environment;
  for (const auto& [soname, file] : find_libraries(std::move(needed), build_.spec())) {
    if (environment && path_below(environment->prefix, file, "/")) {
      // Python loads its own.
      if (manifest_.python_path.empty()) manifest_.surroundings.libraries.push_back(soname);
      continue;
    }
    add_file(fmt::format("{}/{}", kBundleLibraries, soname), file, true);
    // conda puts the compiler's libraries beside the toolkit's.
    const bool from_toolkit = (soname.starts_with("libcu") && !soname.starts_with("libcurl")) ||
                              soname.starts_with("libnv") || soname.starts_with("libnpp");
    manifest_.libraries.push_back({soname, file.filename(), from_toolkit});
  }
}

void Packer::add_project(std::vector<BundledTest> found) {
  const auto& spec = build_.spec();
  manifest_.found_tests = std::move(found);
  auto& around = manifest_.surroundings;
  around.settings = spec.settings;
  around.tools = to_strings(spec.tools, &UserTool::name);
  if (spec.environment) {
    around.prefix = spec.environment->prefix;
    around.packages = spec.environment->packages;
  }
  add_folder(build_.source_root(), kSourceFolder);
  if (build_.product_root() != build_.source_root()) add_folder(build_.product_root(), kProductFolder);
  manifest_.python_path = place_modules(tree_, spec.settings.subdir, module_folders(build_));
  source::remove_outward_links(tree_);
  add_libraries();
}

}  // namespace

void pack_bundle(const Build& build, bool has_tests, const fs::path& output, std::chrono::seconds test_budget) {
  try {
    auto found = test_budget.count() > 0 ? find_tests(build, test_budget) : std::vector<BundledTest>();
    Packer packer(build);
    packer.add_device_code();
    if (const auto sm = build.spec().sm) packer.add_kernels(*sm);
    if (has_tests || !found.empty()) packer.add_project(std::move(found));
    packer.write(output);
  } catch (const BadInput& refusal) {
    throw FarmFault(std::string("the build's files can't be sent to a GPU: ") + refusal.what());
  }
}

}  // namespace cufarm::worker
