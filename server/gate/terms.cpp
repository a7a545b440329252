#include "server/gate/terms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "common/config/config.hpp"
#include "common/config/detect.hpp"
#include "server/store/builds.hpp"
#include "server/store/fixes.hpp"

namespace cufarm::server {
namespace {

std::optional<std::string> spelling_of(std::optional<store::Id> run) {
  return run ? std::optional(std::to_string(*run)) : std::nullopt;
}

void add_gate(store::Connection& db, store::Id id, Run& run) {
  const auto gate = store::find_gate(db, id);
  if (!gate) return;
  const auto& terms = gate->terms;
  run.gate_details = {.policy = terms.policy,
                      .base = terms.base,
                      .base_commit = terms.base_commit,
                      .base_run = spelling_of(gate->base_run),
                      .advisory_run = spelling_of(terms.advisory_run),
                      .request = terms.request,
                      .notes = terms.notes,
                      .overridden = gate->overridden};
  if (gate->judgement) gate::show_judgement(run, *gate->judgement);
  if (const auto& overridden = gate->overridden) {
    run.gate = Verdict::pass;
    run.gate_reason = fmt::format("overridden by {}: {}", overridden->by, overridden->reason);
  }
}

}  // namespace

void set_terms(store::GateTerms& terms, RunSpec& spec, const source::Snapshot& change, const source::Snapshot& base) {
  terms.base_snapshot = base.id;
  std::ranges::set_difference(base.files, change.files, std::back_inserter(terms.deleted));
  if (change.config != base.config) {
    terms.notes.emplace_back("this changes cufarm.toml, and the gate goes by the base's until it is merged");
  }

  const auto& build = spec.config.build;
  try {
    terms.base_build = detect_build(build, base.files, base.extensions, base.includes);
  } catch (const BadInput& error) {
    terms.notes.push_back(fmt::format("the base can't be built, so every failure counts: {}", error.what()));
    return spec.detect(change);
  }
  spec.request.build = detect_build_like(*terms.base_build, build, change.files, change.extensions, change.includes);
}

Run load_run_head(store::Connection& db, const store::RunRecord& record) {
  Run run{.id = std::to_string(record.id),
          .project = record.project,
          .state = record.state,
          .verdict = record.verdict,
          .verdict_reason = record.verdict_reason,
          .repo = record.repo,
          .ref = record.ref,
          .commit = record.commit,
          .snapshot = record.snapshot,
          .trusted = record.trusted,
          .created_at = rfc3339(record.created_at),
          .finished_at = record.finished_at ? std::optional(rfc3339(*record.finished_at)) : std::nullopt};
  add_gate(db, record.id, run);
  return run;
}

Run load_run(store::Connection& db, const store::RunRecord& record) {
  auto run = load_run_head(db, record);
  run.fix = store::fix_of(db, record.id);
  auto results = store::results_of(db, record.id);
  run.cells = std::move(results.cells);
  run.shipped = std::move(results.shipped);
  each_build(run, [&](const BuildResult& build) {
    for (const auto& each : build.inferred) {
      if (std::ranges::count(run.inferred, each) == 0) run.inferred.push_back(each);
    }
  });
  return run;
}

}  // namespace cufarm::server
