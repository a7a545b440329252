#include "tests/farm/projects.hpp"
#include "tests/faults/aftermath.hpp"
#include "tests/faults/held_build.hpp"

// What happens on a worker's own machine.

namespace cufarm::test {
namespace {

std::ptrdiff_t count_entries(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

TEST_CASE("a worker ends the builds that a killed one left running, and removes their folders") {
  const ServerProcess server({"--attempts", "1"});
  WorkerProcess worker(server.url(), server.worker_token(), {"--unsafe-no-sandbox"});
  worker.start();
  const HeldBuild project;
  server.submit(project);
  project.await_hold(worker.pid());
  worker.stop(SIGKILL);
  CHECK(project.is_running());
  CHECK(worker.leftover_folders().size() == 1);

  worker.start();
  await("the build's end", [&] { return !project.is_running(); });
  check_clean_exit(worker);
}

TEST_CASE("a check clears away what a killed check left") {
  const Home home;
  const Tree temporary;
  const auto check = [&](const Tree& project) {
    auto command = home.command({"check", project.path(), "--toolkit", "12.9", "--sm", "86", "--no-shipped"});
    command.env["TMPDIR"] = temporary.path();
    return command;
  };
  const HeldBuild project;
  const Background killed(check(project));
  await("the build's start", [&] { return project.is_running(); });
  killed.stop(SIGKILL);
  await("the build's end", [&] { return !project.is_running(); });
  CHECK(count_entries(temporary.path()) == 1);

  CHECK(os::run(check(Tree(double_atomic()))).code == 0);
  CHECK(count_entries(temporary.path()) == 0);
  CHECK(count_entries(home.path() / "work") == 0);
}

TEST_CASE("a disk that fills up under nvcc is never the project's fault") {
  const ServerProcess server({"--attempts", "1", "--lease-time", "60"});
  WorkerProcess worker(server.url(), server.worker_token());
  const auto work = worker.home().path() / "work";
  fs::create_directory(work);
  worker.start({"bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", "50000000", "--tmpfs", work});

  // Each leaves room for other steps of the compile, and hides what nvcc says of it.
  for (const int kibibytes : {0, 1200, 2000}) {
    const auto script =
        fmt::format("exec 2>/dev/null\ncat /dev/zero >filler\ntruncate -s -{}K filler\nnvcc -c sum.cu", kibibytes);
    const auto run = server.await_end(server.submit(Tree({{"sum.cu", "__global__ void sum() {}\n"},
                                                          {"fill.sh", script},
                                                          {"cufarm.toml", "[build]\ncommand = 'sh fill.sh'\n"}})));
    INFO(kibibytes << " KiB left");
    REQUIRE(run.cells.at(0).status == Status::error);
    CHECK_THAT(run.cells.at(0).findings.at(0).message, ContainsSubstring("disk"));
  }
  CHECK(server.await_end(server.submit(Tree(double_atomic()))).verdict == Verdict::pass);
}

TEST_CASE("a running worker offers a toolkit that is added later") {
  const ServerProcess server;
  WorkerProcess worker(server.url(), server.worker_token());
  const auto toolkits = worker.home().path() / "toolkits";
  const auto record = [&](const std::string& version) {
    os::publish_file(toolkits / (version + ".json"), toolkit_record(version));
  };
  fs::remove(toolkits);
  fs::create_directory(toolkits);
  fs::create_directory_symlink(toolkit_cache() / "toolkits/probes", toolkits / "probes");
  record("13.0");
  worker.start();
  const auto id = server.submit(Tree(double_atomic()));
  record("12.9");
  CHECK(server.await_end(id).verdict == Verdict::pass);
}

}  // namespace
}  // namespace cufarm::test
