#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/build_settings.hpp"
#include "common/result.hpp"
#include "common/smoke/settings.hpp"

// A bundle is what a GPU needs of one build, in a snapshot's format:
//
//   smoke/manifest.json
//   smoke/images/SHA256   the fatbins of its programs and libraries
//   smoke/kernels         the built-in kernels, for a cell
//   smoke/lib/SONAME      the shared libraries that the project's programs need, when it has tests
//   src/, build/          the project's folders as the build left them, when it has tests

namespace cufarm::worker {

constexpr const char* kBundleManifest = "smoke/manifest.json";
constexpr const char* kBundleImages = "smoke/images";
constexpr const char* kBundleKernels = "smoke/kernels";
constexpr const char* kBundleLibraries = "smoke/lib";

struct BundledBinary {
  std::string path;
  /// Each is a fatbin's name, and after it those of the fatbins that it was device-linked from.
  std::vector<std::vector<std::string>> modules;
  Coverage coverage;
};
BOOST_DESCRIBE_STRUCT(BundledBinary, (), (path, modules, coverage))

struct BundledLibrary {
  std::string soname;
  std::string file;  ///< its real name, which has its whole version
  bool from_toolkit = false;
};
BOOST_DESCRIBE_STRUCT(BundledLibrary, (), (soname, file, from_toolkit))

/// A test that the builder found.
struct BundledTest : SmokeTest {
  bool is_one_program = false;
  std::optional<std::string> unbuilt;   ///< the output of building what it needs, if that failed
  std::optional<std::string> obstacle;  ///< why the farm couldn't build that
};
BOOST_DESCRIBE_STRUCT(BundledTest, (SmokeTest), (is_one_program, unbuilt, obstacle))

/// What the build had around it. A GPU worker gets the same by itself.
struct Surroundings {
  BuildSettings settings;              ///< with all that was inferred
  std::string prefix;                  ///< of its environment, if it had one
  std::vector<std::string> packages;   ///< all that were in it
  std::vector<std::string> libraries;  ///< those of its sonames that the programs need
  std::vector<std::string> tools;      ///< the programs that came from the user's PATH
};
BOOST_DESCRIBE_STRUCT(Surroundings, (), (settings, prefix, packages, libraries, tools))

struct Manifest {
  std::vector<BundledBinary> binaries;
  std::optional<std::string> kernels_fault;  ///< why a cell has no built-in kernels
  std::vector<BundledLibrary> libraries;
  std::vector<std::string> library_folders;  ///< where the project's own are, in the bundle
  std::string test_folder;                   ///< in the bundle
  std::string source_folder;                 ///< as the build saw it
  std::vector<std::string> python_path;      ///< in the bundle
  std::vector<BundledTest> found_tests;
  Surroundings surroundings;
};
BOOST_DESCRIBE_STRUCT(Manifest, (),
                      (binaries, kernels_fault, libraries, library_folders, test_folder, source_folder, python_path,
                       found_tests, surroundings))

}  // namespace cufarm::worker
