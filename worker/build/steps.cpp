#include "worker/build/steps.hpp"

#include <algorithm>

#include "common/build_systems/scripts.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/diagnosis/source_file.hpp"
#include "common/error.hpp"
#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "worker/build/build_sandbox.hpp"
#include "worker/build/calls.hpp"
#include "worker/build/configurations.hpp"
#include "worker/build/self_test.hpp"
#include "worker/build/warm_up.hpp"
#include "worker/cache/machine_inputs.hpp"
#include "worker/nvcc/cache_entry.hpp"
#include "worker/share/dependence.hpp"

namespace cufarm::worker {
namespace {

bool targets_local_gpu(const CompilerCall& call, Sm card) {
  return !call.probe && std::ranges::any_of(build_systems(), [&](const BuildSystem* system) {
    return system->targets_local_gpu != nullptr && system->targets_local_gpu(call.asked, card);
  });
}

/// nvcc counts in any cell, so that a build which is only for it is run, and says so.
BuildPlan read_plan(const std::string& printed, const std::string& compiler) {
  static const diagnosis::Pattern cuda_source(R"(\.cu\b|-x[ =]?cu(?:da)?\b)");
  static const diagnosis::Pattern no_target(R"((?:[=\s;"\[](?:sm|compute)_|-arch=)(?:$|[\s,;"'\]]))");
  const auto commands = text::replace_all(printed, "\\\n", " ");
  BuildPlan plan;
  for (const auto line : text::lines(commands)) {
    const auto call = std::min(diagnosis::find_word(line, compiler), diagnosis::find_word(line, "nvcc"));
    plan.compiles += call != std::string_view::npos && cuda_source.found_in(line.substr(call)) ? 1 : 0;
    plan.lacks_target |= no_target.found_in(line);
  }
  return plan;
}

int count_cuda_sources(const Workspace& workspace, const std::string& subdir) {
  return static_cast<int>(std::ranges::count_if(workspace.submitted(), [&](const std::string& file) {
    return file.ends_with(".cu") && (subdir.empty() || file.starts_with(subdir + "/"));
  }));
}

class Steps {
 public:
  using Clock = std::chrono::steady_clock;

  Steps(const Workspace& workspace, const BuildSpec& spec, std::vector<Sm> secondaries,
        const Build::OnOutput& on_output, const OnProgress& on_progress)
      : workspace_(workspace),
        spec_(spec),
        system_(build_system(spec.settings.system)),
        recipe_(system_.recipe(recipe_inputs(workspace, spec))),
        digests_(compiler_digests(workspace.context(), spec)),
        cache_(std::make_shared<ConfigureCache>(workspace, spec, recipe_.configure.empty() ? std::nullopt : digests_)),
        sandbox_(workspace, spec, digests_, name_),
        journal_(*sandbox_.journal),
        secondaries_(std::move(secondaries)),
        on_output_(on_output),
        progress_(journal_, count_cuda_sources(workspace, spec.settings.subdir), on_progress) {}

  StepsRun run(Depth depth) && {
    if (spec_.settings_hold_sm) diverge_all("the settings hold the SM");
    const bool compares = system_.configure_by_sm != nullptr && !secondaries_.empty();
    const auto fetch = spec_.settings.fetch.empty() || spec_.downloads ? "" : systems::shell_step(spec_.settings.fetch);
    journal_.share_with(secondaries_);
    run_step("fetching", fetch, true);
    const bool fetched = ended_.code == 0;
    auto unchecked = sandbox_.stage.take_trace();
    std::optional<os::TempDir> start;
    if (compares && !fetch.empty()) workspace_.copy_to(start.emplace(workspace_.context().worker.scratch).path());

    const auto fetch_calls = journal_.calls().size();
    if (compares) journal_.share_with({});
    auto trace = configure(compares ? std::vector<Sm>() : secondaries_);
    if (!compares) unchecked += std::exchange(trace, {});
    if (depth == Depth::plan || depth == Depth::if_planned) trace += plan(depth);
    const auto probes = journal_.calls().size();
    const bool builds = depth != Depth::configure && !outcome_.only_planned;
    if (compares) compare_configurations(builds, start ? start->path() : spec_.downloads);
    if (builds) unchecked += build();

    outcome_.calls = journal_.calls();
    for (std::size_t i = 0; i < std::min(probes, outcome_.calls.size()); ++i) {
      auto& call = outcome_.calls[i];
      call.probe = true;
      // Each secondary made these calls in its own configure step.
      for (const auto sm : compares&& i >= fetch_calls ? secondaries_ : std::vector<Sm>())
        call.sm_results[sm.name()] = {call.ran, call.errors, call.cached};
      if (spec_.primary) call.sm_results[spec_.card().name()] = {call.ran, call.errors, call.cached};
    }
    auto execution = execution_of(activity_of(trace + unchecked), fetched);
    if (!secondaries_.empty()) sort_secondaries(activity_of(unchecked), fetch);
    if (const auto divergence = spec_.primary ? journal_.divergence_of(spec_.card()) : std::nullopt)
      outcome_.diverged[spec_.card()] = *divergence;
    return {std::move(execution), std::move(outcome_), [cache = cache_] { cache->commit(); }};
  }

 private:
  bool goes_on() const { return ended_.code == 0 && !ended_.limit; }

  void show(std::string_view output) {
    progress_.add_output(output);
    if (on_output_) on_output_(output);
  }

  void run_step(std::string_view name, const std::string& script, bool network) {
    if (script.empty() || !goes_on()) return;
    progress_.begin(name);
    ended_ = sandbox_.run(script, deadline_,
                          {.on_output = [this](std::string_view output) { show(output); }, .network = network});
    outcome_.log += ended_.output;
  }

  // Each of the steps returns its trace.

  std::string configure(const std::vector<Sm>& secondaries) {
    if (!cache_->is_on()) {
      run_step("configuring", recipe_.configure, spec_.online);
      return sandbox_.stage.take_trace();
    }
    auto step = recipe_.configure + (spec_.sm ? spec_.sm->name() : "");
    for (const auto secondary : secondaries) step += ' ' + secondary.name();
    const auto entry = cache_->find(step);
    if (const auto parts = nvcc::decode_list(entry ? entry->value : ""); parts.size() == 4) {
      unpack_changes(workspace_, parts[0]);
      journal_.restore(parts[1]);
      show(outcome_.log = parts[2]);
      return parts[3];
    }

    const FileListing before(workspace_);
    SourceReads reads(workspace_, before);
    run_step("configuring", recipe_.configure, false);
    auto opened = reads.take();
    auto trace = sandbox_.stage.take_trace();
    if (!goes_on()) return trace;
    const auto changes = FileListing(workspace_).changes_since(before);
    if (auto packed = pack_changes(workspace_, before, changes)) {
      // A file whose time or mode was changed is stored whole, though it may not have been opened.
      for (const auto& [path, now] : changes) {
        if (opened) opened->insert(path);
      }
      const auto activity = activity_of(trace);
      cache_->add(step,
                  {nvcc::encode_list({std::move(*packed), journal_.save(), outcome_.log, trace}),
                   machine_paths(workspace_.context(), spec_, activity)},
                  std::move(opened), activity);
    }
    return trace;
  }

  std::string plan(Depth depth) {
    if (!goes_on()) return {};
    auto dry_run = sandbox_.run(recipe_.plan, deadline_);
    outcome_.plan = read_plan(dry_run.output, spec_.cuda_compiler.family);
    outcome_.only_planned = depth == Depth::plan || !outcome_.plan->is_usable();
    // Make asks its questions in a dry run too.
    if (outcome_.only_planned && outcome_.plan->compiles == 0 && recipe_.configure.empty()) {
      outcome_.log += dry_run.output;
      ended_ = std::move(dry_run);
    }
    return sandbox_.stage.take_trace();
  }

  std::string build() {
    journal_.share_with(secondaries_);
    if (spec_.primary) journal_.follow(*spec_.primary);
    const bool is_serial = !recipe_.warm_up.empty() && goes_on() && !spec_.primary;
    const auto ahead = is_serial ? warm_up(workspace_.context(), spec_, digests_, secondaries_, name_) : std::jthread();
    run_step("building", recipe_.build, spec_.online);
    return sandbox_.stage.take_trace();
  }

  /// Takes each secondary for which there is a reason out of the build.
  void diverge(const auto& reason_for) {
    std::erase_if(secondaries_, [&](Sm secondary) {
      const std::optional<Divergence> divergence = reason_for(secondary);
      if (divergence) outcome_.diverged[secondary] = *divergence;
      return divergence.has_value();
    });
  }

  void diverge_all(const std::string& why) {
    diverge([&](Sm secondary) { return Divergence{why, secondary.name(), true}; });
  }

  void compare_configurations(bool builds, const std::optional<fs::path>& start) {
    if (!builds || !goes_on()) return diverge_all("the configure step may go another way");
    progress_.begin("configuring for each SM");
    // They have a time limit of their own, so that the primary's build has as long as it would alone.
    const auto begun = Clock::now();
    const auto& all = configurations_.emplace(Configurations::Terms{workspace_, spec_, digests_, *cache_, start,
                                                                    begun + workspace_.context().worker.limits.time},
                                              secondaries_);
    deadline_ += Clock::now() - begun;
    outcome_.secondaries_paths = all.machine_paths();
    diverge([&](Sm secondary) { return all.divergence_of(secondary); });
  }

  /// `unchecked` is what the steps did that ran for the primary alone.
  void sort_secondaries(const Activity& unchecked, const std::string& fetch) {
    diverge([&](Sm secondary) { return journal_.divergence_of(secondary); });
    diverge([&](Sm secondary) {
      return all_have_result(outcome_.calls, secondary)
                 ? std::nullopt
                 : std::optional(Divergence{"a call has no record for it", secondary.name()});
    });
    if (configurations_) diverge([&](Sm secondary) { return configurations_->divergence_of(secondary, unchecked); });
    if (reads_sm(workspace_, unchecked, fetch + (configurations_ ? "" : recipe_.configure) + recipe_.build))
      diverge_all("the build asks which SM it is for");
    outcome_.secondaries = secondaries_;
  }

  Execution execution_of(Activity activity, bool fetched) {
    auto& calls = outcome_.calls;
    const auto is_native = [&](const CompilerCall& call) { return targets_local_gpu(call, spec_.card()); };
    outcome_.asked_for_gpu = !spec_.sm && (activity.asked_for_gpu || std::ranges::any_of(calls, is_native));
    if (ended_.code == 0) {
      excuse_handled_failures(calls, [&](const fs::path& file) {
        return workspace_.submitted().contains(path_below(workspace_.seen(kSourceFolder), file, "/").value_or(""));
      });
    }

    const bool failed = ended_.code != 0 || std::ranges::any_of(calls, &CompilerCall::failed);
    Execution execution{.exit_code = ended_.code,
                        .limit = ended_.limit,
                        .fetch_failed = !fetched,
                        .disk_full = failed && os::has_less_room(workspace_.source()),
                        .calls_begun = journal_.calls_begun(),
                        .farm_fault = journal_.fault_in(outcome_.log),
                        .activity = std::move(activity)};
    const bool doubts_toolchain = failed && !calls.empty() && !toolchain_worked(calls);
    if (!execution.farm_fault && !ended_.limit && (doubts_toolchain || !execution.activity.whole))
      execution.farm_fault = toolchain_problem(workspace_, spec_);
    if (!execution.farm_fault && !execution.activity.whole)
      execution.farm_fault = "the record of what the build did is incomplete";
    return execution;
  }

  const Workspace& workspace_;
  const BuildSpec& spec_;
  const BuildSystem& system_;
  Recipe recipe_;
  std::string name_ = os::random_hex(8);
  std::optional<CompilerDigests> digests_;
  std::shared_ptr<ConfigureCache> cache_;
  BuildSandbox sandbox_;
  CallJournal& journal_;
  std::vector<Sm> secondaries_;  ///< that haven't diverged
  const Build::OnOutput& on_output_;
  ProgressReporter progress_;
  Clock::time_point deadline_ = Clock::now() + workspace_.context().worker.limits.time;
  std::optional<Configurations> configurations_;
  Ended ended_;
  Outcome outcome_;
};

}  // namespace

StepsRun run_steps(const Workspace& workspace, const BuildSpec& spec, const std::vector<Sm>& secondaries, Depth depth,
                   const Build::OnOutput& on_output, const OnProgress& on_progress) {
  if (build_system(spec.settings.system).recipe == nullptr) throw FarmFault("the job names no build system");
  if (spec.downloads) workspace.replace_with(*spec.downloads);
  return Steps(workspace, spec, secondaries, on_output, on_progress).run(depth);
}

}  // namespace cufarm::worker
