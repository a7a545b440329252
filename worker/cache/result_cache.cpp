#include "worker/cache/result_cache.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/os/crypto.hpp"
#include "proto/json.hpp"
#include "worker/cache/toolchain.hpp"
#include "worker/install/provisioner.hpp"
#include "worker/sandbox/inherited_limits.hpp"

namespace cufarm::worker {
namespace {

/// The other toolkits and compilers are part of the key, since remedies are tried with them.
std::string describe_worker(const BuildContext& context) {
  // A structured binding stops compiling when a limit is added, so none can be left out of the key.
  const auto& [time, memory, processes, output, file_size, disk] = context.worker.limits;
  auto description = fmt::format("{} {} {} {} {} {} {}", context.worker.sandbox, time.count(), memory, processes,
                                 output, file_size, disk);
  for (const auto& limit : inherited_limits(context.worker.limits)) description += limit;
  for (const auto& toolkit : context.toolkits) description += proto::encode(toolkit.offer());
  return description;
}

/// Clears what identifies the run rather than picking fields, so that a new field is in the key by default.
proto::BuildLease without_run_details(proto::BuildLease lease, const proto::Task& task) {
  lease.job = lease.token = lease.run = lease.variant = {};
  lease.heartbeat_ms = lease.test_budget = 0;
  lease.alone = lease.refresh = false;
  lease.cache_scopes.clear();
  lease.smoke_tests.clear();
  // Trust only decides on the network, and no result that used it is kept. The key has a base's choices in its place.
  lease.trusted = lease.network = false;
  lease.base_snapshot.reset();
  lease.base_choices.reset();
  lease.tasks = {{.sm = task.sm}};
  if (task.sm) {
    lease.run_sms = lease.promised = {};
    lease.ships.clear();
  }
  return lease;
}

}  // namespace

ResultCache::ResultCache(const BuildContext& context, const proto::BuildLease& lease, JobCache& cache)
    : context_(context), lease_(lease), cache_(cache), machine_(describe_machine()) {}

std::optional<std::string> ResultCache::describe_machine() const try {
  // What a fetch step gets from the network is in no key.
  if (!cache_.is_on() || !lease_.build.fetch.empty()) return std::nullopt;
  const auto toolkit = std::ranges::find(context_.toolkits, lease_.toolkit, &Toolkit::version);
  const auto* compiler = toolkit == context_.toolkits.end() ? nullptr : toolkit->find_compiler(lease_.host_compiler);
  if (compiler == nullptr) return std::nullopt;
  BuildSpec spec{.toolkit = &*toolkit,
                 .cuda_compiler = lease_.cuda_compiler,
                 .host_compiler = *compiler,
                 .settings = lease_.build};
  if (Provisioner(context_, {}).provide(spec)) return std::nullopt;
  auto machine =
      toolchain_digest(context_.worker.home, spec) + system_digest(context_.worker.home) + describe_worker(context_);
  for (const auto& tool : spec.tools) machine += tool.program;
  return machine;
} catch (const std::exception& error) {
  spdlog::debug("Job {} reuses no results: {}", lease_.job, error.what());
  return std::nullopt;
}

std::string ResultCache::key_of(const proto::Task& task, const Choices& imposed) const {
  return os::sha256(machine_.value() + proto::encode(without_run_details(lease_, task)) + proto::encode(imposed));
}

std::optional<CachedResult> ResultCache::find(const proto::Task& task, const std::optional<Choices>& imposed) {
  if (!machine_) return std::nullopt;
  auto own = find_entry(task, {});
  if (!imposed) return own;
  auto expected = choices_in(lease_.build.inferred);
  expected.insert(expected.end(), imposed->begin(), imposed->end());
  if (own && choices_in(own->report.inferred) == expected) return own;
  return imposed->empty() ? std::nullopt : find_entry(task, *imposed);
}

std::optional<std::string> ResultCache::state_now(const std::string& paths_key) {
  const std::scoped_lock lock(mutex_);
  auto [state, is_new] = states_.try_emplace(paths_key);
  if (auto paths = is_new ? cache_.get_result(paths_key) : std::nullopt)
    state->second = state_of(context_.worker.home, {std::move(*paths), std::chrono::system_clock::time_point::max()});
  return state->second;
}

/// An entry has a line each for the key of its paths, their state and the report. The log follows.
std::optional<CachedResult> ResultCache::find_entry(const proto::Task& task, const Choices& imposed) try {
  const auto entry = cache_.get_result(key_of(task, imposed));
  if (!entry) return std::nullopt;
  std::string_view rest = *entry;
  const auto take_line = [&] {
    const std::string line(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    return line;
  };
  if (const auto state = state_now(take_line()); state != take_line()) return std::nullopt;
  CachedResult cached{proto::decode<proto::TaskReport>(take_line())};
  cached.log = rest;
  if (task.smoke && cached.report.status == Status::pass) return std::nullopt;
  cached.report.key = task.key;
  cached.report.duration_ms = 0;
  cached.report.reused = {.result = true};
  return cached;
} catch (const BadInput&) {
  return std::nullopt;
}

bool ResultCache::is_machine_unchanged() {
  // The tasks that share a build end together, so one check serves them all.
  constexpr std::chrono::milliseconds kTogether{200};
  const std::scoped_lock lock(mutex_);
  if (std::chrono::steady_clock::now() - unchanged_at_ < kTogether) return true;
  if (describe_machine() != machine_) return false;
  unchanged_at_ = std::chrono::steady_clock::now();
  return true;
}

void ResultCache::store(const proto::Task& task, CachedResult result, const MachineInputs& inputs,
                        const Choices& base_choices) {
  auto& report = result.report;
  if (!machine_ || report.status == Status::error || result.log.size() > kLargestLog) return;
  // What the farm failed to measure is tried again.
  const bool is_unmeasured = task.sm && report.status == Status::pass && !report.kernel_totals;
  if (is_unmeasured || (report.listing && report.listing->problem)) return;
  const auto state = is_machine_unchanged() ? state_of(context_.worker.home, inputs) : std::nullopt;
  if (!state) return;
  const auto paths_key = os::sha256(inputs.paths);
  if (!cache_.get_result(paths_key)) cache_.put_result(paths_key, inputs.paths);
  report.bundle = report.bundle_fault = std::nullopt;
  cache_.put_result(key_of(task, base_choices),
                    fmt::format("{}\n{}\n{}\n{}", paths_key, *state, proto::encode(report), result.log));
}

}  // namespace cufarm::worker
