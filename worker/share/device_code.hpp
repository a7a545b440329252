#pragma once

#include "worker/workspace/activity.hpp"
#include "worker/workspace/workspace.hpp"

// A shared build's objects hold the primary SM's device code. If the build depends on more than their host code, its
// result holds for no other SM.

namespace cufarm::worker {

enum class Inspection { none, possible, certain };

/// Whether a program other than a linker, an archiver or a copier looked at a file with device code. It is only
/// `possible` when the file has gone since.
Inspection inspection_of(const Workspace& workspace, const Activity& activity);

/// Whether the build linked an object or a library from elsewhere whose symbols have one SM in Thrust's or CUB's
/// namespace. That links for some SMs only.
bool links_prebuilt_thrust(const Workspace& workspace, const BuildSpec& spec, const Activity& activity);

/// Whether the text has a namespace of Thrust's or CUB's that is named after the SM, as THRUST_200802_SM_750_NS is.
bool names_sm_in_namespace(std::string_view text, Sm sm);

}  // namespace cufarm::worker
