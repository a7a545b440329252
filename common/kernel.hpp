#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/finding.hpp"

// What is measured of kernels. Field names are the public JSON's. Sizes are in bytes.

namespace cufarm {

struct KernelFigures {
  int registers = 0;
  int spill_stores = 0;
  int spill_loads = 0;
  int stack = 0;
  int shared = 0;  ///< static shared memory
  int code_bytes = 0;
  int max_threads = 0;  ///< the largest block that launches
  int occupancy = 0;    ///< the percentage of a multiprocessor's warps that its best block size fills

  bool operator==(const KernelFigures&) const = default;
};
BOOST_DESCRIBE_STRUCT(KernelFigures, (),
                      (registers, spill_stores, spill_loads, stack, shared, code_bytes, max_threads, occupancy))

struct Kernel : KernelFigures {
  std::string name;  ///< demangled, and its identity
  std::string file;  ///< the source that was compiled
};
BOOST_DESCRIBE_STRUCT(Kernel, (KernelFigures), (name, file))

struct KernelTotals {
  int kernels = 0;
  int spilling = 0;
  std::int64_t code_bytes = 0;  ///< of all machine code, with device functions
};
BOOST_DESCRIBE_STRUCT(KernelTotals, (), (kernels, spilling, code_bytes))

/// A kernel that got worse in one cell.
struct KernelChange {
  Kernel kernel;
  std::optional<KernelFigures> before;  ///< nothing for a new kernel
  std::string key;
  std::string label;                  ///< of the cell
  std::vector<std::string> concerns;  ///< "spills 1904 bytes (was 0)", the gravest first
  int rank = 0;                       ///< of the gravest: spills are 0
};
BOOST_DESCRIBE_STRUCT(KernelChange, (), (kernel, before, key, label, concerns, rank))

struct KernelChanges {
  std::vector<KernelChange> worse;  ///< the gravest first, and cut short if there are many
  int total = 0;
};
BOOST_DESCRIBE_STRUCT(KernelChanges, (), (worse, total))

/// Asks for one kernel's code in one cell.
struct ListingRequest {
  std::string key;
  std::string name;
  std::string file;
};
BOOST_DESCRIBE_STRUCT(ListingRequest, (), (key, name, file))

/// A line of PTX or SASS.
struct AssemblyLine {
  std::string text;
  int source_line = 0;  ///< zero when it has none
};
BOOST_DESCRIBE_STRUCT(AssemblyLine, (), (text, source_line))

struct KernelListing {
  std::string file;  ///< that defines the kernel
  Excerpt source;
  std::vector<AssemblyLine> ptx;
  std::vector<AssemblyLine> sass;
  std::optional<std::string> problem;
};
BOOST_DESCRIBE_STRUCT(KernelListing, (), (file, source, ptx, sass, problem))

}  // namespace cufarm
