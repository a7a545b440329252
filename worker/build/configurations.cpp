#include "worker/build/configurations.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "common/diagnosis/pattern.hpp"
#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "worker/build/build_sandbox.hpp"
#include "worker/cache/machine_inputs.hpp"
#include "worker/nvcc/wire.hpp"

namespace cufarm::worker {
namespace {

using Digests = std::map<std::string, std::string>;

/// A link has this and its target in the place of a digest.
constexpr const char* kLink = "link to ";

bool is_link(const Digests& digests, const std::string& path) {
  return digests.contains(path) && digests.at(path).starts_with(kLink);
}

std::string name_in(const std::string& path) {
  return (fs::path(path) / "").lexically_normal().parent_path().filename();
}

/// The paths that have other digests in the two, or that only one has.
std::set<std::string> differences(const Digests& a, const Digests& b) {
  std::vector<Digests::value_type> unmatched;
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(unmatched));
  std::set<std::string> paths;
  for (const auto& [path, digest] : unmatched) paths.insert(path);
  return paths;
}

/// Waiting for the build to read such a file would only waste the secondary's device passes.
bool is_sure_to_be_read(const std::string& path) {
  static const diagnosis::Pattern ending(R"(\.(?:make|ninja|rsp|[ch](?:pp|xx|c|h)?|cuh?|inc|inl)$)");
  return ending.found_in(path) && !path.starts_with("/tmp/");
}

}  // namespace

Configurations::Configurations(const Terms& terms, std::span<const Sm> secondaries)
    : rules_(*build_system(terms.spec.settings.system).configure_by_sm),
      workspace_(terms.primary),
      primary_(terms.spec.sm.value()) {
  const FileListing configured(workspace_);
  for (const auto& [path, entry] : configured.entries()) {
    const auto product = path_below(kProductFolder, path, "/");
    if (product && entry.type == fs::file_type::regular && rules_.is_seed(*product))
      seed_[*product] = rules_.seed_of(*product, content_of(workspace_, path, entry));
  }

  // The primary's step is run again too, so that all start from the same seed.
  std::vector sms{primary_};
  sms.insert(sms.end(), secondaries.begin(), secondaries.end());
  for (const auto sm : sms) written_.try_emplace(sm);
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> lanes(static_cast<std::size_t>(terms.spec.parallel));
  for (auto& lane : lanes) {
    lane = std::async(std::launch::async, [&] {
      for (auto i = next++; i < sms.size(); i = next++) written_.at(sms[i]) = written_for(terms, sms[i]);
    });
  }
  for (auto& lane : lanes) lane.get();
}

std::optional<Configurations::Written> Configurations::written_for(const Terms& terms, Sm sm) const {
  const auto step = "what it writes for " + sm.name();
  Written written;
  if (auto entry = terms.cache.find(step)) {
    nvcc::Reader reader(entry->value);
    reader(written.digests);
    reader(written.without_target);
    written.machine_paths = std::move(entry->machine_paths);
    if (reader.whole()) return written;
    written = {};
  }

  auto spec = terms.spec;
  spec.sm = sm;
  const Workspace workspace(workspace_.context());
  if (terms.start) workspace.replace_with(*terms.start);
  // Without the sandbox, each workspace has paths of its own.
  const auto root = workspace.seen("/").native();
  for (const auto& [path, content] : seed_)
    os::write_file(workspace.products() / path, text::replace_all(content, workspace_.seen("/").native(), root));
  BuildSandbox sandbox(workspace, spec, terms.digests, os::random_hex(8));
  // A file that holds the time of the step would differ for no reason.
  sandbox.stage.variables.try_emplace("SOURCE_DATE_EPOCH", "1000000000");
  const FileListing before(workspace);
  SourceReads reads(workspace, before);
  const auto ended = sandbox.run(build_system(spec.settings.system).recipe(recipe_inputs(workspace, spec)).configure,
                                 terms.deadline, {.network = spec.online});
  auto opened = reads.take();
  const auto activity = activity_of(sandbox.stage.take_trace());
  if (ended.code != 0 || ended.limit || !activity.whole || !activity.signals.empty()) return std::nullopt;

  for (const auto& [path, entry] : FileListing(workspace).changes_since(before)) {
    const auto type = std::to_string(static_cast<int>(entry.type));
    const auto content = text::replace_all(content_of(workspace, path, entry), root, "/");
    if (entry.type == fs::file_type::symlink) {
      written.digests[path] = written.without_target[path] = kLink + content;
      continue;
    }
    written.digests[path] = os::sha256(type + content);
    const auto product = path_below(kProductFolder, path, "/").value_or(path);
    written.without_target[path] = os::sha256(type + rules_.without_target(product, content, sm));
  }
  written.machine_paths = worker::machine_paths(workspace.context(), spec, activity);
  nvcc::Writer writer;
  writer(written.digests);
  writer(written.without_target);
  terms.cache.add(step, {writer.take(), written.machine_paths}, std::move(opened), activity);
  return written;
}

std::optional<Divergence> Configurations::divergence_of(Sm secondary) const {
  const auto& primary = written_.at(primary_);
  const auto& own = written_.at(secondary);
  if (!primary || !own) return Divergence{"the configure step may go another way", secondary.name(), true};
  const auto paths = differences(primary->without_target, own->without_target);
  // The trace doesn't show which links a path went through.
  const auto counts = [&](const std::string& path) {
    return is_sure_to_be_read(path) || is_link(primary->digests, path) || is_link(own->digests, path);
  };
  const auto first = std::ranges::find_if(paths, counts);
  if (first == paths.end()) return std::nullopt;
  std::string all;
  for (const auto& [path, digest] : own->without_target) all += counts(path) ? path + digest : "";
  return Divergence{"the configure step writes another " + *first, os::sha256(all), true};
}

std::optional<Divergence> Configurations::divergence_of(Sm secondary, const Activity& building) const {
  const auto& primary = written_.at(primary_).value();
  const auto& own = written_.at(secondary).value();
  // Files are known by their names alone, since a link may lead to their folder, or to themselves.
  const auto add = [](std::set<std::string>& names, const std::string& path) { names.insert(name_in(path)); };
  std::set<std::string> read;
  std::set<std::string> read_for_more;
  std::set<std::string> looked_for;
  for (const auto* paths : {&building.read, &building.started, &building.listed}) {
    for (const auto& path : *paths) add(read, path);
  }
  for (const auto& [program, path] : building.read_by) {
    if (std::ranges::count(rules_.readers, program) == 0) add(read_for_more, path);
  }
  for (const auto* paths : {&building.seen, &building.missing}) {
    for (const auto& path : *paths) add(looked_for, path);
  }
  for (const auto& [path, digest] : primary.digests) {
    for (auto* names : {&read, &read_for_more, &looked_for}) {
      if (digest.starts_with(kLink) && names->contains(name_in(path)))
        add(*names, digest.substr(std::string_view(kLink).size()));
    }
  }

  const auto beyond_target = differences(primary.without_target, own.without_target);
  for (const auto& path : differences(primary.digests, own.digests)) {
    const auto name = name_in(path);
    const bool is_in_both = primary.digests.contains(path) && own.digests.contains(path);
    // A pattern finds a file by reading its folder.
    const bool is_found = looked_for.contains(name) || read.contains(name_in(fs::path(path).parent_path()));
    if ((beyond_target.contains(path) ? read : read_for_more).contains(name) || (!is_in_both && is_found))
      return Divergence{"the build uses " + path + ", which depends on the SM", secondary.name(), true};
  }
  return std::nullopt;
}

std::string Configurations::machine_paths() const {
  std::set<std::string> different;
  for (const auto& [sm, written] : written_) different.insert(written ? written->machine_paths : "");
  return text::join(std::vector(different.begin(), different.end()), "");
}

}  // namespace cufarm::worker
