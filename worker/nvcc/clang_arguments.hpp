#pragma once

#include <string>
#include <vector>

#include "worker/nvcc/rewrite.hpp"

// clang's command line, and how it maps to nvcc's.

namespace cufarm::nvcc::clang {

using Words = std::vector<std::string>;

/// What the shim needs in a cell that clang builds.
struct Config {
  std::string program;              ///< empty in a cell of nvcc's
  Words flags;                      ///< for every call: where the host compiler's library is
  Words cuda_flags;                 ///< for a call that compiles CUDA: where the toolkit is
  Words old_driver;                 ///< the flags that give objects which nvlink takes
  bool has_linker_wrapper = false;  ///< which its new driver needs
  std::string linker;               ///< makes the device link that its objects lack
  std::string default_sm;           ///< the toolkit's, which CMake's probes of the compiler get
};

/// The call as nvcc would spell it, as far as cufarm asks what a call does.
Arguments meaning_of(const Words& words);

/// Whether it compiles the toolkit's own source for the host side of a device link, as CMake has clang do.
bool is_link_stub(const Arguments& meaning);

/// For `nvcc_flags`. One that has no counterpart stays, so that clang can take or refuse it.
Words from_nvcc_flags(const Words& flags);

/// Puts the content of each response file in its place.
Words expand_response_files(const Words& words, const FileReader& read);

/// As nvcc::rewrite.
Words rewrite(Words words, const Config& config, const Changes& changes, CMakeProbe probe);

/// Changes a compile so that it leaves only this source's files, with line numbers, in `folder`.
Words listing_arguments(const Words& words, const std::string& source, const std::string& folder);

/// CMake makes clang's device links itself, with one nvlink for each of the project's targets, and one fatbinary.
Words retarget_device_link(Words argv, const std::string& sm);

}  // namespace cufarm::nvcc::clang
