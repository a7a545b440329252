#include <fmt/core.h>
#include <re2/re2.h>

#include "proto/json.hpp"
#include "proto/kernels.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/repository.hpp"
#include "tests/support/workshop.hpp"

namespace cufarm::test {
namespace {

const fs::path kSpillingProject = source_dir() / "tests/kernels/project";

/// By cell, as "80:off".
std::map<std::string, std::vector<Kernel>> kernels_of(const Home& home, const fs::path& source,
                                                      std::vector<std::string> options) {
  options.insert(options.begin(), {"kernels", source, "--json"});
  const auto exit = home.cufarm(options);
  INFO(exit.errors << exit.output);
  REQUIRE(exit.ok());
  std::map<std::string, std::vector<Kernel>> by_cell;
  const auto report = proto::parse_json(exit.output);
  for (const auto& cell : report.at("cells").as_array())
    proto::read_json(
        cell.at("kernels"),
        by_cell[fmt::format("{}:{}", cell.at("sm").as_string().c_str(), cell.at("rdc").as_string().c_str())]);
  return by_cell;
}

/// Of the last match, or zero.
int figure_in(const std::string& text, const std::string& words) {
  int figure = 0;
  RE2::PartialMatch(text, "(?s).*[ ,](\\d+) " + words, &figure);
  return figure;
}

TEST_CASE("the figures are those that ptxas -v and nvlink -v print for that SM alone") {
  const std::string version = GENERATE("11.8", "12.9", "13.0");
  const auto& tools = toolkit(version);
  const Tree folder;
  int spilling = 0;
  for (auto [cell, kernels] :
       kernels_of(Home(), kSpillingProject, {"--toolkit", version, "--sm", "75,90", "--rdc", "off,on"})) {
    std::erase_if(kernels, [](const Kernel& each) { return each.registers == 0 && each.name.starts_with("pick"); });
    const bool is_linked = cell.ends_with("on");
    const auto printed =
        os::run({.argv = {tools.layout.root / "bin/nvcc", "-ccbin", tools.host_compilers.front().cxx, "-std=c++11",
                          "-arch=sm_" + cell.substr(0, 2), is_linked ? "-rdc=true" : "-rdc=false", "-Xptxas=-v",
                          "-Xnvlink=-v", "-dlink", kSpillingProject / "kernels.cu"},
                 .env = {{"PATH", "/usr/bin:/bin"}},
                 .cwd = folder.path()})
            .output;
    CAPTURE(version, cell, printed);
    REQUIRE(to_strings(kernels, &Kernel::name) == std::vector<std::string>{"(anonymous namespace)::tiled(float*)",
                                                                           "calling(float*, int)", "spilling",
                                                                           "void wide<64>(float*)"});
    for (const auto& kernel : kernels) {
      std::string word;
      RE2::PartialMatch(kernel.name, "(tiled|calling|spilling|wide)", &word);
      std::string of_ptxas;
      std::string of_nvlink;
      REQUIRE(RE2::PartialMatch(printed, "properties for \\w*" + word + "\\w*\n(.*\n.*)", &of_ptxas));
      REQUIRE(RE2::PartialMatch(printed, "properties for '\\w*" + word + "\\w*':\n(.*)", &of_nvlink) == is_linked);
      CAPTURE(word);
      CHECK(kernel.file == "kernels.cu");
      CHECK(kernel.registers == figure_in(of_ptxas + of_nvlink, "registers"));
      CHECK(kernel.stack == figure_in(of_ptxas + of_nvlink, "(?:bytes )?stack"));
      CHECK(kernel.spill_stores == figure_in(of_ptxas, "bytes spill stores"));
      CHECK(kernel.spill_loads == figure_in(of_ptxas, "bytes spill loads"));
      CHECK(kernel.shared == figure_in(of_ptxas, "bytes smem"));
      CHECK(kernel.code_bytes > 0);
      spilling += kernel.spill_stores > 0 ? 1 : 0;
    }
    CHECK(kernels[1].max_threads == 96);
  }
  CHECK(spilling == 4);
}

TEST_CASE("the figures are the same with the cache, without sharing, and without the sandbox") {
  const Home home;
  const auto measure = [&](const fs::path& source, std::vector<std::string> options) {
    options.insert(options.end(), {"--toolkit", "13.0", "--sm", "75,90", "--rdc", "on"});
    return proto::encode(kernels_of(home, source, options));
  };
  const auto shared = measure(kSpillingProject, {});
  const Tree edited(Files{{"kernels.cu", os::read_file(kSpillingProject / "kernels.cu")},
                          {"cufarm.toml", os::read_file(kSpillingProject / "cufarm.toml") + "# Another snapshot.\n"}});
  CHECK(measure(edited.path(), {}) == shared);
  CHECK(measure(kSpillingProject, {"--no-share", "--no-cache", "--unsafe-no-sandbox"}) == shared);
}

TEST_CASE("a build sees the files and messages that it would without being measured") {
  // From CUDA 13 on, a cubin has the options of ptxas.
  const Tree source(
      Files{{"k.cu", "__global__ void k(int* p) { *p = 1; }\n"}, {"cufarm.toml", R"toml(build.command = """
nvcc -std=c++11 -cubin k.cu -o own.cubin 2>said && test ! -s said && ! grep -qa -e '-v -arch' own.cubin &&
nvcc -std=c++11 -cubin -Xptxas -v k.cu 2>&1 | grep -c 'Used . registers' | grep -x 1 &&
grep -qa -e '-v .*-arch' k.cubin""")toml"}});
  const auto run = check(Home(), source.path(), {"--toolkit", "13.0", "--sm", "75", "--no-shipped"});
  REQUIRE(outline(run) == std::vector<std::string>{"75 pass"});
  CHECK(run.cells[0].kernel_totals.value().kernels == 1);
}

TEST_CASE("a kernel has one name on every SM and toolkit, though Thrust's namespace is in it") {
  const Tree source(
      Files{{"k.cu",
             "#include <thrust/detail/config.h>\nTHRUST_NAMESPACE_BEGIN struct tag {}; THRUST_NAMESPACE_END\n"
             "template <class... T> __global__ void k() {}\ntemplate <int N> struct " +
                 std::string(1100, 'x') +
                 " {};\n"
                 "template __global__ void k<thrust::tag, " +
                 std::string(1100, 'x') + "<1>>();\n"}});
  for (const auto& [cell, kernels] : kernels_of(Home(), source.path(), {"--toolkit", "12.9", "--sm", "75,90"}))
    CHECK(kernels.at(0).name == "void k<thrust::tag, " + std::string(1100, 'x') + "<1> >()");
}

TEST_CASE("a device function that spills has a row of its own") {
  const Tree source(Files{{"cufarm.toml", "build.nvcc_flags = '-maxrregcount=24'"},
                          {"k.cu", R"(__device__ __noinline__ void mix(volatile float* p) {
  float all[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) all[i] = p[i];
#pragma unroll
  for (int i = 0; i < 64; ++i) p[i] = all[63 - i];
}
__global__ void k(float* p) { mix(p); }
)"}});
  for (const auto& [cell, kernels] :
       kernels_of(Home(), source.path(), {"--toolkit", "12.9", "--sm", "75", "--rdc", "off,on"})) {
    REQUIRE(kernels.size() == 2);
    CHECK((kernels[1].name == "mix(float volatile*)" && kernels[1].spill_stores > 0));
  }
}

TEST_CASE("an excess doesn't block the change that mends a base which didn't compile") {
  const Repository repository({{"a.cu", "__global__ void k(int* p) { *p = 1; }\n"},
                               {"b.cu", "wrong\n"},
                               {"cufarm.toml", "[[budget]]\nregisters = 1\n"}});
  os::write_file(repository / "b.cu", "");
  const auto run = check(Home(), repository.path(), {"--toolkit", "12.9", "--sm", "75", "--base", "main"});
  CHECK(run.gate == Verdict::pass);
  CHECK_THAT(text::join(run.gate_details.value().notes, "\n"), ContainsSubstring("is over a budget"));
}

TEST_CASE("kernels exits with 1 for a broken budget, but not for an excess that the base has") {
  const Repository repository(
      {{"kernels.cu", os::read_file(kSpillingProject / "kernels.cu")}, {"cufarm.toml", "[[budget]]\nspills = 0\n"}});
  const Home home;
  const auto kernels = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"kernels", repository.path(), "--toolkit", "12.9", "--sm", "75"});
    return home.cufarm(options);
  };
  const auto alone = kernels({});
  CHECK(alone.code == 1);
  CHECK(text::contains(alone.output, "OVER BUDGET  sm_75 on CUDA 12.9: spilling in kernels.cu has "));
  fs::rename(repository / "kernels.cu", repository / "moved.cu");
  const auto moved = kernels({"--base", "main"});
  CHECK(moved.code == 0);
  CHECK_FALSE(text::contains(moved.output, "Worse"));
  CHECK(text::contains(home.cufarm({"check", repository.path(), "--toolkit", "12.9", "--sm", "75"}).output,
                       "spills: 1 kernel in sm_75"));
}

}  // namespace
}  // namespace cufarm::test
