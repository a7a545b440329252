#include "server/store/fixes.hpp"

#include <fmt/core.h>

#include "server/api/handlers.hpp"
#include "server/api/redaction.hpp"
#include "server/base/refusal.hpp"

namespace cufarm::server::api {

http::Response post_fix(const Call& call) {
  const auto run = call.read([&](store::Connection& db) { return call.run(db); });
  if (run.snapshot.empty()) throw Refusal(Refusal::conflict, fmt::format("run {} has no source to mend", run.id));
  const bool only_new = parse_flag("only_new", call.request.parameter("only_new").value_or("false"));
  auto response = json(proto::to_json(call.write([&](store::Connection& db) {
    store::request_fix(db, run.id, {.only_new = only_new});
    return store::fix_of(db, run.id);
  })));
  call.farm.events.publish(Events::run_topic(run.id));
  response.status = 202;
  return response;
}

http::Response get_patch(const Call& call) {
  const bool offered = parse_flag("offered", call.request.parameter("offered").value_or("false"));
  auto patches = call.read([&](store::Connection& db) {
    const auto run = call.run(db).id;
    const auto fix = store::fix_of(db, run);
    if (!fix) throw Refusal(Refusal::not_found, fmt::format("no fix was asked for run {}", run));
    if (fix->state == FixState::pending)
      throw Refusal(Refusal::conflict, fmt::format("the fix for run {} hasn't ended yet", run));
    return store::patches_of(db, run);
  });
  const auto& patch = offered ? patches.offered : patches.patch;
  if (!may_see_patch(call, patch))
    throw Refusal(Refusal::forbidden, "this patch shows private settings, so it needs a token for its project");
  return http::content("text/x-diff", patch);
}

}  // namespace cufarm::server::api
