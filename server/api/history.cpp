#include <algorithm>
#include <set>

#include "common/gate/comparison.hpp"
#include "server/api/handlers.hpp"
#include "server/api/queries.hpp"
#include "server/gate/terms.hpp"

// Builds across runs, matched by their keys.

namespace cufarm::server::api {
namespace {

using proto::to_json;
using store::Connection;
using Runs = std::vector<store::RunRecord>;

/// One key, with its build in each of several runs.
struct BuildHistory {
  BuildKey build;
  std::vector<std::optional<Status>> statuses;
  std::vector<std::optional<bool>> works;
};

boost::json::value key_json(const BuildKey& build) {
  auto fields = to_json(build);
  if (!build.sm) fields.at("rdc") = nullptr;
  return fields;
}

/// The keys come in the first run's order, followed by those that the other runs add.
std::vector<BuildHistory> histories_of(Connection& db, const Runs& runs) {
  std::vector<BuildHistory> histories;
  std::map<std::string, std::size_t> index;
  for (std::size_t column = 0; column < runs.size(); ++column) {
    for (const auto& build : store::builds_of(db, runs[column].id)) {
      const auto [entry, is_new] = index.try_emplace(build.key, histories.size());
      if (is_new)
        histories.push_back(
            {build, std::vector<std::optional<Status>>(runs.size()), std::vector<std::optional<bool>>(runs.size())});
      histories[entry->second].statuses[column] = build.status;
    }
    const auto results = store::results_of(db, runs[column].id);
    each_build(results,
               [&](const BuildResult& build) { histories[index.at(build.key)].works[column] = gate::works(build); });
  }
  return histories;
}

/// Chooses the branch on which to look for a build's first failure. Runs of other branches neither start nor end that
/// failure.
class Branches {
 public:
  Branches(Connection& db, const store::RunFilter& filter, const Runs& runs) : filter_(filter), runs_(runs) {
    auto of_default = filter;
    of_default.default_branch = true;
    for (const auto& run : store::list_runs(db, of_default, static_cast<int>(runs.size()))) on_default_.insert(run.id);
  }

  /// Selects the default branch if the build fails there, or else the branch of its latest result if that is a failure.
  std::optional<store::RunFilter> failing(const BuildHistory& history) const {
    auto filter = filter_;
    if (const auto column = latest_result(history, true); column && history.works[*column] == false) {
      filter.default_branch = true;
      return filter;
    }
    const auto column = latest_result(history, false);
    if (!column || history.works[*column] == true) return std::nullopt;
    filter.ref = runs_[*column].ref.value_or("");
    return filter;
  }

 private:
  std::optional<std::size_t> latest_result(const BuildHistory& history, bool on_default) const {
    for (std::size_t column = 0; column < runs_.size(); ++column) {
      if (history.works[column].has_value() && (!on_default || on_default_.contains(runs_[column].id))) return column;
    }
    return std::nullopt;
  }

  const store::RunFilter& filter_;
  const Runs& runs_;
  std::set<store::Id> on_default_;
};

boost::json::value first_failure_of(Connection& db, const Branches& branches, const BuildHistory& history) {
  const auto branch = branches.failing(history);
  if (!branch) return nullptr;
  const auto [first_failing, last_working] = store::first_failure(db, *branch, history.build.key).value();
  const auto run = store::get_run(db, first_failing);
  boost::json::object failure{{"run", id_of(run)}, {"commit", to_json(run.commit)}};
  const auto good = last_working ? store::get_run(db, *last_working).commit : std::nullopt;
  if (good && run.commit && good != run.commit && good != run.parent) failure["bisect_from"] = to_json(good);
  return failure;
}

boost::json::object describe(const gate::Difference& difference) {
  const auto status_of = [](const BuildResult* build) { return build != nullptr ? to_json(build->status) : nullptr; };
  const auto summary = difference.summary();
  boost::json::array findings;
  for (const auto* finding : difference.new_findings) findings.push_back(to_json(*finding));
  return {{"change", to_json(summary.change)},         {"regressions", to_json(summary.regressions)},
          {"required", difference.subject().required}, {"before", status_of(difference.before)},
          {"after", status_of(difference.now)},        {"new_findings", std::move(findings)}};
}

}  // namespace

http::Response get_comparison(const Call& call) {
  return json(call.read([&](Connection& db) -> boost::json::value {
    const auto run = call.run(db);
    const auto base = call.run(db, "base");
    const auto after = load_run(db, run);
    const auto before = load_run(db, base);
    boost::json::array builds;
    for (const auto& difference : gate::compare(after, before)) {
      builds.push_back(merged(key_json(difference.subject()), describe(difference)));
    }
    return {{"run", summary_of(db, run)}, {"base", summary_of(db, base)}, {"builds", std::move(builds)}};
  }));
}

http::Response get_history(const Call& call) {
  return json(call.read([&](Connection& db) -> boost::json::value {
    auto filter = filter_of(call);
    filter.project = call.project(db, call.path.at("project")).id;
    auto runs = store::list_runs(db, filter, call.page_size() + 1);
    const auto cursor = cut_page(runs, call.page_size(), id_of);
    const Branches branches(db, filter, runs);
    boost::json::array builds;
    for (const auto& history : histories_of(db, runs)) {
      builds.push_back(merged(key_json(history.build), {{"statuses", to_json(history.statuses)},
                                                        {"works", to_json(history.works)},
                                                        {"first_failure", first_failure_of(db, branches, history)}}));
    }
    return {{"runs", summaries_of(db, runs)}, {"builds", std::move(builds)}, {"next_cursor", cursor}};
  }));
}

}  // namespace cufarm::server::api
