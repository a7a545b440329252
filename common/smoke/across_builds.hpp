#pragma once

#include <span>

#include "common/result.hpp"

// What only several builds together can show of a project's tests. Each function may be applied again, with more
// builds.

namespace cufarm::smoke {

/// Fails a build whose numbers drift, or in which a found test fails that passes in another. Other failures of found
/// tests get a note.
void compare_tests(std::span<Cell> cells, std::span<ShippedBuild> shipped);

/// The same against each build's own result on the base.
void compare_tests_with_base(Run& change, const Run& base);

}  // namespace cufarm::smoke
