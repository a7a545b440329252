#pragma once

#include <boost/describe/class.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/build_settings.hpp"
#include "common/fix_it.hpp"
#include "common/offer.hpp"
#include "common/result.hpp"
#include "common/smoke/outcome.hpp"
#include "common/smoke/settings.hpp"
#include "proto/kernels.hpp"

// What a worker and the server say to each other.

namespace cufarm::proto {

constexpr int kProtocolVersion = 1;
constexpr const char* kLeaseHeader = "Cufarm-Lease";
constexpr std::size_t kLargestLogChunk = std::size_t{4} << 20;

/// Announces a worker and asks for a job.
struct LeaseRequest {
  int protocol = kProtocolVersion;
  std::string worker;  ///< unique for each worker process
  int slots = 1;
  std::vector<ToolkitOffer> toolkits;
  int wait_seconds = 0;         ///< how long the server may hold the request when it has no job
  std::optional<GpuOffer> gpu;  ///< each GPU asks for its jobs as a worker of its own, with no toolkits
};
BOOST_DESCRIBE_STRUCT(LeaseRequest, (), (protocol, worker, slots, toolkits, wait_seconds, gpu))

/// Asks which toolkits runs wait for, and may say how the installation of one goes.
struct InstallNews {
  std::optional<ToolkitVersion> toolkit;
  std::string news;
};
BOOST_DESCRIBE_STRUCT(InstallNews, (), (toolkit, news))

struct WantedToolkits {
  std::vector<ToolkitVersion> toolkits;
};
BOOST_DESCRIBE_STRUCT(WantedToolkits, (), (toolkits))

/// One build of a job: a cell, or the shipped build when it has no SM.
struct Task {
  std::string key;
  std::optional<Sm> sm;
  bool smoke = false;  ///< if it passes, a GPU is to run it, and needs its bundle
};
BOOST_DESCRIBE_STRUCT(Task, (), (key, sm, smoke))

/// What a builder's and a GPU's leases have in common. The ids mean nothing to a worker.
struct Lease : Configuration {
  std::string job;
  std::string token;  ///< fresh for each lease; every later call about the job carries it
  int heartbeat_ms = 0;
  std::string run;
  bool trusted = false;
  BuildSettings build;  ///< with the variant merged in, and the system detected
  std::vector<Task> tasks;
  std::vector<SmokeTest> smoke_tests;
  int test_budget = 0;  ///< seconds for the tests that are found. With zero, none are looked for
};
BOOST_DESCRIBE_STRUCT(Lease, (Configuration),
                      (job, token, heartbeat_ms, run, trusted, build, tasks, smoke_tests, test_budget))

struct BuildLease : Lease {
  std::string snapshot;  ///< the SHA-256 of the snapshot's file
  /// For a gated run, the same for its base, from which the job's settings are inferred.
  std::optional<std::string> base_snapshot;
  /// What the base's own run chose, if it has got that far.
  std::optional<std::vector<Inferred>> base_choices;
  bool network = false;  ///< whether a build that asks for the network gets it
  bool share = true;
  bool alone = false;  ///< its one task is on its last attempt, and must run with no other build on the worker
  /// Whose cache entries the job may read. It writes to the first. With none, it goes without the cache.
  std::vector<std::string> cache_scopes;
  bool refresh = false;     ///< the job reads nothing from the cache, and replaces the entries that it would have read
  std::vector<Sm> run_sms;  ///< every SM of the run, and each promised one, for coverage
  std::vector<std::string> ships;  ///< patterns of the artifacts that the project ships; empty for all
  std::vector<Sm> promised;        ///< the GPUs that a shipped build must start on
  std::optional<ListingRequest> listing;
};
BOOST_DESCRIBE_STRUCT(BuildLease, (Lease),
                      (snapshot, base_snapshot, base_choices, network, share, alone, cache_scopes, refresh, run_sms,
                       ships, promised, listing))

/// Its one task has passed, and is now to run on a GPU.
struct SmokeLease : Lease {
  std::string bundle;  ///< the SHA-256 of the build's files
};
BOOST_DESCRIBE_STRUCT(SmokeLease, (Lease), (bundle))

/// The outcome of one task. A job is complete when each of its tasks has one.
struct TaskReport {
  std::string key;
  Status status = Status::error;  ///< pass, fail, unsupported or error
  bool retry = false;             ///< with `error`: the fault is transient, so another attempt may succeed
  std::vector<Finding> findings;
  std::vector<std::string> files;     ///< the CUDA sources that nvcc was given
  std::vector<std::string> stopped;   ///< those of them that it didn't read to their end
  std::vector<std::string> commands;  ///< the nvcc calls as they ran, as shell lines
  Coverage coverage;
  std::vector<Artifact> artifacts;
  std::int64_t duration_ms = 0;
  std::vector<std::string> packages;
  std::optional<std::string> bundle;        ///< the SHA-256 of the one that was uploaded
  std::optional<std::string> bundle_fault;  ///< why there is none, though the task asked for it
  Reuse reused;
  std::optional<Sources> sources;
  std::optional<std::string> thrust;
  std::optional<Minimum> minimum;
  std::vector<Inferred> inferred;
  std::vector<FixIt> fix_its;
  std::optional<KernelTotals> kernel_totals;
  std::vector<KernelFile> kernels;
  std::optional<KernelListing> listing;
};
BOOST_DESCRIBE_STRUCT(TaskReport, (),
                      (key, status, retry, findings, files, stopped, commands, coverage, artifacts, duration_ms,
                       packages, bundle, bundle_fault, reused, sources, thrust, minimum, inferred, fix_its,
                       kernel_totals, kernels, listing))

/// Ends a GPU's lease.
struct SmokeReport {
  smoke::Outcome outcome;
  bool retry = false;  ///< with `error`: the fault is transient, so another attempt may succeed
};
BOOST_DESCRIBE_STRUCT(SmokeReport, (), (outcome, retry))

}  // namespace cufarm::proto
