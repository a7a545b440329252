#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "worker/nvcc/clang_arguments.hpp"
#include "worker/nvcc/rewrite.hpp"

// What the worker and the shim say to each other, through files. Both come from one binary, so the format is private.

namespace cufarm::nvcc {

/// The name of the shim's config file, which lies beside the shim.
constexpr std::string_view kShimConfigFile = "nvcc.config";

/// The shim's name where it stands for clang. Each name that a build may call is a link to it.
constexpr std::string_view kClangShim = "cuda-clang";

/// As the shim's first argument: the rest is a linker's command line, which may need a device link first.
constexpr std::string_view kHostLinkFlag = "--cufarm-host-link";

/// The shim's exit status when it can't do its own work, and the start of the line that says why.
constexpr int kShimFaultCode = 125;
constexpr std::string_view kShimFaultPrefix = "cufarm shim: ";

/// With the cache, the shim also stands in for the host compilers and for nvcc's slow steps. Such a stand-in finds its
/// program in the folder of this name beside its own, and its config in the sandbox's toolkit.
constexpr std::string_view kRealFolder = "real";
constexpr std::string_view kSandboxConfigFolder = "/usr/local/cuda/bin";
constexpr std::array<std::string_view, 3> kCachedSteps{"cicc", "cudafe++", "ptxas"};
/// It stands in for these in every build, to read what they say of each kernel.
constexpr std::array<std::string_view, 2> kMeasuredSteps{"ptxas", "nvlink"};

struct ShimConfig {
  std::string real_nvcc;
  std::string journal;                ///< the file to which each call's record is added
  std::string activity;               ///< the trace of the whole build
  std::string device_runtime;         ///< libcudadevrt.a
  bool reads_flag_variables = false;  ///< whether this nvcc knows NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS
  Changes changes;

  std::vector<std::string> secondaries;  ///< the other SMs whose results this build should give too
  std::string tracer;                    ///< the library that notes which files a compiler touches
  std::vector<std::string> toolkit;      ///< each name of its folder. The worker adds its digest to each cache key
  /// The build's own SM, if that is its one secondary. It then takes the primary's compiles from the cache.
  std::string own_sm;
  std::string recipe;              ///< the script that runs the build
  std::vector<std::string> cores;  ///< a file for each slot of the worker, locked while a compiler uses it
  std::string cache;               ///< the worker's socket; empty without the cache
  std::string build;               ///< tells the entries that this build made from those that it reuses
  bool may_race = false;           ///< whether jobs that must run in turn run side by side
  clang::Config clang;
};

/// One entry of the journal: a call as it ran for the primary SM, or as it would have run for a secondary.
struct Record {
  std::string cwd;
  std::vector<std::string> asked;
  std::vector<std::string> ran;
  int code = 0;
  std::string errors;
  bool probe = false;
  bool left_out = false;
  bool kept_rdc = false;
  bool kept_targets = false;
  std::string caller;     ///< of a failed call: the command or script of the shell that made it
  bool quiet = false;     ///< its messages went to /dev/null
  std::string secondary;  ///< empty for the call that really ran
  bool cached = false;    ///< no compiler ran for it
  std::string resources;  ///< the ResourceReports of its steps
  bool by_clang = false;  ///< so its arguments are clang's
};

/// A secondary SM diverges at the first call whose result may differ for it. This file then starts with a list of two
/// strings: the reason, and a group key that is equal for the secondaries that may share the next build.
std::string divergence_file(const std::string& journal, const std::string& secondary);

/// Each call adds a byte to the file of this name as it begins, since a killed shim leaves no record.
std::string call_count_file(const std::string& journal);

std::string encode(const ShimConfig& config);
ShimConfig decode_shim_config(std::string_view bytes);

std::string encode(const Record& record);
/// A build can write to the journal, so reading stops quietly at whatever isn't a whole record.
std::vector<Record> decode_journal(std::string_view bytes);

}  // namespace cufarm::nvcc
