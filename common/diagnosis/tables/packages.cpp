#include "common/diagnosis/tables/packages.hpp"

#include <algorithm>

#include "common/build_settings.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"

namespace cufarm::diagnosis {
namespace {

struct KnownPackage {
  std::string package;  ///< with the major version that most projects are written for, where a newer one breaks them
  Pattern names = "";   ///< in lower case
  Pattern headers = "";
  Pattern programs = "";
  Pattern modules = "";
  std::string_view companions;
};

const std::vector<KnownPackage>& known_packages() {
  static const std::vector<KnownPackage> table = {
      {.package = "autoconf",
       .programs = "auto(re)?conf|autoheader|autom4te",
       .companions = "automake libtool pkg-config"},
      {.package = "automake", .programs = "automake|aclocal", .companions = "autoconf libtool pkg-config"},
      {.package = "libtool", .programs = "libtool(ize)?", .companions = "autoconf automake pkg-config"},
      {.package = "autoconf-archive", .names = R"(ax_\w+)", .companions = "autoconf automake libtool pkg-config"},
      {.package = "bison", .names = "bison", .programs = "bison|yacc"},
      {.package = "flex", .names = "flex", .programs = "flex|lex"},
      {.package = "cmake", .programs = "cmake|ctest"},
      {.package = "make", .programs = "g?make"},
      {.package = "meson", .programs = "meson"},
      {.package = "ninja", .names = "ninja", .programs = "ninja"},
      {.package = "git", .programs = "git"},
      {.package = "m4", .programs = "m4"},
      {.package = "nasm", .names = "nasm", .programs = "nasm"},
      {.package = "patchelf", .names = "patchelf", .programs = "patchelf"},
      {.package = "perl", .names = "perl", .programs = "perl"},
      {.package = "pkg-config", .names = "pkg-?config", .programs = "pkg-?conf(ig)?"},
      {.package = "rust", .programs = "cargo|rustc"},
      {.package = "swig", .names = "swig", .programs = "swig"},
      {.package = "bc", .programs = "bc"},
      {.package = "vim", .programs = "xxd"},
      {.package = "python",
       .names = "python3?|python(libs|interp)",
       .headers = R"(Python\.h|pyconfig\.h)",
       .programs = "python3?(-config)?|pip3?",
       .modules = "distutils",
       .companions = "pip setuptools"},
      {.package = "pip", .modules = "pip"},
      {.package = "setuptools", .modules = "setuptools|pkg_resources"},
      {.package = "pytest", .programs = "pytest", .modules = "pytest"},
      {.package = "wheel", .modules = "wheel"},
      {.package = "packaging", .modules = "packaging"},
      {.package = "setuptools-scm", .modules = "setuptools_scm"},
      {.package = "cython", .names = "cython", .programs = "cython3?", .modules = "Cython"},
      {.package = "numpy", .names = "numpy", .headers = "numpy/.*", .modules = "numpy"},
      {.package = "jinja2", .modules = "jinja2"},
      {.package = "pyyaml", .modules = "yaml"},
      {.package = "cffi", .modules = "cffi"},
      {.package = "scikit-build-core", .modules = "scikit_build_core"},
      {.package = "scikit-build", .modules = "skbuild"},
      {.package = "meson-python", .modules = "mesonpy"},
      {.package = "pybind11", .names = "pybind11", .headers = "pybind11/.*", .modules = "pybind11"},
      {.package = "nanobind", .names = "nanobind", .headers = "nanobind/.*", .modules = "nanobind"},
      {.package = "pytorch", .names = "(py)?torch", .headers = "(torch|ATen|c10)/.*", .modules = "torch"},
      {.package = "nccl", .names = "nccl", .headers = R"(nccl\.h)"},
      {.package = "cudnn", .names = "cudnn", .headers = R"(cudnn(_(version|backend|graph|ops|cnn|adv))?\.h)"},
      {.package = "cutensor", .names = "cutensor", .headers = R"(cutensor\.h)"},
      {.package = "openmpi",
       .names = "(open)?mpi(cxx)?",
       .headers = R"(mpi(-ext)?\.h)",
       .programs = R"(mpi(cc|cxx|c\+\+|CC))"},
      {.package = "mpich", .names = "mpich"},
      {.package = "assimp", .names = "assimp", .headers = "assimp/.*"},
      {.package = "benchmark", .names = "benchmark", .headers = R"(benchmark/benchmark\.h)"},
      {.package = "bzip2", .names = "bz2|bzip2", .headers = R"(bzlib\.h)"},
      {.package = "catch2", .names = "catch2", .headers = R"(catch2/catch_\w+\.hpp)"},
      {.package = "ceres-solver", .names = "ceres", .headers = "ceres/.*"},
      {.package = "cgal-cpp", .names = "cgal", .headers = "CGAL/.*"},
      {.package = "cli11", .names = "cli11", .headers = "CLI/.*"},
      {.package = "eigen=3", .names = "eigen3?", .headers = "(eigen3/|unsupported/)?Eigen/.*"},
      {.package = "fftw", .names = "fftw3?f?", .headers = R"(fftw3\.h)"},
      {.package = "fmt", .names = "fmt", .headers = "fmt/.*"},
      {.package = "freeglut",
       .names = "(free)?glut",
       .headers = R"(GL/(free)?glut\.h)",
       .companions = "libgl-devel libglu"},
      {.package = "gflags", .names = "gflags", .headers = "gflags/.*"},
      {.package = "glew", .names = "glew", .headers = R"(GL/glew\.h)", .companions = "libgl-devel libglu"},
      {.package = "glfw", .names = "glfw3?", .headers = "GLFW/.*", .companions = "libgl-devel"},
      {.package = "glm", .names = "glm", .headers = "glm/.*"},
      {.package = "glog", .names = "glog", .headers = "glog/.*"},
      {.package = "gmp", .names = "gmp(xx)?", .headers = R"(gmp(xx)?\.h)"},
      {.package = "gsl", .names = "gsl(cblas)?", .headers = R"(gsl/gsl_\w+\.h)", .programs = "gsl-config"},
      {.package = "gtest", .names = "gtest(_main)?", .headers = "gtest/.*", .companions = "gmock"},
      {.package = "hdf5", .names = "hdf5", .headers = R"(hdf5\.h|H5Cpp\.h)", .programs = R"(h5(cc|c\+\+))"},
      {.package = "jansson", .names = "jansson", .headers = R"(jansson\.h)"},
      {.package = "jsoncpp", .names = "jsoncpp", .headers = R"(json/json\.h)"},
      {.package = "libboost-devel=1.86", .names = "boost", .headers = "boost/.*"},
      {.package = "libcurl", .names = "curl", .headers = "curl/.*", .programs = "curl-config"},
      {.package = "libgl-devel",
       .names = "(open)?gl",
       .headers = R"(GL/gl(x|ext)?\.h)",
       .companions = "libglu libopengl-devel"},
      {.package = "libglu", .names = "glu", .headers = R"(GL/glu\.h)", .companions = "libgl-devel"},
      {.package = "libjpeg-turbo", .names = "(turbo)?jpeg", .headers = R"((jpeglib|turbojpeg)\.h)"},
      {.package = "libnetcdf", .names = "netcdf", .headers = R"(netcdf\.h)", .programs = "nc-config"},
      {.package = "libnuma", .names = "numa", .headers = R"(numa\.h)"},
      {.package = "libopencv=4", .names = "opencv4?|cv", .headers = "opencv2/.*"},
      {.package = "libpng",
       .names = "png(16)?",
       .headers = R"(png\.h)",
       .programs = "libpng-config",
       .companions = "zlib"},
      {.package = "libprotobuf", .names = "protobuf", .headers = "google/protobuf/.*", .programs = "protoc"},
      {.package = "libtiff", .names = "tiff", .headers = R"(tiffio\.h)"},
      {.package = "lz4-c", .names = "lz4", .headers = R"(lz4\.h)"},
      {.package = "mpfr", .names = "mpfr", .headers = R"(mpfr\.h)"},
      {.package = "nlohmann_json", .names = "nlohmann_json", .headers = "nlohmann/.*"},
      {.package = "openblas", .names = "openblas|c?blas|lapacke?", .headers = R"((cblas|lapacke)\.h)"},
      {.package = "openssl", .names = "openssl|ssl|crypto", .headers = "openssl/.*"},
      {.package = "sdl2", .names = "sdl2", .headers = "SDL2/.*", .programs = "sdl2-config"},
      {.package = "spdlog", .names = "spdlog", .headers = "spdlog/.*"},
      {.package = "sqlite", .names = "sqlite3?", .headers = R"(sqlite3\.h)"},
      {.package = "tbb-devel", .names = "tbb", .headers = "(oneapi/)?tbb/.*"},
      {.package = "xorg-libx11",
       .names = "x11",
       .headers = R"(X11/(X|Xlib|Xutil|Xatom|keysym)\.h)",
       .companions = "xorg-xorgproto"},
      {.package = "yaml-cpp", .names = "yaml-cpp", .headers = "yaml-cpp/.*"},
      {.package = "zlib", .names = "z|zlib", .headers = R"(zlib\.h)"},
      {.package = "zstd", .names = "zstd", .headers = R"(zstd\.h)"},
  };
  return table;
}

std::optional<std::string> package_by(Pattern KnownPackage::* column, std::string_view name) {
  for (const auto& row : known_packages()) {
    if (!name.empty() && (row.*column).matches_all_of(name)) return row.package;
  }
  return std::nullopt;
}

const KnownPackage* row_of(std::string_view package) {
  const auto& table = known_packages();
  const auto name_in = [](const KnownPackage& row) { return row.package.substr(0, row.package.find('=')); };
  const auto row = std::ranges::find(table, package_name(package), name_in);
  return row == table.end() ? nullptr : &*row;
}

}  // namespace

std::optional<std::string> package_with_header(std::string_view header) {
  return package_by(&KnownPackage::headers, header);
}

std::optional<std::string> package_with_program(std::string_view program) {
  return package_by(&KnownPackage::programs, program);
}

std::optional<std::string> package_with_module(std::string_view python_module) {
  return package_by(&KnownPackage::modules, python_module.substr(0, python_module.find('.')));
}

std::optional<std::string> package_named(std::string_view name) {
  const auto whole = text::lower(name);
  const auto stem = whole.substr(whole.starts_with("lib") ? 3 : 0);
  for (const auto& spelling : {whole, stem, stem.substr(0, stem.find('_'))}) {
    if (auto package = package_by(&KnownPackage::names, spelling)) return package;
  }
  return std::nullopt;
}

std::optional<std::string> package_mentioned_in(std::string_view text) {
  // A path only says where something was looked for, and a short word is too often something else.
  static const Pattern path(R"(\S*/\S*)");
  static const Pattern word(R"(([A-Za-z][\w-]{2,}))");
  for (const auto& name : word.each(path.replace(text, " "))) {
    if (auto package = package_named(name)) return package;
  }
  return std::nullopt;
}

bool has_headers(std::string_view package) {
  const auto* row = row_of(package);
  return row != nullptr && !row->headers.matches_all_of("");
}

bool is_known_package(std::string_view package) { return row_of(package) != nullptr; }

std::vector<std::string> companions_of(std::string_view package) {
  const auto* row = row_of(package);
  if (row == nullptr) return {};
  // The environment's Python takes the machine's place, so it must be able to build.
  const bool is_pythons = !row->modules.matches_all_of("");
  return text::split(is_pythons ? "python pip setuptools" : row->companions, " ");
}

}  // namespace cufarm::diagnosis
