// Real PyTorch takes 10 GB, so this suite runs only when it is named. It is installed once, into the toolkit cache.

#include "tests/support/catch.hpp"
#include "tests/support/check.hpp"
#include "tests/support/paths.hpp"

using namespace cufarm;
using namespace cufarm::test;
using Lines = std::vector<std::string>;

namespace {

const std::string kSetup = R"(import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
assert torch.cuda.is_available()
setup(name="e", ext_modules=[CUDAExtension("e", ["k.cu"], extra_compile_args={"nvcc": FLAGS})], cmdclass={"build_ext": BuildExtension})
)";

/// PyTorch's smallest useful headers keep a compile to seconds.
const std::string kHead = "#include <c10/util/Exception.h>\n#include <c10/util/Half.h>\n#include <cuda_fp16.h>\n";

Files extension(const std::string& folder, const std::string& source, const std::string& flags = "[]") {
  return {{folder + "setup.py", "FLAGS = " + flags + "\n" + kSetup}, {folder + "k.cu", kHead + source}};
}

Run check_with_pytorch(Files files, Lines options) {
  const Home home;
  fs::create_directories(toolkit_cache() / "environments");
  fs::create_directory_symlink(toolkit_cache() / "environments", home.path() / "environments");
  files["cufarm.toml"] = "build.packages = ['pytorch=2.10']";
  options.insert(options.end(), {"--allow-packages", "pytorch"});
  return check(home, Tree(files).path(), options);
}

}  // namespace

TEST_CASE("two extensions in subfolders build with real PyTorch and no GPU") {
  auto files = extension("a/", "__global__ void k(float* p) { *p = 1; }\n");
  files.merge(extension("b/", "__global__ void k(double* p) { atomicAdd(p, 1.0); }\n"));
  const auto run = check_with_pytorch(files, {"--toolkit", "12.9", "--sm", "50,75"});
  REQUIRE(outline(run) == Lines{"50 fail atomic-no-overload", "75 pass", "shipped pass"});
  CHECK(run.cells[0].findings[0].file == "b/k.cu");
  CHECK(run.shipped[0].coverage.at("86") == Start::native);
  CHECK(finding_of(run.shipped[0], "native-arch").severity != Severity::error);
}

TEST_CASE("the usual faults of an extension are named") {
  const auto [source, flags, kind] = GENERATE(table<std::string, std::string, std::string>({
      {"", "['-std=c++14']", "cxx-standard"},
      {"void f(int n) { AT_CHECK(n > 0, \"n\"); }\n", "[]", "removed-api"},
      {"__global__ void k(c10::Half* p, c10::Half v) { atomicAdd(p, v); }\n", "[]", "atomic-no-overload"},
      {"__global__ void k(__half* p) { p[0] = p[1] + p[2]; }\n", "[]", "half-operators"},
  }));
  const auto run =
      check_with_pytorch(extension("", source, flags), {"--toolkit", "12.9", "--sm", "75", "--no-shipped"});
  CHECK(outline(run) == Lines{"75 fail " + kind});
}

TEST_CASE("an extension's SMs share its compiles, and PyTorch still refuses the one that it doesn't know") {
  const auto run = check_with_pytorch(extension("", "__global__ void k(float* p) { *p = 1; }\n"),
                                      {"--toolkit", "12.9", "--sm", "75,86,101", "--no-shipped"});
  REQUIRE(outline(run) == Lines{"101 unsupported pytorch-refuses", "75 pass", "86 pass"});
  CHECK(run.cells[1].reused.build_of == Sm{75});
}

TEST_CASE("a pair that PyTorch refuses is unsupported") {
  const auto files = extension("", "");
  CHECK(outline(check_with_pytorch(files, {"--toolkit", "11.8", "--sm", "75", "--no-shipped"})) ==
        Lines{"75 unsupported pytorch-refuses"});
  CHECK(outline(check_with_pytorch(files, {"--toolkit", "12.9", "--sm", "101", "--no-shipped"})) ==
        Lines{"101 unsupported pytorch-refuses"});
}

TEST_CASE("an extension with only a pyproject.toml builds") {
  const Files files{
      {"k.cu", kHead + "__global__ void k(double* p) { atomicAdd(p, 1.0); }\n"},
      {"pyproject.toml",
       "[build-system]\nrequires = ['setuptools', 'torch']\nbuild-backend = 'backend'\nbackend-path = ['.']\n"},
      {"backend.py", R"(from setuptools import build_meta, setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
class Backend(build_meta._BuildMetaBackend):
    def run_setup(self, setup_script=None):
        setup(name="e", py_modules=[], ext_modules=[CUDAExtension("e", ["k.cu"])], cmdclass={"build_ext": BuildExtension})
build_wheel = Backend().build_wheel
)"}};
  CHECK(outline(check_with_pytorch(files, {"--toolkit", "12.9", "--sm", "50,75", "--no-shipped"})) ==
        Lines{"50 fail atomic-no-overload", "75 pass"});
}

TEST_CASE("a full toolkit has the libraries that PyTorch's headers need") {
  const Home home;
  fs::remove(home.path() / "toolkits");
  REQUIRE(home.cufarm({"toolkit", "install", "12.9", "--full"}).ok());
  const Tree tree(Files{{"k.cu",
                         "#include <cublas_v2.h>\n#include <cufft.h>\n#include <cusolverDn.h>\n#include "
                         "<cusparse.h>\n#include <npp.h>\n"}});
  CHECK(outline(check(home, tree.path(), {"--toolkit", "12.9", "--sm", "75"})) == Lines{"75 pass"});
}
