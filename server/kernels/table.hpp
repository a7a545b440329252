#pragma once

#include <boost/describe/class.hpp>

#include <functional>
#include "server/store/kernels.hpp"

namespace cufarm::server {

/// A kernel's name in a URL.
std::string kernel_id(std::string_view name);

/// A kernel, with the worst of each figure among some cells.
struct KernelRow : Kernel {
  std::string id;
  std::vector<std::optional<KernelFigures>> cells;
};
BOOST_DESCRIBE_STRUCT(KernelRow, (Kernel), (id, cells))

struct KernelQuery {
  std::string text;  ///< part of the name or the file, in any case
  std::string sort;  ///< `name`, `file` or a figure, whose worst come first. By default spills, and then registers
  std::size_t offset = 0;
  std::size_t limit = 0;
};

struct KernelPage {
  std::vector<KernelRow> kernels;
  std::size_t total = 0;
};

/// Throws BadInput for an unknown `sort`.
KernelPage kernel_page(store::Connection& db, std::span<const store::MeasuredCell> cells, const KernelQuery& query);

/// The kernel in this file, or else its namesake in any other.
std::optional<Kernel> find_kernel(store::KernelReader& reader, const store::MeasuredCell& cell, const std::string& file,
                                  const std::function<bool(const std::string&)>& is_its_name);

}  // namespace cufarm::server
