#pragma once

#include "worker/nvcc/shim/step.hpp"

// The shim in the place of ptxas and nvlink. It asks them for -v, and leaves the files and the messages that they would
// have given without it.

namespace cufarm::shim {

/// Names the file to which each step of an nvcc call adds a ResourceReport.
constexpr const char* kResourcesVariable = "CUFARM_RESOURCES";
/// Set for the steps of a pass, whose files the build never sees.
constexpr const char* kPassVariable = "CUFARM_PASS";

/// Both return the step's exit status.
int run_ptxas(const StepRunner& ptxas, const Words& argv);
int run_nvlink(const StepRunner& nvlink, const Words& argv);

}  // namespace cufarm::shim
