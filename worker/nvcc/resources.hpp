#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// What ptxas and nvlink say of each kernel with -v, and what the cubin that they wrote adds to that.

namespace cufarm::nvcc {

/// As the `code_bytes` of a report whose step gave no figures. No instruction is that short.
constexpr int kUnmeasured = 1;

struct KernelResources {
  int registers = 0;
  int spill_stores = 0;
  int spill_loads = 0;
  int stack = 0;
  int shared = 0;
  int code_bytes = 0;
  int launch_bound = 0;  ///< in threads; zero when it has none
};

/// Of one run of ptxas or nvlink.
struct ResourceReport {
  std::string sm;
  std::string input;  ///< the name of the PTX file; empty for a link
  int code_bytes = 0;
  std::map<std::string, KernelResources> kernels;  ///< by mangled name
};

/// Fills in all but `sm` and `input`.
ResourceReport read_resources(std::string_view messages, std::string_view cubin);

/// Whether the messages have no more than -v adds.
bool is_only_verbose(std::string_view messages);

/// From CUDA 12.8 on, a cubin may hold the options that made it.
bool records_options(std::string_view cubin);

/// Encoded reports can be appended to each other. Reading stops at whatever isn't a whole one.
std::string encode(const ResourceReport& report);
std::vector<ResourceReport> decode_resources(std::string_view bytes);

}  // namespace cufarm::nvcc
