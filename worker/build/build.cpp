#include "worker/build/build.hpp"

#include <algorithm>

#include "common/os/files.hpp"
#include "worker/build/build_sandbox.hpp"
#include "worker/build/calls.hpp"
#include "worker/build/steps.hpp"
#include "worker/share/device_code.hpp"
#include "worker/toolkit/installation.hpp"

namespace cufarm::worker {
namespace {

/// Whether every source kept its own `a` or `f` target, so that nothing was built for the cell's SM.
bool kept_every_target(const std::vector<CompilerCall>& calls) {
  return std::ranges::any_of(calls, &CompilerCall::kept_targets) &&
         std::ranges::none_of(calls, &CompilerCall::is_retargeted_compile);
}

/// Why the result of a finished build holds for no other SM, beyond what its calls show.
std::optional<std::string> reason_not_to_share(const Workspace& workspace, const BuildSpec& spec, Sm sm,
                                               const Execution& execution, const Outcome& outcome) {
  if (inspection_of(workspace, execution.activity) != Inspection::none) return "the build looks at its own objects";
  if (links_prebuilt_thrust(workspace, spec, execution.activity))
    return "the build links a prebuilt library that names an SM, in a namespace of Thrust's or CUB's";
  if (outcome.status != Status::pass && names_sm_in_namespace(outcome.log, sm))
    return "the failure names the SM, in a namespace of Thrust's or CUB's";
  return std::nullopt;
}

/// The primary's log and calls, with the secondary's arguments and messages in them. It has no status yet.
Outcome outcome_for_secondary(const Outcome& primary, Sm secondary) {
  Outcome outcome;
  outcome.log = primary.log;
  outcome.calls = primary.calls;
  std::string unplaced;
  for (auto& call : outcome.calls) {
    auto own = std::move(call.sm_results.at(secondary.name()));
    if (own.errors != call.errors && !call.probe) {
      const auto at = call.errors.empty() ? std::string::npos : outcome.log.find(call.errors);
      if (at == std::string::npos) {
        unplaced += own.errors;
      } else {
        outcome.log.replace(at, call.errors.size(), own.errors);
      }
    }
    call.ran = std::move(own.ran);
    call.errors = std::move(own.errors);
    call.cached = own.cached;
    call.resources = std::move(own.resources);
    call.sm_results.clear();
  }
  outcome.log.insert(0, unplaced);
  return outcome;
}

}  // namespace

Build::Build(const BuildContext& context, BuildSpec spec)
    : workspace_(std::make_shared<Workspace>(context)), spec_(std::move(spec)) {}

Build::Build(std::shared_ptr<const Workspace> workspace, BuildSpec spec)
    : workspace_(std::move(workspace)), spec_(std::move(spec)) {}

Build::Build(const Build& primary, Sm secondary)
    : workspace_(primary.workspace_),
      execution_(primary.execution_),
      spec_(primary.spec_),
      outcome_(outcome_for_secondary(primary.outcome_, secondary)) {
  spec_.sm = secondary;
  classify();
}

bool Build::execute(const OnOutput& on_output, const std::vector<Sm>& secondaries, Depth depth,
                    const OnProgress& on_progress) {
  auto [execution, outcome, cache_configure_steps] =
      run_steps(*workspace_, spec_, secondaries, depth, on_output, on_progress);
  execution_ = std::make_shared<Execution>(std::move(execution));
  outcome_ = std::move(outcome);
  classify();
  if (outcome_.retry || execution_->limit) {
    outcome_.secondaries.clear();
    outcome_.diverged.clear();
    return !spec_.primary;
  }
  cache_configure_steps();
  if (spec_.primary) return take_own_results(*spec_.primary);

  // A follower would have the primary's objects too.
  const auto why =
      secondaries.empty() ? std::nullopt : reason_not_to_share(*workspace_, spec_, spec_.card(), *execution_, outcome_);
  for (const auto secondary : why ? secondaries : std::vector<Sm>())
    outcome_.diverged[secondary] = {*why, secondary.name()};
  if (why) outcome_.secondaries.clear();
  return true;
}

bool Build::take_own_results(Sm primary) {
  const auto own = spec_.card();
  if (!all_have_result(outcome_.calls, own)) return false;
  const bool has_primarys_code = std::ranges::any_of(
      outcome_.calls, [&](const CompilerCall& call) { return call.sm_results.at(own.name()).ran != call.ran; });
  // Objects of two SMs may not link with each other.
  if (has_primarys_code &&
      (outcome_.diverged.contains(own) || reason_not_to_share(*workspace_, spec_, primary, *execution_, outcome_)))
    return false;
  auto outcome = outcome_for_secondary(outcome_, own);
  outcome.plan = outcome_.plan;
  outcome.only_planned = outcome_.only_planned;
  if (has_primarys_code) outcome.followed = primary;
  outcome_ = std::move(outcome);
  classify();
  return true;
}

void Build::classify() { static_cast<status::Classification&>(outcome_) = status::classify(trace()); }

status::BuildTrace Build::trace() const {
  return execution_ ? trace_of(*workspace_, spec_, *execution_, outcome_) : status::BuildTrace{.fetch_refused = true};
}

const Activity& Build::activity() const {
  static const Activity none;
  return execution_ ? execution_->activity : none;
}

std::set<std::string> Build::files_read() const {
  std::set<std::string> files;
  for (const auto& path : activity().read) {
    if (auto file = project_path(path, "/")) files.insert(std::move(*file));
  }
  return files;
}

const Outcome& Build::run(const OnOutput& on_output, const std::vector<Sm>& secondaries, Depth depth,
                          const OnProgress& on_progress) {
  if (!spec_.settings.fetch.empty() && !context().trusted) {
    classify();
    return outcome_;
  }
  const auto again = [&](std::string_view why) {
    if (on_output) on_output(why);
    workspace_ = std::make_shared<Workspace>(context());
    spec_.primary.reset();
    execute(on_output, secondaries, depth, on_progress);
  };
  // The primary's relocatable objects hold other SMs' code too, so they are never the ones that this build asks for.
  if (context().cache == nullptr || !context().cache->scope() || !context().worker.sandbox || spec_.rdc == Rdc::on)
    spec_.primary.reset();
  if (!execute(on_output, secondaries, depth, on_progress))
    again("cufarm: another SM's objects don't answer for this one, so it is built again with its own\n");
  spec_.primary.reset();
  if (kept_every_target(outcome_.calls) && !outcome_.retry && !execution_->limit) {
    spec_.keeps_specific_targets = false;
    again("cufarm: every source is for an `a` or `f` target, so they are all retargeted\n");
  }
  // Parallel compiles end in any order, and the first finding must not depend on that.
  if (!build_system(spec_.settings.system).serial) {
    std::ranges::stable_sort(outcome_.calls, {},
                             [](const CompilerCall& call) { return std::tie(call.step, call.sources); });
  }
  return outcome_;
}

const fs::path& Build::product_root() const {
  return build_system(spec_.settings.system).in_source ? workspace_->source() : workspace_->products();
}

fs::path Build::start_folder() const { return start_folder_in(*workspace_, spec_); }

std::optional<CompilerCall> Build::replay(const CompilerCall& call, const BuildSpec& spec) {
  return call_compiler(*workspace_, spec, call.asked, call.cwd);
}

std::optional<std::string> Build::project_path(const fs::path& path, const fs::path& cwd) const {
  return path_below(workspace_->seen(kSourceFolder), path, cwd);
}

std::optional<std::string> Build::toolkit_header(const fs::path& path, const fs::path& cwd) const {
  const auto toolkit = workspace_->seen(kToolkitFolder);
  const auto header = path_below(toolkit / "include", path, cwd);
  return header ? header : path_below(toolkit / "targets" / (machine_name() + "-linux") / "include", path, cwd);
}

}  // namespace cufarm::worker
