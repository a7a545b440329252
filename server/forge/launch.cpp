#include "server/forge/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "server/forge/payload.hpp"
#include "server/gate/terms.hpp"
#include "server/store/builds.hpp"

namespace cufarm::server::forge {
namespace {

using store::Connection;
using store::Id;

/// The packages and environments that a config asks for. Workers install these outside the sandbox.
auto packages_of(const Config& config) {
  std::set<std::pair<std::vector<std::string>, std::string>> packages;
  for (const auto& variant : config.variants) {
    const auto build = with_variant(config.build, variant);
    if (!build.packages.empty() || !build.environment.empty()) packages.emplace(build.packages, build.environment);
  }
  return packages;
}

/// A push and its request share one run, where their configs are the same.
bool can_share(Connection& db, const store::RunRecord& run, const store::Origin& origin,
               const store::GateTerms* terms) {
  if (run.commit != origin.commit || run.ref != origin.ref || run.submitter != origin.submitter) return false;
  if (store::count_builds(db, run.id).contains(Status::error) || run.verdict == Verdict::error) return false;
  const auto gate = store::find_gate(db, run.id);
  if (terms == nullptr || !gate) return true;
  return gate->terms.base == terms->base && gate->terms.base_commit == terms->base_commit &&
         gate->terms.policy == terms->policy && !(gate->judgement && gate->judgement->outcome == Verdict::error);
}

bool has_toolkit(Connection& db, const store::RunRecord& run, ToolkitVersion toolkit) {
  return std::ranges::any_of(store::builds_of(db, run.id),
                             [&](const store::BuildRecord& build) { return build.toolkit == toolkit; });
}

}  // namespace

Launch::Launch(const ForgeContext& context, const store::Forge& forge, const Client& client, store::Check& check)
    : context_(context),
      forge_(forge),
      client_(client),
      check_(check),
      change_(check.change),
      folder_(context.files.scratch(), ""),
      origin_{.project = forge.project,
              .repo = forge.repo,
              .ref = short_ref(change_.ref),
              .commit = change_.commit.empty() ? std::nullopt : std::optional(change_.commit),
              .trusted = !change_.fork,
              .submitter = forge.kind,
              .cache_namespace = forge.repo + " " + change_.subject()},
      terms_{.policy = forge.policy, .base = change_.base, .base_trusted = true, .request = change_.request},
      head_{folder_.path() / "head"},
      base_{folder_.path() / "base"} {}

source::Snapshot Launch::fetch_commit(const std::string& commit, const std::string& ref, bool trusted,
                                      const fs::path& file) {
  const auto pack = [&](const std::string& name) {
    auto source = client_.git_source(name, trusted);
    source.branch = ref;
    return source::pack_git(source, file);
  };
  if (commit.empty()) return pack(ref);
  try {
    return pack(commit);
  } catch (const BadInput&) {
    // Some servers give a commit only by a ref's name.
    auto snapshot = pack(ref);
    if (snapshot.commit == commit) return snapshot;
    throw;
  }
}

void Launch::fetch() {
  // The repository may have moved since the delivery.
  origin_.repo = forge_.repo;
  if (change_.request) terms_.request = request_of(forge_, change_.request->number);
  head_.snapshot = fetch_commit(change_.commit, change_.ref, origin_.trusted, head_.file);
  origin_.commit = head_.snapshot.commit;
  origin_.parent = head_.snapshot.parent;
  origin_.snapshot = head_.snapshot.id;
  if (!change_.is_gated()) return;
  base_.snapshot = fetch_commit(change_.base_commit.value_or(""), branch_ref(change_.base), true, base_.file);
  terms_.base_commit = base_.snapshot.commit;
}

void Launch::start() {
  if (change_.is_gated()) {
    start_gated();
  } else if (change_.occasion == Occasion::push) {
    auto spec = spec_of(head_);
    spec.detect(head_.snapshot);
    check_.run = find_or_submit(origin_, spec, false);
  } else {
    start_scheduled();
  }
}

void Launch::fail(const std::string& reason) {
  auto origin = origin_;
  origin.snapshot.clear();
  if (change_.is_gated()) origin.base = change_.base;
  terms_.base_build.reset();
  check_.run = context_.scheduler.submit_error(origin, reason, change_.is_gated() ? &terms_ : nullptr);
}

RunSpec Launch::spec_of(const Source& source, std::string_view origin) const {
  return RunSpec({.config = source.snapshot.config.value_or(""), .gpus = !change_.fork || forge_.fork_gpus}, origin);
}

void Launch::start_gated() {
  auto spec = spec_of(base_, kBaseConfig);
  set_terms(terms_, spec, head_.snapshot, base_.snapshot);
  context_.files.add_blob(base_.file);

  auto origin = origin_;
  origin.base = change_.base;
  const auto run = find_or_submit(origin, spec, true);
  if (change_.request && head_.snapshot.config != base_.snapshot.config) {
    // Second, so that the run that decides is built first.
    start_advisory(spec.config);
    context_.database.write([&](Connection& db) { store::note_advisory(db, run, terms_); });
  }
  check_.run = run;
}

void Launch::start_advisory(const Config& base) {
  try {
    auto spec = spec_of(head_);
    if (change_.fork && !std::ranges::includes(packages_of(base), packages_of(spec.config))) {
      throw BadInput("a fork may use only the base's packages and environment");
    }
    spec.detect(head_.snapshot);
    terms_.advisory_run = check_.own_run = find_or_submit(origin_, spec, false);
  } catch (const BadInput& error) {
    terms_.notes.push_back(fmt::format("with its own cufarm.toml it can't be built: {}", error.what()));
  }
}

void Launch::start_scheduled() {
  auto spec = spec_of(head_);
  if (!change_.toolkit && !spec.config.nightly) return;
  spec.detect(head_.snapshot);
  if (!change_.toolkit) {
    spec.set_matrix(*spec.config.nightly);
  } else if (auto named = spec.config.matrix.toolkits;
             !named.empty() && std::ranges::count(named, *change_.toolkit) == 0) {
    named.push_back(*change_.toolkit);
    spec.set_matrix({.toolkits = spelt(named)});
  }
  const auto was_built = [&](Connection& db) {
    return std::ranges::any_of(store::runs_like(db, origin_, spec.request), [&](const store::RunRecord& run) {
      return run.ref == origin_.ref && has_toolkit(db, run, *change_.toolkit);
    });
  };
  if (change_.toolkit && context_.database.read(was_built)) return;
  auto origin = origin_;
  origin.scheduled = true;
  check_.run = context_.scheduler.submit(origin, spec, head_.file);
}

Id Launch::find_or_submit(const store::Origin& origin, const RunSpec& spec, bool gated) {
  const auto* gate = gated ? &terms_ : nullptr;
  const auto shared = context_.database.read([&](Connection& db) -> std::optional<Id> {
    for (const auto& run : store::runs_like(db, origin, spec.request)) {
      // The default branch's history leaves out the runs that have a base.
      if (!gated && run.base && origin.ref == forge_.default_branch) continue;
      if (can_share(db, run, origin, gate)) return run.id;
    }
    return std::nullopt;
  });
  if (!shared) return context_.scheduler.submit(origin, spec, head_.file, gate);
  context_.scheduler.reuse(*shared, gate);
  return *shared;
}

}  // namespace cufarm::server::forge
