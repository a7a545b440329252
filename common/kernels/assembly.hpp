#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/kernel.hpp"

// One kernel's PTX and SASS, without the addresses and the names that differ by chance.

namespace cufarm::kernels {

/// Where a kernel is defined.
struct SourceSpan {
  std::string file;
  int first_line = 0;
  int last_line = 0;
};

/// `ptx` has the kernel's `.entry`, and the module's `.file` lines. It sets `span`.
std::vector<AssemblyLine> read_ptx(std::string_view ptx, const std::string& symbol, SourceSpan& span);

/// `sass` is the kernel's section as nvdisasm prints it, with line numbers.
std::vector<AssemblyLine> read_sass(std::string_view sass, const std::string& symbol, const SourceSpan& span);

/// For a diff. One new instruction would renumber all of PTX's later registers and labels, so they lose their numbers.
std::string comparable(std::span<const AssemblyLine> lines);

}  // namespace cufarm::kernels
