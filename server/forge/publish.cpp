#include "server/forge/publish.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/diagnosis/causes.hpp"
#include "common/gate/builds.hpp"
#include "common/os/crypto.hpp"
#include "common/os/url.hpp"
#include "common/report/messages.hpp"
#include "server/forge/fix_request.hpp"
#include "server/gate/terms.hpp"
#include "server/store/outbox.hpp"

namespace cufarm::server::forge {
namespace {

using store::Check;
using store::Connection;
using store::Forge;
using store::MessageKind;

Run run_with_id(Connection& db, store::Id run) { return load_run(db, store::get_run(db, run)); }

StatusState state_of(Verdict verdict) {
  return verdict == Verdict::pass   ? StatusState::pass
         : verdict == Verdict::fail ? StatusState::fail
                                    : StatusState::error;
}

std::string verdict_line(const Run& run) {
  std::string cause;
  each_build(run, [&](const BuildResult& build) {
    if (cause.empty() && build.required && gate::works(build) == false)
      cause = gate::cause_of(gate::first_error(build));
  });
  return run.verdict_reason.value_or("") + (cause.empty() ? "" : ": " + cause);
}

CommitStatus status_of(Connection& db, const Forge& forge, const Check& check) {
  if (!check.run) {
    const auto url = forge.farm_url + "/projects/" + os::percent_encode(forge.project);
    if (check.is_live()) return {StatusState::queued, "queued", url};
    return {StatusState::cancelled, "not built: it was replaced or closed", url};
  }
  const auto run = run_with_id(db, *check.run);
  const auto url = forge.farm_url + "/runs/" + run.id;
  const bool gated = check.change.is_gated();
  if (run.state == RunState::cancelled && !(gated && run.gate == Verdict::pass)) {
    return {StatusState::cancelled, check.is_live() ? "cancelled" : "cancelled: it was replaced or closed", url};
  }
  if (gated && run.gate) return {state_of(*run.gate), run.gate_reason.value_or(""), url};
  if (!gated && run.verdict) return {state_of(*run.verdict), verdict_line(run), url};
  return {StatusState::running, "building", url};
}

void publish_status(Connection& db, const Forge& forge, const std::string& key, const Check& reported, Time now) {
  auto status = status_of(db, forge, reported);
  status.pipeline = reported.pipeline;
  store::put_message(
      db, {.project = forge.project_id, .kind = MessageKind::status, .key = key, .payload = proto::encode(status)},
      now);
}

/// Every status of a pipeline counts, and none can be deleted. So when a request gets a new target, the old target's
/// status copies the new one's: it must neither block the request nor pass early.
void publish_pipeline_statuses(Connection& db, const Forge& forge, const Check& check, Time now) {
  const auto checks = store::gated_checks_of_head(db, check);
  const auto present = std::ranges::find_if(checks, &Check::is_live);
  std::set<std::string> keys;
  for (const auto& other : checks) keys.insert(other.status_key.value());
  for (const auto& key : keys) {
    const auto reported = store::check_for_status(db, forge.project_id, key);
    publish_status(db, forge, key, reported.is_live() || present == checks.end() ? reported : *present, now);
  }
}

void publish_comment(Connection& db, const Forge& forge, const Check& check, Time now) {
  const auto key = std::to_string(check.change.request->number);
  auto run = run_with_id(db, check.run.value());
  // Only a new comment notifies, so the first one waits until it has something to say.
  if (!run.gate && !store::has_message(db, forge.project_id, MessageKind::comment, key)) return;
  if (run.gate == Verdict::fail && !run.fix && check.is_live() && !store::fix_its_of(db, *check.run).empty())
    store::request_fix(db, *check.run, {.for_gate = true, .only_new = true});
  run.causes = diagnosis::causes_of(run.cells, run.shipped);
  const auto advisory = check.own_run ? std::optional(run_with_id(db, *check.own_run)) : std::nullopt;
  const auto markdown = gate::comment(std::move(run), advisory ? &*advisory : nullptr, forge.farm_url);
  store::put_message(
      db, {.project = forge.project_id, .kind = MessageKind::comment, .key = key, .payload = proto::encode(markdown)},
      now);
}

}  // namespace

std::optional<std::string> status_key_of(const Forge& forge, const Change& change) {
  const bool has_pipelines = adapter_of(forge.kind).info.has_pipelines;
  StatusKey key{change.commit, std::string(proto::kGateStatus), has_pipelines ? short_ref(change.ref) : ""};
  // A status belongs to a commit, so each way of judging it needs its own name: a pass under the commit's own config,
  // or against another branch, must not open this branch's gate.
  if (!change.is_gated()) {
    // This status would join the pipeline of the branch's request, and count for its merge.
    if (has_pipelines && change.ref != branch_ref(forge.default_branch)) return std::nullopt;
    key.name += " (push)";
  } else if (change.base != forge.default_branch) {
    key.name += "/" + change.base;
  }
  return proto::encode(key);
}

void publish_check(Connection& db, const Check& check, Time now) {
  const auto forge = store::find_forge(db, check.project).value();
  if (adapter_of(forge.kind).info.has_pipelines && check.change.is_gated()) {
    publish_pipeline_statuses(db, forge, check, now);
  } else if (const auto& key = check.status_key) {
    publish_status(db, forge, *key, store::check_for_status(db, check.project, *key), now);
  }
  if (check.change.request) {
    const auto reported = store::check_for_comment(db, check.project, check.change.subject());
    if (reported && reported->id == check.id) publish_comment(db, forge, check, now);
  }
  store::mark_published(db, check.id);
}

void publish_branch_run(Connection& db, store::Id id, Time now) {
  store::forget_ended_run(db, id);
  const auto forge = store::find_forge(db, store::get_run(db, id).project);
  if (!forge) return;
  const auto project = forge->project_id;
  const auto runs =
      store::list_runs(db, {.project = project, .default_branch = true, .done = true, .before = id + 1}, 1);
  if (runs.empty() || runs.front().id != id) return;

  auto run = load_run(db, runs.front());
  const auto known = store::branch_state(db, project);
  request_fix_for_toolkit(db, *forge, run, known);
  const auto is_unchanged = [&](const BuildResult& build) {
    const auto works = gate::works(build);
    return !works || !store::set_branch_result(db, project, id, build, *works);
  };
  std::erase_if(run.cells, is_unchanged);
  std::erase_if(run.shipped, is_unchanged);

  const auto notice = gate::notice(run, known, forge->farm_url);
  if (!notice || forge->notify_url.empty()) return;
  // A retried run may give a second notice, which must not replace the first.
  const auto key = fmt::format("{} {}", id, os::sha256(*notice));
  store::put_message(
      db, {.project = project, .kind = MessageKind::notice, .key = key, .payload = proto::encode(*notice)}, now);
}

}  // namespace cufarm::server::forge
