#include "worker/smoke/python_modules.hpp"

#include <algorithm>

#include "worker/workspace/workspace.hpp"

namespace cufarm::worker {
namespace {

std::string folder_in(const fs::path& parent, const std::string& name) {
  return (parent.relative_path() / name / "").lexically_normal();
}

bool has_below(const source::Tree& bundle, const std::string& folder) {
  const auto next = bundle.lower_bound(folder);
  return next != bundle.end() && next->first.starts_with(folder);
}

void add_link(source::Tree& bundle, const fs::path& place, const fs::path& target) {
  if (!bundle.contains(place) && !has_below(bundle, place / ""))
    bundle[place] = {.kind = source::Entry::Kind::link, .target = target.lexically_relative(place.parent_path())};
}

/// The topmost folder at or below `top` that holds the package.
std::optional<std::string> root_of_package(const source::Tree& bundle, const std::string& top,
                                           const fs::path& package) {
  const auto marker = "/" + (package / "__init__.py").native();
  std::optional<std::string> root;
  for (const auto& [path, entry] : bundle) {
    if (path.starts_with(top) && path.ends_with(marker) && (!root || path.size() - marker.size() < root->size()))
      root = path.substr(0, path.size() - marker.size() + 1);
  }
  return root;
}

}  // namespace

std::vector<std::string> place_modules(source::Tree& bundle, const std::string& subdir,
                                       std::span<const std::string> folders) {
  if (folders.empty()) return {};
  const auto top = folder_in(kSourceFolder, subdir);
  const auto files = to_strings(bundle, [](const auto& entry) { return entry.first; });
  std::vector<std::string> path;
  for (const auto& folder : folders) {
    const auto built = path.emplace_back(folder_in(kProductFolder, folder));
    for (const auto& file : files) {
      if (!file.starts_with(built) || !file.ends_with(".so")) continue;
      const fs::path module = file.substr(built.size());
      // A package among the sources would hide the built one's module. An extension's folder may itself be a package.
      auto root =
          module.has_parent_path() ? root_of_package(bundle, top, module.parent_path()) : folder_in("/" + top, folder);
      if (!root || !has_below(bundle, *root)) continue;
      add_link(bundle, *root / module, file);
      if (std::ranges::count(path, *root) == 0) path.push_back(*root);
    }
  }
  // Tests start in the build folder, and a project's scripts are among its sources.
  for (const auto& file : files) {
    if (!file.starts_with(top)) continue;
    const auto name = *fs::path(file.substr(top.size())).begin();
    add_link(bundle, kProductFolder.relative_path() / name, top / name);
  }
  path.push_back(top);
  return path;
}

}  // namespace cufarm::worker
