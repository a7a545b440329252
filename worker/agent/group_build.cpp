#include "worker/agent/group_build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "worker/agent/report.hpp"
#include "worker/install/provisioner.hpp"

namespace cufarm::worker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kBuiltAlone = "cufarm: the shared build has no answer, so this cell is built alone\n";

/// Whether sharing may have caused the error, since it takes more time and memory.
bool may_come_from_sharing(const Outcome& outcome) {
  return outcome.retry || std::ranges::count(outcome.faults, "farm-limit", &Finding::kind) > 0;
}

/// One build for a group, and the reports of its tasks.
class GroupBuild {
 public:
  GroupBuild(const BuildContext& context, const proto::BuildLease& lease, const Group& group, const ResultSink& sink)
      : context_(context), lease_(lease), primary_(group.tasks.front()), pending_(group.tasks), sink_(sink) {}

  std::vector<Group> run(Inference::Terms terms) && {
    try {
      build(std::move(terms));
    } catch (const std::exception& error) {
      log(fmt::format("cufarm: {}\n", error.what()));
      // Each task is then built alone. If sharing didn't cause the fault, it comes again and is reported.
      const bool primary_waits = !pending_.empty() && pending_.front().key == primary_.key;
      if (primary_waits && pending_.size() == 1) {
        deliver(primary_, fault_report(primary_, error.what()));
      } else if (primary_waits) {
        log(kBuiltAlone);
      }
    }
    return regroup(pending_, primary_.sm, diverged_);
  }

 private:
  void log(std::string_view output) const { sink_.on_output(primary_, output); }

  void deliver(const proto::Task& task, proto::TaskReport report, const MachineInputs* inputs = nullptr) {
    report.key = task.key;
    report.inferred = inferred_;
    if (!task.sm) std::erase_if(report.inferred, [](const Inferred& each) { return each.setting == "toolkit_path"; });
    report.duration_ms = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_).count();
    sink_.on_report(task, std::move(report), inputs);
    std::erase_if(pending_, [key = task.key](const proto::Task& each) { return each.key == key; });
  }

  void build(Inference::Terms terms) {
    std::vector<Sm> secondaries;
    for (const auto& task : std::span(pending_).subspan(1)) secondaries.push_back(task.sm.value());
    terms.on_output = [this](std::string_view output) { log(output); };
    terms.on_progress = sink_.on_progress;
    MachineInputs inputs{.since = std::chrono::system_clock::now()};
    Inference inference(context_, std::move(terms));
    auto attempt = inference.build(secondaries);
    inferred_ = lease_.build.inferred;
    inferred_.insert(inferred_.end(), attempt.inferred.begin(), attempt.inferred.end());
    if (const auto& unavailable = attempt.unavailable) {
      for (const auto& task : std::vector(pending_))
        deliver(task, {.status = unavailable->status, .findings = {unavailable->finding}});
      return;
    }

    auto& build = *attempt.build;
    const auto& outcome = build.outcome();
    if (!secondaries.empty() && may_come_from_sharing(outcome)) {
      log(kBuiltAlone);
      return;
    }
    auto report = report_on(build, lease_, names_, primary_.smoke ? std::optional(sink_.bundle) : std::nullopt);
    inference.supplier().advise(build, report.findings);
    inputs.paths = machine_paths(context_, build.spec(), build.activity()) + outcome.secondaries_paths;
    report.reused.build_of = outcome.followed;
    // What came from the network is in no key.
    const auto* cacheable = build.spec().online || build.spec().downloads ? nullptr : &inputs;
    deliver(primary_, std::move(report), cacheable);

    diverged_ = outcome.diverged;
    for (const auto& task : std::vector(pending_)) {
      if (std::ranges::count(outcome.secondaries, task.sm) > 0)
        report_secondary(inference.supplier(), attempt, task, cacheable);
      if (const auto divergence = diverged_.find(task.sm.value()); divergence != diverged_.end()) {
        sink_.on_output(task, fmt::format("cufarm: sm_{}'s build can't answer for this cell: {}\n",
                                          primary_.sm.value().name(), divergence->second.why));
      }
    }
  }

  void report_secondary(Supplier& supplier, const Inference::Attempt& primary, const proto::Task& task,
                        const MachineInputs* inputs) {
    Build secondary(*primary.build, task.sm.value());
    // This SM alone lacks something, so it gets a build of its own.
    if (auto inferred = primary.inferred; supplier.supply(secondary, inferred, true)) return;
    auto report = report_on(secondary, lease_, names_, std::nullopt);
    supplier.advise(secondary, report.findings);
    report.reused.build_of = primary_.sm;
    sink_.on_output(task, fmt::format("cufarm: this is the log of sm_{0}'s build. Each of its compiles and links was "
                                      "also done for sm_{1}'s device code.\n{2}",
                                      primary_.sm.value().name(), task.sm.value().name(), secondary.outcome().log));
    deliver(task, std::move(report), inputs);
  }

  const BuildContext& context_;
  const proto::BuildLease& lease_;
  const proto::Task& primary_;
  std::vector<proto::Task> pending_;
  const ResultSink& sink_;
  std::vector<Inferred> inferred_;
  std::map<Sm, Divergence> diverged_;
  KernelNames names_;
  Clock::time_point started_ = Clock::now();
};

}  // namespace

Inference::Terms terms_for(const BuildContext& context, const proto::BuildLease& lease, std::optional<Sm> sm,
                           int parallel) {
  const auto toolkit = std::ranges::find(context.toolkits, lease.toolkit, &Toolkit::version);
  const auto* compiler = toolkit == context.toolkits.end() ? nullptr : toolkit->find_compiler(lease.host_compiler);
  if (compiler == nullptr) {
    throw FarmFault(fmt::format("this worker has no CUDA {} with {}", lease.toolkit.name(), lease.host_compiler.key()));
  }
  return {.spec = {.toolkit = &*toolkit,
                   .cuda_compiler = lease.cuda_compiler,
                   .host_compiler = *compiler,
                   .settings = lease.build,
                   .sm = sm,
                   .rdc = lease.rdc,
                   .parallel = parallel},
          .run = lease.run};
}

proto::TaskReport fault_report(const proto::Task& task, const std::string& message) {
  return {.key = task.key,
          .status = Status::error,
          .retry = true,
          .findings = {make_finding("farm-fault", Severity::error, message,
                                    "This says nothing about the project. See the worker's log.")}};
}

std::vector<Group> build_group(const BuildContext& context, const proto::BuildLease& lease, const Group& group,
                               Inference::Terms terms, const ResultSink& sink) {
  terms.spec.primary = group.follows;
  return GroupBuild(context, lease, group, sink).run(std::move(terms));
}

}  // namespace cufarm::worker
