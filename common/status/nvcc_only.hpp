#pragma once

#include <optional>

#include "common/finding.hpp"
#include "common/status/trace.hpp"

namespace cufarm::status {

/// In a cell of another compiler's: what shows that the build is written for nvcc alone, if anything does.
std::optional<Finding> written_for_nvcc(const BuildTrace& trace);

}  // namespace cufarm::status
