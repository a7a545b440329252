// nvcc's command line and options files, what the worker and the shim exchange, the compile cache's entries, and
// the output that a shared build compares.

#include <algorithm>

#include "tests/fuzz/fuzz.hpp"
#include "worker/nvcc/cache_entry.hpp"
#include "worker/nvcc/normalize.hpp"
#include "worker/nvcc/passes.hpp"
#include "worker/nvcc/protocol.hpp"

namespace cufarm::fuzz {
namespace {

using Words = std::vector<std::string>;

void try_rewriting(const nvcc::Arguments& asked) {
  if (!nvcc::has(asked, "")) return;
  for (const std::string rdc : {"on", "off"}) {
    const auto ran = nvcc::rewrite(asked, {.sm = "86", .rdc = rdc, .host_compiler = "g++"}, nvcc::CMakeProbe::none);
    // What counts is how nvcc will read the words.
    const auto read = nvcc::parse(nvcc::words_of(ran));
    const auto is_target = [](const nvcc::Argument& each) {
      return each.name == "gpu-architecture" || each.name == "gpu-code" || each.name == "generate-code";
    };
    require(std::ranges::count_if(read, is_target) == 1, "a cell's call has one target");
    require(std::ranges::find_if(read, is_target)->value.find("_86") != std::string::npos, "it is the cell's");
    require(nvcc::is_relocatable(read) == (rdc == "on"), "a cell's call has the cell's RDC mode");
    require(nvcc::cuda_sources(read) == nvcc::cuda_sources(asked), "a call keeps its sources");
  }
  const auto shipped = nvcc::rewrite(asked, {.retarget = {{"30", ""}, {"90", "90a"}}}, nvcc::CMakeProbe::none);
  require(nvcc::cuda_sources(shipped) == nvcc::cuda_sources(asked), "a remedy keeps the sources");
}

void try_command_line(std::string_view input) {
  const auto words = nvcc::split_options(input);
  const auto arguments = nvcc::parse(words);
  require(nvcc::words_of(arguments) == words, "parsing loses no word");
  try_rewriting(arguments);
  require(nvcc::inputs_of(nvcc::device_pass(arguments, "/pass")) == nvcc::cuda_sources(arguments),
          "a device pass has the call's CUDA sources alone");

  const auto read = [&](const std::string& file) {
    return file == "self" ? std::optional(std::string(input)) : std::nullopt;
  };
  const auto expanded = nvcc::expand_options_files(arguments, read);
  require(nvcc::has(arguments, "options-file") || nvcc::words_of(expanded) == words, "only options files expand");
}

void try_protocol(std::string_view input) {
  const auto config = nvcc::encode(nvcc::decode_shim_config(input));
  require(nvcc::encode(nvcc::decode_shim_config(config)) == config, "a config reads back unchanged");
  for (const auto& record : nvcc::decode_journal(input)) {
    const auto again = nvcc::decode_journal(nvcc::encode(record));
    require(again.size() == 1 && nvcc::encode(again.front()) == nvcc::encode(record), "a record reads back unchanged");
  }
}

void try_cache_entries(std::string_view input) {
  if (const auto effects = nvcc::decode_effects(input)) {
    const auto bytes = nvcc::encode(*effects);
    require(nvcc::encode(nvcc::decode_effects(bytes).value()) == bytes, "an entry reads back unchanged");
    require(!nvcc::decode_effects(bytes.substr(0, bytes.size() - 1)), "an entry that is cut short is none");
  }
  const auto manifest = nvcc::decode_manifest(input);
  require(nvcc::decode_manifest(nvcc::encode(manifest)) == manifest, "a manifest reads back unchanged");
  const auto list = nvcc::decode_list(input);
  require(nvcc::decode_list(nvcc::encode_list(list)) == list, "a request reads back unchanged");
}

void try_normalizing(const std::string& text) {
  const auto normalized = nvcc::normalize_temp_names(text);
  require(nvcc::normalize_temp_names(normalized) == normalized, "normalizing twice changes nothing");
  require(nvcc::normalize_stub("one\n" + text, {"_id"}, "86") != nvcc::normalize_stub("two\n" + text, {"_id"}, "86"),
          "stubs with other code differ");
  require(nvcc::normalize_errors("one\n" + text) != nvcc::normalize_errors("two\n" + text), "other messages differ");
  require(nvcc::with_other_pass(text, text, "mine") == "mine", "a secondary gets its own pass's messages");
  require(nvcc::mentions_arch_list(text + "\nint all[] = {__CUDA_ARCH_LIST__};"), "the list of targets is noticed");
}

}  // namespace

void try_input(std::string_view input) {
  try_command_line(input);
  try_protocol(input);
  try_cache_entries(input);
  try_normalizing(std::string(input));
}

}  // namespace cufarm::fuzz
