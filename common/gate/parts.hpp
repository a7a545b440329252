#pragma once

#include <span>

#include "common/gate/policy.hpp"

namespace cufarm::gate {

/// The result of one part of a matrix, with all that the verdict and the gate of the whole need of it.
struct PartResult {
  Run run;
  std::optional<Run> base;
  Rules rules;
};
BOOST_DESCRIBE_STRUCT(PartResult, (), (run, base, rules))

/// The run that one machine would have had. A build that no part has made is `cancelled`, and so has no answer.
/// It has no causes yet. Throws BadInput unless the parts are of one source and base.
Run join_parts(std::span<const PartResult> parts);

}  // namespace cufarm::gate
