#include "server/gate/judge.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/gate/builds.hpp"
#include "common/gate/comparison.hpp"
#include "common/gate/includes.hpp"
#include "common/os/crypto.hpp"
#include "common/source/snapshot.hpp"
#include "server/gate/terms.hpp"
#include "server/kernels/review.hpp"
#include "server/scheduler/run_state.hpp"
#include "server/store/builds.hpp"
#include "server/store/files.hpp"
#include "server/store/queue.hpp"

namespace cufarm::server {
namespace {

using store::Connection;
using store::Id;

/// How a change differs from its base, beyond its builds' results.
struct SourceChanges {
  std::vector<std::string> files;  ///< added or edited, sorted
  gate::IncludeGraph includes;     ///< of the change's whole source
  gate::Rules for_kernels;         ///< what follows from the kernels and their budgets
  std::vector<std::string> notes;
};

/// By path.
using Digests = std::map<std::string, std::string>;

Digests read_source(const store::Files& files, const std::string& snapshot, gate::IncludedNames* includes) {
  const auto blob = files.find_blob(snapshot);
  if (!blob) throw FarmFault("the snapshot " + snapshot + " is missing");
  Digests digests;
  source::read_contents(*blob, [&](const source::Content& content) {
    digests[content.path] += os::sha256(content.bytes);
    if (includes == nullptr) return;
    auto& names = (*includes)[content.path];
    // A symbolic link counts as including its target.
    if (content.is_link) names.emplace_back(content.bytes);
    std::ranges::move(gate::included_names(content.bytes), std::back_inserter(names));
  });
  return digests;
}

/// Reads both snapshots. Throws FarmFault.
SourceChanges changes_between(const store::Files& files, const std::string& base_snapshot,
                              const std::string& snapshot) {
  SourceChanges changes;
  if (snapshot == base_snapshot) return changes;
  auto before = read_source(files, base_snapshot, nullptr);
  gate::IncludedNames includes;
  const auto now = read_source(files, snapshot, &includes);
  std::set<std::string> deleted;
  for (const auto& [path, digest] : before) {
    if (!now.contains(path)) includes[*deleted.insert(path).first];
  }
  changes.includes = gate::IncludeGraph(includes);
  // A file that includes a deleted one has changed too.
  const auto includers = changes.includes.with_includers(deleted);
  for (const auto& [path, digest] : now) {
    if (before[path] != digest || includers.contains(path)) changes.files.push_back(path);
  }
  return changes;
}

/// Reads the snapshots and the kernels, which may take long. Throws FarmFault.
SourceChanges changes_of(store::Database& database, const store::Files& files, Id run) {
  const auto gate = database.read([&](Connection& db) { return store::find_gate(db, run); });
  if (!gate) return {};
  const auto record = database.read([&](Connection& db) { return store::get_run(db, run); });
  auto changes = gate->base_run ? changes_between(files, gate->terms.base_snapshot, record.snapshot) : SourceChanges{};
  database.read([&](Connection& db) {
    if (!store::plan_of(db, run)) return;
    const auto budgets = RunSpec(store::request_of(db, run)).config.budgets;
    const auto review = review_runs(db, run, gate->base_run, budgets);
    changes.for_kernels = {.kernel_changes = review.changes(gate::kMostKernelChanges),
                           .over_budget = review.excesses(),
                           .has_budgets = !budgets.empty()};
    changes.notes = review.unused_patterns();
  });
  return changes;
}

/// The run to submit for a gate's base, and an existing one that makes that needless.
struct BaseRun {
  store::Origin origin;
  store::RunRequest request;
  std::vector<ToolkitVersion> new_toolkits;
  std::optional<Id> run;
};

/// A toolkit that the config names is the project's own choice, and never advisory.
std::vector<ToolkitVersion> new_toolkits_of(Connection& db, Id id, const Run& run, const std::string& base) {
  if (store::plan_of(db, id).value().expectations.named_toolkits) return {};
  std::set<ToolkitVersion> toolkits;
  each_build(run, [&](const BuildResult& build) { toolkits.insert(build.toolkit); });
  std::erase_if(toolkits, [&](ToolkitVersion v) { return !store::is_new_toolkit(db, v, run.project, base); });
  return {toolkits.begin(), toolkits.end()};
}

BaseRun plan_base_run(Connection& db, Id id) {
  const auto record = store::get_run(db, id);
  const auto run = load_run(db, record);
  const auto terms = store::find_gate(db, id).value().terms;
  // Only a trusted run may be reused as the base of another change.
  BaseRun base{.origin = {.project = record.project,
                          .repo = record.repo,
                          .ref = terms.base,
                          .commit = terms.base_commit,
                          .snapshot = terms.base_snapshot,
                          .trusted = true,
                          .submitter = record.submitter},
               .request = store::request_of(db, id),
               .new_toolkits = new_toolkits_of(db, id, run, terms.base)};
  base.request.build = terms.base_build.value();
  base.request.gpus = true;
  for (const auto& candidate : store::runs_like(db, base.origin, base.request)) {
    if (base.run || candidate.id == id) continue;
    const auto known = load_run(db, candidate);
    // Without the base's figures, an old excess would count as new.
    const auto is_unmeasured = [](const Cell& cell) { return cell.status == Status::pass && !cell.kernel_totals; };
    if (std::ranges::any_of(known.cells, is_unmeasured) && !RunSpec(base.request).config.budgets.empty()) continue;
    if (gate::serves_as_base(known, run, base.new_toolkits)) base.run = candidate.id;
  }
  base.origin.trusted = terms.base_trusted;
  return base;
}

/// The builds of a change that weren't made with its base's choices. Its run may be from before it had a gate.
std::vector<std::string> built_otherwise(Connection& db, Id id) {
  const auto gate = store::find_gate(db, id).value();
  if (!gate.base_run) return {};
  const auto run = load_run(db, store::get_run(db, id));
  const auto base = load_run(db, store::get_run(db, *gate.base_run));
  // Both sides have the same folder, though a run of an earlier release doesn't say so.
  const auto choices = [](const BuildResult& build) {
    auto chosen = choices_in(build.inferred);
    std::erase_if(chosen, [](const Inferred& each) { return each.setting == "subdir"; });
    return chosen;
  };
  std::vector<std::string> keys;
  if (run.state != RunState::done) return keys;
  for (const auto& each : gate::compare(run, base)) {
    if (each.now == nullptr || each.before == nullptr || !was_built(*each.now) || !was_built(*each.before)) continue;
    if (choices(*each.now) != choices(*each.before)) keys.push_back(each.now->key);
  }
  return keys;
}

/// The run, and all that it is judged by. `unchecked` gets what its builds left unread.
gate::PartResult load_for_judging(Connection& db, Id id, const SourceChanges& changes,
                                  gate::UncheckedFiles& unchecked) {
  gate::PartResult all{.run = load_run(db, store::get_run(db, id)), .rules = changes.for_kernels};
  all.rules.expectations = store::plan_of(db, id).value_or(store::RunPlan{}).expectations;
  all.rules.gpus = store::request_of(db, id).gpus;
  const auto gate = store::find_gate(db, id);
  if (!gate) return all;
  all.rules.policy = gate->terms.policy;
  all.rules.new_toolkits = gate->new_toolkits;
  if (!gate->base_run) return all;
  all.base = load_run(db, store::get_run(db, *gate->base_run));
  unchecked = gate::unchecked_files(all.run, store::compiled_files(db, id), changes.files, changes.includes);
  all.rules.unchecked = unchecked.hidden;
  all.rules.checked = unchecked.read;
  all.rules.same_settings = built_otherwise(db, id).empty();
  return all;
}

gate::Judgement judge_gate(Connection& db, Id id, const SourceChanges& changes) {
  const auto gate = store::find_gate(db, id).value();
  if (gate.base_run) apply_minimum_against(db, id, *gate.base_run);
  gate::UncheckedFiles unchecked;
  const auto [run, base, rules] = load_for_judging(db, id, changes, unchecked);
  auto judgement = gate::judge(run, base ? &*base : nullptr, rules);
  judgement.notes.insert(judgement.notes.end(), changes.notes.begin(), changes.notes.end());
  if (!gate.base_run) return judgement;

  const auto dropped = gate::no_longer_compiled(run, store::compiled_files(db, id),
                                                store::compiled_files(db, *gate.base_run), gate.terms.deleted);
  std::erase_if(unchecked.unused, [&](const std::string& file) { return std::ranges::binary_search(dropped, file); });
  if (!dropped.empty()) judgement.notes.push_back("still there, but no longer compiled: " + gate::short_list(dropped));
  if (!unchecked.unused.empty() && run.state == RunState::done) {
    judgement.notes.push_back("changed, but no build compiles it: " + gate::short_list(unchecked.unused));
  }
  return judgement;
}

}  // namespace

gate::PartResult part_result(store::Database& database, const store::Files& files, Id run) {
  const auto changes = changes_of(database, files, run);
  return database.read([&](Connection& db) {
    gate::UncheckedFiles unchecked;
    return load_for_judging(db, run, changes, unchecked);
  });
}

void Judge::step() {
  for (const auto run : database_.read(&store::gates_without_base)) choose_base(run);
  for (const auto run : database_.read(&store::gates_to_judge)) judge(run);
}

void Judge::judge(Id run) {
  const auto unlike = database_.read([&](Connection& db) {
    auto keys = built_otherwise(db, run);
    std::erase_if(keys, [&](const std::string& key) { return store::find_build(db, run, key).value().refresh; });
    return keys;
  });
  if (!unlike.empty()) return scheduler_.retry(run, unlike);

  std::optional<SourceChanges> changes;
  gate::Judgement judgement;
  try {
    changes = changes_of(database_, files_, run);
  } catch (const FarmFault& fault) {
    spdlog::error("the sources of run {} can't be compared: {}", run, fault.what());
    judgement.reason = "the server can't read the sources that it is to compare: submit the change again";
    judgement.blockers = {judgement.reason};
  }
  database_.write([&](Connection& db) {
    // Either run may have been retried since.
    if (std::ranges::count(store::gates_to_judge(db), run) == 0) return;
    if (changes) judgement = judge_gate(db, run, *changes);
    store::set_judgement(db, run, judgement);
    spdlog::info("the gate of run {} says {}", run, name_of(judgement.outcome));
  });
  events_.publish(Events::run_topic(run));
}

void Judge::choose_base(Id run) {
  auto base = database_.read([&](Connection& db) { return plan_base_run(db, run); });
  try {
    if (!base.run) base.run = scheduler_.submit(base.origin, RunSpec(base.request));
  } catch (const BadInput& error) {
    spdlog::warn("the base of run {} can't be built, so every failure counts: {}", run, error.what());
  }
  database_.write([&](Connection& db) {
    store::set_base_run(db, run, base.run, base.new_toolkits);
    if (base.run) store::raise_priority(db, *base.run);
  });
  events_.publish(Events::run_topic(run));
}

}  // namespace cufarm::server
