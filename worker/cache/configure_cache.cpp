#include "worker/cache/configure_cache.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "proto/json.hpp"
#include "worker/cache/machine_inputs.hpp"
#include "worker/nvcc/cache_entry.hpp"

namespace cufarm::worker {
namespace {

/// Among an entry's inputs, it stands for every file.
constexpr const char* kWholeSource = "*";

/// Each commit changes the names in a repository, and most configure steps never look there.
bool is_in_repository(const std::string& path) { return text::contains(path, "/.git/"); }

}  // namespace

ConfigureCache::ConfigureCache(const Workspace& workspace, const BuildSpec& spec,
                               const std::optional<CompilerDigests>& digests)
    : context_(workspace.context()) {
  if (!digests || spec.online || spec.downloads || !spec.settings.fetch.empty()) return;
  auto facts = fmt::format("configure {} {} {} {} {} {}", digests->toolchain, system_digest(context_.worker.home),
                           proto::encode(spec.settings), name_of(spec.rdc), spec.keeps_specific_targets,
                           spec.cuda_compiler.key());
  for (const auto& tool : spec.tools) facts += tool.program.native() + '\0';
  for (const auto& path : spec.toolkit_paths) facts += path.native() + '\0';
  for (const auto& [from, to] : spec.retarget) facts += from.name() + ' ' + (to ? to->name() : "") + '\0';
  std::string whole;
  const FileListing listing(workspace);
  for (const auto& [path, entry] : listing.entries()) {
    const bool is_file = entry.type == fs::file_type::regular;
    const auto digest = is_file ? os::sha256_of_file(workspace.on_machine(path)) : content_of(workspace, path, entry);
    if (is_file) digests_[path] = digest;
    whole.append(path).append(digest) += '\0';
    if (is_in_repository(path)) continue;
    facts += fmt::format("{} {} {} {}", path, static_cast<int>(entry.type), static_cast<int>(entry.permissions),
                         is_file ? std::to_string(entry.size == 0 ? 0 : 1) : digest);
    facts += '\0';
  }
  digests_[kWholeSource] = os::sha256(whole);
  key_ = os::sha256(facts);
}

std::string ConfigureCache::key_with(const std::string& step, const std::vector<std::string>& inputs) const {
  auto facts = "configured " + key_ + os::sha256(step);
  for (const auto& path : inputs) facts += path + '\0' + (digests_.contains(path) ? digests_.at(path) : "-");
  return os::sha256(facts);
}

std::optional<std::string> ConfigureCache::state_of_machine(const std::string& paths) {
  const std::scoped_lock lock(mutex_);
  auto [state, is_new] = states_.try_emplace(os::sha256(paths));
  if (is_new) state->second = state_of(context_.worker.home, {paths, since_});
  return state->second;
}

/// The key without inputs has the list of the last run's. With those, it has the entry.
std::optional<ConfigureCache::Entry> ConfigureCache::find(const std::string& step) {
  if (!is_on()) return std::nullopt;
  const auto inputs = nvcc::decode_list(context_.cache->get(key_with(step, {})).value_or(""));
  if (inputs.empty()) return std::nullopt;
  auto parts = nvcc::decode_list(context_.cache->get(key_with(step, inputs)).value_or(""));
  if (parts.size() != 3 || state_of_machine(parts[1]) != parts[2]) return std::nullopt;
  return Entry{std::move(parts[0]), std::move(parts[1])};
}

void ConfigureCache::add(const std::string& step, Entry entry, std::optional<std::set<std::string>> opened,
                         const Activity& activity) {
  if (!is_on() || !activity.whole || !activity.signals.empty() || os::has_less_room(context_.worker.scratch)) return;
  const auto state = state_of(context_.worker.home, {entry.machine_paths, since_});
  if (!state) return;
  std::vector<std::string> inputs;
  if (opened && std::ranges::none_of(*opened, is_in_repository))
    std::ranges::copy_if(*opened, std::back_inserter(inputs),
                         [&](const auto& path) { return digests_.contains(path); });
  if (inputs.empty()) inputs = {kWholeSource};
  const std::scoped_lock lock(mutex_);
  added_[key_with(step, {})] = nvcc::encode_list(inputs);
  added_[key_with(step, inputs)] = nvcc::encode_list({std::move(entry.value), std::move(entry.machine_paths), *state});
}

void ConfigureCache::commit() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, value] : std::exchange(added_, {})) context_.cache->put(key, value);
}

}  // namespace cufarm::worker
