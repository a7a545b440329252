#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "common/inspect/inventory.hpp"
#include "common/text.hpp"
#include "proto/json.hpp"
#include "server/api/routes.hpp"
#include "server/kernels/table.hpp"
#include "server/store/database.hpp"
#include "server/store/fixes.hpp"
#include "server/store/forges.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/test_farm.hpp"

// Checks that proto/openapi.yaml, the route table and the server's real replies agree.

namespace cufarm::test {
namespace {

const YAML::Node& document() {
  static const auto loaded = YAML::LoadFile(source_dir() / "proto/openapi.yaml");
  return loaded;
}

YAML::Node resolved(const YAML::Node& node) {
  if (!node["$ref"]) return node;
  const auto steps = text::split(node["$ref"].Scalar(), "/");
  return resolved(document()[steps.at(1)][steps.at(2)][steps.at(3)]);
}

struct Operation {
  std::string method;
  std::string path;
  std::string access;
  YAML::Node responses;

  std::string name() const { return method + " " + path; }
};

std::vector<Operation> operations() {
  const std::vector<std::pair<std::string, std::string>> methods{
      {"get", "GET"}, {"post", "POST"}, {"put", "PUT"}, {"patch", "PATCH"}, {"delete", "DELETE"}};
  std::vector<Operation> all;
  for (const auto& path : document()["paths"]) {
    for (const auto& [key, method] : methods) {
      if (const auto operation = path.second[key]) {
        all.push_back({method, path.first.Scalar(), operation["x-access"].Scalar(), operation["responses"]});
      }
    }
  }
  return all;
}

bool lists(const YAML::Node& choices, const std::string& wanted) {
  if (choices.IsScalar()) return choices.Scalar() == wanted;
  return std::any_of(choices.begin(), choices.end(),
                     [&](const YAML::Node& choice) { return (choice.IsNull() ? "null" : choice.Scalar()) == wanted; });
}

void collect_properties(const YAML::Node& schema, std::map<std::string, YAML::Node>& properties) {
  for (const auto& part : schema["allOf"]) collect_properties(resolved(part), properties);
  for (const auto& property : schema["properties"]) properties.emplace(property.first.Scalar(), property.second);
}

std::string type_of(const boost::json::value& value) {
  if (value.is_number()) return "integer";
  return value.is_bool() ? "boolean" : boost::json::to_string(value.kind()).data();
}

/// Stricter than JSON Schema, in that each field must be described.
void check_shape(const boost::json::value& value, const YAML::Node& given, const std::string& place) {
  const auto schema = resolved(given);
  CAPTURE(place);
  if (schema["oneOf"]) return check_shape(value, schema["oneOf"][value.is_null() ? 1 : 0], place);
  if (schema["type"]) CHECK(lists(schema["type"], type_of(value)));
  if (schema["enum"]) CHECK(lists(schema["enum"], value.is_null() ? "null" : value.as_string().c_str()));
  if (value.is_array()) {
    for (const auto& item : value.get_array()) check_shape(item, schema["items"], place + "[]");
  }
  std::map<std::string, YAML::Node> properties;
  collect_properties(schema, properties);
  const auto others = schema["additionalProperties"];
  if (!value.is_object() || (properties.empty() && !others)) return;
  for (const auto& field : value.get_object()) {
    const std::string name(field.key());
    CAPTURE(name);
    REQUIRE((properties.contains(name) || others));
    check_shape(field.value(), properties.contains(name) ? properties.at(name) : others,
                std::string(place).append(".").append(name));
  }
}

/// A farm in which every route has something to show: run 1 is done, and run 2 has a gate, a job leased and one queued.
class BusyFarm : public TestFarm {
 public:
  BusyFarm() {
    const ScriptedWorker worker(*this, "w");
    auto submission = cells_for("75,86");
    submission.shipped = true;
    submit(submission);
    worker.drain([](const proto::Task& task) {
      auto report = task.sm == Sm{75} ? failed(task) : passed(task);
      report.kernel_totals = {1, 0, 128};
      report.kernels = proto::pack_kernels(std::vector<Kernel>{{{}, "fill()", "a.cu"}});
      report.coverage = {{"75", Start::jit}};
      report.artifacts = {{"blend", report.coverage}};
      report.sources = {1, 2, {"old.cu"}};
      report.thrust = "2.8.2";
      if (task.sm == Sm{75}) report.minimum = {Sm{90}, ToolkitVersion{13, 0}};
      for (auto& finding : report.findings) finding.remedy.emplace(), finding.excerpt.emplace();
      return report;
    });
    const Tree base({{"base.tar", tar_of(make_project())}});
    submission.base = "main";
    submission.base_snapshot = client().store_snapshot(base / "base.tar");
    submit(submission);
    server::store::Forge nowhere{{.kind = "github", .api = "none://forge"}};
    nowhere.project = "blend";
    nowhere.default_branch = "main";
    server::store::Database(data()).write([&](server::store::Connection& db) {
      server::store::save_forge(db, nowhere, std::chrono::floor<std::chrono::milliseconds>(now()));
      const Fix fix{.state = FixState::done, .fixed = {{}}, .left = {{}}, .backed_out = {{}}, .proof = {{}}};
      for (const auto run : {1, 2}) {
        server::store::request_fix(db, run, {});
        server::store::end_fix(db, run, fix, {});
      }
    });
    lease_ = worker.take();
    worker.client().append_log(lease_, lease_.tasks[0].key, 0, "a.cu(1): error: no\n");
  }

  os::HttpRequest request_for(const Operation& operation, const std::string& run) const {
    auto path = operation.path;
    const std::map<std::string, std::string> values{{"{run}", run},
                                                    {"{base}", "2"},
                                                    {"{project}", "blend"},
                                                    {"{job}", lease_.job},
                                                    {"{sha256}", "0"},
                                                    {"{entry}", "0"},
                                                    {"{format}", "junit"},
                                                    {"{kernel}", server::kernel_id("fill()")},
                                                    {"{key}", lease_.tasks[0].key}};
    for (const auto& [name, value] : values) path = text::replace_all(path, name, value);
    if (text::contains(path, "/kernel")) {
      // Only run 1's cell for sm_86 was measured.
      path = text::replace_all(text::replace_all(path, "runs/2/", "runs/1/"), ":75:", ":86:");
      path += "?base=1&key=" + text::replace_all(lease_.tasks[0].key, ":75:", ":86:");
    } else if (operation.method == "GET") {
      path += "?q=error&card=T4";
    }
    os::HttpRequest request{.method = operation.method, .url = path, .headers = {{proto::kLeaseHeader, lease_.token}}};
    if (path.ends_with("/events?q=error&card=T4")) request.on_body = [](std::string_view) { return false; };
    return request;
  }

 private:
  proto::BuildLease lease_;
};

TEST_CASE("openapi.yaml and the route table have the same routes and access rules") {
  std::set<std::string> described;
  for (const auto& operation : operations()) described.insert(operation.name() + " " + operation.access);
  std::set<std::string> served;
  for (const auto& route : server::api::routes({})) {
    served.insert(std::string(route.method) + " " + std::string(route.pattern) + " " +
                  std::string(name_of(route.access)));
  }
  CHECK(described == served);
  CHECK(TestFarm().get("/openapi.yaml", std::nullopt).body == os::read_file(source_dir() / "proto/openapi.yaml"));
}

TEST_CASE("Each route answers in the shape that openapi.yaml gives") {
  BusyFarm farm;
  std::vector<std::pair<Operation, os::HttpRequest>> calls;
  const std::map<std::string, std::string> bodies{
      {"POST /api/v1/session", R"({"token": ")" + farm.token(Role::read) + R"("})"},
      {"POST /api/v1/runs", tar_of(TestFarm::make_project())},
      {"POST /api/v1/runs/{run}/cancel", ""},
      {"POST /api/v1/runs/{run}/retry", ""},
      {"POST /api/v1/runs/{run}/fix", ""},
      {"POST /api/v1/worker-tokens", ""},
      {"POST /api/v1/runs/{run}/override", R"({"reason": "why not"})"},
      {"POST /api/v1/snapshots", tar_of(TestFarm::make_project())},
      {"PATCH /api/v1/projects/{project}", "{}"},
      {"POST /api/v1/explain", "a.cu(3): error: identifier \"x\" is undefined\n"},
      {"POST /api/v1/leases", proto::encode(proto::LeaseRequest{.worker = "w", .toolkits = {offer_of("12.9")}})}};
  for (const auto& operation : operations()) {
    if (operation.method != "GET") continue;
    for (const auto* run : {"1", "2"}) calls.emplace_back(operation, farm.request_for(operation, run));
  }
  for (const auto& operation : operations()) {
    if (!bodies.contains(operation.name())) continue;
    calls.emplace_back(operation, farm.request_for(operation, "2")).second.body = bodies.at(operation.name());
  }

  for (const auto& [operation, request] : calls) {
    const auto reply = farm.ask(request);
    CAPTURE(operation.name(), reply.body);
    const auto response = operation.responses[std::to_string(reply.status)];
    REQUIRE(response);
    if (reply.status == 204) continue;
    const auto type = text::split(reply.headers.at("content-type"), ";").at(0);
    const auto content = resolved(response)["content"];
    REQUIRE((content[type] || content["*/*"]));
    if (type == "application/json") check_shape(reply.json(), content[type]["schema"], "");
  }
}

// That route starts the cufarm binary, which this suite does without.
TEST_CASE("An inspection has the shape that openapi.yaml gives") {
  const Tree tree({{"k.ptx", ".version 8.0\n.target sm_80\n.entry fill() { ret; }\n"}, {"empty.so", ""}});
  const auto inspection = coverage::inspection_of(inspect::take_inventory({tree.path()}), std::vector<Sm>{{75}});
  REQUIRE((inspection.artifacts.size() == 1 && inspection.unreadable.size() == 1));
  check_shape(proto::to_json(inspection), document()["components"]["schemas"]["Inspection"], "");
}

TEST_CASE("Each route admits just the roles that openapi.yaml names") {
  const std::map<std::string, std::set<Role>> admitted{{"public", {Role::admin, Role::submit, Role::read}},
                                                       {"read", {Role::admin, Role::submit, Role::read}},
                                                       {"submit", {Role::admin, Role::submit}},
                                                       {"worker", {Role::admin, Role::worker}},
                                                       {"admin", {Role::admin}}};
  const std::vector<std::optional<Role>> callers{std::nullopt, Role::read, Role::submit, Role::worker, Role::admin};
  BusyFarm farm;
  const bool is_public = GENERATE(false, true);
  if (is_public) farm.configure("blend", R"({"public": true})");

  for (const auto& operation : operations()) {
    const bool is_list = operation.path == "/api/v1/runs" || operation.path == "/api/v1/projects";
    const bool is_open = operation.access == "anyone" || (operation.access == "public" && (is_public || is_list));
    // These judge a token or a signature themselves.
    if (operation.path.ends_with("/webhook")) continue;
    if (operation.name() == "POST /api/v1/session" || operation.path == "/runs/{run}") continue;
    for (const auto role : callers) {
      const auto reply = farm.ask(farm.request_for(operation, "1"), role);
      CAPTURE(operation.name(), is_public, role ? name_of(*role) : "nobody", reply.status, reply.body);
      if (is_open || (role && admitted.at(operation.access).contains(*role))) {
        CHECK((reply.ok() || reply.status == 400 || reply.status == 409));
      } else {
        CHECK(reply.status == (role ? 403 : 401));
      }
    }
    auto request = farm.request_for(operation, "1");
    request.headers["Authorization"] = "Bearer cufarm_wrong";
    CHECK(farm.ask(request, std::nullopt).status == 401);
  }
}

TEST_CASE("To an anonymous client, a private project looks like none") {
  BusyFarm farm;
  for (const auto& operation : operations()) {
    if (operation.access != "public") continue;
    CAPTURE(operation.name());
    auto missing = farm.request_for(operation, "99");
    missing.url = text::replace_all(missing.url, "/blend", "/other");
    const auto reply = farm.ask(farm.request_for(operation, "1"), std::nullopt);
    CHECK(reply.body == farm.ask(missing, std::nullopt).body);
    CHECK_FALSE(text::contains(reply.body, "blend"));
  }
  CHECK(farm.get("/runs?project=blend", std::nullopt).status == 401);
  CHECK(farm.ask({.url = "/runs/1"}, Role::worker).status == 403);
  CHECK(farm.get("/runs/99").status == 404);

  const auto open = farm.submit({.project = "open"});
  farm.configure("open", R"({"public": true})");
  CHECK(farm.get("/projects", std::nullopt).each("/projects", "name") == "open");
  CHECK(farm.get("/runs", std::nullopt).each("/runs", "id") == open);
  CHECK(farm.get("/runs/" + open + "/compare/1", std::nullopt).status == 401);
}

}  // namespace
}  // namespace cufarm::test
