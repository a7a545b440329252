#include "common/kernels/occupancy.hpp"

#include <algorithm>
#include <array>

namespace cufarm::kernels {
namespace {

constexpr int kWarp = 32;
constexpr int kLargestBlock = 1024;
constexpr int kKi = 1024;

/// From the CUDA programming guide. A row holds up to the next.
struct Multiprocessor {
  int sm;
  int warps;
  int blocks;
  int shared_kib;
  int registers = 64 * kKi;
  int block_registers = 64 * kKi;
};
constexpr auto kMultiprocessors = std::to_array<Multiprocessor>({
    {0, 64, 16, 48},
    {37, 64, 16, 112, 128 * kKi},
    {50, 64, 32, 64},
    {52, 64, 32, 96},
    {53, 64, 32, 64, 64 * kKi, 32 * kKi},
    {60, 64, 32, 64},
    {61, 64, 32, 96},
    {62, 64, 32, 64, 64 * kKi, 32 * kKi},
    {70, 64, 32, 96},
    {75, 32, 16, 64},
    {80, 64, 32, 164},
    {86, 48, 16, 100},
    {87, 48, 16, 164},
    {88, 48, 16, 100},
    {89, 48, 24, 100},
    {90, 64, 32, 228},
    {101, 48, 24, 228},
    {103, 64, 32, 228},
    {110, 48, 24, 228},
    {120, 48, 24, 100},
});

const Multiprocessor& multiprocessor_of(Sm sm) {
  return *std::prev(std::ranges::upper_bound(kMultiprocessors, std::max(sm.number, 0), {}, &Multiprocessor::sm));
}

/// Registers are given out eight a thread at a time, and each quarter of a multiprocessor has its own.
int warps_within(int available, int registers) {
  constexpr int kUnit = 8;
  constexpr int kQuarters = 4;
  const int of_warp = (std::clamp(registers, 1, kKi) + kUnit - 1) / kUnit * kUnit * kWarp;
  return available / kQuarters / of_warp * kQuarters;
}

}  // namespace

int largest_block(int registers, int launch_bound, Sm sm) {
  const int by_registers = warps_within(multiprocessor_of(sm).block_registers, registers) * kWarp;
  return std::min({by_registers, launch_bound > 0 ? launch_bound : kLargestBlock, kLargestBlock});
}

int occupancy_of(const KernelFigures& kernel, Sm sm) {
  const auto& limits = multiprocessor_of(sm);
  const int most_warps = std::min(limits.warps, warps_within(limits.registers, kernel.registers));
  const int shared = std::clamp(kernel.shared, 0, kKi * kKi) + reserved_shared_bytes(sm);
  const int most_blocks = std::min(limits.blocks, limits.shared_kib * kKi / std::max(shared, 1));
  int best = 0;
  for (int warps = (std::clamp(kernel.max_threads, 0, kLargestBlock) + kWarp - 1) / kWarp;
       warps > 0 && best < most_warps; --warps)
    best = std::max(best, std::min(most_blocks, most_warps / warps) * warps);
  return best * 100 / limits.warps;
}

}  // namespace cufarm::kernels
