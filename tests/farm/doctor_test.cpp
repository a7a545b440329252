#include <future>

#include "common/text.hpp"
#include "proto/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/doctor.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/remote.hpp"

namespace cufarm::test {
namespace {

/// In a home. It hides the machine's own.
constexpr const char* kWorkerSettings = ".config/cufarm/worker.toml";

/// The command, on a machine that these options of bubblewrap have changed.
os::Command changed(os::Command command, std::vector<std::string> options) {
  options.insert(options.begin(), {"bwrap", "--dev-bind", "/", "/"});
  command.argv.insert(command.argv.begin(), options.begin(), options.end());
  return command;
}

TEST_CASE("doctor finds no problem on a machine that can build") {
  const Home home;
  const auto advice = consult(home.command({"doctor", "sandbox", "toolkits", "compilers", "tools", "gpu"}));
  CHECK_THAT(advice, ContainsSubstring("ok sandbox") && ContainsSubstring("ok toolkits: CUDA 12.9 in /") &&
                         ContainsSubstring("ok compilers: CUDA 11.2 takes gcc-10") && ContainsSubstring("ok tools") &&
                         ContainsSubstring("skipped gpu") && !ContainsSubstring("problem"));
  os::write_file(home.path() / kWorkerSettings, "");
  CHECK_THAT(home.cufarm({"doctor"}).output, ContainsSubstring("\nok       sandbox    bubblewrap works\n") &&
                                                 ContainsSubstring("\nskipped  server     none is named"));
}

TEST_CASE("doctor says how to get a sandbox") {
  const Home home;
  auto command = home.command({"doctor", "sandbox", "tools"});
  const Tree programs;
  command.env["PATH"] = programs.path();
  CHECK_THAT(consult(command), ContainsSubstring("problem sandbox: there is no bwrap on the PATH -> Install") &&
                                   ContainsSubstring("warning tools: there is no git"));

  const auto without_namespaces = changed(home.command({"doctor", "sandbox"}), {"--unshare-user", "--disable-userns"});
  CHECK_THAT(consult(without_namespaces),
             ContainsSubstring("problem sandbox") && ContainsSubstring("-> Let bwrap make user namespaces"));
}

TEST_CASE("doctor names a toolkit that is gone, and one that has no compiler") {
  const Tree other(Files{{"toolkits/12.1.json", R"({"root": "/no/such/cuda"})"}});
  const auto root = proto::parse_json(toolkit_record("11.2")).at("root");
  // The system's compilers are all too new for it.
  os::write_file(other / "toolkits/11.2.json", proto::serialize_json(boost::json::object{{"root", root}}));
  const Home home;
  auto command = home.command({"doctor", "toolkits", "compilers"});
  command.env["CUFARM_HOME"] = other.path();
  CHECK_THAT(consult(command), ContainsSubstring("problem toolkits: CUDA 12.1 was added, and is gone") &&
                                   ContainsSubstring("problem compilers: CUDA 11.2 accepts no host compiler") &&
                                   ContainsSubstring("--install-host-compiler"));
}

TEST_CASE("doctor tells a disk that is small from one that is full or can't be written") {
  const Home home;
  const auto on_disk_of = [&](std::uint64_t mebibytes) {
    return consult(
        changed(home.command({"doctor", "disk"}), {"--size", std::to_string(mebibytes << 20), "--tmpfs", home.path()}));
  };
  CHECK_THAT(on_disk_of(20480), ContainsSubstring("ok disk: 20.0 GiB free"));
  CHECK_THAT(on_disk_of(2048), ContainsSubstring("warning disk: 2.0 GiB free"));
  CHECK_THAT(on_disk_of(100), ContainsSubstring("problem disk: 0.1 GiB free"));
  CHECK_THAT(consult(changed(home.command({"doctor", "disk"}), {"--ro-bind", home.path(), home.path()})),
             ContainsSubstring("problem disk: can't write in"));
}

TEST_CASE("doctor tries the server and the token") {
  std::optional<Farm> farm(std::in_place);
  auto command = farm->command({"doctor", "server"});
  CHECK(consult(command) == "ok server: " + farm->url() + " answers\nok server: the token has the role submit\n");
  command.env["CUFARM_TOKEN"] = "wrong";
  CHECK_THAT(consult(command), ContainsSubstring("problem server: the token is refused with status 401"));
  command.env.erase("CUFARM_TOKEN");
  CHECK_THAT(consult(command), ContainsSubstring("warning server: there is no token"));

  const Home home;
  os::write_file(home.path() / kWorkerSettings, "");
  CHECK(home.cufarm({"doctor", "server"}).code == 2);
}

TEST_CASE("doctor tries the server and the token of the worker's settings") {
  const Farm farm;
  const Home home;
  const auto settings = home.path() / kWorkerSettings;
  auto command = home.command({"doctor", "server"});
  os::write_file(settings, "server = '" + farm.url() + "/'\ntoken_file = 'worker.token'\njobs = 2\n");
  CHECK_THAT(consult(command),
             ContainsSubstring("problem server: a worker can't start") && ContainsSubstring("cufarm/worker.token"));

  os::write_file(settings.parent_path() / "worker.token", farm.token("worker") + "\r\n");
  CHECK_THAT(consult(command), ContainsSubstring("ok server: " + farm.url() + " answers") &&
                                   ContainsSubstring("ok server: the token has the role worker"));
  // A server that is named may be another, which must not get the worker's token.
  CHECK_THAT(consult(home.command({"doctor", "server", "--server", farm.url()})),
             ContainsSubstring("warning server: there is no token"));
  command.env["CUFARM_TOKEN"] = farm.token("read");
  CHECK_THAT(consult(command), ContainsSubstring("the token has the role read"));

  os::write_file(settings, "jobs = 2\nsever = 'x'\n");
  CHECK_THAT(consult(command), ContainsSubstring("worker.toml, line 2: unknown key 'sever'"));
}

TEST_CASE("doctor tells a farm from another server, and from one that hangs up") {
  const auto [reply, advice] = GENERATE(table<std::string, std::string>({
      {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi", "not as a farm does"},
      {"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n", "status 502 -> Read the log"},
      {"", "-> Start `cufarm serve`"},
  }));
  const Home home;
  Remote other;
  auto asked = std::async(std::launch::async, consult, home.command({"doctor", "server", "--server", other.url()}));
  other.take_call();
  other.hang_up(reply);
  CHECK_THAT(asked.get(), ContainsSubstring("problem server") && ContainsSubstring(advice));
}

}  // namespace
}  // namespace cufarm::test
