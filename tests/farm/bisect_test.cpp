#include <fmt/core.h>

#include "proto/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/farm.hpp"
#include "tests/support/repository.hpp"

namespace cufarm::test {
namespace {

const std::string kListsOfHistory = "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nadd_library(k k.cu)\n";

std::string kernel_adding(const std::string& type) {
  return fmt::format("__global__ void sum({0}* total) {{ atomicAdd(total, {0}(1)); }}\n", type);
}

boost::json::value bisection_in(const os::Exit& exit) {
  INFO(exit.errors);
  REQUIRE_FALSE(exit.output.empty());
  return proto::parse_json(exit.output);
}

TEST_CASE(
    "bisect finds the commit among 200 with merges and some that don't configure, and leaves the work tree alone") {
  const Repository repository({{"CMakeLists.txt", kListsOfHistory}, {"k.cu", kernel_adding("float")}});
  repository.git({"tag", "v1"});
  // Each round is 10 commits: 6 on main, 3 on a branch, and their merge. Two rounds lack a package, and one has a typo.
  run_in(repository.path(), {"sh", "-ec", R"sh(
    commit() { git add --all; git commit --quiet --allow-empty --message "$1"; }
    export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@b GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@b
    for round in $(seq 20); do
      git checkout --quiet -B side
      for n in 1 2 3; do
        [ $round.$n != 13.2 ] || sed -i s/float/double/g k.cu
        echo $round.$n >side.txt; commit "Side $round.$n"
      done
      git checkout --quiet main
      for n in 1 2 3 4 5 6; do
        case $round.$n in
          10.1 | 15.1) echo 'find_package(Absent REQUIRED)' >>CMakeLists.txt ;;
          12.1) echo 'add_libary(' >>CMakeLists.txt ;;
          11.6 | 12.6 | 15.6) git checkout v1 CMakeLists.txt ;;
        esac
        echo $round.$n >main.txt; commit "Main $round.$n"
      done
      git merge --quiet --no-edit side
    done)sh"});
  REQUIRE(repository.git({"rev-list", "--count", "v1..main"}) == "200");
  os::write_file(repository / "k.cu", "not yet committed");
  const auto state = [&] {
    return repository.git({"status", "--porcelain", "--branch"}) + repository.git({"reflog", "-3"});
  };
  const auto before = state();

  const auto exit = Home().cufarm({"bisect", repository.path(), "--good", "v1", "--toolkit", "12.9", "--sm", "50,75",
                                   "--no-shipped", "--no-install", "--json"});
  const auto result = bisection_in(exit);
  CHECK(exit.code == 0);
  CHECK(result.at("commit") == repository.git({"rev-parse", ":/Side 13.2"}).c_str());
  CHECK(result.at_pointer("/findings/0/kind") == "atomic-no-overload");
  CHECK(text::contains(exit.errors, "\nskip  "));
  CHECK(result.at("tried").as_array().size() <= 12);
  CHECK(state() == before);
  CHECK(os::read_file(repository / "k.cu") == "not yet committed");
}

TEST_CASE("bisect on a farm builds several commits at once, finds a broken promise, and guesses nothing") {
  const auto makefile = [](const std::string& target, int revision) {
    return Files{{"Makefile", fmt::format("# {}\nall:\n\tnvcc -std=c++11 {} k.cu -o k\n", revision, target)}};
  };
  auto files = makefile("-arch=sm_75", 0);
  files.insert({{"k.cu", kernel_adding("float") + "int main() {}\n"}, {"cufarm.toml", "coverage.promise = ['75']"}});
  const Repository repository(files);
  std::vector commits{repository.git({"rev-parse", "HEAD"})};
  for (int i = 1; i <= 5; ++i) commits.push_back(repository.commit(makefile(i < 3 ? "-arch=sm_75" : "-arch=sm_80", i)));
  const Farm farm(1);
  const auto bisect = [&](const std::string& good, const std::string& bad) {
    return farm.cufarm({"bisect", repository.url(), "--good", good, "--bad", bad, "--toolkit", "12.9", "--sm", "75",
                        "--parallel", "4", "--json"});
  };
  const auto found = bisection_in(bisect(commits[0], "main"));
  CHECK(found.at("commit") == commits[3].c_str());
  CHECK(text::contains(proto::serialize_json(found.at("findings")), "broken-promise"));
  CHECK(found.at("tried").as_array().size() == 4);

  const auto swapped = bisect(commits[4], commits[1]);
  CHECK(swapped.code == 2);
  CHECK(text::contains(swapped.errors, "swapped"));
  CHECK(bisect(commits[3], commits[4]).code == 2);

  repository.git({"checkout", "--quiet", "-b", "hidden", commits[2]});
  const auto unreadable = repository.commit({{"cufarm.toml", "["}});
  auto mended = makefile("-arch=sm_80", 3);
  mended["cufarm.toml"] = files["cufarm.toml"];
  const auto broken = repository.commit(mended);
  const auto hidden = bisect(commits[2], "hidden");
  CHECK(hidden.code == 3);
  CHECK(bisection_in(hidden).at("commit").is_null());
  CHECK(bisection_in(hidden).at("suspects") == proto::to_json(std::vector{unreadable, broken}));
}

}  // namespace
}  // namespace cufarm::test
