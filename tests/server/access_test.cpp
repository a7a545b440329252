#include <fmt/core.h>

#include "common/text.hpp"
#include "proto/json.hpp"
#include "server/api/routes.hpp"
#include "server/store/tokens.hpp"
#include "server/token_admin.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/test_farm.hpp"

namespace cufarm::test {
namespace {

using namespace std::chrono_literals;

// Who may call each route, for the private project "blend". A new route needs a line here.
//   -        no token
//   w r s a  a worker, read, submit or admin token
//   R S A    the same, scoped to blend
//   x        an admin's token that is scoped to another project
const std::map<std::string, std::string> kWhoMay{
    {"GET /healthz", "-wrsaRSAx"},
    {"GET /runs/{run}", "-rsaRSA"},  // without a token it is the dashboard's empty page
    {"GET /api/v1/openapi.yaml", "-wrsaRSAx"},
    {"GET /api/v1/session", "-wrsaRSAx"},
    {"POST /api/v1/session", "-wrsaRSAx"},
    {"DELETE /api/v1/session", "-wrsaRSAx"},
    {"POST /api/v1/runs", "saSA"},
    {"POST /api/v1/snapshots", "saSAx"},
    {"GET /api/v1/runs", "-wrsaRSAx"},
    {"GET /api/v1/runs/{run}", "rsaRSA"},
    {"POST /api/v1/runs/{run}/cancel", "saSA"},
    {"POST /api/v1/runs/{run}/retry", "saSA"},
    {"POST /api/v1/runs/{run}/override", "aA"},
    {"GET /api/v1/runs/{run}/events", "rsaRSA"},
    {"GET /api/v1/runs/{run}/reports/{format}", "rsaRSA"},
    {"POST /api/v1/runs/{run}/fix", "saSA"},
    {"GET /api/v1/runs/{run}/patch", "rsaRSA"},
    {"GET /api/v1/runs/{run}/compare/{base}", "rsaRSA"},
    {"GET /api/v1/runs/{run}/cells/{key}", "rsaRSA"},
    {"GET /api/v1/runs/{run}/cells/{key}/log", "rsaRSA"},
    {"GET /api/v1/runs/{run}/cells/{key}/log/lines", "rsaRSA"},
    {"GET /api/v1/runs/{run}/cells/{key}/log/search", "rsaRSA"},
    {"GET /api/v1/runs/{run}/cells/{key}/kernels", "rsaRSA"},
    {"GET /api/v1/runs/{run}/kernels", "rsaRSA"},
    {"GET /api/v1/runs/{run}/kernel-changes", "rsaRSA"},
    {"GET /api/v1/runs/{run}/kernels/{kernel}", "rsaRSA"},
    {"GET /api/v1/runs/{run}/kernels/{kernel}/code", "rsaRSA"},
    {"POST /api/v1/runs/{run}/kernels/{kernel}/code", "saSA"},
    {"GET /api/v1/projects", "-wrsaRSAx"},
    {"GET /api/v1/projects/{project}", "rsaRSA"},
    {"PATCH /api/v1/projects/{project}", "aA"},
    {"GET /api/v1/projects/{project}/history", "rsaRSA"},
    {"GET /api/v1/projects/{project}/compatibility", "rsaRSA"},
    {"GET /api/v1/projects/{project}/badge.svg", "rsaRSA"},
    {"GET /api/v1/projects/{project}/forge", "aA"},
    {"PATCH /api/v1/projects/{project}/forge", "aA"},
    {"DELETE /api/v1/projects/{project}/forge", "aA"},
    {"POST /api/v1/projects/{project}/webhook", ""},  // no token stands in for the signature
    {"POST /api/v1/explain", "rsaRSAx"},
    {"POST /api/v1/inspect", "saSAx"},
    {"GET /api/v1/gpus", "-wrsaRSAx"},
    {"GET /api/v1/toolkits", "rsaRSAx"},
    {"GET /metrics", "rsa"},
    {"GET /api/v1/workers", "rsaRSAx"},
    {"GET /api/v1/queue", "rsaRSAx"},
    {"GET /api/v1/cluster", "rsaRSAx"},
    {"POST /api/v1/worker-tokens", "a"},
    {"POST /api/v1/leases", "wa"},
    {"GET /api/v1/jobs/{job}/snapshot", "wa"},
    {"GET /api/v1/jobs/{job}/base", "wa"},
    {"POST /api/v1/jobs/{job}/progress", "wa"},
    {"POST /api/v1/wanted-toolkits", "wa"},
    {"POST /api/v1/jobs/{job}/heartbeat", "wa"},
    {"POST /api/v1/jobs/{job}/logs/{key}", "wa"},
    {"POST /api/v1/jobs/{job}/reports", "wa"},
    {"POST /api/v1/jobs/{job}/bundles/{sha256}", "wa"},
    {"GET /api/v1/jobs/{job}/bundle", "wa"},
    {"GET /api/v1/jobs/{job}/cache/{entry}", "wa"},
    {"PUT /api/v1/jobs/{job}/cache/{entry}", "wa"},
    {"POST /api/v1/jobs/{job}/smoke-report", "wa"},
    {"POST /api/v1/jobs/{job}/release", "wa"},
};

std::string name_of_route(const server::api::Route& route) { return fmt::format("{} {}", route.method, route.pattern); }

/// Run 1, of "blend", is leased.
class GuardedFarm : public TestFarm {
 public:
  GuardedFarm() {
    const ScriptedWorker worker(*this, "w");
    submit(cells_for("75"));
    lease = worker.take();
  }

  std::string scoped(Role role, const std::string& project) {
    return server::issue_token(data(), {.role = role, .project = project}, {});
  }

  Reply as(const std::string& bearer, os::HttpRequest request) {
    if (!bearer.empty()) request.headers["Authorization"] = "Bearer " + bearer;
    return ask(std::move(request), std::nullopt);
  }

  os::HttpRequest request_for(const server::api::Route& route) const {
    const std::string digest(64, 'a');
    const auto& task = lease.tasks.at(0);
    const std::map<std::string, std::string> values{{"{run}", "1"},        {"{base}", "1"},      {"{project}", "blend"},
                                                    {"{job}", lease.job},  {"{sha256}", digest}, {"{entry}", digest},
                                                    {"{format}", "junit"}, {"{kernel}", "0"},    {"{key}", task.key}};
    const std::map<std::string_view, std::string> bodies{
        {"/api/v1/runs", R"({"project": "blend", "repo": "-"})"},
        {"/api/v1/projects/{project}", "{}"},
        {"/api/v1/runs/{run}/override", R"({"reason": "why not"})"},
        {"/api/v1/jobs/{job}/progress", proto::encode(BuildProgress{.key = task.key})},
        {"/api/v1/jobs/{job}/reports", proto::encode(failed(task))},
        {"/api/v1/jobs/{job}/smoke-report",
         proto::encode(proto::SmokeReport{.outcome = {.status = SmokeStatus::error}})}};
    os::HttpRequest request{.method = std::string(route.method), .url = std::string(route.pattern)};
    for (const auto& [name, value] : values) request.url = text::replace_all(request.url, name, value);
    if (bodies.contains(route.pattern)) request.body = bodies.at(route.pattern);
    if (route.pattern.ends_with("/events")) request.on_body = [](std::string_view) { return false; };
    return request;
  }

  proto::BuildLease lease;
};

bool was_kept_out(const Reply& reply) {
  return reply.status == 401 || reply.status == 403 || text::contains(reply.body, "there is no run") ||
         text::contains(reply.body, "there is no project");
}

TEST_CASE("access: each route admits just those whom the table names") {
  GuardedFarm farm;
  const std::vector<std::pair<char, std::string>> callers{{'-', ""},
                                                          {'w', farm.token(Role::worker)},
                                                          {'r', farm.token(Role::read)},
                                                          {'s', farm.token(Role::submit)},
                                                          {'a', farm.token(Role::admin)},
                                                          {'R', farm.scoped(Role::read, "blend")},
                                                          {'S', farm.scoped(Role::submit, "blend")},
                                                          {'A', farm.scoped(Role::admin, "blend")},
                                                          {'x', farm.scoped(Role::admin, "other")}};
  std::map<std::string, std::string> admitted;
  for (const auto& route : server::api::routes({})) {
    const auto name = name_of_route(route);
    auto& letters = admitted[name];
    for (const auto& [letter, token] : callers) {
      const auto reply = farm.as(token, farm.request_for(route));
      CAPTURE(name, letter, reply.body);
      CHECK(reply.status < 500);
      if (!was_kept_out(reply)) letters += letter;
    }
    CAPTURE(name);
    REQUIRE(kWhoMay.contains(name));
    CHECK(letters == kWhoMay.at(name));
    CHECK(farm.as("cufarm_wrong", farm.request_for(route)).status == 401);
  }
  CHECK(admitted.size() == kWhoMay.size());
}

TEST_CASE("access: a scoped token learns nothing of another private project, and changes no public one") {
  GuardedFarm farm;
  const auto token = farm.scoped(Role::admin, "other");
  const auto get = [&](const std::string& path) { return farm.as(token, {.url = "/api/v1" + path}); };
  CHECK(get("/runs").at("/runs") == "[]");
  const auto own =
      farm.as(token, {.method = "POST", .url = "/api/v1/runs", .body = tar_of(farm.make_project())}).at("/id");
  CHECK(get("/runs").each("/runs", "project") == "other");
  CHECK(get("/projects").each("/projects", "name") == "other");
  CHECK(get("/projects/other/history").each("/runs", "id") == own);
  CHECK(get("/queue?limit=1").each("/runs", "id") == own);
  CHECK(get("/workers").each("/workers", "jobs") == "[]");
  CHECK(farm.get("/workers").each("/workers", "jobs") != "[]");
  CHECK(get("/session").at("/project") == "other");
  CHECK(get("/runs?project=blend").status == 404);
  CHECK(get("/runs/" + own + "/compare/1").status == 404);

  farm.configure("blend", R"({"public": true})");
  CHECK(get("/runs/1").ok());
  for (const auto& route : server::api::routes({})) {
    const auto request = farm.request_for(route);
    if (route.method == "GET" || (!request.url.starts_with("/api/v1/runs") && !text::contains(request.url, "/blend")))
      continue;
    CAPTURE(name_of_route(route));
    CHECK(was_kept_out(farm.as(token, request)));
  }
  CHECK(farm.run("1").state == RunState::running);
}

TEST_CASE("access: a scoped admin can't use another's snapshot, or the server's files and network") {
  GuardedFarm farm;
  const auto token = farm.scoped(Role::admin, "other");
  const proto::Client client(farm.url(), token);
  const Tree source({{"a.tar", tar_of({{"own.cu", ""}})}});
  const auto against = [&](const std::string& snapshot) {
    return client.submit({.base = "main", .base_snapshot = snapshot}, source / "a.tar").id;
  };
  CHECK_THROWS_WITH(against(farm.run("1").snapshot), ContainsSubstring("'base_snapshot' must be"));
  CHECK(farm.run(against(client.store_snapshot(source / "a.tar"))).project == "other");

  CHECK_THROWS_WITH(client.submit({.repo = (source / "a.tar").string()}), ContainsSubstring("path on the server"));
  CHECK_THROWS_WITH(client.submit({.repo = farm.url() + "/a.git"}), ContainsSubstring("isn't a public address"));
  for (const auto* field : {"repo", "api", "notify_url"}) {
    const auto body = fmt::format(R"({{"{}": "{}/a/b"}})", field, farm.url());
    CHECK(farm.as(token, {.method = "PATCH", .url = "/api/v1/projects/other/forge", .body = body}).status == 403);
  }
}

TEST_CASE("access: a worker can touch only the job that it leases") {
  GuardedFarm farm;
  farm.submit(cells_for("86"));
  const auto others = ScriptedWorker(farm, "other").take();
  REQUIRE(others.job != farm.lease.job);
  for (const auto& route : server::api::routes({})) {
    if (!text::contains(route.pattern, "{job}")) continue;
    for (const auto& lease_token : {others.token, std::string("guess"), std::string()}) {
      auto request = farm.request_for(route);
      request.headers[proto::kLeaseHeader] = lease_token;
      CAPTURE(name_of_route(route), lease_token);
      CHECK(farm.ask(request, Role::worker).status == 409);
    }
  }
  const auto client = farm.client(Role::worker);
  CHECK_THROWS(client.report(others, failed(farm.lease.tasks.at(0))));
  CHECK(farm.run("1").cells.at(0).status == Status::pending);
  client.report(farm.lease, passed(farm.lease.tasks.at(0)));
  CHECK(farm.run("1").verdict == Verdict::pass);
}

TEST_CASE("access: a token ends when it expires, and its sessions with it") {
  TestFarm farm;
  server::store::Database database(farm.data());
  server::store::Tokens tokens(database, [&] { return farm.now(); });
  const auto token = tokens.create({.role = Role::read}, 1h);
  const auto status = [&] {
    return farm.ask({.url = "/api/v1/queue", .headers = {{"Cookie", "cufarm_session=" + token.secret}}}, {}).status;
  };
  farm.advance(59min);
  CHECK(status() == 200);
  CHECK(tokens.renew(token.id, 1h));
  farm.advance(59min);
  farm.restart();
  CHECK(status() == 200);
  farm.advance(1min);
  CHECK(status() == 401);
  farm.advance(24h * 8);
  tokens.create({.role = Role::read});
  CHECK_FALSE(tokens.revoke(token.id));
}

TEST_CASE("access: a revoked token gets no job that it waits for, and no more events") {
  TestFarm farm;
  const auto revoke_all = [&] {
    for (const auto& token : server::list_tokens(farm.data())) {
      if (token.role != Role::admin) CHECK(server::revoke_token(farm.data(), std::stoll(token.id)));
    }
  };
  auto waiting = ScriptedWorker(farm, "w").wait();
  revoke_all();
  const auto id = farm.submit(cells_for("75"));
  CHECK_THROWS_WITH(waiting.get(), ContainsSubstring("revoked"));

  std::string events;
  const auto listen = [&](std::string_view piece) {
    if (events.empty()) {
      revoke_all();
      farm.client().cancel(id);
    }
    events += piece;
    return !text::contains(events, R"("state":"cancelled")");
  };
  CHECK(farm.ask({.url = "/api/v1/runs/" + id + "/events", .on_body = listen}, Role::read).ok());
  CHECK_THAT(events, ContainsSubstring("event: run") && !ContainsSubstring(R"("state":"cancelled")"));
}

}  // namespace
}  // namespace cufarm::test
