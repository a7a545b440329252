#include <set>

#include "common/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/test_farm.hpp"

namespace cufarm::test {
namespace {

/// Runs the submission to its end, with these SMs failing.
std::string run_failing(TestFarm& farm, const proto::Submission& submission, const std::set<int>& sms,
                        Role role = Role::admin) {
  auto id = farm.submit(submission, TestFarm::make_project(), role);
  ScriptedWorker(farm, "w").drain(
      [&](const auto& task) { return sms.contains(task.sm->number) ? failed(task) : passed(task); });
  return id;
}

proto::Submission at_commit(const std::string& commit, const std::optional<std::string>& ref = {}) {
  auto submission = cells_for("60,75,86");
  submission.commit = commit;
  submission.ref = ref;
  return submission;
}

TEST_CASE("Lists are paged") {
  TestFarm farm;
  for (const auto* name : {"c", "a/b", "b", "b"}) farm.submit({.project = name});
  for (const auto* name : {"y", "x", "z"}) ScriptedWorker(farm, name, {}).poll();

  const auto pages = [&](const std::string& list, const std::string& items, const std::string& field) {
    std::string seen;
    for (std::string cursor; cursor != "null";) {
      const auto page = farm.get(list + "?limit=2&cursor=" + os::percent_encode(cursor));
      seen += "[" + page.each(items, field) + "]";
      cursor = page.at("/next_cursor");
    }
    return seen;
  };
  CHECK(pages("/projects", "/projects", "name") == "[a/b b][c]");
  CHECK(pages("/runs", "/runs", "id") == "[4 3][2 1]");
  CHECK(pages("/queue", "/runs", "id") == "[1 2][3 4]");
  CHECK(pages("/workers", "/workers", "name") == "[x y][z]");
  CHECK(farm.get("/runs?project=b").each("/runs", "id") == "4 3");
  CHECK(farm.get("/projects/a%2Fb").each("/runs", "id") == "2");
  CHECK_THAT(farm.get("/runs?limit=0").at("/detail"), ContainsSubstring("from 1 to 200"));
}

TEST_CASE("Only a finished, trusted run of the default branch speaks for a project") {
  TestFarm farm;
  const auto on_main = run_failing(farm, at_commit("a", "refs/heads/main"), {60});
  const auto on_trunk = run_failing(farm, at_commit("b", "trunk"), {});
  run_failing(farm, at_commit("c", "main"), {}, Role::submit);
  auto request = at_commit("d");
  request.base = "main";
  const Tree base({{"base.tar", tar_of(TestFarm::make_project())}});
  request.base_snapshot = farm.client().store_snapshot(base / "base.tar");
  run_failing(farm, request, {});
  farm.submit(at_commit("e", "main"));

  const auto project = farm.get("/projects/blend");
  CHECK(project.at("/default_run/id") == on_main);
  CHECK(project.at("/default_run/counts/fail") == "1");
  CHECK(project.each("/runs", "verdict") == "null pass pass pass fail");
  CHECK(farm.get("/projects/blend/badge.svg").body == farm.get("/runs/" + on_main + "/reports/badge").body);

  farm.configure("blend", R"({"default_branch": "trunk"})");
  CHECK(farm.get("/projects/blend").at("/default_run/id") == on_trunk);
  farm.configure("blend", R"({"default_branch": "next"})");
  CHECK_THAT(farm.get("/projects/blend/badge.svg").body, ContainsSubstring("not tested"));
  CHECK_THROWS_WITH(farm.configure("blend", R"({"pubic": true})"), ContainsSubstring("did you mean 'public'"));
}

TEST_CASE("Two runs are compared by their keys") {
  TestFarm farm;
  run_failing(farm, cells_for("50,60,70,75,80"), {60, 70});
  farm.submit(cells_for("60,70,75,80,86"));
  ScriptedWorker(farm, "w").drain([](const proto::Task& task) -> proto::TaskReport {
    if (task.sm == Sm{80}) return {.key = task.key, .status = Status::error};
    if (task.sm == Sm{75}) return failed(task, "something new");
    return task.sm == Sm{70} ? failed(task) : passed(task);
  });

  const auto comparison = farm.get("/runs/2/compare/1");
  CHECK(comparison.each("/builds", "sm") == "60 70 75 80 86 50");
  CHECK(comparison.each("/builds", "change") == "fixed unchanged broken changed added removed");
  CHECK(comparison.at("/builds/1/new_findings") == "[]");
  CHECK(comparison.at("/builds/2/new_findings/0/message") == "something new");
}

TEST_CASE("History finds where a cell began to fail, also before the page") {
  TestFarm farm;
  run_failing(farm, at_commit("a"), {60, 75});
  run_failing(farm, at_commit("b"), {75});
  run_failing(farm, at_commit("c"), {60, 75});
  run_failing(farm, at_commit("side", "side"), {});
  auto narrow = cells_for("86");
  narrow.commit = "c";
  run_failing(farm, narrow, {86});
  run_failing(farm, at_commit("d"), {60, 75});

  const auto history = farm.get("/projects/blend/history?limit=2&default_branch=true");
  CHECK(history.each("/runs", "id") == "6 5");
  CHECK(history.each("/builds", "statuses") == R"(["fail",null] ["fail",null] ["pass","fail"])");
  CHECK(history.each("/builds", "first_failure") ==
        R"({"run":"3","commit":"c","bisect_from":"b"} {"run":"1","commit":"a"} null)");
  CHECK(farm.get("/projects/blend/history?ref=side").each("/runs", "commit") == "side");
}

TEST_CASE("History offers no bisection when the commit before a failure passed") {
  TestFarm farm;
  run_failing(farm, at_commit("a"), {});
  auto next = at_commit("b");
  next.parent = "a";
  run_failing(farm, next, {60});
  CHECK(farm.get("/projects/blend/history").each("/builds", "first_failure") ==
        R"({"run":"2","commit":"b"} null null)");
}

TEST_CASE("Another branch neither ends nor starts a failure in History") {
  TestFarm farm;
  run_failing(farm, at_commit("breaks", "main"), {60});
  run_failing(farm, at_commit("aside", "side"), {75});
  run_failing(farm, at_commit("innocent", "main"), {60});
  CHECK(farm.get("/projects/blend/history").each("/builds", "first_failure") ==
        R"({"run":"1","commit":"breaks"} null null)");
  run_failing(farm, at_commit("later", "side"), {75});
  CHECK(farm.get("/projects/blend/history").each("/builds", "first_failure") ==
        R"({"run":"1","commit":"breaks"} {"run":"2","commit":"aside"} null)");
}

TEST_CASE("A broken promise is a failure in Compare, in History and in JUnit") {
  TestFarm farm;
  auto submission = cells_for("75");
  submission.shipped = true;
  for (const bool promised : {false, true, true}) {
    farm.submit(submission);
    ScriptedWorker(farm, "w").drain([&](const proto::Task& task) {
      auto report = passed(task);
      if (task.sm) return report;
      report.coverage = {{"60", Start::none}, {"75", Start::native}};
      if (promised) report.findings = {make_finding("broken-promise", Severity::error, "sm_60 is promised", "")};
      return report;
    });
  }
  const auto comparison = farm.get("/runs/2/compare/1");
  CHECK(comparison.each("/builds", "change") == "unchanged broken");
  CHECK(comparison.at("/builds/1/regressions/0") == "breaks the shipped build on CUDA 12.9: sm_60 is promised");
  CHECK(farm.get("/runs/1/compare/2").each("/builds", "change") == "unchanged fixed");
  const auto history = farm.get("/projects/blend/history");
  CHECK(history.at("/builds/1/works") == "[false,false,true]");
  CHECK(history.at("/builds/1/first_failure/run") == "2");
  CHECK_THAT(farm.get("/runs/2/reports/junit").body, ContainsSubstring("<failure message=\"a promised GPU"));
}

/// A project whose config has sm_50 and sm_75, and whose source fails on sm_50 while it says "broken".
class Branch {
 public:
  std::string build(const std::string& source, proto::Submission submission) {
    submission.project = "blend";
    const auto id = farm.submit(submission, {{"cufarm.toml", "[matrix]\nsm = [50, 75]\n"}, {"a.cu", source}});
    worker_.drain([&](const proto::Task& task) {
      return task.sm == Sm{50} && source.starts_with("broken") ? failed(task) : passed(task);
    });
    return id;
  }

  /// The badge's word, and the answers for sm_50 and sm_75.
  std::string says() {
    const auto badge = farm.get("/projects/blend/badge.svg").body;
    const auto start = badge.find("builds: ") + 8;
    auto words = badge.substr(start, badge.find('"', start) - start);
    for (const std::string sm : {"50", "75"}) {
      words += ", " + farm.get("/projects/blend/compatibility?card=" + sm).at("/answers/0/answer");
    }
    return words;
  }

  TestFarm farm;

 private:
  ScriptedWorker worker_{farm, "w"};
};

TEST_CASE_METHOD(Branch, "A failure of the default branch stands until it is built again") {
  const auto whole = build("broken", {.ref = "main", .commit = "a"});
  build("broken", {.ref = "main", .commit = "a", .matrix = {.sm = {"75"}}});
  CHECK(says() == "failing, fails, builds");
  CHECK(farm.get("/projects/blend").at("/default_run/id") == whole);
  CHECK(farm.get("/projects/blend/compatibility?card=50").at("/answers/0/run") == whole);
  build("a zip of another version", {});
  CHECK(says() == "failing, fails, builds");
  build("broken still", {.ref = "main", .commit = "b", .matrix = {.sm = {"75"}}});
  CHECK(says() == "failing, fails, builds");
  build("mended", {.ref = "main", .commit = "c", .matrix = {.sm = {"50"}}});
  CHECK(says() == "passing, builds, builds");

  build("broken again", {.ref = "main", .commit = "d"});
  build("without Maxwell", {.ref = "main", .commit = "e", .config = "[matrix]\nsm = [75]\n"});
  CHECK(says() == "passing, not-tested, builds");
}

TEST_CASE_METHOD(Branch, "A narrow run hides no failure in a project that always passes matrix options") {
  build("broken", {.ref = "main", .commit = "a", .matrix = {.sm = {"50", "75"}}});
  build("broken still", {.ref = "main", .commit = "b", .matrix = {.sm = {"75"}}});
  CHECK(says() == "failing, fails, builds");
  build("without Maxwell from now on", {.ref = "main", .commit = "c", .matrix = {.sm = {"75"}}});
  CHECK(says() == "passing, not-tested, builds");
}

TEST_CASE_METHOD(Branch, "A default branch of any name, or of none, has a badge") {
  const std::string ref = GENERATE("develop", "stable", "(detached HEAD)");
  build("mended", {.ref = "stable (edited)"});
  CHECK(says() == "not tested, not-tested, not-tested");
  build("broken", {.ref = ref, .commit = "a"});
  build("a topic", {.ref = "topic", .commit = "b"});
  build("a zip", {});
  CHECK(says() == "failing, fails, builds");
  build("on main", {.ref = "main", .commit = "c"});
  CHECK(says() == "passing, builds, builds");
}

TEST_CASE_METHOD(Branch, "Commits that name no branch stand in for a default branch that has no run") {
  build("a topic", {.ref = "topic", .commit = "a"});
  farm.configure("blend", R"({"default_branch": "stable"})");
  build("broken", {.ref = "0123abcd", .commit = "0123abcdef"});
  CHECK(says() == "failing, fails, builds");
}

TEST_CASE("Will it run on my card?") {
  TestFarm farm;
  const auto answer = [&](const std::string& query) {
    return farm.get("/projects/blend/compatibility?" + query).each("/answers", "answer");
  };
  auto submission = cells_for("50,60,70");
  submission.shipped = true;
  farm.submit(submission);
  CHECK(answer("card=T4") == "not-tested");

  ScriptedWorker(farm, "w").drain([](const proto::Task& task) -> proto::TaskReport {
    if (task.sm == Sm{70}) return {.key = task.key, .status = Status::error};
    auto report = task.sm == Sm{50} ? failed(task) : passed(task);
    report.coverage = {{"50", Start::none},    {"60", Start::none},   {"61", Start::none},
                       {"75", Start::partial}, {"86", Start::native}, {"90", Start::jit}};
    return report;
  });
  CHECK(answer("card=RTX+3090&toolkit=12.9") == "starts");
  CHECK(answer("card=H100") == "starts");
  CHECK(answer("card=T4") == "partial");
  CHECK(answer("card=sm_60") == "builds");
  CHECK(answer("card=50") == "fails");
  CHECK(answer("card=61") == "fails");
  CHECK(answer("card=70") == "not-tested");
  CHECK(answer("card=86&toolkit=13.0") == "not-tested");
  CHECK_THAT(farm.get("/projects/blend/compatibility?card=90").at("/answers/0/reason"),
             ContainsSubstring("driver 575"));
  CHECK(farm.get("/projects/blend/compatibility?card=RTX+6000+Blackwell").at("/card") == "RTX PRO 6000");
  CHECK(farm.get("/projects/blend/compatibility?card=90").at("/card") == "null");
  for (const std::string bad : {"", "card=ampere", "card=RTX+A6000+Ada", "card=abacus", "card=75&toolkit=new"}) {
    CHECK(farm.get("/projects/blend/compatibility?" + bad).status == 400);
  }
}

TEST_CASE("The farm shows its toolkits, its workers and why jobs wait") {
  TestFarm farm;
  ScriptedWorker(farm, "clang", {offer_of("12.9", "clang 15.0.6"), offer_of("13.0")}).poll();
  const ScriptedWorker worker(farm, "gcc");
  worker.poll();
  const auto toolkits = farm.get("/toolkits", Role::submit);
  CHECK(toolkits.each("/toolkits", "version") == "12.9 13.0");
  CHECK(toolkits.at("/toolkits/0/host_compilers") == R"(["gcc 12.2.0","clang 15.0.6"])");

  auto submission = cells_for("75,86");
  submission.shipped = true;
  const auto id = farm.submit(submission);
  worker.take();
  CHECK(farm.get("/workers").at("/workers/1/jobs/0/run") == id);
  const auto queue = farm.get("/queue");
  CHECK(queue.each("/runs/0/jobs", "running") == "2 0");
  CHECK(queue.each("/runs/0/jobs", "shipped") == "false true");
  CHECK(queue.each("/runs/0/jobs", "waiting_for") == "null a worker to become free");
}

TEST_CASE("A run comes in each report format") {
  TestFarm farm;
  run_failing(farm, cells_for("75"), {75});
  const std::map<std::string, std::string> marks{
      {"markdown", farm.url() + "/runs/1"}, {"junit", "<failure"}, {"sarif", "2.1.0"}, {"badge", "<svg"}};
  for (const auto& [format, mark] : marks)
    CHECK_THAT(farm.get("/runs/1/reports/" + format).body, ContainsSubstring(mark));
  CHECK_THAT(farm.get("/runs/1/reports/pdf").at("/detail"), ContainsSubstring("unknown format 'pdf'"));
}

TEST_CASE("A pasted log is explained, as the body or in JSON") {
  TestFarm farm;
  const std::string log = "nvcc fatal   : Unsupported gpu architecture 'compute_30'";
  CHECK(farm.post("/explain", log).at("/findings/0/kind") == "unsupported-arch");
  CHECK(farm.post("/explain", R"({ "log": ")" + log + R"("})").at("/findings/0/kind") == "unsupported-arch");
  CHECK(farm.post("/explain", "").status == 400);
}

TEST_CASE("A build for its own machine's GPU leaves the card's answer to the cell") {
  TestFarm farm;
  auto submission = cells_for("50,75");
  submission.shipped = true;
  farm.submit(submission);
  ScriptedWorker(farm, "w").drain([](const proto::Task& task) {
    if (task.sm) return task.sm == Sm{50} ? failed(task) : passed(task);
    auto report = passed(task);
    report.coverage = {{"50", Start::none}, {"61", Start::none}, {"75", Start::none}, {"86", Start::native}};
    report.findings = {make_finding("native-arch", Severity::note, "it depends", "name the targets")};
    return report;
  });
  const auto ask = [&](const std::string& card) { return farm.get("/projects/blend/compatibility?card=" + card); };
  CHECK(ask("75").at("/answers/0/answer") == "builds");
  CHECK(ask("50").at("/answers/0/answer") == "fails");
  CHECK(ask("61").at("/answers/0/answer") == "not-tested");
  CHECK_THAT(ask("75").at("/answers/0/reason"), ContainsSubstring("the machine that builds it"));
}

}  // namespace
}  // namespace cufarm::test
