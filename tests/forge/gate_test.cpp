#include "proto/json.hpp"
#include "server/store/runs.hpp"
#include "tests/forge/gated_project.hpp"
#include "tests/support/catch.hpp"

// Which runs a gate is decided by, and the ways round it that must stay shut.

namespace cufarm::test {
namespace {

using text::contains;

Run land_on_main(GatedProject& project, const Files& files) {
  const auto commit = project.forge.push("refs/heads/main", files);
  project.announce_push("refs/heads/main", commit);
  return project.run_of(project.outcome(commit, "cufarm (push)"));
}

TEST_CASE("The base is built once, and only if it has no run that serves") {
  GatedProject project(ForgeKind::github, blend("60 old"));
  const auto first = project.run_of(project.outcome(project.propose({{"a.cu", "1"}})));
  CHECK(first.verdict == Verdict::fail);
  CHECK(first.gate == Verdict::pass);
  CHECK(first.gate_details->request->url == project.forge.url() + "/team/blend/pull/1");
  const auto second = project.run_of(project.outcome(project.propose({{"a.cu", "2"}})));
  CHECK(second.gate_details->base_run == first.gate_details->base_run);

  const auto base = land_on_main(project, {{"b.cu", "3"}});
  CHECK(project.run_of(project.outcome(project.propose({{"a.cu", "4"}}))).gate_details->base_run == base.id);

  project.database.write([](server::store::Connection& db) {
    db.run(R"(UPDATE build_results SET findings = replace(findings, '"fingerprint":"', '"fingerprint":"0'))");
  });
  const auto after_upgrade = project.run_of(project.outcome(project.propose({{"a.cu", "5"}})));
  CHECK(after_upgrade.gate == Verdict::pass);
  CHECK(after_upgrade.gate_details->base_run != base.id);
}

TEST_CASE("A run whose gate can't be stored isn't kept") {
  GatedProject project(ForgeKind::github, blend());
  project.database.write([](server::store::Connection& db) {
    db.run("CREATE TRIGGER no_room BEFORE INSERT ON gates BEGIN SELECT RAISE(ABORT, 'no room'); END");
  });
  CHECK_THROWS_AS(project.farm.submit({.project = "blend", .base = "main"}, blend()), FarmFault);
  CHECK(project.count_runs() == 0);
}

TEST_CASE("The strict policy blocks an old failure") {
  GatedProject project(ForgeKind::github, blend("60 old"));
  project.change({.policy = Policy::strict});
  CHECK(project.outcome(project.propose({{"a.cu", "1"}})).description == "fails in sm_60 on CUDA 12.4: old");
}

TEST_CASE("A request is judged by the base's config, and its own is advisory") {
  GatedProject project;
  auto files = blend("60 broken");
  files["cufarm.toml"] = "[matrix]\nsm = [86]\n[build]\nnvcc_flags = [\"-DEASY\"]\n";
  const auto commit = project.forge.push(kTopic, files);
  project.announce_push(kTopic, commit);
  const auto own = project.outcome(commit, "cufarm (push)");
  CHECK(own.state == "success");
  CHECK(project.forge.statuses(commit).empty());

  project.announce({commit});
  const auto run = project.run_of(project.outcome(commit));
  CHECK(run.gate == Verdict::fail);
  CHECK(run.cells.size() == 2);
  CHECK(run.gate_details->advisory_run == project.run_of(own).id);
  project.build_until([&] { return !project.forge.comments().empty(); });
  CHECK(contains(project.forge.comments()[0], "with its own `cufarm.toml`"));

  const auto misspelt = project.run_of(project.outcome(project.propose({{"cufarm.toml", "[matrx]\n"}})));
  CHECK(misspelt.gate == Verdict::pass);
  CHECK(contains(misspelt.gate_details->notes.back(), "matrx"));
}

TEST_CASE("A request can't swap the build, by its config or by a new build file") {
  GatedProject project;
  project.started(project.propose({{"cufarm.toml", "[build]\ncommand = \"true\"\n"}, {"Makefile", "all:\n"}}));
  const auto lease = project.farm.client(Role::worker).lease({.worker = "w", .toolkits = project.offers}).value();
  CHECK(lease.build.system == "loose");
  CHECK(lease.build.command.empty());
}

TEST_CASE("A pass against another branch doesn't open the default branch's gate") {
  GatedProject project;
  project.forge.push("refs/heads/lax", blend("60 broken"));
  const auto commit = project.propose(blend("60 broken"), "lax");
  CHECK(project.outcome(commit).state == "failure");
  project.announce({.commit = commit, .base = "lax"});
  CHECK(project.outcome(commit, "cufarm/lax").state == "success");
  CHECK(project.forge.status(commit).state == "failure");
}

TEST_CASE("A branch's push and its request share one run") {
  GatedProject project;
  land_on_main(project, {});
  const auto commit = project.forge.push(kTopic, blend("60 broken"));
  const bool push_first = GENERATE(false, true);
  if (push_first) project.announce_push(kTopic, commit);
  project.announce({commit});
  if (!push_first) project.announce_push(kTopic, commit);
  CHECK(project.outcome(commit).url == project.outcome(commit, "cufarm (push)").url);
  CHECK(project.count_runs() == 2);
}

TEST_CASE("On GitLab a branch's push posts nothing that its merge request would count") {
  GatedProject project(ForgeKind::gitlab);
  project.announce_push(kTopic, project.forge.push(kTopic, {{"a.cu", "1"}}));
  // Commits are fetched side by side, so the later push could overtake this one.
  project.build_until([&] { return project.count_runs() == 1; });
  land_on_main(project, {});
  CHECK(project.count_runs() == 2);
  CHECK(project.forge.statuses(project.forge.commit_of(kTopic), "cufarm (push)").empty());
}

TEST_CASE("A fault of the farm or a cancelled run keeps the gate shut, and a retry judges again") {
  GatedProject project;
  const auto faulty = project.outcome(project.propose(blend("60 the farm's fault")));
  CHECK(faulty.state == "error");
  CHECK(faulty.description == "1 required cell has no answer");

  const auto commit = project.propose({{"a.cu", "1"}});
  const auto run = project.started(commit).id;
  project.farm.client().cancel(run);
  CHECK(project.outcome(commit).state == "error");
  project.farm.client().retry(run);
  CHECK_FALSE(project.farm.run(run).gate);
  project.build_until([&] { return project.forge.status(commit).state == "success"; });
}

TEST_CASE("A cancelled base is named, and its retry judges the request again") {
  GatedProject project(ForgeKind::github, blend("60 old"));
  const auto commit = project.propose({{"a.cu", "1"}});
  const auto run = project.started(commit).id;
  project.pass_time_until([&] { return project.farm.run(run).gate_details->base_run.has_value(); });
  const auto base = *project.farm.run(run).gate_details->base_run;
  project.farm.client().cancel(base);
  CHECK(project.outcome(commit).description ==
        "the base's run was cancelled: `cufarm retry " + base + "` builds it again");
  project.farm.client().retry(base);
  project.build_until([&] { return project.forge.status(commit).state == "success"; });
}

TEST_CASE("A toolkit whose worker is away doesn't drop out of the gate") {
  GatedProject project;
  project.offers.push_back(offer_of("12.9"));
  project.build_until([&] { return project.count_runs() == 1; });
  land_on_main(project, {{"b.cu", "1"}});
  project.offers.pop_back();
  build_queued_jobs(project.farm.client(Role::worker), project.offers);
  const auto status = project.outcome(project.propose(blend("12.9 broken")));
  CHECK(status.state == "error");
  CHECK(status.description == "only the base has a result for sm_60 on CUDA 12.9 and 1 more build");
}

TEST_CASE("A toolkit that is new to the farm is advisory until the base branch has a result on it") {
  GatedProject project;
  project.change({.policy = Policy::strict});
  const auto push_release = [&](const Files& files) {
    const auto commit = project.forge.push("refs/heads/release", files);
    project.announce_push("refs/heads/release", commit);
    project.outcome(commit, "cufarm (push)");
  };
  const auto propose = [&](const std::string& content) {
    const auto commit = project.forge.push(kTopic, {{"a.cu", content}}, "release");
    project.announce({.commit = commit, .base = "release"});
    return project.run_of(project.outcome(commit, "cufarm/release"));
  };
  push_release(blend("13.0 removed"));
  project.farm.advance(std::chrono::seconds(1));
  project.offers.push_back(offer_of("13.0"));
  project.build_until([&] { return project.count_runs() == 2; });

  const auto early = propose("1");
  CHECK(early.verdict == Verdict::fail);
  CHECK(early.gate == Verdict::pass);
  CHECK(contains(early.gate_details->notes.at(0), "CUDA 13.0 is new to the farm"));
  push_release(blend("13.0 removed\n"));
  CHECK(propose("2").gate == Verdict::fail);
}

TEST_CASE("A CUDA file that is no longer compiled is reported") {
  GatedProject project;
  const auto run = project.run_of(project.outcome(project.propose({{"b.cu", "unused"}})));
  CHECK(run.gate_details->notes == std::vector<std::string>{"still there, but no longer compiled: b.cu"});
}

TEST_CASE("A fork's run may reach GPU workers only when the project allows it") {
  GatedProject project;
  const auto may_use_gpus = [&](const std::string& id) {
    return project.database.read(
        [&](server::store::Connection& db) { return server::store::request_of(db, std::stoll(id)).gpus; });
  };
  for (const bool allowed : {false, true}) {
    if (allowed) project.change({.fork_gpus = true});
    const auto commit = project.forge.push("refs/pull/1/head", {{"cufarm.toml", allowed ? "# 1" : "# 2"}});
    project.announce({.commit = commit, .source = RequestEvent::fork});
    const auto run = project.run_of(project.outcome(commit));
    CHECK(may_use_gpus(run.id) == allowed);
    CHECK(may_use_gpus(run.gate_details->advisory_run.value()) == allowed);
    CHECK(may_use_gpus(run.gate_details->base_run.value()));
  }
}

TEST_CASE("A fork can't ask for packages that the base doesn't") {
  GatedProject project;
  const auto commit = project.forge.push("refs/pull/1/head", {{"cufarm.toml", "build.packages = ['eigen']"}});
  project.announce({.commit = commit, .source = RequestEvent::fork});
  const auto run = project.run_of(project.outcome(commit));
  CHECK_FALSE(run.gate_details->advisory_run);
  CHECK(contains(run.gate_details->notes.back(), "only the base's packages"));
}

TEST_CASE("A fork's request for the same commit doesn't replace a branch's status") {
  GatedProject project;
  const auto commit = project.propose(blend("60 broken"));
  const auto status = project.outcome(commit);
  project.flush();
  const auto posted = project.forge.statuses(commit).size();
  auto payload = proto::parse_json(delivery(ForgeKind::github, {.commit = commit, .source = RequestEvent::fork}).body);
  payload.at("pull_request").at("number") = 2;
  REQUIRE(project.deliver(delivery(ForgeKind::github, "pull_request", payload)).status < 300);
  project.flush();
  CHECK(project.forge.statuses(commit).size() == posted);
  CHECK(project.forge.status(commit).url == status.url);
}

TEST_CASE("Only an admin can override a gate, with a reason, and for that commit alone") {
  GatedProject project;
  const auto commit = project.propose(blend("60 broken"));
  const auto run = project.run_of(project.outcome(commit));
  const auto route = "/runs/" + run.id + "/override";
  CHECK(project.farm.post(route, R"({"reason": "mine"})", Role::submit).status == 403);
  CHECK(project.farm.post(route, R"({"reason": " "})").status == 400);
  CHECK(project.farm.post("/runs/" + *run.gate_details->base_run + "/override", R"({"reason": "x"})").status == 409);
  CHECK(project.farm.run(run.id).gate == Verdict::fail);

  const auto reply = project.farm.post(route, R"({"reason": "we drop Pascal"})");
  CHECK(reply.at("/gate") == "pass");
  CHECK(reply.at("/verdict") == "fail");
  CHECK(reply.at("/gate_details/overridden/by") == "tester");
  CHECK(project.farm.post(route, R"({"reason": "another"})").status == 409);
  project.build_until([&] { return project.forge.status(commit).state == "success"; });
  CHECK(project.forge.status(commit).description == "overridden by tester: we drop Pascal");
  project.flush();
  CHECK(contains(project.forge.comments().at(0), "we drop Pascal"));

  CHECK(project.outcome(project.propose({{"a.cu", "1"}}, commit)).state == "failure");
}

TEST_CASE("A base whose config is broken gives an error that can be overridden") {
  auto files = blend();
  files["cufarm.toml"] = "[matrx]\n";
  GatedProject project(ForgeKind::github, files);
  const auto commit = project.propose(blend());
  const auto status = project.outcome(commit);
  CHECK(status.state == "error");
  CHECK(status.description.starts_with("the base's cufarm.toml, line 1"));
  project.farm.client().override_gate(project.run_of(status).id, "it mends the config");
  project.build_until([&] { return project.forge.status(commit).state == "success"; });
}

TEST_CASE("A submission with a base is gated, and an untrusted base serves no other") {
  GatedProject project(ForgeKind::github, blend("60 old"));
  auto& farm = project.farm;
  const auto gate = [&](const Files& files, Role role) {
    const auto id = farm.submit({.project = "blend", .base = "main"}, files, role);
    project.build_until([&] { return farm.run(id).gate.has_value(); });
    return farm.run(id);
  };
  auto files = blend("60 old\n86 new");
  files["cufarm.toml"] = "[matrix]\nsm = [60]\n";
  const auto untrusted = gate(files, Role::submit);
  CHECK(untrusted.gate_reason == "breaks sm_86 on CUDA 12.4: new");
  CHECK_FALSE(farm.run(untrusted.gate_details->base_run.value()).trusted);
  const auto trusted = gate(blend("60 old\n"), Role::admin);
  CHECK(trusted.gate == Verdict::pass);
  CHECK(trusted.gate_details->base_run != untrusted.gate_details->base_run);
  CHECK(gate(blend(), Role::submit).gate_details->base_run == trusted.gate_details->base_run);
  CHECK(project.forge.writes() == 0);
  CHECK_THROWS_WITH(
      farm.submit({.project = "blend", .base = "main", .config = "build.command = 'cat *'"}, blend(), Role::submit),
      ContainsSubstring("only a trusted token"));

  CHECK_THROWS_AS(farm.submit({.project = "blend", .base = "nowhere"}, blend()), BadInput);
  CHECK_THROWS_AS(farm.submit({.project = "lone", .base = "main"}, blend()), BadInput);
  CHECK_THROWS_AS(farm.submit({.project = "lone", .base = "main", .base_snapshot = "../cufarm.db"}, blend()), BadInput);
  CHECK(farm.get("/projects/lone").status == 404);
}

}  // namespace
}  // namespace cufarm::test
