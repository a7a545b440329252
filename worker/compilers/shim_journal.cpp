#include "worker/compilers/shim_journal.hpp"

#include <algorithm>

#include "common/diagnosis/pattern.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "worker/nvcc/cache_entry.hpp"

namespace cufarm::worker {
namespace {

using diagnosis::Pattern;
using Words = std::vector<std::string>;

bool only_lists(const nvcc::Arguments& arguments) {
  return nvcc::has_any(arguments, {"dryrun", "generate-dependencies", "generate-nonsystem-dependencies"});
}

CompilerCall::Step step_of(const nvcc::Arguments& arguments, bool has_sources) {
  using enum CompilerCall::Step;
  if (only_lists(arguments) || nvcc::has(arguments, "preprocess") || !nvcc::has(arguments, "")) return other;
  if (has_sources) return compile;
  if (nvcc::has(arguments, "device-link")) return device_link;
  return nvcc::has_any(arguments, {"compile", "device-c", "device-w", "lib"}) ? other : link;
}

/// Whether the call has no real input, or only shows what it would do.
bool is_query(const nvcc::Arguments& arguments) {
  const auto is_empty_input = [](const nvcc::Argument& each) {
    return each.name.empty() && each.value.starts_with("/dev/");
  };
  return !nvcc::has(arguments, "") || nvcc::has(arguments, "dryrun") || std::ranges::any_of(arguments, is_empty_input);
}

Words purpose_of(nvcc::Arguments arguments) {
  std::erase_if(arguments, [](const nvcc::Argument& argument) {
    return !nvcc::has_any({argument}, {"", "output-file", "define-macro", "undefine-macro", "pre-include", "compile",
                                       "device-c", "device-link", "ptx", "cubin", "fatbin", "optix-ir", "preprocess"});
  });
  return nvcc::words_of(arguments);
}

Words kept_prefixes_of(const nvcc::Arguments& arguments, const fs::path& output) {
  if (!nvcc::has_any(arguments, {"keep", "save-temps"})) return {};
  const auto linked = output.empty() ? "a" : output.stem().string();
  Words prefixes{linked + "_dlink."};
  if (nvcc::has(arguments, "device-link")) prefixes.push_back(linked + ".");
  for (const auto& input : nvcc::inputs_of(arguments)) prefixes.push_back(fs::path(input).stem().string() + ".");
  return prefixes;
}

void add_module_files(CompilerCall::Options& options, nvcc::Arguments arguments, const fs::path& cwd) {
  const auto phase = std::ranges::find_if(
      arguments, [](const auto& each) { return each.name == "cubin" || each.name == "fatbin" || each.name == "ptx"; });
  if (phase == arguments.end() || only_lists(arguments)) return;
  const auto ending = phase->name;
  const auto* named_folder = nvcc::find(arguments, "output-directory");
  const fs::path folder = named_folder != nullptr ? named_folder->value : "";
  nvcc::drop(arguments, {"", "gpu-architecture", "gpu-code", "generate-code", "cubin", "fatbin", "ptx", "output-file",
                         "output-directory", "dependency-output", "dependency-target-name"});
  for (const fs::path input : options.inputs) {
    options.module_files.push_back(
        {folder / (options.output.empty() ? input.filename().replace_extension(ending) : fs::path(options.output)),
         (cwd / input).lexically_normal().string() + " " + text::shell_line(nvcc::words_of(arguments))});
  }
}

CompilerCall::Options options_of(const CompilerCall& call, const nvcc::Arguments& asked, const nvcc::Arguments& ran) {
  static const Pattern empty_macro(R"(^(\w+)=(?:"")?$)");
  const auto* output = nvcc::find(asked, "output-file");
  CompilerCall::Options options{.output = output != nullptr ? output->value : "",
                                .inputs = nvcc::inputs_of(ran),
                                .purpose = purpose_of(asked),
                                .relocatable = nvcc::is_relocatable(ran),
                                .cmake_probe = nvcc::cmake_probe(asked, call.cwd.native()) != nvcc::CMakeProbe::none};
  for (const auto& argument : asked) {
    if (auto name = argument.name == "define-macro" ? empty_macro.first(argument.value) : std::nullopt)
      options.empty_macros.push_back(std::move(*name));
  }
  Words targets;
  for (const auto& argument : ran) {
    if (nvcc::names_targets(argument)) targets.push_back(text::replace_all(text::join(argument.words, " "), "\"", ""));
    if (argument.name != "include-path" && argument.name != "system-include") continue;
    for (const auto& folder : text::split(argument.value, ",\"")) options.include_folders.push_back(call.cwd / folder);
  }
  if (call.step == CompilerCall::Step::compile && !only_lists(ran) && !nvcc::has_any(ran, {"preprocess", "ptx"}))
    options.targets = std::move(targets);
  options.kept_prefixes = kept_prefixes_of(ran, options.output);
  add_module_files(options, ran, call.cwd);
  return options;
}

CompilerCall call_from(nvcc::Record record) {
  const auto meaning_of = [&](const Words& words) {
    return record.by_clang ? nvcc::clang::meaning_of(words) : nvcc::parse(words);
  };
  const auto arguments = meaning_of(record.asked);
  CompilerCall call{.program = record.by_clang ? "clang++" : "nvcc",
                    .cwd = record.cwd,
                    .asked = std::move(record.asked),
                    .ran = std::move(record.ran),
                    .code = record.code,
                    .errors = std::move(record.errors),
                    .left_out = record.left_out,
                    .kept_rdc = record.kept_rdc,
                    .kept_targets = record.kept_targets,
                    .caller = std::move(record.caller),
                    .quiet = record.quiet,
                    .cached = record.cached,
                    .resources = std::move(record.resources)};
  for (const auto& source : nvcc::cuda_sources(arguments))
    call.sources.push_back((call.cwd / source).lexically_normal());
  call.step = step_of(arguments, !call.sources.empty());
  call.probe = record.probe || is_query(arguments);
  call.options = options_of(call, arguments, meaning_of(call.ran));
  return call;
}

class ShimJournal final : public CallJournal {
 public:
  ShimJournal(const Stage& stage, nvcc::ShimConfig config) : stage_(stage), config_(std::move(config)) {
    write_config();
  }

  std::vector<CompilerCall> calls() const override {
    const auto bytes = read(config_.journal, kLargestJournal);
    if (bytes.size() == kLargestJournal) throw FarmFault("the build's record of nvcc calls is too large to read");
    std::vector<CompilerCall> calls;
    for (auto& record : nvcc::decode_journal(bytes)) {
      // A secondary's record follows its primary's.
      if (record.secondary.empty()) {
        calls.push_back(call_from(std::move(record)));
      } else if (!calls.empty()) {
        calls.back().sm_results[record.secondary] = {std::move(record.ran), std::move(record.errors), record.cached,
                                                     std::move(record.resources)};
      }
    }
    return calls;
  }

  int calls_begun() const override {
    constexpr std::size_t kMostCalls = std::size_t{1} << 24;
    return static_cast<int>(read(nvcc::call_count_file(config_.journal), kMostCalls).size());
  }

  std::optional<std::string> fault_in(const std::string& log) const override {
    const auto at = log.find(nvcc::kShimFaultPrefix);
    return at == std::string::npos ? std::nullopt : std::optional(log.substr(at, log.find('\n', at) - at));
  }

  std::optional<Divergence> divergence_of(Sm secondary) const override {
    constexpr std::size_t kLongest = 8192;
    const auto words = nvcc::decode_list(read(nvcc::divergence_file(config_.journal, secondary.name()), kLongest));
    return words.size() == 2 ? std::optional(Divergence{words[0], words[1]}) : std::nullopt;
  }

  void share_with(const std::vector<Sm>& secondaries) override {
    config_.secondaries.clear();
    for (const auto secondary : secondaries) config_.secondaries.push_back(secondary.name());
    write_config();
  }

  void follow(Sm primary) override {
    config_.own_sm = std::exchange(config_.changes.sm, primary.name());
    config_.secondaries = {config_.own_sm};
    write_config();
  }

  void expect_races() override {
    config_.may_race = true;
    write_config();
  }

  std::string save() const override {
    Words contents;
    for (const auto& file : files()) contents.push_back(read(file, kLargestJournal));
    return nvcc::encode_list(contents);
  }

  void restore(const std::string& saved) override {
    const auto contents = nvcc::decode_list(saved);
    const auto names = files();
    for (std::size_t i = 0; i < std::min(names.size(), contents.size()); ++i) {
      if (!contents[i].empty()) os::write_file(stage_.workspace().journals() / names[i].filename(), contents[i]);
    }
  }

 private:
  static constexpr std::size_t kLargestJournal = std::size_t{1} << 30;

  std::vector<fs::path> files() const {
    std::vector<fs::path> all{config_.journal, nvcc::call_count_file(config_.journal)};
    for (const auto& secondary : config_.secondaries)
      all.emplace_back(nvcc::divergence_file(config_.journal, secondary));
    return all;
  }

  void write_config() const { os::write_file(stage_.folder() / nvcc::kShimConfigFile, nvcc::encode(config_)); }

  std::string read(const fs::path& file, std::size_t limit) const {
    return os::read_beneath(stage_.workspace().journals(), file.filename(), limit).value_or("");
  }

  const Stage& stage_;
  nvcc::ShimConfig config_;
};

}  // namespace

std::unique_ptr<CallJournal> shim_journal(const Stage& stage, nvcc::ShimConfig config) {
  return std::make_unique<ShimJournal>(stage, std::move(config));
}

}  // namespace cufarm::worker
