#include "worker/infer/inference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/build_systems/build_system.hpp"
#include "common/config/detect.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/error.hpp"
#include "common/os/crypto.hpp"
#include "common/text.hpp"
#include "proto/json.hpp"
#include "worker/cache/file_digests.hpp"
#include "worker/cache/toolchain.hpp"
#include "worker/install/user_tools.hpp"

namespace cufarm::worker {
namespace {

using Attempt = Inference::Attempt;

/// Each round supplies something new, so this only bounds a build that asks for more and more.
constexpr int kMostRounds = 16;
// A trial is a dry run, a configure step, or a whole build where the build system has neither.
constexpr int kMostDryRuns = 80;
constexpr int kMostConfigures = 24;
constexpr int kMostBuilds = 3;
constexpr int kMostQuestions = 6;

constexpr const char* kBuildFile =
    R"((?i)(?:gnu)?make.*|CMakeLists\.txt|meson[._].*|configure.*|setup\.py|build\.rs|.*\.(?:mk|cmake|sh|toml|m4|am|in))";

std::vector<Inferred> with(std::vector<Inferred> inferred, Inferred more, const std::string& reason) {
  more.reason = reason;
  inferred.push_back(std::move(more));
  return inferred;
}

int most_trials(const Recipe& recipe) {
  return recipe.plan.empty() ? kMostBuilds : recipe.configure.empty() ? kMostDryRuns : kMostConfigures;
}

bool holds_sm(const Inferred& inferred) { return text::contains(inferred.value, "{sm}"); }

bool reaches_cuda(const Attempt& attempt) {
  if (!attempt.build) return false;
  const auto& outcome = attempt.build->outcome();
  if (outcome.only_planned) return outcome.plan->is_usable();
  return std::ranges::any_of(
      outcome.calls, [](const CompilerCall& call) { return call.step == CompilerCall::Step::compile && !call.probe; });
}

/// Also with no target.
bool plans_cuda(const Attempt& attempt) {
  return attempt.build && attempt.build->outcome().plan && attempt.build->outcome().plan->compiles > 0;
}

bool has_failed(const Attempt& attempt) { return !attempt.build || attempt.build->trace().failed(); }

bool called_compiler(const Attempt& attempt) { return attempt.build && !attempt.build->outcome().calls.empty(); }

/// What the build's scripts stopped with, and the conditions under which they did.
std::string question_of(const Attempt& attempt) {
  if (!attempt.build || attempt.build->outcome().minimum || attempt.build->outcome().retry) return {};
  std::string question;
  for (const auto& error : attempt.build->trace().errors) {
    if (error.tool != diagnosis::Tool::build_system || error.origin == status::FileOwner::machine) continue;
    // The innermost condition is the one that the check is about.
    question += fmt::format("{} {}\n", error.message, error.conditions.empty() ? "" : error.conditions.back());
  }
  return question;
}

/// As at `$(error ...)`, and not for a file that a dry run didn't make.
bool stopped_at_check(const Attempt& attempt) {
  return std::ranges::any_of(attempt.build->trace().errors,
                             [](const status::TracedError& error) { return text::contains(error.code, "error"); });
}

/// Whether the config or an earlier choice gives this variable a value.
bool is_set(const BuildSettings& settings, const std::string& name) {
  return settings.env.contains(name) || std::ranges::any_of(settings.args, [&](const std::string& word) {
           const auto assigned = word.substr(0, word.find_first_of(":="));
           return assigned == name || assigned == "-D" + name;
         });
}

}  // namespace

Inference::Inference(const BuildContext& context, Terms terms)
    : context_(context),
      terms_(std::move(terms)),
      provisioner_(context,
                   [this](const std::string& line) {
                     say(line);
                     if (context_.worker.installs.announce) context_.worker.installs.announce(line);
                   }),
      supplier_(provisioner_, terms_.downloads != nullptr),
      workspace_(std::make_shared<Workspace>(context)),
      digest_(digest_build_files()),
      remembered_(recall(cache_key())) {}

void Inference::say(const std::string& step) const {
  terms_.on_output("cufarm: " + step + '\n');
  if (terms_.on_progress) terms_.on_progress({.step = step});
}

/// It covers the build files, and not the sources, so that the next commit starts from what this one needed.
std::string Inference::digest_build_files() const {
  static const diagnosis::Pattern build_file(kBuildFile);
  if (context_.cache == nullptr) return {};
  auto all = content_digest(digest_memo(context_.worker.home), "/proc/self/exe") + terms_.spec.toolkit->version.name() +
             terms_.spec.cuda_compiler.key() + proto::encode(terms_.spec.settings);
  const auto project = files_.view(terms_.spec.settings);
  for (const auto& file : project.files) {
    if (file.ends_with(".cu")) all += file;
    if (build_file.matches_all_of(file.substr(file.rfind('/') + 1))) all += file + os::sha256(project.read(file));
  }
  return os::sha256(all);
}

/// A shipped build goes without the config's `{sm}`, and a gated one makes no choices, so each may infer otherwise.
std::string Inference::cache_key() const {
  return terms_.spec.sm && !terms_.choices
             ? digest_
             : os::sha256(digest_ + proto::encode(terms_.choices) + (terms_.spec.sm ? "" : "shipped"));
}

std::optional<std::vector<Inferred>> Inference::recall(const std::string& key) const {
  const auto entry = context_.cache != nullptr ? context_.cache->get(key) : std::nullopt;
  return entry ? std::optional(proto::decode<std::vector<Inferred>>(*entry)) : std::nullopt;
}

void Inference::remember(const std::vector<Inferred>& inferred) {
  if (context_.cache == nullptr || remembered_ == inferred) return;
  remembered_ = inferred;
  context_.cache->put(cache_key(), proto::encode(inferred));
}

/// What a cell had to be supplied with saves any other build of these files some rounds.
std::vector<Inferred> Inference::first_settings() const {
  auto settings = presets();
  const auto known = cache_key() == digest_ ? std::nullopt : recall(digest_);
  for (const auto& each : known.value_or(std::vector<Inferred>())) {
    if (!each.is_choice()) settings.push_back(each);
  }
  return settings;
}

BuildSettings Inference::settings_with(const std::vector<Inferred>& inferred) const {
  auto settings = for_target(terms_.spec.settings, terms_.spec.sm);
  bool has_moved = false;
  for (const auto& [setting, spelt, reason] : inferred) {
    // A shipped build must give such a project a target too, and gives it the reference card.
    const auto value = text::replace_all(spelt, "{sm}", terms_.spec.card().name());
    if (setting == "system") settings.system = value;
    if (setting == "subdir") settings.subdir = value;
    if (setting == "args") settings.args.push_back(value);
    if (setting == "targets") settings.targets.push_back(value);
    if (setting == "nvcc_flags") settings.nvcc_flags.push_back(value);
    if (setting == "packages") settings.packages.push_back(value);
    if (setting == "env") settings.env.try_emplace(value.substr(0, value.find('=')), value.substr(value.find('=') + 1));
    if (setting == "system" && !std::exchange(has_moved, true)) settings.targets.clear();
  }
  return settings;
}

ProjectOptions Inference::options_with(const std::vector<Inferred>& inferred) const {
  const auto settings = settings_with(inferred);
  const auto options = build_system(settings.system).options;
  return options != nullptr ? options(files_.view(settings)) : ProjectOptions();
}

Recipe Inference::recipe_with(const std::vector<Inferred>& inferred) const {
  const auto settings = settings_with(inferred);
  const auto recipe = build_system(settings.system).recipe;
  return recipe != nullptr ? recipe({.settings = settings}) : Recipe();
}

std::vector<Inferred> Inference::presets() const {
  const auto& settings = terms_.spec.settings;
  if (terms_.choices) return *terms_.choices;
  if (!settings.detected) return {};
  for (const auto* system : build_systems()) {
    if (system->takes_over == nullptr || system->name == settings.system) continue;
    if (auto reason = system->takes_over(files_.view(settings)))
      return {{"system", std::string(system->name), *reason}};
  }
  return {};
}

Attempt Inference::run_once(std::vector<Inferred> inferred, Depth depth, const std::vector<Sm>& secondaries,
                            bool logged) {
  auto spec = terms_.spec;
  spec.settings = settings_with(inferred);
  spec.settings_hold_sm =
      std::ranges::any_of(inferred, holds_sm) ||
      proto::encode(for_target(terms_.spec.settings, spec.sm)) != proto::encode(terms_.spec.settings);
  // What was remembered may be of another machine, or of a run that had the network.
  std::erase_if(inferred, [&](const Inferred& each) {
    if (each.setting == "network") return terms_.downloads == nullptr;
    if (each.setting != "program") return false;
    const auto tool =
        each.value == "python3" ? find_build_tool(context_, each.value) : find_user_tool(context_.worker, each.value);
    if (tool) spec.tools.push_back(*tool);
    return !tool;
  });
  for (const auto& each : inferred) {
    if (each.setting == "packages") spec.inferred_packages.push_back(each.value);
    if (each.setting == "toolkit_path" && spec.sm) spec.toolkit_paths.emplace_back(each.value);
  }

  Attempt attempt{std::move(inferred), provisioner_.provide(spec)};
  if (attempt.unavailable) return attempt;
  const auto on_output = logged ? terms_.on_output : Build::OnOutput();
  const auto has = [&](const char* step) {
    return std::ranges::count(attempt.inferred, Inferred{"network", step}) > 0;
  };
  if (has("configure")) {
    const auto key = terms_.run + context_.snapshot.filename().string() + proto::encode(terms_.spec.settings) +
                     proto::encode(choices_in(attempt.inferred));
    attempt.downloads = terms_.downloads->get(context_, key, spec, on_output, terms_.on_progress);
    if (attempt.downloads) spec.downloads = attempt.downloads->path();
  }
  // A configure step that fails with the network is run again, to show why.
  spec.online = has("build") || (has("configure") && !attempt.downloads);

  const auto parts = provisioner_.parts_of(*spec.toolkit);
  const bool is_fresh = !std::exchange(is_workspace_used_, true);
  attempt.build =
      std::make_unique<Build>(is_fresh ? workspace_ : std::make_shared<Workspace>(context_), std::move(spec));
  attempt.build->run(on_output, secondaries, depth, terms_.on_progress);
  // Another build may have added a component meanwhile. This one would then be blamed for not finding what is there.
  if (!has_failed(attempt) || parts == provisioner_.parts_of(*terms_.spec.toolkit)) return attempt;
  if (logged) say("building again, since the toolkit has a new part");
  return run_once(std::move(attempt.inferred), depth, secondaries, logged);
}

Attempt Inference::run_supplied(std::vector<Inferred> inferred, Depth depth, const std::vector<Sm>& secondaries) {
  for (int round = 1;; ++round) {
    auto attempt = run_once(inferred, depth, secondaries, depth != Depth::plan);
    inferred = attempt.inferred;
    const bool is_done = !attempt.build || (depth == Depth::plan && reaches_cuda(attempt));
    if (is_done || round == kMostRounds || !supplier_.supply(*attempt.build, inferred, true)) return attempt;
    say("building again, with what was missing");
  }
}

Attempt Inference::trial(std::vector<Inferred> inferred, bool packages_too, bool builds) {
  --trials_left_;
  say("trying " + inferred.back().value);
  const auto depth = builds || recipe_with(inferred).plan.empty() ? Depth::whole : Depth::plan;
  for (int round = 1;; ++round) {
    auto attempt = run_once(inferred, depth, {}, false);
    if (!attempt.build || reaches_cuda(attempt) || round == kMostRounds ||
        !supplier_.supply(*attempt.build, inferred, packages_too))
      return attempt;
  }
}

std::vector<Candidate> Inference::candidates_for(const Attempt& stopped) const {
  if (!stopped.build || stopped.build->outcome().has_root_cause) return {};
  const auto& outcome = stopped.build->outcome();
  const auto options = options_with(stopped.inferred);
  const auto& config = terms_.spec.settings;
  const bool config_has_chosen = !config.detected && (!config.args.empty() || !config.targets.empty());
  const bool can_plan = !recipe_with(stopped.inferred).plan.empty();

  std::vector<Candidate> candidates;
  const auto add = [&](std::vector<Candidate> more, const std::string& reason) {
    for (auto& candidate : more) {
      const auto& settings = stopped.build->spec().settings;
      const bool is_taken =
          candidate.setting.setting == "targets" ? !settings.targets.empty() : is_set(settings, candidate.name);
      if (is_taken || (!can_plan && candidate.evidence < Candidate::kStrong) ||
          std::ranges::count(stopped.inferred, candidate.setting) > 0 ||
          std::ranges::count(candidates, candidate.setting, &Candidate::setting) > 0)
        continue;
      candidate.setting.reason = reason;
      candidates.push_back(std::move(candidate));
    }
  };
  if (plans_cuda(stopped)) {
    add(options.unset_targets(), "the build has no target without it");
  } else if (const auto question = question_of(stopped); !question.empty()) {
    // An option mustn't get round a check by which the project refuses this toolkit or target.
    add(options.answers_to(question, stopped.build->trace().output, outcome.status == Status::fail),
        "the build stops to ask for it");
  }
  // A dry run may fail only because nothing was really made.
  const bool lacks_cuda = !has_failed(stopped) || (outcome.only_planned && !stopped_at_check(stopped));
  if (!lacks_cuda || config_has_chosen || plans_cuda(stopped)) return candidates;
  auto switches = options.candidates;
  // A script may compile what a dry run doesn't show, and then a mere guess would replace the project's real build.
  std::erase_if(switches, [&](const Candidate& each) {
    const bool is_guess = each.evidence < (each.setting.setting == "targets" ? Candidate::kStrong : 1);
    return is_guess && !is_default_built_;
  });
  add(std::move(switches), "the build reaches no CUDA source without it");
  return candidates;
}

std::optional<Attempt> Inference::search(const Attempt& stopped, int depth) {
  const auto question = question_of(stopped);
  std::optional<Attempt> blocked;
  std::vector<Attempt> half_way;
  for (const auto& candidate : candidates_for(stopped)) {
    if (trials_left_ <= 0 || depth > kMostQuestions) break;
    auto inferred = with(stopped.inferred, candidate.setting, candidate.setting.reason);
    const bool is_strong = candidate.evidence >= Candidate::kStrong;
    // A dry run doesn't see into a script, so the likeliest options get a real build too.
    const bool is_new = tried_.insert(proto::encode(choices_in(inferred))).second;
    if (!is_new && !(is_strong && depth == 0 && builds_left_-- > 0)) continue;
    auto tried = trial(std::move(inferred), is_strong, !is_new);
    if (reaches_cuda(tried)) return tried;
    if (!tried.build) continue;

    const auto& outcome = tried.build->outcome();
    // Another option mustn't win because the farm failed this one.
    if (outcome.retry) throw FarmFault(outcome.faults.at(0).message);
    const bool asks_anew = !question_of(tried).empty() && question_of(tried) != question;
    const bool finds_compiler = called_compiler(tried) && !called_compiler(stopped);
    if ((asks_anew && (is_strong || finds_compiler || !question.empty())) || plans_cuda(tried)) {
      if (auto further = search(tried, depth + 1)) return further;
    }
    if (!has_failed(tried)) {
      if (half_way.size() < 2 && (candidate.evidence > 0 || !question.empty())) half_way.push_back(std::move(tried));
      continue;
    }
    // CUDA is on, and something else is in the way. The result is to name that, and never blames the project for a
    // guess.
    const bool stops_anew =
        (!outcome.only_planned || outcome.minimum) && (!has_failed(stopped) || asks_anew || finds_compiler);
    const bool is_certain = is_strong && (finds_compiler || outcome.minimum);
    if (stops_anew && is_certain) return tried;
    if (stops_anew && !blocked && (is_strong || finds_compiler) && outcome.status == Status::error)
      blocked = std::move(tried);
  }
  // It may take two options: one that answers a question or turns the GPU on, and one that picks CUDA.
  for (const auto& first : depth == 0 && !blocked ? std::span(half_way) : std::span<Attempt>()) {
    if (auto further = search(first, kMostQuestions - 2)) return further;
  }
  return blocked;
}

std::vector<Subproject> Inference::other_builds_than(const std::vector<Inferred>& inferred) const {
  if (!terms_.spec.settings.detected) return {};
  const auto settings = settings_with(inferred);
  auto others = other_builds(settings, files_.view(settings).files);
  std::erase_if(others, [&](const Subproject& other) {
    const BuildSettings there{.subdir = other.subdir};
    const auto project = files_.view(there);
    const auto below = paths_below(project.files, other.subdir);
    // A build in a folder of its own, such as build/linux, must name CUDA sources.
    return other.subdir != settings.subdir &&
           std::ranges::none_of(below, [](const std::string& file) { return file.ends_with(".cu"); }) &&
           !diagnosis::Pattern(R"(\.cu\b)").found_in(project.read_all(kBuildFile));
  });
  return others;
}

std::optional<Attempt> Inference::try_other_builds(const Attempt& stopped) {
  constexpr std::size_t kMostOthers = 3;
  const auto settings = settings_with(stopped.inferred);
  const auto others = other_builds_than(stopped.inferred);
  const auto reason = stopped.build ? fmt::format("the {} build of {} reaches no CUDA source", settings.system,
                                                  folder_label(settings.subdir))
                                    : "it builds the CUDA sources";
  for (const auto& other : std::span(others).first(std::min(others.size(), kMostOthers))) {
    auto inferred = with({}, {"system", other.system}, reason);
    if (other.subdir != settings.subdir) inferred = with(std::move(inferred), {"subdir", other.subdir}, reason);
    trials_left_ = most_trials(recipe_with(inferred));
    auto tried = trial(std::move(inferred), true);
    if (reaches_cuda(tried)) return tried;
    if (auto found = search(tried, 0)) return found;
  }
  return std::nullopt;
}

/// Nothing when no build need be run to infer the settings.
std::optional<Depth> Inference::first_depth(const std::vector<Inferred>& inferred, bool to_the_end) const {
  if (remembered_) return to_the_end ? std::optional(Depth::whole) : std::nullopt;
  const auto recipe = recipe_with(inferred);
  const auto options = options_with(inferred);
  const bool has_choice = !options.candidates.empty() || !options.unset_targets().empty();
  if (to_the_end && (recipe.plan.empty() || !has_choice)) return Depth::whole;
  // A dry run in a tree that no configure step prepared may leave files behind, so it gets a copy of its own.
  if (!recipe.plan.empty()) return to_the_end && !recipe.configure.empty() ? Depth::if_planned : Depth::plan;
  const auto is_strong = [](const Candidate& each) { return each.evidence >= Candidate::kStrong; };
  const bool may_infer = std::ranges::any_of(options.candidates, is_strong) || !other_builds_than(inferred).empty() ||
                         build_system(terms_.spec.settings.system).locate_header != nullptr;
  return may_infer ? std::optional(Depth::whole) : std::nullopt;
}

Attempt Inference::settle(const std::vector<Sm>& secondaries, bool to_the_end) {
  const auto kept = [&](Attempt attempt) {
    if (reaches_cuda(attempt)) remember(attempt.inferred);
    return attempt;
  };
  const auto finish = [&](Attempt found) {
    found = kept(std::move(found));
    return to_the_end ? kept(run_supplied(std::move(found.inferred), Depth::whole, secondaries)) : std::move(found);
  };
  auto inferred = remembered_ ? *remembered_ : first_settings();
  const auto depth = terms_.choices ? std::nullopt : first_depth(inferred, to_the_end);
  if (!depth) return finish({std::move(inferred)});

  // Sources that a build elsewhere compiles may need its flags, so they are compiled alone only as a last resort.
  if (!remembered_ && build_system(terms_.spec.settings.system).file_by_file) {
    if (auto other = try_other_builds({inferred})) return finish(std::move(*other));
  }
  auto first = run_supplied(std::move(inferred), *depth, secondaries);
  is_default_built_ = !first.build || (depth != Depth::plan && !first.build->outcome().only_planned);
  if (reaches_cuda(first)) return is_default_built_ ? kept(std::move(first)) : finish(std::move(first));
  trials_left_ = most_trials(recipe_with(first.inferred));
  if (auto found = search(first, 0)) return finish(std::move(*found));

  if (!is_default_built_) {
    const bool has_more =
        !options_with(first.inferred).candidates.empty() || !other_builds_than(first.inferred).empty();
    if (!to_the_end && !has_more) return first;
    first = run_supplied(std::move(first.inferred), Depth::whole, secondaries);
    is_default_built_ = true;
    if (reaches_cuda(first)) return kept(std::move(first));
    builds_left_ = has_failed(first) ? 0 : kMostBuilds;
    if (auto found = search(first, 0)) return finish(std::move(*found));
  }
  const bool asks = first.build && first.build->outcome().status == Status::error &&
                    std::ranges::count(first.build->outcome().faults, "required-option", &Finding::kind) > 0;
  auto other = !has_failed(first) || asks ? try_other_builds(first) : std::nullopt;
  return other ? finish(std::move(*other)) : std::move(first);
}

Attempt Inference::build(const std::vector<Sm>& secondaries) { return settle(secondaries, true); }

std::vector<Inferred> Inference::infer() {
  auto attempt = settle({}, false);
  if (!attempt.build) return std::move(attempt.inferred);
  // The build needs these, though they weren't installed.
  for (const auto& fault : attempt.build->outcome().faults) {
    const Inferred package{"packages", fault.package.value_or(""), fault.message};
    if (fault.package && std::ranges::count(attempt.inferred, package) == 0) attempt.inferred.push_back(package);
  }
  return std::move(attempt.inferred);
}

}  // namespace cufarm::worker
