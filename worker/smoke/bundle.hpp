#pragma once

#include <chrono>
#include "worker/build/build.hpp"

namespace cufarm::worker {

/// Writes what a GPU needs of a build that passed: see manifest.hpp. Call it before any trial compile.
/// Throws FarmFault, also when a cell's device code isn't for that cell's SM alone.
/// With a `test_budget` it looks for the project's tests, and may build more for them.
void pack_bundle(const Build& build, bool has_tests, const fs::path& output, std::chrono::seconds test_budget = {});

}  // namespace cufarm::worker
