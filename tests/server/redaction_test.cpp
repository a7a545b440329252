#include "common/config/config.hpp"
#include "common/text.hpp"
#include "server/api/routes.hpp"
#include "server/store/database.hpp"
#include "server/store/fixes.hpp"
#include "server/token_admin.hpp"
#include "tests/server/socket.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/test_farm.hpp"

namespace cufarm::test {
namespace {

constexpr auto kConfig = R"(
[build]
nvcc_flags = ["-O2"]
[build.env]
KEY = "k3y-of\u002Dbuild"  # was k3y-of-before
PIN = 4711
FLAGS = "-g -DLICENSE=k3y-<in>&'flags"
FOR_SM = "k3y-for-{sm}"
PLATFORM = "linux-x86_64"
[[variant]]
name = "debug"
env = { OTHER = 'k3y-of-variant' }
)";

/// A public project whose one run was submitted as a path on the server, and whose build tells all that it knows.
struct Indiscreet {
  Indiscreet() {
    auto submission = cells_for("86");
    submission.repo = source.path();
    submission.config = kConfig;
    farm.client().submit(submission);
    farm.configure("blend", R"({"public": true})");
    lease = worker.take();
    key = lease.tasks.at(0).key;
  }

  void fail_with(const std::string& log) {
    worker.client().append_log(lease, key, 0, log);
    auto report = failed(lease.tasks.at(0), told);
    report.findings.at(0).hint = told;
    report.commands = {text::shell_line(std::vector<std::string>{"nvcc", "-DLICENSE=k3y-<in>&'flags"})};
    worker.client().report(lease, report);
  }

  Reply cell(const std::string& rest, std::optional<Role> role = std::nullopt) {
    return farm.get("/runs/1/cells/" + key + rest, role);
  }

  TestFarm farm;
  Tree source{TestFarm::make_project()};
  ScriptedWorker worker{farm, "w"};
  proto::BuildLease lease;
  std::string key;
  std::string told = "-DPIN=4711 k3y-of-build k3y-<in>&'flags k3y-for-86 k3y-of-variant " +
                     (farm.data() / "work").string() + " " + source.path().string() + " is wrong";
};

TEST_CASE("no route shows a public project's env values or the server's paths to an outsider") {
  Indiscreet project;
  project.fail_with(project.told + "\n");
  auto& farm = project.farm;
  server::store::Database(farm.data()).write([&](server::store::Connection& db) {
    const auto& told = project.told;
    server::store::request_fix(db, 1, {});
    server::store::end_fix(db, 1, {.state = FixState::done, .summary = told, .patch = told}, {told});
  });
  const auto elsewhere = server::issue_token(farm.data(), {.role = Role::admin, .project = "other"});
  const auto own = server::issue_token(farm.data(), {.role = Role::read, .project = "blend"});
  const auto ask = [&](const std::string& url, const std::string& token) {
    os::HttpRequest request{.url = url};
    if (!token.empty()) request.headers["Authorization"] = "Bearer " + token;
    return farm.ask(request, std::nullopt);
  };

  const std::vector<std::string> secrets{"k3y", "=4711", "données", project.source.path().filename()};
  int telling = 0;
  for (const auto& route : server::api::routes({})) {
    const bool is_open = route.access == server::api::Access::project || route.pattern == "/runs/{run}";
    if (route.method != "GET" || !is_open || route.pattern.ends_with("/events")) continue;
    // A cell that failed has no kernels.
    const bool may_refuse = text::contains(route.pattern, "/kernel");
    for (const auto* format : {"markdown", "junit", "sarif"}) {
      auto url = std::string(route.pattern) + "?q=wrong&card=86";
      for (const auto& [name, value] : std::map<std::string, std::string>{
               {"{run}", "1"}, {"{base}", "1"}, {"{key}", project.key}, {"{project}", "blend"}, {"{format}", format}}) {
        url = text::replace_all(url, name, value);
      }
      INFO(url);
      for (const auto& token : {std::string(), elsewhere, farm.token(Role::worker)}) {
        const auto reply = ask(url, token);
        if (!may_refuse) CHECK(reply.status == (route.pattern.ends_with("/patch") ? 403 : 200));
        for (const auto& secret : secrets) {
          CHECK_THAT(reply.body, !ContainsSubstring(secret));
        }
      }
      CHECK(ask(url, own).body == ask(url, farm.token(Role::read)).body);
      if (text::contains(ask(url, own).body, "k3y")) ++telling;
    }
  }
  CHECK(telling >= 24);

  const Socket stream(farm);
  stream.send("GET /api/v1/runs/1/events HTTP/1.1\r\n\r\n");
  CHECK_THAT(stream.read("counts"), ContainsSubstring(R"("repo":null)"));
}

TEST_CASE("an outsider's config has every setting but the env values, and a build keeps its identity") {
  Indiscreet project;
  project.fail_with("");
  const auto cell = project.cell("");
  const auto config = parse_config(cell.at("/config"), "cufarm.toml");
  CHECK(config.build.nvcc_flags == std::vector<std::string>{"-O2"});
  CHECK(config.build.env.at("PIN") == "***");
  CHECK(config.variants.at(0).name == "debug");
  CHECK(config.variants.at(0).env.at("OTHER") == "***");
  CHECK(cell.at("/key") == project.key);
  CHECK(cell.at("/platform") == "linux-x86_64");
  CHECK(cell.at("/findings/0/message").ends_with("* is wrong"));
  CHECK(project.cell("", Role::read).at("/config") == kConfig);
}

TEST_CASE("a secret in a log can't be had in parts, by a search, or while it is being written") {
  Indiscreet project;
  // The secret lies across the end of each piece in which a log may be read.
  const std::string padding((1 << 20) - 5, '\n');
  project.worker.client().append_log(project.lease, project.key, 0, padding + "k3y-of-bui");
  CHECK(project.cell("/log").body.substr(padding.size()) == "**********");

  project.fail_with(padding + "k3y-of-build.\n");
  CHECK(project.cell("/log").body.substr(padding.size()) == "************.\n");
  CHECK(project.cell("/log?offset=" + std::to_string(padding.size() + 8)).body == "****.\n");
  CHECK(project.cell("/log/search?q=k3y").at("/matches") == "[]");
  CHECK(project.cell("/log/search?q=k3y", Role::read).each("/matches", "text") == "k3y-of-build.");
}

}  // namespace
}  // namespace cufarm::test
