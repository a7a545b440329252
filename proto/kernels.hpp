#pragma once

#include <span>

#include "common/axes.hpp"
#include "common/kernel.hpp"

// A cell's kernels as workers send them and as the server keeps them. There may be tens of thousands.

namespace cufarm::proto {

/// The kernels of one source. Its names are apart from its figures, since they are often the same for every SM.
struct KernelFile {
  std::string file;
  std::string names;    ///< compressed: a line for each kernel
  std::string figures;  ///< the same, with its numbers from `registers` to `max_threads`
};
BOOST_DESCRIBE_STRUCT(KernelFile, (), (file, names, figures))

/// `kernels` are sorted by file.
std::vector<KernelFile> pack_kernels(std::span<const Kernel> kernels);

/// Both throw BadInput.
std::vector<std::string> unpack_names(std::string_view names);
std::vector<KernelFigures> unpack_figures(std::string_view figures, Sm sm);

struct KernelList {
  std::vector<Kernel> kernels;
};
BOOST_DESCRIBE_STRUCT(KernelList, (), (kernels))

}  // namespace cufarm::proto
