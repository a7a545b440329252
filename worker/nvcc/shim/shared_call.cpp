#include "worker/nvcc/shim/shared_call.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "worker/nvcc/normalize.hpp"
#include "worker/nvcc/passes.hpp"
#include "worker/nvcc/shim/parallel.hpp"

namespace cufarm::shim {
namespace {

using Tasks = std::vector<std::function<void()>>;

SmResult diverge_alone(const SmCall& secondary, std::string why) {
  return {.why = std::move(why), .group_key = secondary.sm};
}

SmResult divergence_after(const CommandResult& pass, std::string why) {
  return {
      .why = std::move(why),
      .group_key = sha256(std::to_string(pass.code) + pass.stubs + pass.headers + nvcc::normalize_errors(pass.errors))};
}

bool has_suffix(const std::string& sm) {
  return !sm.empty() && std::isdigit(static_cast<unsigned char>(sm.back())) == 0;
}

class Sharing {
 public:
  Sharing(const SharedCall& call, const nvcc::ShimConfig& config, CachedCompiler& compiler)
      : call_(call),
        config_(config),
        compiler_(compiler),
        traits_(nvcc::traits_of(call.primary.whole)),
        relocatable_(traits_.compiles_device && nvcc::is_relocatable(call.primary.whole)),
        passes_(call.secondaries.size()) {}

  SharedResult run() && {
    Tasks tasks;
    for (std::size_t i = 0; i < call_.secondaries.size(); ++i) {
      if (needs_pass(call_.secondaries[i]))
        tasks.emplace_back([this, i] { passes_[i] = pass_for(call_.secondaries[i]); });
    }
    const auto run_primary = [this] { primary_ = primary_call(); };
    if (embeds_secondaries()) {
      run_in_parallel(std::exchange(tasks, {run_primary}), config_.cores);
    } else {
      tasks.insert(tasks.begin(), run_primary);
    }
    run_in_parallel(tasks, config_.cores);

    std::vector<SmResult> sm_results;
    sm_results.reserve(passes_.size());
    for (std::size_t i = 0; i < passes_.size(); ++i)
      sm_results.push_back(sm_result_of(call_.secondaries[i], passes_[i]));
    if (traits_.links_device && call_.probe != nvcc::CMakeProbe::compiler) check_links(sm_results);
    return {std::move(primary_), std::move(sm_results)};
  }

 private:
  /// A relocatable object also gets the secondaries' cubins, so that a later device link can be tried for each.
  bool embeds_secondaries() const {
    return relocatable_ && !traits_.links_device && call_.probe != nvcc::CMakeProbe::compiler;
  }

  bool is_unshareable(const SmCall& secondary) const {
    const auto names_list = [](const nvcc::Argument& each) { return nvcc::mentions_arch_list(each.value); };
    if (traits_.exposes_target || std::ranges::any_of(secondary.whole, names_list)) return true;
    return embeds_secondaries() && nvcc::cuda_sources(secondary.whole).size() > 1;
  }

  /// nvlink might take one target's code for another that is compatible with it.
  bool can_be_mistaken(const SmCall& secondary) const {
    return embeds_secondaries() && (has_suffix(secondary.sm) || has_suffix(call_.primary.sm));
  }

  bool needs_pass(const SmCall& secondary) const {
    return (traits_.compiles_device || traits_.lists_headers) && call_.probe != nvcc::CMakeProbe::compiler &&
           !is_unshareable(secondary) && !can_be_mistaken(secondary);
  }

  CommandResult pass_for(const SmCall& target) {
    // An options file can stay one unless it names inputs, which a pass must choose among.
    const bool hides_inputs = nvcc::inputs_of(target.ran) != nvcc::inputs_of(target.whole);
    const auto& arguments = hides_inputs ? target.whole : target.ran;
    const std::string folder(kOwnFolder);
    return compiler_.run_cached({.words = nvcc::words_of(traits_.lists_headers ? nvcc::header_pass(arguments, folder)
                                                                               : nvcc::device_pass(arguments, folder)),
                                 .sm = target.sm,
                                 .sources = nvcc::cuda_sources(target.whole),
                                 .keeps_cubins = relocatable_,
                                 .is_pass = true});
  }

  CommandResult primary_call() {
    auto command = command_of(call_.primary);
    for (std::size_t i = 0; embeds_secondaries() && i < passes_.size(); ++i) {
      const auto& pass = passes_[i];
      if (pass && pass->code == 0 && pass->cubins.size() == 1)
        command.other_cubins[call_.secondaries[i].sm] = pass->cubins[0];
    }
    // The linker's stand-in records a call of its own, which a cache hit would leave out.
    const bool hides_a_call = traits_.links_device && config_.changes.rdc == "on";
    return traits_.cacheable && !hides_a_call ? compiler_.run_cached(command) : compiler_.run(command);
  }

  /// Only needed to tell the primary's device messages from its host's.
  const CommandResult& primary_pass() {
    if (!primary_pass_) primary_pass_ = pass_for(call_.primary);
    return *primary_pass_;
  }

  /// A call with host code alone still names its target, and may make an error of the warning that it is deprecated.
  bool accepts_target(const SmCall& secondary) {
    if (!nvcc::has(secondary.whole, "Werror") || !nvcc::has(secondary.whole, "")) return true;
    auto words = nvcc::words_of(secondary.ran);
    words.emplace_back("--dryrun");
    return primary_.code == 0 && compiler_.run({.words = words}).code == 0;
  }

  SmResult sm_result_of(const SmCall& secondary, const std::optional<CommandResult>& pass) {
    // CMake's compiler probes hold no code of the project's. If one fails, so does the configure step for every SM.
    if (call_.probe == nvcc::CMakeProbe::compiler) return {.errors = primary_.errors, .cached = primary_.cached};
    if (is_unshareable(secondary)) return diverge_alone(secondary, "this kind of call can't be shared");
    if (primary_.host_reads_sm || (pass && pass->host_reads_sm))
      return diverge_alone(secondary, "the source reads __CUDA_ARCH_LIST__");
    if (can_be_mistaken(secondary)) {
      return {.why = "relocatable code isn't shared with an `a` or `f` target",
              .group_key = has_suffix(secondary.sm) ? secondary.sm : ""};
    }
    if (!pass && !accepts_target(secondary)) return {.why = "nvcc may refuse one of the targets"};
    if (!pass) return {.errors = nvcc::without_deprecation(primary_.errors), .cached = primary_.cached};
    auto errors = primary_.code == 0 ? errors_after_success(*pass) : errors_after_failure(*pass);
    if (!errors) {
      return divergence_after(*pass, primary_.code == 0 && pass->code == 0 && pass->stubs != primary_.stubs
                                         ? "the two need different host code"
                                         : "the compile goes another way");
    }
    if (*errors != primary_.errors && may_act_on(*errors)) {
      return divergence_after(*pass, "the build reads nvcc's messages, which differ");
    }
    return {.errors = std::move(errors), .cached = pass->cached, .resources = pass->resources};
  }

  std::optional<std::string> errors_after_success(const CommandResult& pass) {
    if (pass.code != 0 || pass.stubs != primary_.stubs) return std::nullopt;
    // make builds what the list names.
    if (traits_.lists_headers && pass.headers != primary_pass().headers) return std::nullopt;
    if (traits_.compiles_device && pass.stubs.empty()) return std::nullopt;
    if (embeds_secondaries() && pass.cubins.size() != 1) return std::nullopt;
    const auto of_primary = nvcc::without_nvcc_warnings(primary_.errors);
    if (of_primary.empty() || of_primary == nvcc::without_nvcc_warnings(pass.errors)) return pass.errors;
    return nvcc::with_other_pass(primary_.errors, primary_pass().errors, pass.errors);
  }

  /// A call stops at its first failing step, so the secondary's result is known only if its device pass ended just as
  /// the primary's did.
  std::optional<std::string> errors_after_failure(const CommandResult& pass) {
    const auto& of_primary = primary_pass();
    const auto normalized = [](const CommandResult& each) {
      return nvcc::normalize_errors(nvcc::without_nvcc_warnings(each.errors));
    };
    if (pass.code != of_primary.code || pass.stubs != of_primary.stubs || normalized(pass) != normalized(of_primary))
      return std::nullopt;
    // nvcc's own warnings may be the failure, under -Werror.
    if (pass.code != 0 && normalized(pass).empty()) return std::nullopt;
    return nvcc::with_other_pass(primary_.errors, of_primary.errors, pass.errors)
        .value_or(nvcc::with_other_pass(primary_.errors, "", "").value_or(""));
  }

  /// A build that reads nvcc's messages may go another way on other ones. CMake's checks ignore nvcc's warnings.
  bool may_act_on(const std::string& errors) const {
    if (call_.probe != nvcc::CMakeProbe::none)
      return nvcc::without_nvcc_warnings(errors) != nvcc::without_nvcc_warnings(primary_.errors);
    return !errors_reach_log_unread(config_.recipe);
  }

  /// Adds what the link says of each kernel to `resources`.
  bool links_alike(const SmCall& secondary, const Words& cubins, std::string& resources) {
    const TempFolder scratch(temporary_folder(environment()));
    Words files;
    for (const auto& cubin : cubins) {
      append_file(files.emplace_back(scratch.path() + "/" + std::to_string(files.size()) + ".cubin"), cubin);
    }
    auto words = nvcc::words_of(nvcc::link_pass(secondary.whole, files, std::string(kOwnFolder)));
    if (words.empty()) return nvcc::nvlink_lines(primary_.errors).empty();
    // Or nvlink would drop the kernels whose names differ from the primary's host code's, and their errors with them.
    words.emplace_back("-Xnvlink=--ignore-host-info");
    auto linked = compiler_.run({.words = words, .sm = secondary.sm});
    if (linked.errors.find("ignore-host-info") != std::string::npos) {
      words.pop_back();
      linked = compiler_.run({.words = words, .sm = secondary.sm});
    }
    resources += linked.resources;
    return linked.code == 0 && nvcc::normalize_errors(nvcc::nvlink_lines(linked.errors)) ==
                                   nvcc::normalize_errors(nvcc::nvlink_lines(primary_.errors));
  }

  void check_links(std::vector<SmResult>& sm_results) {
    Tasks tasks;
    for (std::size_t i = 0; i < sm_results.size(); ++i) {
      // A call whose compile failed never got to its link.
      if (!sm_results[i].errors || (passes_[i] && passes_[i]->code != 0)) continue;
      tasks.emplace_back([this, &sm_results, i] {
        const auto& pass = passes_[i];
        if (!links_alike(call_.secondaries[i], pass ? pass->cubins : Words(), sm_results[i].resources))
          sm_results[i] = {.why = "the device link may go another way"};
      });
    }
    run_in_parallel(tasks, config_.cores);
  }

  const SharedCall& call_;
  const nvcc::ShimConfig& config_;
  CachedCompiler& compiler_;
  nvcc::CallTraits traits_;
  bool relocatable_;
  std::vector<std::optional<CommandResult>> passes_;  ///< one for each secondary
  CommandResult primary_;
  std::optional<CommandResult> primary_pass_;
};

}  // namespace

CompilerCommand command_of(const SmCall& call) {
  return {.words = nvcc::words_of(call.ran), .sm = call.sm, .sources = nvcc::traits_of(call.whole).sources};
}

SharedResult run_shared_call(const SharedCall& call, const nvcc::ShimConfig& config, CachedCompiler& compiler) {
  return Sharing(call, config, compiler).run();
}

}  // namespace cufarm::shim
