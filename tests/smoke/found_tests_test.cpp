#include "proto/json.hpp"
#include "tests/smoke/fake_driver.hpp"
#include "tests/smoke/results.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/workshop.hpp"

// Real builds and test runners, with a fake where the driver would be. So the programs run no device code, and tell
// their SM by the list of architectures.

namespace cufarm::test {
namespace {

const std::string kFailsOnTuring = R"(#include <stdio.h>
__global__ void idle() {}
int main() { printf("the sum is %d\n", __CUDA_ARCH_LIST__); return __CUDA_ARCH_LIST__ < 800; }
)";

Run check_on_gpu(const Files& files, const std::string& sms) {
  const Home home;
  const FakeDriver driver(90);
  driver.pass_built_ins();
  fs::create_directories(toolkit_cache() / "environments");
  fs::create_directory_symlink(toolkit_cache() / "environments", home.path() / "environments");
  const Tree source(files);
  const auto exit = os::run(driver.in(home.command({"check", source.path(), "--toolkit", "12.9", "--sm", sms,
                                                    "--no-shipped", "--json", "--allow-packages", "python,pytest"})));
  INFO(exit.errors);
  REQUIRE_FALSE(exit.output.empty());
  return proto::decode<Run>(exit.output);
}

std::string tests_in(const Cell& cell) {
  return text::replace_all(text::replace_all(results_of(cell.smoke_results, SmokeSuite::project), " jit", ""),
                           " native", "");
}

const SmokeResult& result_named(const Cell& cell, const std::string& name) {
  const auto found = std::ranges::find(cell.smoke_results, name, &SmokeResult::name);
  REQUIRE(found != cell.smoke_results.end());
  return *found;
}

TEST_CASE("CTest's tests are found, and each has its own result and output") {
  const auto run = check_on_gpu({{"sum.cu", kFailsOnTuring},
                                 {"CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.18)
project(p CUDA)
add_executable(sum sum.cu)
add_subdirectory(tests))"},
                                 {"tests/CMakeLists.txt", R"(enable_testing()
add_test(NAME sum COMMAND sum)
add_test(NAME data COMMAND sh -c "kill -ABRT $$")
add_test(NAME unbuilt COMMAND absent)
add_test(NAME sandbox COMMAND sh -c "! touch /usr/x && test $(grep -c : /proc/net/dev) = 1"))"}},
                                "75,90");
  CHECK(tests_in(run.cells.at(1)) ==
        "ctest in tests fail, ctest in tests: data fail, ctest in tests: sum pass, ctest in tests: unbuilt not-run, "
        "ctest in tests: sandbox pass");
  CHECK(result_named(run.cells[0], "ctest in tests: sum").output == "the sum is 750\n\n");
  CHECK(run.cells[0].findings.at(0).message == "the smoke test 'ctest in tests: sum' fails");
  CHECK(run.verdict == Verdict::fail);
}

TEST_CASE("A test's failure stands when the time budget ends in the next") {
  const auto run = check_on_gpu({{"sum.cu", kFailsOnTuring},
                                 {"cufarm.toml", "gpu.time_budget = 5"},
                                 {"CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.18)
project(p CUDA)
add_executable(sum sum.cu)
enable_testing()
add_test(NAME sum COMMAND sum)
add_test(NAME slow COMMAND sleep 50))"}},
                                "75");
  CHECK(result_named(run.cells.at(0), "ctest: sum").kind == "wrong-result");
}

TEST_CASE("Meson's tests are found") {
  const auto run = check_on_gpu({{"sum.cu", kFailsOnTuring},
                                 {"meson.build",
                                  "project('p', 'cuda')\n"
                                  "test('sum', executable('sum', 'sum.cu', build_by_default: false))\ntest('data', "
                                  "find_program('cat'), args: 'absent')\n"}},
                                "90");
  CHECK(tests_in(run.cells.at(0)) == "meson fail, meson: p.data fail, meson: p.sum pass");
  CHECK(run.verdict == Verdict::pass);
}

TEST_CASE("make's test target is compiled by the builder and run on the GPU") {
  const auto [rules, expected] = GENERATE(table<std::string, std::string>(
      {{"check:\n\tnvcc sum.cu -o sum && ./sum\n", "make check fail"},
       {"test: sum.cu\n\t/usr/local/cuda/bin/nvcc $< -o $@\n", "make test fail"},
       {"test:\n\trm -f sum\n\tnvcc sum.cu -o sum\n\t./sum\n\trm sum\n", "make test fail"},
       {"check: ok\n\techo passed\nok:\n\tnvcc sum.cu -o sum\n\t./sum\n\ttouch ok\ntest: check\n", "make check fail"},
       {"tests:\n\tnvcc -c sum.cu\n", "make tests not-run"}}));
  const auto run = check_on_gpu({{"sum.cu", kFailsOnTuring}, {"Makefile", "all:\n\tnvcc -c sum.cu\n" + rules}}, "75");
  CHECK(tests_in(run.cells.at(0)) == expected);
  if (expected.ends_with("fail"))
    CHECK_THAT(run.cells[0].smoke_results.back().output, ContainsSubstring("the sum is 750"));
}

TEST_CASE("Loose sources with a main are linked and run in their folders, within the time budget") {
  const auto run = check_on_gpu(
      {{"a/reads.cu", "#include <stdio.h>\nint zero();\nint main() { return zero() + !fopen(\"data\", \"r\"); }\n"},
       {"a/data", ""},
       {"b.cu", "int absent();\nint main() { return absent(); }\n"},
       {"c.cu", "#include <unistd.h>\nint main() { pause(); }\n"},
       {"d.cu", "int main() {}\n"},
       {"zero.cu", "__global__ void idle() {}\nint zero() { return 0; }\n"},
       {"cufarm.toml", "gpu.time_budget = 8"}},
      "90");
  CHECK(tests_in(run.cells.at(0)) == "a/reads.cu pass, b.cu fail, c.cu fail, d.cu not-run");
  CHECK(run.verdict == Verdict::pass);
}

TEST_CASE("pytest is found, and gets the build's environment and its module") {
  const auto run =
      check_on_gpu({{"cufarm.toml", "[build]\npackages = ['python']"},
                    {"lib/sums/__init__.py", ""},
                    {"k.cu", "__global__ void idle() {}\nextern \"C\" int arch() { return __CUDA_ARCH_LIST__; }\n"},
                    {"setup.py",
                     "import os, sys\nfolder = sys.argv[3] + '/lib.any/sums'\nos.makedirs(folder)\n"
                     "sys.exit(os.system(f'nvcc -shared -Xcompiler -fPIC k.cu -o {folder}/native.so') != 0)\n"},
                    {"tests/test_sums.py", R"(import ctypes, os, sys, sums
def test_arch():
    assert ctypes.CDLL(os.path.dirname(sums.__file__) + "/native.so").arch() >= 800
def test_environment():
    assert sys.prefix == os.environ["CONDA_PREFIX"]
)"}},
                   "75,90");
  CHECK(tests_in(run.cells.at(0)) ==
        "pytest fail, pytest: tests.test_sums.test_arch fail, pytest: tests.test_sums.test_environment pass");
  CHECK(run.cells.at(1).smoke == SmokeStatus::pass);
  CHECK(run.cells[0].findings.at(0).hint.ends_with("assert 750 >= 800"));
  CHECK(run.verdict == Verdict::fail);
}

TEST_CASE("Drift is found in what a test prints, and in a file that it writes anew") {
  const auto run = check_on_gpu({{"sum.cu", kFailsOnTuring},
                                 {"old.txt", "1"},
                                 {"Makefile", "all:\n\tnvcc sum.cu -o sum\n"},
                                 {"cufarm.toml", R"(smoke = [
  { name = "exact", command = "./sum >sum.txt || true", drift = "sum.txt" },
  { name = "rough", command = "./sum || true", drift = "output", tolerance = 0.2 },
  { name = "stale", command = "true", drift = "old.txt" },
])"}},
                                "75,90");
  CHECK(tests_in(run.cells.at(0)) == "exact fail, rough pass, stale fail");
  CHECK(tests_in(run.cells.at(1)) == "exact pass, rough pass, stale fail");
  CHECK(result_named(run.cells[0], "exact").kind == "drift");
}

}  // namespace
}  // namespace cufarm::test
