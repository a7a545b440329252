#include "worker/nvcc/shim/call.hpp"

#include <unistd.h>

#include <filesystem>

#include "worker/nvcc/passes.hpp"
#include "worker/nvcc/shim/measure.hpp"
#include "worker/nvcc/shim/shared_call.hpp"
#include "worker/tracer/recorder.hpp"

namespace cufarm::shim {
namespace {

/// Takes the variable out of the environment, or nvcc would add its flags behind the shim's back.
Words take_flags(Words& environment, const std::string& name) {
  auto flags = nvcc::split_options(variable_in(environment, name).value_or(""));
  std::erase_if(environment, [&](const std::string& variable) { return variable.starts_with(name + '='); });
  return flags;
}

Words with_flag_variables(const Words& words, Words& environment) {
  auto all = take_flags(environment, "NVCC_PREPEND_FLAGS");
  all.insert(all.end(), words.begin(), words.end());
  for (auto& flag : take_flags(environment, "NVCC_APPEND_FLAGS")) all.push_back(std::move(flag));
  return all;
}

/// Reads only an options file that rewriting may change. The others may be too long for a command line.
std::optional<std::string> read_if_it_matters(const std::string& file) {
  auto content = read_file(file);
  if (content && nvcc::is_inert(nvcc::parse(nvcc::split_options(*content)))) return std::nullopt;
  return content;
}

/// The secondary SMs that haven't diverged yet.
Words secondaries_of(const nvcc::ShimConfig& config) {
  auto secondaries = config.secondaries;
  std::erase_if(secondaries,
                [&](const auto& sm) { return std::filesystem::exists(nvcc::divergence_file(config.journal, sm)); });
  return secondaries;
}

/// Records the include folders here, since on a cache hit no compiler runs for the tracer to see them.
void note_search_folders(const nvcc::Arguments& arguments) {
  for (const auto& argument : arguments) {
    if (argument.name != "include-path" && argument.name != "system-include") continue;
    for (const auto& folder : nvcc::split_list(argument.value))
      tracer::record(tracer::Event::search_folder, std::filesystem::absolute(folder).c_str());
  }
}

/// The calling script shows whether a failed call was only a feature test.
void note_caller(nvcc::Record& record) {
  if (record.code == 0 || record.probe) return;
  record.caller = calling_script();
  record.quiet = errors_are_discarded();
}

void diverge(const nvcc::ShimConfig& config, const std::string& sm, const std::string& why,
             const std::string& group_key) {
  append_file(nvcc::divergence_file(config.journal, sm), nvcc::encode_list({why, group_key}));
}

/// Whether a build for `own_sm` gains by making this call for the primary. It does only while that is cached.
bool follows_primary(const nvcc::ShimConfig& config, const SharedCall& call, CachedCompiler& compiler) {
  // CMake takes its default architecture from its probes of the compiler.
  if (secondaries_of(config).empty() || call.probe == nvcc::CMakeProbe::compiler) return false;
  const auto traits = nvcc::traits_of(call.primary.whole);
  if (!traits.compiles_device) return true;
  if (traits.exposes_target || !compiler.has(command_of(call.primary))) {
    diverge(config, config.own_sm, "the build makes other calls", "");
    return false;
  }
  return true;
}

/// Completes the primary's record, and gives those of the secondaries that don't diverge.
std::string run_and_record(const nvcc::ShimConfig& config, const SharedCall& call, CachedCompiler& compiler,
                           nvcc::Record& record) {
  auto [primary, sm_results] = run_shared_call(call, config, compiler);
  print(STDOUT_FILENO, primary.output);
  print(STDERR_FILENO, primary.errors);
  record.code = primary.code;
  note_caller(record);

  std::string records;
  for (std::size_t i = 0; i < sm_results.size(); ++i) {
    auto& [errors, why, group_key, cached, resources] = sm_results[i];
    const auto& secondary = call.secondaries[i];
    if (!errors) {
      const auto inputs = nvcc::inputs_of(secondary.whole);
      diverge(config, secondary.sm, inputs.empty() ? why : why + " (" + inputs.front() + ")", group_key);
      continue;
    }
    auto own = record;
    own.secondary = secondary.sm;
    own.ran = nvcc::words_of(secondary.ran);
    own.errors = std::move(*errors);
    own.cached = cached;
    own.resources = std::move(resources);
    records += nvcc::encode(own);
  }
  record.errors = std::move(primary.errors);
  record.cached = primary.cached;
  record.resources = std::move(primary.resources);
  return records;
}

Words absolute_sources(const nvcc::Arguments& arguments) {
  auto sources = nvcc::cuda_sources(arguments);
  for (auto& source : sources) source = std::filesystem::absolute(source).lexically_normal();
  return sources;
}

/// Beside the journal, since the build's own temporary folder may be unusable.
std::string reports_file(const nvcc::ShimConfig& config) {
  return config.journal + ".resources." + std::to_string(::getpid());
}

void run_untraced(const nvcc::ShimConfig& config, Words environment, nvcc::Record& record) {
  const auto reports = reports_file(config);
  if (!config.changes.sm.empty()) set_variable(environment, kResourcesVariable, reports);
  auto argv = record.ran;
  argv.insert(argv.begin(), record.by_clang ? config.clang.program : config.real_nvcc);
  auto finished = run(std::move(argv), std::move(environment), Capture::errors);
  record.code = finished.code;
  record.errors = std::move(finished.captured);
  record.resources = read_file(reports).value_or("");
  std::filesystem::remove(reports);
  note_caller(record);
}

}  // namespace

int call_nvcc(const nvcc::ShimConfig& config, const Words& words, Words environment) {
  append_file(nvcc::call_count_file(config.journal), "+");
  const auto given = nvcc::parse(config.reads_flag_variables ? with_flag_variables(words, environment) : words);
  set_variable(environment, tracer::kShimVariable, "1");
  const auto asked = nvcc::expand_options_files(given, read_file);
  nvcc::Record record{.cwd = std::filesystem::current_path(), .asked = nvcc::words_of(asked)};
  const auto probe = nvcc::cmake_probe(asked, record.cwd);
  record.probe = probe != nvcc::CMakeProbe::none || is_in_make_function();
  const auto sources = absolute_sources(asked);
  if (!config.clang.program.empty() && !sources.empty() && !record.probe && !nvcc::has(asked, "dryrun")) {
    // It would say nothing of clang, so the time is saved.
    record.errors = "cufarm: this cell is for clang, and the build calls nvcc\n";
    record.code = 1;
    print(STDERR_FILENO, record.errors);
    append_file(config.journal, nvcc::encode(record));
    return record.code;
  }
  auto changes = nvcc::with_exceptions(config.changes, sources);
  record.left_out = changes.sm != config.changes.sm;
  record.kept_rdc = changes.rdc != config.changes.rdc;

  const auto brief = nvcc::expand_options_files(given, read_if_it_matters);
  const auto call_for = [&](std::string sm) {
    changes.sm = std::move(sm);
    return SmCall{changes.sm, nvcc::rewrite(brief, changes, probe), nvcc::rewrite(asked, changes, probe)};
  };
  SharedCall call{.primary = call_for(changes.sm), .probe = probe, .cwd = record.cwd};
  CachedCompiler compiler(config, environment, record.cwd);
  auto secondaries = secondaries_of(config);
  Words with_same_call;
  if (!config.own_sm.empty() && !follows_primary(config, call, compiler)) {
    call.primary = call_for(config.own_sm);
    secondaries.clear();
    with_same_call.push_back(config.own_sm);
  }
  note_search_folders(call.primary.whole);
  record.kept_targets = nvcc::keeps_targets(asked, changes, probe);
  for (auto& sm : secondaries) {
    auto sm_call = call_for(sm);
    if (nvcc::keeps_targets(asked, changes, probe) != record.kept_targets) {
      diverge(config, sm, "a call is only for `a` or `f` targets", "");
    } else if (record.kept_targets) {
      with_same_call.push_back(std::move(sm));
    } else {
      call.secondaries.push_back(std::move(sm_call));
    }
  }
  record.ran = nvcc::words_of(call.primary.ran);

  std::string others;
  const bool wanted =
      !call.secondaries.empty() || (!config.cache.empty() && nvcc::traits_of(call.primary.whole).cacheable);
  if (wanted && has_temporary_folder(environment)) {
    others = run_and_record(config, call, compiler, record);
  } else {
    run_untraced(config, std::move(environment), record);
  }
  for (auto& sm : with_same_call) {
    auto same = record;
    same.secondary = std::move(sm);
    others += nvcc::encode(same);
  }
  append_file(config.journal, nvcc::encode(record) + others);
  return record.code;
}

int call_clang(const nvcc::ShimConfig& config, Words words, bool is_for_cxx) {
  namespace clang = nvcc::clang;
  // A link's response file may be too long for a command line.
  if (std::ranges::count(words, "-c") > 0) words = clang::expand_response_files(words, read_file);
  const auto meaning = clang::meaning_of(words);
  nvcc::Record record{.cwd = std::filesystem::current_path(), .asked = words, .by_clang = true};
  const auto probe = nvcc::cmake_probe(meaning, record.cwd);
  const auto sources = absolute_sources(meaning);
  const auto changes = nvcc::with_exceptions(config.changes, sources);
  record.ran = clang::rewrite(std::move(words), config.clang, changes, probe);
  if (is_for_cxx) record.ran.insert(record.ran.begin(), "--driver-mode=g++");
  if (sources.empty() || clang::is_link_stub(meaning)) {
    // The tracer would take it for a compile that went round the shim.
    if (!sources.empty()) ::setenv(tracer::kShimVariable, "1", 1);  // NOLINT(concurrency-mt-unsafe): it has one thread
    record.ran.insert(record.ran.begin(), config.clang.program);
    become(config.clang.program, std::move(record.ran));
  }

  append_file(nvcc::call_count_file(config.journal), "+");
  record.probe = probe != nvcc::CMakeProbe::none || is_in_make_function();
  record.left_out = changes.sm != config.changes.sm;
  record.kept_rdc = changes.rdc != config.changes.rdc;
  record.kept_targets = nvcc::keeps_targets(meaning, changes, probe);
  note_search_folders(meaning);
  auto variables = environment();
  set_variable(variables, tracer::kShimVariable, "1");
  const auto is_stream = [](const std::string& source) { return source.starts_with("/dev/"); };
  if (!config.cache.empty() && nvcc::has(meaning, "compile") && std::ranges::none_of(sources, is_stream) &&
      has_temporary_folder(variables)) {
    auto result =
        CachedCompiler(config, variables, record.cwd)
            .run_cached(
                {.words = record.ran, .sm = changes.sm, .sources = nvcc::cuda_sources(meaning), .by_clang = true});
    print(STDOUT_FILENO, result.output);
    print(STDERR_FILENO, result.errors);
    record.code = result.code;
    record.errors = std::move(result.errors);
    record.cached = result.cached;
    record.resources = std::move(result.resources);
    note_caller(record);
  } else {
    run_untraced(config, std::move(variables), record);
  }
  append_file(config.journal, nvcc::encode(record));
  return record.code;
}

int link_for_clang(const nvcc::ShimConfig& config, const std::string& program, const Words& given) {
  const auto argv = nvcc::clang::retarget_device_link(given, config.changes.sm);
  if (!program.ends_with("nvlink") || config.changes.sm.empty()) become(program, argv);
  // Only the link knows what the functions of other files add to a kernel, so it is recorded as nvcc's would be.
  append_file(nvcc::call_count_file(config.journal), "+");
  const auto reports = reports_file(config);
  ::setenv(kResourcesVariable, reports.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): it has one thread
  const int code = run_nvlink({program, std::nullopt}, argv);
  const Words words{"-dlink", argv.back()};
  append_file(config.journal, nvcc::encode(nvcc::Record{.cwd = std::filesystem::current_path(),
                                                        .asked = words,
                                                        .ran = words,
                                                        .resources = read_file(reports).value_or("")}));
  std::filesystem::remove(reports);
  return code;
}

}  // namespace cufarm::shim
