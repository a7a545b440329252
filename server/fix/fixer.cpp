#include "server/fix/fixer.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/source/patch.hpp"
#include "server/base/refusal.hpp"
#include "server/gate/terms.hpp"

namespace cufarm::server {
namespace {

using store::Connection;
using store::Id;

constexpr std::string_view kConfig = "cufarm.toml";

/// A request's author isn't asked to mend what the base has too.
std::vector<std::string> inherited_findings(Connection& db, const store::FixRecord& record) {
  const auto gate = record.terms.only_new ? store::find_gate(db, record.run) : std::nullopt;
  if (!gate || !gate->base_run) return {};
  std::set<std::string> known;
  const auto base = load_run(db, store::get_run(db, *gate->base_run));
  each_build(base, [&](const BuildResult& build) {
    for (const auto& finding : build.findings) known.insert(finding.fingerprint);
  });
  return {known.begin(), known.end()};
}

/// As trusted as the run, and under a ref that no branch or release can have.
store::Origin origin_of_trial(Connection& db, const store::FixRecord& record) {
  const auto run = store::get_run(db, record.run);
  return {.project = run.project,
          .repo = run.repo,
          .ref = fmt::format("fix for run {} (edited)", run.id),
          .trusted = run.trusted,
          .submitter = run.submitter,
          .cache_namespace = store::cache_namespace_of(db, run.id),
          .scheduled = record.terms.for_gate || record.terms.new_toolkit.has_value()};
}

}  // namespace

void Fixer::step() {
  for (const auto trial : database_.read(&store::unwanted_trials)) {
    try {
      scheduler_.cancel(trial);
    } catch (const Refusal&) {
      spdlog::debug("run {} had ended before it was cancelled", trial);
    }
  }
  for (auto& record : database_.read(&store::due_fixes)) {
    std::optional<std::string> fault;
    try {
      fault = judge(record);
      if (!fault && start_trial(record)) continue;
    } catch (const std::runtime_error& error) {
      fault = error.what();
    }
    end(record, fault);
  }
}

Run Fixer::load(Id run) {
  return database_.read([&](Connection& db) { return load_run(db, store::get_run(db, run)); });
}

fs::path Fixer::snapshot_of(Id run) {
  const auto blob = files_.find_blob(database_.read([&](Connection& db) { return store::get_run(db, run).snapshot; }));
  if (!blob) throw FarmFault(fmt::format("the source of run {} is missing", run));
  return *blob;
}

std::optional<std::string> Fixer::judge(store::FixRecord& record) {
  auto& search = record.search;
  if (record.awaited == record.run) search.best = record.run;
  search.inherited = database_.read([&](Connection& db) { return inherited_findings(db, record); });
  const auto ended = load(record.awaited);
  const auto best = load(search.best);
  if (auto reason = fix::why_inconclusive(ended, best)) return reason;
  if (record.awaited != record.run) {
    fix::judge_trial(search, best, ended,
                     database_.read([&](Connection& db) { return store::fix_its_of(db, record.awaited); }));
  }
  return std::nullopt;
}

bool Fixer::start_trial(store::FixRecord& record) {
  auto& search = record.search;
  const auto fix_its = database_.read([&](Connection& db) { return store::fix_its_of(db, search.best); });
  if (fix_its.empty()) return false;
  std::set<std::string> paths;
  for (const auto& fix : fix_its) {
    for (const auto& edit : fix.edits) paths.insert(edit.file);
  }
  const auto source = snapshot_of(search.best);
  const auto files = source::read_files(source, paths);
  const auto changed = fix::choose_trial(search, load(search.best), fix_its, files);
  if (changed.empty()) return false;

  const os::TempDir folder(files_.scratch(), "");
  const auto packed = folder.path() / "snapshot";
  const auto snapshot = source::pack_changed(source, changed, packed);
  RunSpec spec(database_.read([&](Connection& db) { return store::request_of(db, search.best); }));
  // A config that came with the submission, or from a gate's base, stays as it is.
  const auto own = files.find(std::string(kConfig));
  if (changed.contains(std::string(kConfig)) && spec.request.config == (own != files.end() ? own->second : "")) {
    spec = spec.with_config(snapshot.config.value_or(""));
    spec.detect(snapshot);
  }
  auto origin = database_.read([&](Connection& db) { return origin_of_trial(db, record); });
  origin.snapshot = snapshot.id;
  const auto trial = scheduler_.submit(origin, spec, packed);
  database_.write([&](Connection& db) { store::await_trial(db, record.run, trial, search); });
  events_.publish(Events::run_topic(record.run));
  return true;
}

void Fixer::end(const store::FixRecord& record, const std::optional<std::string>& fault) {
  const auto& search = record.search;
  const auto settled = search.settled.value_or(search.best);
  Fix fix;
  store::Patches patches;
  try {
    fix = fix::result_of(search, load(record.run), load(settled), fault);
    const auto files_of = [&](Id run) {
      return search.files().empty() ? source::Contents() : source::read_files(snapshot_of(run), search.files());
    };
    const auto before = files_of(record.run);
    const auto proven = files_of(settled);
    const auto decided = files_of(search.best);
    const auto& scratch = files_.scratch();
    patches = {source::diff(before, proven, scratch), source::diff(proven, decided, scratch)};
    fix.patch = source::diff(before, proven, scratch, true);
    fix.offered_patch = source::diff(proven, decided, scratch, true);
  } catch (const FarmFault& error) {
    fix = {.state = FixState::error, .summary = fmt::format("the patch can't be written: {}", error.what())};
  }
  database_.write([&](Connection& db) {
    store::end_fix(db, record.run, fix, patches);
    on_end_(db, record, fix);
  });
  spdlog::info("the fix for run {} has ended: {}", record.run, fix.summary);
  events_.publish(Events::run_topic(record.run));
}

}  // namespace cufarm::server
