#pragma once

#include <string>
#include <vector>

#include "common/result.hpp"

// What the reports that list findings by their lines share.

namespace cufarm::report {

/// The causes in the project, and one for each way in which a build got worse with no new error.
std::vector<Cause> causes_in_project(const Run& run);

/// Whether the base doesn't have it. In a run that wasn't compared with one, each is new.
bool is_new(const Finding& finding, const Run& run);

/// Its message and boundary, and then a line each for the hint and the remedy.
std::string words_of(const Cause& cause);

/// Its own line, or else the one to edit. The line is 1 where only the file is known.
std::optional<Place> line_of(const Finding& finding);

}  // namespace cufarm::report
