#include "proto/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/repository.hpp"

namespace cufarm::test {
namespace {

/// sm_50 has always failed, before any compiler reads to the end of k.cu.
Files project_with_old_failure(const std::string& more = "") {
  return {
      {"cufarm.toml", "build.command = 'nvcc -std=c++11 -c k.cu'\n[matrix]\ntoolkits = ['12.9']\nsm = ['50', '75']\n"},
      {"k.cu", "#if __CUDA_ARCH__ == 500\n#include \"for_50.h\"\n#endif\n__global__ void k() {}\n" + more},
      {"for_50.h", "#error not yet\n"}};
}

TEST_CASE("check --base gates by the base's config, and takes the base's results from the cache") {
  const Repository repository(project_with_old_failure());
  const Home home;
  REQUIRE(check(home, repository.path(), {"--no-shipped"}).verdict == Verdict::fail);
  const auto gated = [&](const std::string& base) {
    return home.cufarm({"check", repository.path(), "--base", base, "--no-shipped", "--json"});
  };

  os::write_file(repository / "cufarm.toml", "matrix.sm = ['80']");
  const auto same = gated("main");
  CHECK(same.code == 0);
  CHECK(outline(proto::decode<Run>(same.output)).size() == 2);
  os::write_file(repository / "cufarm.toml", "[[[");
  CHECK(gated("main").code == 2);

  repository.commit(project_with_old_failure("#if __CUDA_ARCH__ == 750\nint a = b;\n#endif\n"));
  const auto part = home.cufarm({"check", repository.path(), "--base", "HEAD~", "--no-shipped", "--part", "1/1"});
  CHECK(part.code == 1);
  const auto json = proto::parse_json(part.output);
  CHECK(text::contains(json.at_pointer("/run/gate_details/changes/0/regressions/0").as_string(), "breaks sm_75"));
  for (const auto& cell : json.at_pointer("/base/cells").as_array()) CHECK(cell.at_pointer("/reused/result") == true);
  CHECK(gated("HEAD~").code == 1);
  CHECK(gated("absent").code == 2);
}

TEST_CASE("joined parts have the gate of the whole matrix, though a part alone can't check the change") {
  const Repository repository(project_with_old_failure());
  repository.commit(project_with_old_failure("__global__ void added() {}\n"));
  const Home home;
  const Tree parts;
  const auto save_part = [&](const std::string& part, const std::string& file, const std::string& base = "HEAD~") {
    const auto exit = home.cufarm({"check", repository.path(), "--base", base, "--no-shipped", "--part", part});
    INFO(exit.errors);
    CHECK(exit.code == 0);
    os::write_file(parts / file, exit.output);
    return (parts / file).string();
  };
  const auto first = save_part("1/3", "1");
  const auto second = save_part("2/3", "2");
  const auto empty = save_part("3/3", "3");
  const auto joined = home.cufarm({"join", "--json", second, empty, first});
  CHECK(joined.code == 0);
  const auto whole = check(home, repository.path(), {"--base", "HEAD~", "--no-shipped"});
  const auto run = proto::decode<Run>(joined.output);
  CHECK(outline(run) == outline(whole));
  CHECK(run.gate_reason == whole.gate_reason);
  CHECK(run.verdict_reason == whole.verdict_reason);
  CHECK(proto::encode(run.causes) == proto::encode(whole.causes));

  CHECK(home.cufarm({"join", second, empty}).code == 3);
  CHECK(home.cufarm({"join", first, save_part("2/3", "other", "HEAD")}).code == 2);
  CHECK(home.cufarm({"join", repository / "k.cu"}).code == 2);
  CHECK(home.cufarm({"check", repository.path(), "--part", "4/3"}).code == 2);
}

TEST_CASE("a part that read nothing doesn't vouch for a file that another didn't reach") {
  const Repository repository(
      {{"Makefile", "all:\n\tnvcc -c a.cu && nvcc -c b.cu\n"}, {"a.cu", "wrong\n"}, {"b.cu", ""}});
  os::write_file(repository / "b.cu", "wrong too\n");
  const Home home;
  const Tree parts;
  for (const std::string part : {"1", "2"}) {
    os::write_file(parts / part, home.cufarm({"check", repository.path(), "--base", "main", "--toolkit", "12.9", "--sm",
                                              "75", "--no-shipped", "--part", part + "/2"})
                                     .output);
  }
  const auto joined = home.cufarm({"join", parts / "1", parts / "2"});
  CHECK(joined.code == 3);
  CHECK(text::contains(joined.output, "no compiler got through b.cu"));
}

}  // namespace
}  // namespace cufarm::test
