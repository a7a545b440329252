#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "common/error.hpp"
#include "common/os/http_client.hpp"
#include "proto/forge.hpp"
#include "proto/submission.hpp"
#include "proto/work.hpp"

namespace cufarm::proto {

/// The job is no longer this worker's: its lease expired, or its run was cancelled.
class LeaseLost : public FarmFault {
 public:
  using FarmFault::FarmFault;
};

struct CacheEntry {
  std::size_t scope = 0;  ///< its place among the lease's `cache_scopes`
  std::string value;
};

constexpr const char* kScopeHeader = "Cufarm-Scope";
constexpr const char* kChecksumHeader = "Cufarm-Checksum";
constexpr std::size_t kLargestCacheEntry = std::size_t{128} << 20;

struct RetryRequest {
  std::vector<std::string> cells;  ///< keys, of shipped builds too
};
BOOST_DESCRIBE_STRUCT(RetryRequest, (), (cells))

/// The HTTP API, for workers and the command line. Any thread may call it.
/// A 4xx reply throws BadInput with the problem's detail. A 5xx reply, or none, throws FarmFault.
class Client {
 public:
  /// A request in flight gives up with FarmFault soon after `stop` is requested.
  Client(std::string server_url, const std::string& token, std::stop_token stop = {});

  Accepted submit(const Submission& submission) const;
  Accepted submit(const Submission& submission, const std::filesystem::path& archive) const;
  /// Returns the id to give as a submission's `base_snapshot`.
  std::string store_snapshot(const std::filesystem::path& archive) const;
  Run run(const std::string& id) const;
  void cancel(const std::string& id) const;
  /// Retries the builds that ended as `error` or `cancelled`. Those with these `keys` are built again without the
  /// cache.
  void retry(const std::string& id, const std::vector<std::string>& keys = {}) const;
  /// With `only_new`, for the findings that the run's base doesn't have.
  void request_fix(const std::string& id, bool only_new = false) const;
  /// In its files' own encoding.
  std::string patch(const std::string& id) const;
  std::vector<Kernel> kernels(const std::string& id, const std::string& key) const;
  std::string log(const std::string& id, const std::string& key) const;

  void override_gate(const std::string& id, const std::string& reason) const;
  ForgeSummary forge(const std::string& project) const;
  ForgeSummary change_forge(const std::string& project, const ForgeChanges& changes) const;
  void disconnect_forge(const std::string& project) const;

  std::optional<BuildLease> lease(const LeaseRequest& request) const;
  /// For a request that has a `gpu`.
  std::optional<SmokeLease> lease_smoke(const LeaseRequest& request) const;

  // Each of these throws LeaseLost, and may be repeated safely.
  void download_snapshot(const Lease& lease, const std::filesystem::path& file) const;
  void heartbeat(const Lease& lease) const;
  void post_progress(const Lease& lease, const BuildProgress& progress) const;
  std::vector<ToolkitVersion> wanted_toolkits(const InstallNews& news) const;
  /// `offset` counts the bytes of this task's log that were sent before under this lease.
  /// The task's report closes its log.
  void append_log(const Lease& lease, const std::string& key, std::uint64_t offset, std::string_view chunk) const;
  void report(const Lease& lease, const TaskReport& report) const;
  /// Returns its SHA-256, for the task's report.
  std::string upload_bundle(const Lease& lease, const std::filesystem::path& file) const;
  void download_base(const Lease& lease, const std::filesystem::path& file) const;
  void download_bundle(const Lease& lease, const std::filesystem::path& file) const;
  void report(const Lease& lease, const SmokeReport& report) const;
  /// The first entry with this key in the lease's scopes, from the place `first_scope` on.
  std::optional<CacheEntry> cache_entry(const BuildLease& lease, const std::string& key, std::size_t first_scope) const;
  void put_cache_entry(const Lease& lease, const std::string& key, std::string value) const;
  /// Hands the unreported tasks back without using up an attempt.
  void release(const Lease& lease) const;

 private:
  /// The request's `url` is a path below the API's root.
  os::HttpReply send(os::HttpRequest request) const;
  template <class AnyLease>
  std::optional<AnyLease> poll(const LeaseRequest& request) const;
  void download(const Lease& lease, const std::string& what, const std::filesystem::path& file) const;

  std::string server_url_;
  std::string token_;
  std::stop_token stop_;
  std::shared_ptr<std::atomic<bool>> has_answered_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace cufarm::proto
