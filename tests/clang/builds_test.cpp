#include "proto/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/workshop.hpp"

namespace cufarm::test {
namespace {

using Lines = std::vector<std::string>;

const std::string kCaller =
    "__device__ int next(int);\n__global__ void step(int* p) { *p = next(*p); }\nint main() { step<<<1, 1>>>(0); }\n";
const std::string kCallee = "__device__ int next(int n) { return n + 1; }\n";
const std::string kOnlyFor86 = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 860\n#error another SM\n#endif\n";

std::string cmake_project(const std::string& rest) {
  return "cmake_minimum_required(VERSION 3.20)\nset(CMAKE_CUDA_ARCHITECTURES 75 80)\nproject(p CXX CUDA)\n" + rest;
}

Run check_with(const std::string& compilers, const Files& files, Lines options, const Home& home = Home()) {
  options.insert(options.end(), {"--cuda-compiler", compilers});
  if (std::ranges::count(options, "--toolkit") == 0) options.insert(options.end(), {"--toolkit", "12.9"});
  return check(home, Tree(files).path(), options);
}

TEST_CASE("nvcc's version macro fails only with clang, and the hint builds on both") {
  const auto source = [](const std::string& major) {
    return Files{{"k.cu", "__global__ void k(int* p) { *p = " + major + "; }\n"}};
  };
  const auto run = check_with("nvcc,clang-22", source("__CUDACC_VER_MAJOR__"), {"--sm", "75"});
  REQUIRE(run.cells.size() == 2);
  CHECK(run.cells[0].key.ends_with(":default:75:project"));
  CHECK(run.cells[0].cuda_compiler.name().starts_with("nvcc 12.9."));
  CHECK(run.cells[1].key == run.cells[0].key + ":clang-22");
  CHECK(run.cells[1].cuda_compiler.name().starts_with("clang 22."));
  CHECK(outline(run) == Lines{"75 fail nvcc-only", "75 pass"});
  CHECK(run.causes.at(0).boundary == "fails only with clang");
  const auto hinted = text::split(run.causes[0].finding.hint, "`").at(1);
  CHECK(outline(check_with("nvcc,clang-22", source(hinted), {"--sm", "75"})) == Lines{"75 pass", "75 pass"});
}

TEST_CASE("a branch that nvcc's version macro hides from clang is explained too") {
  const auto run = check_with(
      "clang-22",
      {{"k.cu", "#if __CUDACC_VER_MAJOR__ >= 9\n__device__ void f() {}\n#endif\n__global__ void k() { f(); }\n"}},
      {"--sm", "75"});
  CHECK(outline(run) == Lines{"75 fail nvcc-only"});
}

TEST_CASE("a target or a toolkit that a clang can't take is unsupported, with the reason") {
  const auto run = check_with("clang-22", {{"k.cu", kCallee}}, {"--toolkit", "13.0", "--sm", "75,110"});
  CHECK(outline(run) == Lines{"110 unsupported cuda-compiler", "75 pass"});
  CHECK(run.cells.at(1).findings.at(0).message == "clang-22 doesn't know sm_110");
  const auto older = check_with("clang-19", {{"k.cu", kCallee}}, {"--toolkit", "13.0", "--sm", "75"});
  CHECK_THAT(older.cells.at(0).findings.at(0).message,
             ContainsSubstring("clang-19 can't use CUDA 13.0: 'texture_fetch"));
}

TEST_CASE("CMake's hard-coded targets are replaced, and RDC is forced either way") {
  const bool is_separable = GENERATE(false, true);
  const auto run = check_with(
      "clang-22",
      {{"a.cu", kOnlyFor86 + kCaller},
       {"b.cu", kCallee},
       {"CMakeLists.txt", cmake_project(std::string(is_separable ? "set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)\n" : "") +
                                        "add_executable(p a.cu b.cu)")}},
      {"--toolkit", "13.0", "--sm", "86", "--rdc", "off,on", "--no-shipped"});
  CHECK(outline(run) == Lines{"86:off fail needs-rdc", "86:on pass"});
  CHECK(run.cells.at(0).findings.size() == 1);
  CHECK(run.cells.at(1).kernel_totals.value().kernels == 1);
}

TEST_CASE("a shipped build by clang has its coverage") {
  const auto run = check_with(
      "clang-22",
      {{"a.cu", kCallee + kCaller},
       {"cufarm.toml", "coverage.promise = ['75', '86']"},
       {"CMakeLists.txt", cmake_project("set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)\nadd_executable(p a.cu)")}},
      {"--sm", "75", "--rdc", "off"});
  CHECK(run.verdict == Verdict::pass);
  CHECK(to_strings(run.shipped.at(0).artifacts, &Artifact::path) == Lines{"p"});
  CHECK(run.shipped[0].coverage.at("70") == Start::none);
}

TEST_CASE("a Makefile that calls clang is retargeted, and its compiles are cached") {
  const Home home;
  Files files{{"a.cu", kOnlyFor86 + kCaller},
              {"b.cu", kCallee},
              {"Makefile",
               "p: a.o b.o\n\tclang++ --offload-link $^ -L/usr/local/cuda/lib64 -lcudart -o p\n"
               "%.o: %.cu\n\tclang++-17 --offload-new-driver -fgpu-rdc --offload-arch=sm_70,sm_75 -c $<\n"}};
  const Lines options{"--sm", "86", "--no-shipped"};
  CHECK(outline(check_with("clang-22", files, options, home)) == Lines{"86 pass"});
  files["b.cu"] = "#include \"b.h\"\n";
  files["b.h"] = kCallee;
  CHECK(check_with("clang-22", files, options, home).cells.at(0).reused.compiles == 1);
  files["b.h"] = "wrong\n";
  CHECK(outline(check_with("clang-22", files, options, home)) == Lines{"86 fail compile-error"});
}

TEST_CASE("a build that is written for nvcc alone is unsupported") {
  const auto [name, content] = GENERATE(table<std::string, std::string>(
      {{"Makefile", "all:\n\tnvcc -c k.cu\n"},
       {"CMakeLists.txt",
        cmake_project("add_library(k k.cu)\ntarget_compile_options(k PRIVATE --expt-relaxed-constexpr)")},
       {"CMakeLists.txt",
        cmake_project("if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL NVIDIA)\nmessage(FATAL_ERROR no)\nendif()")}}));
  CHECK(outline(check_with("clang-22", {{"k.cu", kCallee}, {name, content}}, {"--sm", "75", "--no-shipped"})) ==
        Lines{"75 unsupported nvcc-only"});
}

TEST_CASE("a misspelt option of clang's own is no sign of that") {
  const auto run = check_with(
      "clang-22", {{"k.cu", kCallee}, {"Makefile", "all:\n\tclang++ -fcuda-flush-denormals-to-zro -c k.cu\n"}},
      {"--sm", "75", "--no-shipped"});
  CHECK(run.cells.at(0).status == Status::fail);
}

TEST_CASE("the config's flags for nvcc reach clang in its own words") {
  const auto run = check_with("clang-22",
                              {{"k.cu", "static_assert(A + B == 3 && __cplusplus == 202002L);\n"},
                               {"cufarm.toml",
                                "build.nvcc_flags = '-DA=1 -Xcompiler -DB=2,-fPIC --std c++20 --extended-lambda "
                                "-lineinfo --use_fast_math -Xptxas -O2'"}},
                              {"--sm", "75"});
  CHECK(outline(run) == Lines{"75 pass"});
}

TEST_CASE("fix proves its patch on clang's cells too") {
  const Tree source(Files{{"k.cu", "__global__ void k() {}\nvoid wait() { cudaThreadSynchronize(); }\n"}});
  const auto exit = Home().cufarm(
      {"fix", source.path(), "--toolkit", "13.0", "--sm", "75", "--cuda-compiler", "nvcc,clang-22", "--json"});
  INFO(exit.output);
  CHECK(exit.code == 0);
  CHECK(proto::parse_json(exit.output).at("proof").as_array().size() == 2);
}

}  // namespace
}  // namespace cufarm::test
