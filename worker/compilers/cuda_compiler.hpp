#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "worker/compilers/call.hpp"
#include "worker/toolkit/probe.hpp"
#include "worker/workspace/stage.hpp"

// Each CUDA compiler is a CudaCompiler in its own file of this folder, listed in cuda_compiler.cpp.

namespace cufarm::worker {

/// The record of the compiler's calls on one stage.
class CallJournal {
 public:
  CallJournal() = default;
  CallJournal(const CallJournal&) = delete;
  CallJournal& operator=(const CallJournal&) = delete;
  virtual ~CallJournal() = default;

  /// Those that have ended, in that order.
  virtual std::vector<CompilerCall> calls() const = 0;
  virtual int calls_begun() const = 0;
  /// The line of the build's log that says that a call couldn't be run or recorded, if there is one.
  virtual std::optional<std::string> fault_in(const std::string& log) const = 0;

  virtual std::optional<Divergence> divergence_of(Sm secondary) const = 0;
  /// Later calls also give the results of these SMs.
  virtual void share_with(const std::vector<Sm>& secondaries) = 0;
  /// Later calls are the cached ones of the primary, with the build's own SM as their secondary, until that diverges.
  virtual void follow(Sm primary) = 0;
  /// Later calls are cached only if nothing else has written files with the names of their outputs.
  virtual void expect_races() = 0;

  /// All that it holds, for a journal that has nothing yet.
  virtual std::string save() const = 0;
  virtual void restore(const std::string& saved) = 0;
};

/// What the rest of the stage has for the compiler. Paths are as the build sees them.
struct CompilerSetup {
  std::vector<std::string> toolkit_folders;  ///< the toolkit, under each of its names
  std::string host_compiler;
  std::string cache_socket;  ///< of a CacheServer; empty without the cache
  std::string build;         ///< a name that no other build has
};

struct CudaCompiler {
  using Words = std::vector<std::string>;

  std::string_view family;
  std::string_view program;    ///< in kToolkitBin
  Words flag_variables;        ///< from which it takes further arguments
  Words self_test;             ///< with `-o FILE`, these arguments compile and link an empty source
  bool shares_builds = false;  ///< whether one build can give the results of several SMs

  /// Asks those of the machine's C++ compilers that are of this family what they take of the toolkit. Null for nvcc.
  std::vector<InstalledCudaCompiler> (*describe)(const Prober& prober, const Toolkit& toolkit,
                                                 std::span<const InstalledCompiler> candidates);
  /// The files and folders that identify it in cache keys, beside those of the toolkit and the host compiler.
  std::vector<fs::path> (*own_files)(const BuildSpec& spec);
  /// Changes a call so that it leaves only this source's `.ptx` and `.cubin`, with line numbers, in `folder`.
  Words (*listing_arguments)(const Words& asked, const fs::path& source, const fs::path& cwd, const fs::path& folder);

  /// Puts it on a stage that has everything else, so that each call is changed as `spec` says, and recorded. Sets the
  /// variables that name it. The stage must outlive the result.
  std::unique_ptr<CallJournal> (*place)(Stage& stage, const BuildSpec& spec, const CompilerSetup& setup);
};

std::span<const CudaCompiler* const> cuda_compilers();

/// Throws FarmFault for an unknown family.
const CudaCompiler& cuda_compiler(const CudaCompilerId& id);

}  // namespace cufarm::worker
