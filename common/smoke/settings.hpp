#pragma once

#include <algorithm>
#include <array>
#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/axes.hpp"
#include "common/tolerance.hpp"

namespace cufarm {

/// The tools of compute-sanitizer.
enum class Sanitizer { memcheck, racecheck, initcheck, synccheck };
constexpr std::array<std::string_view, 4> names_of(Sanitizer) {
  return {"memcheck", "racecheck", "initcheck", "synccheck"};
}

/// By Automake's convention, a found test that exits with this didn't run.
constexpr int kSkippedStatus = 77;

/// Which of a test's numbers must be the same in every build.
struct DriftCheck {
  std::string file;  ///< below the build folder; empty for what it prints
  Tolerance tolerance;
};
BOOST_DESCRIBE_STRUCT(DriftCheck, (), (file, tolerance))

/// One `[[smoke]]` entry of cufarm.toml, or a test that was found.
struct SmokeTest {
  std::string name;
  std::string command;  ///< for `sh -ec`, in the build folder
  int timeout = 60;     ///< seconds
  int exit_status = 0;
  std::string output;  ///< text that it must print
  std::optional<Sanitizer> sanitizer;
  std::optional<DriftCheck> drift;
  bool found = false;
};
BOOST_DESCRIBE_STRUCT(SmokeTest, (), (name, command, timeout, exit_status, output, sanitizer, drift, found))

/// The `[[smoke]]` entries and the `[gpu]` table.
struct SmokeSettings {
  std::vector<SmokeTest> tests;
  bool require_all = false;
  std::vector<Sm> required_sms;
  int wait = 1800;        ///< seconds for which a build that must run on a GPU waits while none fits
  int time_budget = 300;  ///< seconds for the tests that are found in one build, when none is named

  /// Whether this cell, or with no SM this shipped build, must run on a GPU.
  bool is_required(std::optional<Sm> sm) const {
    return require_all || (sm && std::ranges::count(required_sms, *sm) != 0);
  }
};
BOOST_DESCRIBE_STRUCT(SmokeSettings, (), (tests, require_all, required_sms, wait, time_budget))

}  // namespace cufarm
