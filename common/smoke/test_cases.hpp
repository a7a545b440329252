#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What a test runner says of each of its tests.

namespace cufarm::smoke {

struct TestCase {
  enum class Ending { passed, failed, timed_out, skipped };

  std::string name;
  Ending ending = Ending::passed;
  std::string output;  ///< its own, and last the runner's word on why it failed
  std::int64_t duration_ms = 0;
};

/// From what CTest printed, with --verbose or --output-on-failure. Unlike its XML, that is there when it was stopped.
std::vector<TestCase> read_ctest_output(std::string_view output);

/// From a JUnit file, as pytest and Meson write. Nothing for other text.
std::vector<TestCase> read_junit(std::string_view xml);

}  // namespace cufarm::smoke
