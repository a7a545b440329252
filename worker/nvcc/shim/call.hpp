#pragma once

#include "worker/nvcc/protocol.hpp"
#include "worker/nvcc/shim/system.hpp"

namespace cufarm::shim {

/// Runs the real nvcc with the changes of `config`, adds the call to the journal, and returns nvcc's exit status.
int call_nvcc(const nvcc::ShimConfig& config, const Words& words, Words environment);

/// The same for clang. Only a call that compiles CUDA is recorded.
int call_clang(const nvcc::ShimConfig& config, Words words, bool is_for_cxx);

/// For the nvlink or fatbinary `program`, when a build that clang compiles calls it by itself.
int link_for_clang(const nvcc::ShimConfig& config, const std::string& program, const Words& given);

}  // namespace cufarm::shim
