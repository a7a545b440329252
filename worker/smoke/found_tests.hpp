#pragma once

#include <chrono>

#include "worker/build/build.hpp"
#include "worker/smoke/manifest.hpp"

namespace cufarm::worker {

/// The tests that a build which passed has. This builds what they need in its tree, all within `time_limit`.
std::vector<BundledTest> find_tests(const Build& build, std::chrono::seconds time_limit);

/// The folders below the build's products from which Python imports what it built.
std::vector<std::string> module_folders(const Build& build);

}  // namespace cufarm::worker
