#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/build_settings.hpp"
#include "common/diagnosis/diagnostic.hpp"

// What happened in one build: all that its status is decided from.

namespace cufarm::status {

/// Whose file an error is in.
enum class FileOwner { none, submitted, generated, toolkit, machine };
constexpr std::array<std::string_view, 5> names_of(FileOwner) {
  return {"none", "submitted", "generated", "toolkit", "machine"};
}

struct TracedError {
  diagnosis::Tool tool = diagnosis::Tool::compiler;
  std::string message;
  FileOwner origin = FileOwner::none;
  std::string file;  ///< below the source's root when it was submitted
  int line = 0;
  std::string code;                     ///< that line
  std::vector<std::string> conditions;  ///< of the `#if`, `if()` or `ifeq` around it, the innermost last
  bool from_nvcc = false;
  bool left_out = false;                  ///< an exception leaves its call's sources out on this SM
  std::vector<std::string> empty_macros;  ///< that its call defines as nothing: `-DVERSION=`
};
BOOST_DESCRIBE_STRUCT(TracedError, (),
                      (tool, message, origin, file, line, code, conditions, from_nvcc, left_out, empty_macros))

/// Counts of nvcc calls. Probes count only as begun and ended.
struct CallCounts {
  int begun = 0;
  int ended = 0;
  int failed = 0;
  int compiles = 0;
  int left_out = 0;  ///< those of the compiles that an exception leaves out
  int by_nvcc = 0;   ///< those that the build gave to nvcc
};
BOOST_DESCRIBE_STRUCT(CallCounts, (), (begun, ended, failed, compiles, left_out, by_nvcc))

/// What the build looked for and didn't find, or found unusable. Paths in the source are relative to its root.
struct Lookups {
  std::vector<std::string> hosts;
  std::vector<std::string> empty_submodules;
  std::vector<std::string> lfs_pointers;
  std::vector<std::string> dead_links;
  std::vector<std::string> crlf_scripts;
  std::vector<std::string> search_folders;   ///< of -I and -L, which aren't there
  std::vector<std::string> outside_paths;    ///< that lead out of the source with `..`
  std::vector<std::string> cmake_variables;  ///< that CMake set to NOTFOUND
  bool git_history = false;
};
BOOST_DESCRIBE_STRUCT(Lookups, (),
                      (hosts, empty_submodules, lfs_pointers, dead_links, crlf_scripts, search_folders, outside_paths,
                       cmake_variables, git_history))

/// Where the headers and libraries that the errors call missing can be found.
struct Whereabouts {
  std::vector<std::string> in_toolkit;
  std::vector<std::string> in_other_toolkit;
  std::vector<std::string> on_machine;   ///< in /usr/include
  std::vector<std::string> of_packages;  ///< the project's build files name a package or library that is called so
};
BOOST_DESCRIBE_STRUCT(Whereabouts, (), (in_toolkit, in_other_toolkit, on_machine, of_packages))

struct ForeignCompile {
  std::string program;
  std::string source;  ///< may be empty
};
BOOST_DESCRIBE_STRUCT(ForeignCompile, (), (program, source))

struct BuildTrace {
  ToolkitVersion toolkit;
  std::optional<Sm> sm;             ///< empty for the shipped build
  std::string system{kAutoSystem};  ///< the build system's name

  CudaCompilerId cuda_compiler;
  int exit_code = 0;
  CallCounts calls;
  std::optional<std::string> limit;  ///< the one that stopped it: "its time limit of 7200 s"
  bool fetch_refused = false;
  bool fetch_failed = false;
  bool online = false;       ///< its own steps had the network
  std::vector<int> signals;  ///< that ended or stopped its processes, and that it didn't send itself
  std::vector<ForeignCompile> foreign_compiles;  ///< of device code, which didn't go through the shim
  std::optional<std::string> foreign_header;     ///< one that it read of another toolkit, in /usr/include
  std::optional<std::string> farm_fault;         ///< why the shim, the tracer or the toolchain didn't work
  /// What its failed calls and probes printed, then the end of its log if it failed. It has no colours.
  std::string output;

  // The rest is empty for a build that succeeded.
  std::vector<TracedError> errors;
  std::vector<std::string> files;  ///< the snapshot's, sorted
  Lookups in_vain;
  Whereabouts whereabouts;
  std::vector<std::string> inferred_packages;  ///< the farm chose their versions
  bool disk_full = false;
  std::vector<std::string> inherited_limits;  ///< "ulimit -v 500000"
  bool read_generated_code = false;
  bool read_device_code = false;  ///< a program that is no part of the toolchain looked at what nvcc made

  bool failed() const { return exit_code != 0 || calls.failed > 0; }
};
BOOST_DESCRIBE_STRUCT(BuildTrace, (),
                      (toolkit, sm, system, cuda_compiler, exit_code, calls, limit, fetch_refused, fetch_failed, online,
                       signals, foreign_compiles, foreign_header, farm_fault, output, errors, files, in_vain,
                       whereabouts, inferred_packages, disk_full, inherited_limits, read_generated_code,
                       read_device_code))

}  // namespace cufarm::status
