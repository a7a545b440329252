#pragma once

#include <array>
#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/build_key.hpp"
#include "common/build_settings.hpp"
#include "common/finding.hpp"
#include "common/fix_result.hpp"
#include "common/gate_details.hpp"
#include "common/tolerance.hpp"

// A run's result. Field names are the public JSON's: add to them, and never rename one.

namespace cufarm {

enum class Status { pending, pass, fail, unsupported, error, cancelled };
constexpr std::array<std::string_view, 6> names_of(Status) {
  return {"pending", "pass", "fail", "unsupported", "error", "cancelled"};
}

enum class SmokeStatus { pending, pass, fail, error, not_run };
constexpr std::array<std::string_view, 5> names_of(SmokeStatus) {
  return {"pending", "pass", "fail", "error", "not-run"};
}

enum class RunState { queued, running, done, cancelled };
constexpr std::array<std::string_view, 4> names_of(RunState) { return {"queued", "running", "done", "cancelled"}; }

enum class Verdict { pass, fail, error };
constexpr std::array<std::string_view, 3> names_of(Verdict) { return {"pass", "fail", "error"}; }

/// How a binary starts on one GPU.
enum class Start { native, jit, partial, none };
constexpr std::array<std::string_view, 4> names_of(Start) { return {"native", "jit", "partial", "none"}; }

/// By SM number, such as "86".
using Coverage = std::map<std::string, Start>;

/// By SM number, the oldest Linux driver branch with which that GPU starts a binary: "525".
using Drivers = std::map<std::string, std::string>;

/// All of a file's device code of one form and target.
struct CodeSize {
  std::string code;  ///< as -gencode spells it: "sm_86", "compute_90a" or "lto_80"
  std::int64_t images = 0;
  std::int64_t bytes = 0;  ///< as stored, so after any compression
};
BOOST_DESCRIBE_STRUCT(CodeSize, (), (code, images, bytes))

/// A file with device code, which a shipped build wrote or `inspect` read.
struct Artifact {
  std::string path;
  Coverage coverage;
  Drivers driver;                      ///< for the GPUs that start it, where the file tells
  std::vector<std::string> libraries;  ///< NVIDIA's shared libraries that it needs
  std::vector<CodeSize> device_code;
  bool dispatches = false;  ///< it holds separate kernels for different GPUs, and picks among them
};
BOOST_DESCRIBE_STRUCT(Artifact, (), (path, coverage, driver, libraries, device_code, dispatches))

/// What a smoke result tests: cufarm's own kernels, the loading of the project's device code, or the project's tests.
enum class SmokeSuite { built_in, load, project };
constexpr std::array<std::string_view, 3> names_of(SmokeSuite) { return {"built-in", "load", "project"}; }

/// What a test computed, for comparing with other builds.
struct Numbers {
  std::string values;  ///< as it spelt them, with spaces between
  Tolerance tolerance;
};
BOOST_DESCRIBE_STRUCT(Numbers, (), (values, tolerance))

/// One test on one card.
struct SmokeResult {
  std::string name;
  SmokeStatus status = SmokeStatus::not_run;
  SmokeSuite suite = SmokeSuite::project;
  std::string card;
  std::string driver;
  std::optional<Start> start;
  std::optional<int> cuda_arch;        ///< the __CUDA_ARCH__ that a built-in kernel saw
  std::optional<std::string> reason;   ///< unless it passed
  std::string output;                  ///< the end of it, unless the test passed
  std::optional<std::string> kind;     ///< of the finding, if it failed
  std::optional<std::string> part_of;  ///< the test whose command ran this one, as CTest or pytest do
  bool found = false;                  ///< cufarm found it, and cufarm.toml doesn't name it
  bool counts = true;                  ///< false for a found test's failure that no other build shows to be the code's
  std::int64_t duration_ms = 0;
  std::optional<Numbers> numbers;
};
BOOST_DESCRIBE_STRUCT(SmokeResult, (),
                      (name, status, suite, card, driver, start, cuda_arch, reason, output, kind, part_of, found,
                       counts, duration_ms, numbers))

/// The work that a build didn't have to do itself.
struct Reuse {
  bool result = false;         ///< its whole result is that of an earlier build of the same source
  std::optional<Sm> build_of;  ///< the cell whose configure step, host code and links it shared
  int compiles = 0;            ///< nvcc calls that the cache answered
};
BOOST_DESCRIBE_STRUCT(Reuse, (), (result, build_of, compiles))

/// How many of the project's CUDA sources a build compiled for its target.
struct Sources {
  int compiled = 0;
  int total = 0;
  std::vector<std::string> skipped;  ///< sorted, and cut short if there are very many
};
BOOST_DESCRIBE_STRUCT(Sources, (), (compiled, total, skipped))

/// The lowest SM or toolkit that the project accepts, as stated by the check that refused this build.
struct Minimum {
  std::optional<Sm> sm;
  std::optional<ToolkitVersion> toolkit;
};
BOOST_DESCRIBE_STRUCT(Minimum, (), (sm, toolkit))

/// What cells and shipped builds have in common.
struct BuildResult : BuildKey {
  bool required = true;
  Status status = Status::pending;
  std::vector<Finding> findings;
  std::optional<std::int64_t> duration_ms;
  std::vector<std::string> packages;         ///< every package of its environment, as "name=version=build"
  SmokeStatus smoke = SmokeStatus::not_run;  ///< the worst of the project's own tests
  std::optional<std::string> smoke_reason;   ///< why a build that passed has `not-run` or `error` there
  std::vector<SmokeResult> smoke_results;
  Reuse reused;
  std::optional<Sources> sources;
  std::optional<std::string> thrust;  ///< the version of the toolkit's Thrust: "1.11.0"
  std::optional<Minimum> minimum;
  std::vector<Inferred> inferred;
  std::optional<KernelTotals> kernel_totals;  ///< of a cell that passed
};
BOOST_DESCRIBE_STRUCT(BuildResult, (BuildKey),
                      (required, status, findings, duration_ms, packages, smoke, smoke_reason, smoke_results, reused,
                       sources, thrust, minimum, inferred, kernel_totals))

/// A build that has an SM.
struct Cell : BuildResult {};
BOOST_DESCRIBE_STRUCT(Cell, (BuildResult), ())

struct ShippedBuild : BuildResult {
  static constexpr std::array<std::string_view, 2> kNotInJson{"sm", "rdc"};

  Coverage coverage;
  std::vector<Artifact> artifacts;
};
BOOST_DESCRIBE_STRUCT(ShippedBuild, (BuildResult), (coverage, artifacts))

/// One finding, with all the builds of a run that have it.
struct Cause {
  Finding finding;
  std::string boundary;  ///< "fails below sm_60 on every toolkit"
  std::vector<std::string> keys;
};
BOOST_DESCRIBE_STRUCT(Cause, (), (finding, boundary, keys))

/// How far a build that is under way has got.
struct BuildProgress {
  std::string key;
  std::string step;                 ///< "configuring", or "installing eigen (1 MB)"
  int compiled = 0;                 ///< CUDA sources
  int total = 0;                    ///< those that the build's folder has, of which it may skip some
  std::vector<std::string> errors;  ///< the first few that it printed
  bool operator==(const BuildProgress&) const = default;
};
BOOST_DESCRIBE_STRUCT(BuildProgress, (), (key, step, compiled, total, errors))

struct Run {
  std::string id;
  std::string project;
  RunState state = RunState::queued;
  std::optional<Verdict> verdict;
  std::optional<std::string> verdict_reason;
  std::optional<Verdict> gate;
  std::optional<std::string> gate_reason;
  std::optional<GateDetails> gate_details;  ///< from the start, for a run that has a gate
  std::optional<std::string> repo;
  std::optional<std::string> ref;
  std::optional<std::string> commit;
  std::string snapshot;
  bool trusted = false;
  std::string created_at;  ///< RFC 3339, UTC
  std::optional<std::string> finished_at;
  std::vector<std::string> waiting_for;  ///< what no worker offers now: "a worker with CUDA 12.6"
  std::vector<BuildProgress> progress;
  std::vector<Inferred> inferred;  ///< of all its builds
  std::vector<Cause> causes;
  std::vector<Cell> cells;
  std::vector<ShippedBuild> shipped;
  std::optional<Fix> fix;  ///< once one was asked for
};
BOOST_DESCRIBE_STRUCT(Run, (),
                      (id, project, state, verdict, verdict_reason, gate, gate_reason, gate_details, repo, ref, commit,
                       snapshot, trusted, created_at, finished_at, waiting_for, progress, inferred, causes, cells,
                       shipped, fix))

/// Calls `visit` with each cell, and then with each shipped build.
template <class AnyRun, class Visit>
void each_build(AnyRun& run, const Visit& visit) {
  for (auto& cell : run.cells) visit(cell);
  for (auto& shipped : run.shipped) visit(shipped);
}

inline bool was_built(const BuildResult& build) { return build.status == Status::pass || build.status == Status::fail; }

}  // namespace cufarm
