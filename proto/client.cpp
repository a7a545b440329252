#include "proto/client.hpp"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "common/os/crypto.hpp"
#include "common/os/http_client.hpp"
#include "common/os/open_file.hpp"
#include "proto/json.hpp"
#include "proto/run_reader.hpp"

namespace cufarm::proto {
namespace {

using os::percent_encode;

/// The server answers a submission only when it has fetched and packed the source.
constexpr std::chrono::hours kSubmitTimeout{1};

std::string run_path(const std::string& id) { return "/runs/" + percent_encode(id); }

std::string forge_path(const std::string& project) { return "/projects/" + percent_encode(project) + "/forge"; }

os::HttpRequest upload(std::string path, const std::filesystem::path& archive) {
  return {.method = "POST",
          .url = std::move(path),
          .headers = {{"Content-Type", "application/octet-stream"}},
          .body_file = archive,
          .stall_timeout = kSubmitTimeout};
}

os::HttpRequest post(std::string path) { return {.method = "POST", .url = std::move(path)}; }

/// A request with a short timeout. It is safe to repeat, and one stalled connection must not outlast a lease.
os::HttpRequest brief_post(std::string path) {
  return {.method = "POST", .url = std::move(path), .stall_timeout = std::chrono::seconds(10)};
}

template <class T>
os::HttpRequest post(const std::string& path, const T& body) {
  return {.method = "POST", .url = path, .headers = {{"Content-Type", "application/json"}}, .body = encode(body)};
}

os::HttpRequest with_lease(const Lease& lease, os::HttpRequest request) {
  request.url = "/jobs/" + percent_encode(lease.job) + request.url;
  request.headers[kLeaseHeader] = lease.token;
  request.repeatable = true;
  return request;
}

std::string query_of(const Submission& submission, const std::filesystem::path& archive) {
  auto query = fmt::format("?shipped={}&share={}&cache={}&fix={}", submission.shipped, submission.share,
                           submission.cache, submission.fix);
  const auto add = [&](std::string_view name, const std::optional<std::string>& value) {
    if (value) query += fmt::format("&{}={}", name, percent_encode(*value));
  };
  add("filename", archive.filename().string());
  add("repo", submission.repo);
  add("ref", submission.ref);
  add("commit", submission.commit);
  add("parent", submission.parent);
  add("project", submission.project);
  add("base", submission.base);
  add("base_snapshot", submission.base_snapshot);
  add("base_commit", submission.base_commit);
  add("config", submission.config);
  add("subdir", submission.build.subdir);
  for (const auto& value : submission.build.args) add("arg", value);
  for (const auto& value : submission.build.targets) add("target", value);
  for (const auto& value : submission.build.packages) add("package", value);
  for (const auto& axis : listed_axes()) {
    for (const auto& value : submission.matrix.*axis.spellings) add(axis.name, value);
  }
  return query;
}

/// A reply that can't be read is no fault of the caller's input.
template <class T>
T read_reply(const os::HttpReply& reply, T (*read)(std::string_view) = decode<T>) {
  try {
    return read(reply.body);
  } catch (const BadInput& error) {
    throw FarmFault(fmt::format("the server's reply can't be read: {}", error.what()));
  }
}

[[noreturn]] void fail(const os::HttpRequest& request, const os::HttpReply& reply, bool has_answered) {
  const auto type = reply.headers.find("content-type");
  const bool from_cufarm = type != reply.headers.end() && type->second.starts_with(kProblemType);
  const auto detail = from_cufarm ? read_reply<Problem>(reply).detail
                                  : fmt::format("{} answered with status {}, and not as a cufarm server does",
                                                request.url.substr(0, request.url.find('?')), reply.status);
  if (reply.status == 409 && request.headers.contains(kLeaseHeader)) throw LeaseLost(detail);
  // Some proxies answer 404 while their server is down.
  const bool is_down = reply.status == 404 && !from_cufarm && (has_answered || request.headers.contains(kLeaseHeader));
  const bool is_transient = reply.status == 408 || reply.status == 429 || is_down;
  if (reply.status < 500 && !is_transient) throw BadInput(detail);
  throw FarmFault(detail);
}

}  // namespace

Client::Client(std::string server_url, const std::string& token, std::stop_token stop)
    : server_url_(std::move(server_url)), token_(text::trim(token)), stop_(std::move(stop)) {
  while (server_url_.ends_with('/')) server_url_.pop_back();
}

os::HttpReply Client::send(os::HttpRequest request) const {
  request.url = server_url_ + "/api/v1" + request.url;
  if (!token_.empty()) request.headers["Authorization"] = "Bearer " + token_;
  request.stop = stop_;
  if (request.method == "GET") request.repeatable = true;
  auto reply = os::http_exchange(request);
  if (!reply.ok()) fail(request, reply, *has_answered_);
  *has_answered_ = true;
  return reply;
}

Accepted Client::submit(const Submission& submission) const {
  auto request = post("/runs", submission);
  request.stall_timeout = kSubmitTimeout;
  return read_reply<Accepted>(send(std::move(request)));
}

Accepted Client::submit(const Submission& submission, const std::filesystem::path& archive) const {
  return read_reply<Accepted>(send(upload("/runs" + query_of(submission, archive), archive)));
}

std::string Client::store_snapshot(const std::filesystem::path& archive) const {
  return read_reply<StoredSnapshot>(send(upload("/snapshots", archive))).id;
}

Run Client::run(const std::string& id) const { return read_reply(send({.url = run_path(id)}), read_run); }

void Client::cancel(const std::string& id) const { send(post(run_path(id) + "/cancel")); }

void Client::retry(const std::string& id, const std::vector<std::string>& keys) const {
  send(post(run_path(id) + "/retry", RetryRequest{keys}));
}

void Client::request_fix(const std::string& id, bool only_new) const {
  send({.method = "POST", .url = run_path(id) + (only_new ? "/fix?only_new=true" : "/fix")});
}

std::vector<Kernel> Client::kernels(const std::string& id, const std::string& key) const {
  return read_reply<KernelList>(send({.url = run_path(id) + "/cells/" + percent_encode(key) + "/kernels"})).kernels;
}

std::string Client::patch(const std::string& id) const { return send({.url = run_path(id) + "/patch"}).body; }

std::string Client::log(const std::string& id, const std::string& key) const {
  return send({.url = fmt::format("{}/cells/{}/log", run_path(id), percent_encode(key))}).body;
}

void Client::override_gate(const std::string& id, const std::string& reason) const {
  send(post(run_path(id) + "/override", OverrideRequest{reason}));
}

ForgeSummary Client::forge(const std::string& project) const {
  return read_reply<ForgeSummary>(send({.url = forge_path(project)}));
}

ForgeSummary Client::change_forge(const std::string& project, const ForgeChanges& changes) const {
  auto request = post(forge_path(project), changes);
  request.method = "PATCH";
  request.stall_timeout = kSubmitTimeout;
  return read_reply<ForgeSummary>(send(std::move(request)));
}

void Client::disconnect_forge(const std::string& project) const {
  send({.method = "DELETE", .url = forge_path(project)});
}

template <class AnyLease>
std::optional<AnyLease> Client::poll(const LeaseRequest& request) const {
  auto asked = post("/leases", request);
  asked.repeatable = true;
  asked.stall_timeout += std::chrono::seconds(request.wait_seconds);
  const auto reply = send(std::move(asked));
  if (reply.status == 204) return std::nullopt;
  return read_reply<AnyLease>(reply);
}

std::optional<BuildLease> Client::lease(const LeaseRequest& request) const { return poll<BuildLease>(request); }

std::optional<SmokeLease> Client::lease_smoke(const LeaseRequest& request) const { return poll<SmokeLease>(request); }

void Client::download(const Lease& lease, const std::string& what, const std::filesystem::path& file) const {
  os::write_file(file, "");
  const auto output = os::OpenFile::to_write(file);
  const auto append = [&](std::string_view piece) {
    output.write(output.size(), piece);
    return true;
  };
  send(with_lease(lease, {.url = "/" + what, .on_body = append}));
}

void Client::download_snapshot(const Lease& lease, const std::filesystem::path& file) const {
  download(lease, "snapshot", file);
}

void Client::download_base(const Lease& lease, const std::filesystem::path& file) const {
  download(lease, "base", file);
}

void Client::download_bundle(const Lease& lease, const std::filesystem::path& file) const {
  download(lease, "bundle", file);
}

std::string Client::upload_bundle(const Lease& lease, const std::filesystem::path& file) const {
  auto name = os::sha256_of_file(file);
  send(with_lease(lease, {.method = "POST",
                          .url = "/bundles/" + name,
                          .headers = {{"Content-Type", "application/octet-stream"}},
                          .body_file = file}));
  return name;
}

void Client::heartbeat(const Lease& lease) const { send(with_lease(lease, brief_post("/heartbeat"))); }

void Client::post_progress(const Lease& lease, const BuildProgress& progress) const {
  auto request = post("/progress", progress);
  request.stall_timeout = std::chrono::seconds(5);
  send(with_lease(lease, std::move(request)));
}

std::vector<ToolkitVersion> Client::wanted_toolkits(const InstallNews& news) const {
  return read_reply<WantedToolkits>(send(post("/wanted-toolkits", news))).toolkits;
}

void Client::append_log(const Lease& lease, const std::string& key, std::uint64_t offset,
                        std::string_view chunk) const {
  for (std::size_t sent = 0; sent < chunk.size(); sent += kLargestLogChunk) {
    send(with_lease(lease, {.method = "POST",
                            .url = fmt::format("/logs/{}?offset={}", percent_encode(key), offset + sent),
                            .headers = {{"Content-Type", "application/octet-stream"}},
                            .body = std::string(chunk.substr(sent, kLargestLogChunk))}));
  }
}

void Client::report(const Lease& lease, const TaskReport& report) const {
  send(with_lease(lease, post("/reports", report)));
}

void Client::report(const Lease& lease, const SmokeReport& report) const {
  send(with_lease(lease, post("/smoke-report", report)));
}

std::optional<CacheEntry> Client::cache_entry(const BuildLease& lease, const std::string& key,
                                              std::size_t first_scope) const {
  auto reply = send(with_lease(lease, {.url = fmt::format("/cache/{}?from={}", key, first_scope)}));
  if (reply.status == 204) return std::nullopt;
  const auto scope = text::to_integer(reply.headers[text::lower(kScopeHeader)]).value_or(-1);
  if (std::cmp_less(scope, first_scope) || scope >= std::ssize(lease.cache_scopes) ||
      os::sha256(reply.body) != reply.headers[text::lower(kChecksumHeader)]) {
    throw FarmFault("a cache entry arrived damaged");
  }
  return CacheEntry{static_cast<std::size_t>(scope), std::move(reply.body)};
}

void Client::put_cache_entry(const Lease& lease, const std::string& key, std::string value) const {
  const auto checksum = os::sha256(value);
  send(with_lease(lease, {.method = "PUT",
                          .url = "/cache/" + key,
                          .headers = {{"Content-Type", "application/octet-stream"}, {kChecksumHeader, checksum}},
                          .body = std::move(value)}));
}

void Client::release(const Lease& lease) const { send(with_lease(lease, brief_post("/release"))); }

}  // namespace cufarm::proto
