#include <fmt/core.h>

#include "common/os/crypto.hpp"
#include "proto/json.hpp"
#include "tests/forge/gitea.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/repository.hpp"
#include "worker/toolkit/layout.hpp"

// The real cufarm and real nvcc, with a real Gitea or as a step of another CI.

namespace cufarm::test {
namespace {

using boost::json::array;
using boost::json::object;
using text::contains;

const std::string kConfig = "[matrix]\ntoolkits = [\"12.4\"]\nsm = [60, 86]\n";
const std::string kSound = "__global__ void fill(int *x) { *x = 1; }\n";
// Both came after sm_60.
const std::string kSleeps = "__global__ void rest() { __nanosleep(5); }\n";
const std::string kMatches = "__global__ void vote(int *x) { *x = __match_any_sync(~0u, *x); }\n";

/// The private repository team/blend, whose main branch is gated as `cufarm project add` says.
class GatedRepository {
 public:
  explicit GatedRepository(const std::string& source = kSound, const std::string& config = kConfig, int workers = 1)
      : farm(workers) {
    gitea.call("POST", "/user/repos", object{{"name", "blend"}, {"private", true}, {"default_branch", "main"}});
    write("main", {{"cufarm.toml", config}, {"blend.cu", source}});
    gitea.add_user("author");
    gitea.call("PUT", route + "/collaborators/author", object{{"permission", "write"}});
    author = gitea.token("author", {"all"});

    auto add = as_admin({"project", "add", "blend", "--repo", gitea.url() + "/team/blend", "--forge", "gitea"});
    add.env["CUFARM_FORGE_TOKEN"] = forge_token = gitea.token("team", {"write:repository", "write:issue"});
    const auto printed = os::run(add);
    INFO(printed.errors);
    REQUIRE(contains(printed.output, "give the pattern \"cufarm\""));
    const auto value_of = [&](const std::string& label) {
      return text::split(printed.output.substr(printed.output.find("  " + label + " ")), " \n").at(1);
    };
    const object hook{{"url", value_of("URL")}, {"secret", value_of("secret")}, {"content_type", "json"}};
    hook_id =
        gitea
            .call("POST", route + "/hooks",
                  object{
                      {"type", "gitea"}, {"active", true}, {"events", array{"push", "pull_request"}}, {"config", hook}})
            .at("/id");
    gitea.call(
        "POST", route + "/branch_protections",
        object{{"rule_name", "main"}, {"enable_status_check", true}, {"status_check_contexts", array{"cufarm"}}});
  }

  os::Command as_admin(std::vector<std::string> arguments) const {
    auto command = farm.command(std::move(arguments));
    command.env["CUFARM_TOKEN"] = farm.token("admin");
    return command;
  }

  /// Commits to the branch, and returns the commit.
  std::string write(const std::string& branch, const Files& files, bool in_fork = false) const {
    const auto repo = repo_route(in_fork);
    array changes;
    for (const auto& [path, content] : files) {
      const auto old = gitea.ask("GET", fmt::format("{}/contents/{}?ref={}", repo, path, branch));
      const bool exists = old.ok() && old.json().is_object();
      changes.push_back(object{{"operation", exists ? "update" : "create"},
                               {"path", path},
                               {"content", os::base64(content)},
                               {"sha", exists ? old.at("/sha") : ""}});
    }
    return gitea.call("POST", repo + "/contents", object{{"branch", branch}, {"files", changes}}).at("/commit/sha");
  }

  struct Request {
    std::string number;
    std::string commit;
  };

  Request open(const std::string& branch, const Files& files, bool from_fork = false) const {
    gitea.call("POST", repo_route(from_fork) + "/branches",
               object{{"new_branch_name", branch}, {"old_branch_name", "main"}});
    const auto commit = write(branch, files, from_fork);
    const object request{{"title", branch}, {"head", from_fork ? "author:" + branch : branch}, {"base", "main"}};
    return {gitea.call("POST", route + "/pulls", request, author).at("/number"), commit};
  }

  /// Waits for the commit's gate, and returns its run.
  Run await_gate(const std::string& commit, const std::string& unlike = "pending") const {
    std::string url;
    await("the status of " + commit, [&] {
      const auto combined = gitea.call("GET", fmt::format("{}/commits/{}/status", route, commit)).json();
      if (!combined.at("statuses").is_array()) return false;
      for (const auto& status : combined.at("statuses").as_array()) {
        if (status.at("context") != "cufarm" || status.at("status").as_string() == unlike) continue;
        url = status.at("target_url").as_string();
      }
      return !url.empty();
    });
    return farm.client().run(url.substr(url.rfind('/') + 1));
  }

  /// As the author, who is no admin. Returns "merged", or Gitea's reason.
  std::string merge(const Request& request) const {
    Reply reply;
    await("Gitea's own check for conflicts", [&] {
      reply =
          gitea.ask("POST", fmt::format("{}/pulls/{}/merge", route, request.number), object{{"Do", "merge"}}, author);
      return !contains(text::lower(reply.body), "try again later");
    });
    return reply.ok() ? "merged" : fmt::format("{} {}", reply.status, text::lower(reply.at("/message")));
  }

  /// Waits until the request's one comment has these words.
  void await_comment(const Request& request, const std::string& words) const {
    await("a comment with " + words, [&] {
      const auto comments = gitea.call("GET", fmt::format("{}/issues/{}/comments", route, request.number));
      if (comments.json().as_array().size() > 1) FAIL("there are several comments");
      return contains(comments.each("", "body"), words);
    });
  }

  std::string repo_route(bool of_fork) const { return of_fork ? "/repos/author/blend" : route; }

  std::string route = "/repos/team/blend";
  Gitea gitea;
  Farm farm;
  std::string author;
  std::string forge_token;
  std::string hook_id;
};

bool is_refused(const std::string& answer) { return answer.starts_with("405") && contains(answer, "status checks"); }

TEST_CASE("Gitea's comment shows a kernel that spills on one SM, which blocks only with a budget") {
  const std::string bounded =
      "__global__ void __launch_bounds__(1024, 1) mix(float* p) {\n  float v[COUNT];\n"
      "  for (int i = 0; i < COUNT; ++i) v[i] = p[i];\n  __syncthreads();\n"
      "  for (int i = 0; i < COUNT; ++i) p[threadIdx.x + i] = v[i];\n}\n";
  const GatedRepository repo("#define COUNT 4\n" + bounded);
  const Files wider{
      {"blend.cu", "#if __CUDA_ARCH__ == 860\n#define COUNT 96\n#else\n#define COUNT 4\n#endif\n" + bounded}};
  const auto advised = repo.open("advised", wider);
  const auto run = repo.await_gate(advised.commit);
  CHECK(run.gate == Verdict::pass);
  CHECK(run.gate_details->kernel_changes.total == 1);
  repo.await_comment(advised, "- `mix(float*)` in `blend.cu`, sm\\_86 on CUDA 12.4: spills ");

  const auto budget = repo.open("budget", {{"cufarm.toml", kConfig + "[[budget]]\nspills = 0\n"}});
  REQUIRE(repo.await_gate(budget.commit).gate == Verdict::pass);
  REQUIRE(repo.merge(budget) == "merged");
  const auto blocked = repo.open("blocked", wider);
  CHECK(repo.await_gate(blocked.commit)
            .gate_reason.value()
            .starts_with("breaks a budget in sm_86 on CUDA 12.4: mix(float*) in blend.cu has "));
  CHECK(is_refused(repo.merge(blocked)));
}

TEST_CASE("Gitea merges only what the gate passes") {
  const GatedRepository repo;

  auto sleepy = repo.open("sleepy", {{"blend.cu", kSound + kSleeps}});
  const auto broken = repo.await_gate(sleepy.commit);
  CHECK(broken.gate_reason.value().starts_with("breaks sm_60 on CUDA 12.4: blend.cu:2: "));
  CHECK(is_refused(repo.merge(sleepy)));
  repo.await_comment(sleepy, "`feature-needs-newer-arch` in `blend.cu:2`");
  for (const auto& cell : broken.cells)
    CHECK_FALSE(contains(repo.farm.client().log(broken.id, cell.key), repo.forge_token));

  const auto mended = kSound + "__global__ void rest() {\n#if __CUDA_ARCH__ >= 700\n  __nanosleep(5);\n#endif\n}\n";
  CHECK(repo.await_gate(repo.write("sleepy", {{"blend.cu", mended}})).gate == Verdict::pass);
  repo.await_comment(sleepy, "## cufarm: pass");
  CHECK(repo.merge(sleepy) == "merged");

  INFO("a request that drops the SM from cufarm.toml");
  const auto failing = kSound + kSleeps;
  const auto shrunk =
      repo.open("shrunk", {{"blend.cu", failing}, {"cufarm.toml", text::replace_all(kConfig, "60, ", "")}});
  const auto blocked = repo.await_gate(shrunk.commit);
  CHECK(blocked.gate == Verdict::fail);
  CHECK(repo.farm.await_end(blocked.gate_details->advisory_run.value()).verdict == Verdict::pass);
  CHECK(is_refused(repo.merge(shrunk)));

  INFO("an override, which leaves a base that already fails");
  repo.write("shrunk", {{"cufarm.toml", kConfig}});
  const auto last = repo.gitea.call("GET", repo.route + "/branches/shrunk").at("/commit/id");
  REQUIRE(os::run(repo.as_admin({"override", repo.await_gate(last).id, "--reason", "Pascal can wait"})).ok());
  CHECK(repo.await_gate(last, "failure").gate_reason == "overridden by an admin: Pascal can wait");
  REQUIRE(repo.merge(shrunk) == "merged");

  repo.gitea.call("POST", repo.route + "/forks", object{}, repo.author);
  const auto second = repo.open("second", {{"blend.cu", failing + kMatches}}, true);
  const auto worse = repo.await_gate(second.commit);
  CHECK(worse.gate_reason.value().starts_with("adds an error to sm_60 on CUDA 12.4: blend.cu:3: "));
  CHECK_FALSE(worse.trusted);
  CHECK(is_refused(repo.merge(second)));

  const auto moved = repo.open("moved", {{"blend.cu", "// Now it comes first.\n\n" + kSleeps + kSound}});
  const auto same = repo.await_gate(moved.commit);
  CHECK(same.verdict == Verdict::fail);
  CHECK(same.gate == Verdict::pass);
  CHECK(repo.merge(moved) == "merged");

  const auto shown = os::run(repo.as_admin({"project", "show", "blend"})).output;
  CHECK(contains(shown, "no-regressions"));
  CHECK_FALSE(contains(shown, "last problem"));
}

TEST_CASE("Gitea doesn't merge a change that no compiler got through") {
  const std::string missing = "#include <no_such_library/api.h>\n";
  const GatedRepository repo(missing + kSound);
  const auto garbage = repo.open("garbage", {{"blend.cu", missing + "this is no C++\n"}});
  const auto run = repo.await_gate(garbage.commit);
  CHECK(run.gate == Verdict::error);
  CHECK_THAT(run.gate_reason.value(), ContainsSubstring("no compiler got through blend.cu"));
  CHECK(is_refused(repo.merge(garbage)));
}

TEST_CASE("Gitea's requests are gated after a rename and a transfer, and when their deliveries are lost", "[.][long]") {
  GatedRepository repo;
  const auto& gitea = repo.gitea;
  gitea.call("PATCH", repo.route, object{{"name", "mix"}});
  repo.route = "/repos/team/mix";
  const auto renamed = repo.open("renamed", {{"blend.cu", kSound + kSleeps}});
  const auto run = repo.await_gate(renamed.commit);
  CHECK(run.gate == Verdict::fail);
  CHECK(run.gate_details->request->url == gitea.url() + "/team/mix/pulls/1");
  CHECK(is_refused(repo.merge(renamed)));

  INFO("a transfer, after which a new repository takes the name, so that nothing redirects");
  gitea.call("POST", "/orgs", object{{"username", "lab"}});
  gitea.call("POST", repo.route + "/transfer", object{{"new_owner", "lab"}});
  repo.route = "/repos/lab/mix";
  gitea.call("POST", "/user/repos", object{{"name", "mix"}, {"auto_init", true}});
  CHECK(repo.await_gate(repo.write("renamed", {{"blend.cu", kSound + "// Mended.\n"}})).gate == Verdict::pass);
  repo.await_comment(renamed, "## cufarm: pass");
  CHECK(contains(os::run(repo.as_admin({"project", "show", "blend"})).output, gitea.url() + "/lab/mix.git"));

  INFO("no deliveries");
  gitea.call("DELETE", repo.route + "/hooks/" + repo.hook_id);
  const auto lost = repo.open("lost", {{"blend.cu", kSound + kSleeps}});
  // A start reconciles at once, which spares the test a minute.
  repo.farm.restart(SIGTERM);
  const auto found = repo.await_gate(lost.commit);
  CHECK(found.gate == Verdict::fail);
  CHECK(found.trusted);
  CHECK(is_refused(repo.merge(lost)));
}

TEST_CASE("Gitea gets a request that passes the gate when a new toolkit breaks the default branch") {
  const std::string waits = "void wait() { cudaThreadSynchronize(); }\n";
  const GatedRepository repo(kSound, "[matrix]\nsm = [86]\n", 0);
  const auto& gitea = repo.gitea;
  REQUIRE(os::run(repo.as_admin({"project", "set", "blend", "--fix-requests", "on"})).ok());
  const Home home;
  fs::remove(home.path() / "toolkits");
  const auto add_toolkit = [&](const std::string& version) {
    os::publish_file(home.path() / "toolkits" / (version + ".json"), toolkit_record(version));
  };
  add_toolkit("12.9");
  auto command = home.command({"worker", "--server", repo.farm.url()});
  command.env["CUFARM_TOKEN"] = repo.farm.token("worker");
  // A worker also finds the machine's own toolkits, and then 13.0 might not be new to it.
  std::vector<std::string> hiding{"bwrap", "--dev-bind", "/", "/", "--die-with-parent"};
  for (const auto& place : worker::usual_toolkit_places()) {
    if (place != "/usr") hiding.insert(hiding.end(), {"--tmpfs", fs::canonical(place)});
  }
  command.argv.insert(command.argv.begin(), hiding.begin(), hiding.end());
  const Background worker(command);
  const auto land = [&](const std::string& branch, const Files& files) {
    const auto request = repo.open(branch, files);
    const auto run = repo.await_gate(request.commit);
    INFO(run.gate_reason.value_or(""));
    REQUIRE(run.gate == Verdict::pass);
    REQUIRE(repo.merge(request) == "merged");
    const auto commit = gitea.call("GET", repo.route + "/branches/main").at("/commit/id");
    await("the run of main", [&] {
      const auto states =
          gitea.call("GET", fmt::format("{}/commits/{}/statuses", repo.route, commit)).each("", "status");
      return contains(states, "success") || contains(states, "failure");
    });
    return commit;
  };
  land("waits", {{"wait.cu", waits}});

  add_toolkit("13.0");
  const std::string branch = "cufarm/cuda-13.0";
  await("cufarm's request", [&] { return gitea.ask("GET", repo.route + "/pulls/2").ok(); });
  const auto opened = gitea.call("GET", repo.route + "/pulls/2");
  CHECK(opened.at("/title") == "Build with CUDA 13.0");
  CHECK(opened.at("/head/ref") == branch);
  CHECK_THAT(opened.at("/body"), ContainsSubstring("cudaDeviceSynchronize"));
  const auto gated = repo.await_gate(opened.at("/head/sha"));
  CHECK(gated.gate == Verdict::pass);
  CHECK(gated.verdict == Verdict::pass);
  CHECK(gated.cells.size() == 2);

  INFO("the branch follows main");
  const auto tip = [&] { return gitea.call("GET", repo.route + "/branches/" + branch).at("/commit/id"); };
  land("notes", {{"NOTES", "one"}});
  await("a new commit of cufarm's", [&] { return tip() != opened.at("/head/sha"); });

  INFO("until a person pushes to it");
  const auto theirs = repo.write(branch, {{"wait.cu", "void wait() { cudaStreamSynchronize(0); }\n"}});
  land("more-notes", {{"NOTES", "two"}});
  repo.farm.await_line("left alone");
  CHECK(tip() == theirs);
  CHECK(repo.await_gate(theirs).gate == Verdict::pass);
}

TEST_CASE("Gitea's comment has the patch for what a request breaks, and not for what its base does") {
  const GatedRepository repo("void wait() { cudaThreadSynchronize(); }\n",
                             "[matrix]\ntoolkits = [\"13.0\"]\nsm = [86]\n");
  const auto request = repo.open("reset", {{"reset.cu", "void reset() { cudaThreadExit(); }\n"}});
  const auto id = repo.await_gate(request.commit).id;
  repo.await_comment(request, "+void reset() { cudaDeviceReset(); }");
  CHECK_FALSE(contains(repo.farm.client().patch(id), "blend.cu"));
  CHECK(repo.gitea.call("GET", repo.route + "/pulls").json().as_array().size() == 1);
}

TEST_CASE("submit --wait --base exits by the gate") {
  const Farm farm(1);
  const Repository repository({{"cufarm.toml", text::replace_all(kConfig, ", 86", "")}, {"blend.cu", kSleeps}});
  const auto submit = [&](const std::string& base) {
    auto command = farm.command({"submit", repository.path(), "--wait", "--base", base});
    command.env["CUFARM_TOKEN"] = farm.token("admin");
    return os::run(command);
  };
  repository.git({"checkout", "-b", "topic"});
  repository.commit({{"blend.cu", "\n\n" + kSleeps}});
  const auto moved = submit("main");
  CHECK(moved.code == 0);
  CHECK(contains(moved.output, "GATE PASS  no regressions, though 1 required cell fails"));

  os::write_file(repository / "blend.cu", kSleeps + kMatches);
  const auto worse = submit("HEAD~1");
  CHECK(worse.code == 1);
  CHECK(contains(worse.output, "GATE FAIL  adds an error to sm_60 on CUDA 12.4: blend.cu:2"));
  CHECK(contains(worse.output, ", run 2, by the policy no-regressions"));

  const auto unknown = submit("nowhere");
  CHECK(unknown.code == 2);
  CHECK(contains(unknown.errors, "nowhere"));
}

}  // namespace
}  // namespace cufarm::test
