// A kernel's code is made on request, by a run of its own that has only that cell. Asking again finds that run.

#include <fmt/core.h>

#include "common/gate/builds.hpp"
#include "common/kernels/assembly.hpp"
#include "common/source/patch.hpp"
#include "server/api/handlers.hpp"
#include "server/api/kernels.hpp"
#include "server/base/refusal.hpp"
#include "server/store/builds.hpp"
#include "server/store/gates.hpp"

namespace cufarm::server::api {
namespace {

struct KernelCode {
  std::string state = "absent";  ///< or pending, done or error
  std::optional<std::string> run;
  std::optional<KernelListing> listing;
  std::optional<std::string> problem;
};
BOOST_DESCRIBE_STRUCT(KernelCode, (), (state, run, listing, problem))

struct ListingRun {
  store::Origin origin;
  store::RunRequest request;
};

/// As trusted as the run, and under a ref that no branch or release can have.
ListingRun listing_run_for(const Call& call, store::Connection& db, const store::RunRecord& run,
                           const std::string& key) {
  const auto cell = measured_cell(db, run, key);
  store::KernelReader reader(db);
  const auto kernel = named_kernel(call, reader, {&cell, 1});
  auto request = store::request_of(db, run.id);
  request.matrix.narrow_to(cell);
  request.shipped = request.gpus = false;
  request.listing = {key, kernel.name, kernel.file};
  return {{.project = run.project,
           .repo = run.repo,
           .ref = fmt::format("code of a kernel in run {} (edited)", run.id),
           .snapshot = run.snapshot,
           .trusted = run.trusted,
           .submitter = run.submitter,
           .cache_namespace = store::cache_namespace_of(db, run.id)},
          std::move(request)};
}

KernelCode code_from(store::Connection& db, const ListingRun& wanted) {
  auto runs = store::runs_like(db, wanted.origin, wanted.request);
  if (runs.empty()) return {};
  const auto& run = *std::ranges::max_element(runs, {}, &store::RunRecord::id);
  if (!run.finished_at) return {"pending", id_of(run)};
  const auto build = store::find_build(db, run.id, wanted.request.listing.value().key);
  if (auto listing = build ? store::listing_of(db, build->id) : std::nullopt)
    return {"done", id_of(run), std::move(listing)};
  const auto findings = build ? store::findings_of(db, build->id) : std::vector<Finding>();
  return {.state = "error",
          .run = id_of(run),
          .problem = findings.empty() ? run.verdict_reason : gate::cause_of(&findings.front())};
}

KernelCode find_or_start(const Call& call, const ListingRun& wanted) {
  auto code = call.read([&](store::Connection& db) { return code_from(db, wanted); });
  const bool is_whole = code.listing && !code.listing->problem;
  if (call.request.method != "POST" || code.state == "pending" || is_whole) return code;
  return {"pending", std::to_string(call.farm.scheduler.submit(wanted.origin, RunSpec(wanted.request)))};
}

}  // namespace

http::Response kernel_code(const Call& call) {
  const auto wanted = call.read([&](store::Connection& db) {
    const auto run = call.run(db);
    const auto key = call.request.parameter("key");
    if (!key) throw BadInput("give the cell's 'key'");
    std::vector runs{listing_run_for(call, db, run, *key)};
    const auto base = base_run_of(call, db);
    if (const auto base_key = call.request.parameter("base_key"); base || base_key)
      runs.push_back(listing_run_for(call, db, base.value_or(run), base_key.value_or(*key)));
    return runs;
  });
  const auto code = find_or_start(call, wanted.front());
  const auto base = wanted.size() > 1 ? std::optional(find_or_start(call, wanted.back())) : std::nullopt;
  boost::json::value diffs;
  if (code.listing && base && base->listing) {
    const auto diff_of = [&](const std::string& name, std::vector<AssemblyLine> KernelListing::* lines) {
      return proto::to_json(source::diff({{name, kernels::comparable((*base->listing).*lines)}},
                                         {{name, kernels::comparable((*code.listing).*lines)}},
                                         call.farm.files.scratch()));
    };
    diffs = {{"ptx", diff_of("kernel.ptx", &KernelListing::ptx)},
             {"sass", diff_of("kernel.sass", &KernelListing::sass)}};
  }
  return json(merged(proto::to_json(code), {{"base", proto::to_json(base)}, {"diff", std::move(diffs)}}));
}

}  // namespace cufarm::server::api
