#include "proto/kernels.hpp"

#include <algorithm>
#include <charconv>

#include "common/kernels/occupancy.hpp"
#include "common/os/compression.hpp"
#include "common/text.hpp"

namespace cufarm::proto {
namespace {

constexpr std::size_t kLargestKernelText = std::size_t{256} << 20;
constexpr std::array kPackedFigures{
    &KernelFigures::registers, &KernelFigures::spill_stores, &KernelFigures::spill_loads, &KernelFigures::stack,
    &KernelFigures::shared,    &KernelFigures::code_bytes,   &KernelFigures::max_threads};

}  // namespace

std::vector<KernelFile> pack_kernels(std::span<const Kernel> kernels) {
  std::vector<KernelFile> files;
  for (const auto& kernel : kernels) {
    if (files.empty() || files.back().file != kernel.file) files.push_back({kernel.file});
    files.back().names += kernel.name + '\n';
    for (const auto figure : kPackedFigures) files.back().figures += std::to_string(kernel.*figure) + ' ';
    files.back().figures.back() = '\n';
  }
  for (auto& [file, names, figures] : files) {
    names = os::compress_text(names);
    figures = os::compress_text(figures);
  }
  return files;
}

std::vector<std::string> unpack_names(std::string_view names) {
  const auto text = os::expand_text(names, kLargestKernelText);
  const auto lines = text::lines(text);
  return {lines.begin(), lines.end()};
}

std::vector<KernelFigures> unpack_figures(std::string_view figures, Sm sm) {
  const auto text = os::expand_text(figures, kLargestKernelText);
  std::vector<KernelFigures> all;
  for (const auto line : text::lines(text)) {
    auto& kernel = all.emplace_back();
    const char* const end = line.data() + line.size();
    const char* next = line.data();
    for (const auto figure : kPackedFigures) {
      next = std::from_chars(next, end, kernel.*figure).ptr;
      kernel.*figure = std::max(kernel.*figure, 0);
      if (next != end) ++next;
    }
    kernel.occupancy = kernels::occupancy_of(kernel, sm);
  }
  return all;
}

}  // namespace cufarm::proto
