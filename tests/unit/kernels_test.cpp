#include "common/config/config.hpp"
#include "common/error.hpp"
#include "common/kernels/occupancy.hpp"
#include "common/kernels/review.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/results.hpp"

namespace cufarm::kernels {
namespace {

Kernel kernel_of(const std::string& name, int registers, int spills = 0, const std::string& file = "k.cu") {
  Kernel kernel{
      {.registers = registers, .spill_stores = spills, .max_threads = largest_block(registers, 0, {86})}, name, file};
  kernel.occupancy = occupancy_of(kernel, {86});
  return kernel;
}

Review review_of(const std::vector<Kernel>& now, const std::vector<Kernel>& before, const std::string& config = "") {
  Review review(parse_config(config, "cufarm.toml").budgets);
  review.add(test::cell_with("a", {12, 9}, {86}, Status::pass), "sm_86", now, &before);
  return review;
}

TEST_CASE("registers, launch bounds and shared memory limit the block and the occupancy") {
  CHECK(largest_block(64, 0, {90}) == 1024);
  CHECK(largest_block(70, 0, {90}) == 896);
  CHECK(largest_block(170, 0, {90}) == 256);
  CHECK(largest_block(64, 0, {53}) == 512);
  CHECK(largest_block(20, 96, {90}) == 96);
  CHECK(occupancy_of({.registers = 32, .max_threads = 1024}, {86}) == 100);
  CHECK(occupancy_of({.registers = 64, .max_threads = 1024}, {90}) == 50);
  CHECK(occupancy_of({.registers = 32, .shared = 48 << 10, .max_threads = 256}, {75}) == 25);
}

TEST_CASE("changes come gravest first, and a kernel that moved or barely grew is none") {
  auto grown = kernel_of("grown()", 10);
  grown.code_bytes = 4096;
  const auto changes = review_of({grown, kernel_of("moved()", 100, 8, "new.cu"), kernel_of("fuller()", 170),
                                  kernel_of("same()", 22), kernel_of("added()", 30, 16)},
                                 {kernel_of("grown()", 10), kernel_of("moved()", 100, 8), kernel_of("fuller()", 70),
                                  kernel_of("same()", 20)})
                           .changes(10);
  REQUIRE(to_strings(changes.worse, [](const KernelChange& each) { return each.kernel.name; }) ==
          std::vector<std::string>{"added()", "fuller()", "grown()"});
  CHECK(changes.worse[1].concerns == std::vector<std::string>{"16% occupancy (was 58)",
                                                              "blocks of at most 256 threads (was 896)",
                                                              "170 registers (was 70)"});
}

TEST_CASE("namesakes in two files keep their own pasts") {
  const std::vector kernels{kernel_of("k()", 20, 0, "a.cu"), kernel_of("k()", 200, 64, "b.cu")};
  CHECK(review_of({kernels[1]}, kernels).changes(1).total == 0);
  CHECK(review_of({kernel_of("k()", 200, 64, "a.cu"), kernels[1]}, kernels).changes(1).total == 1);
}

TEST_CASE("a budget holds for the kernels and SMs that it names, and not for an old excess") {
  const auto [budget, registers_before, is_broken] = GENERATE(table<std::string, int, bool>({
      {"registers = 64", 60, true},
      {"registers = 64", 70, true},
      {"registers = 64", 80, false},
      {"registers = 80", 60, false},
      {"min_threads = 1024", 60, true},
      {"registers = 64\nkernels = 'gemm'", 60, true},
      {"registers = 64\nkernels = ['ns::ge*']\nsm = 'ampere'", 60, true},
      {"registers = 64\nkernels = 'gemv'", 60, false},
      {"registers = 64\nsm = [90]", 60, false},
  }));
  const std::string name = "void ns::gemm<float>(float*)";
  const auto review = review_of({kernel_of(name, 80)}, {kernel_of(name, registers_before)}, "[[budget]]\n" + budget);
  CAPTURE(budget, registers_before);
  CHECK(review.excesses().contains("a") == is_broken);
  CHECK(review.unused_patterns().size() == (budget.ends_with("'gemv'") ? 1 : 0));
}

TEST_CASE("a budget needs a limit that is a number") {
  CHECK_THROWS_WITH(parse_config("[[budget]]\nsm = 90", "c"), ContainsSubstring("needs a limit"));
  CHECK_THROWS_WITH(parse_config("[[budget]]\nregister = 9", "c"), ContainsSubstring("registers"));
  CHECK_THROWS_AS(parse_config("[[budget]]\nspills = -1", "c"), BadInput);
}

}  // namespace
}  // namespace cufarm::kernels
