#include "worker/nvcc/clang_arguments.hpp"

#include <algorithm>
#include <utility>

namespace cufarm::nvcc::clang {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Spellings spellings) { return std::ranges::count(spellings, word) > 0; }

bool starts_with_any(std::string_view word, Spellings starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
}

/// An option with its value, or an input.
struct Item {
  std::string option;  ///< empty for an input
  std::string value;
  Words words;
};

std::vector<Item> items_of(const Words& words) {
  std::vector<Item> items;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto& word = words[i];
    const bool takes_next =
        is_one_of(word, {"-o",           "-x",       "-I",       "-D",         "-U",      "-L",
                         "-l",           "-z",       "-u",       "-T",         "-B",      "-MF",
                         "-MT",          "-MQ",      "-MJ",      "-mllvm",     "-target", "-include",
                         "-include-pch", "-imacros", "-isystem", "-idirafter", "-iquote", "-isysroot",
                         "--sysroot",    "--param",  "-arch",    "-gencode",   "-ccbin"}) ||
        (word.starts_with("-X") && word.find('=') == std::string::npos);
    if (takes_next && i + 1 < words.size()) {
      items.push_back({word, words[i + 1], {word, words[i + 1]}});
      ++i;
    } else if (!word.starts_with('-') || word == "-") {
      items.push_back({"", word, {word}});
    } else if (word.size() > 2 && starts_with_any(word, {"-o", "-x", "-I", "-D", "-U"})) {
      items.push_back({word.substr(0, 2), word.substr(2), {word}});
    } else {
      const auto sign = std::min(word.find('='), word.size());
      items.push_back({word.substr(0, sign), word.substr(std::min(sign + 1, word.size())), {word}});
    }
  }
  return items;
}

Words words_in(const std::vector<Item>& items) {
  Words words;
  for (const auto& item : items) words.insert(words.end(), item.words.begin(), item.words.end());
  return words;
}

bool names_target(const Item& item) { return is_one_of(item.option, {"--cuda-gpu-arch", "--offload-arch"}); }

bool has_option(const std::vector<Item>& items, Spellings options) {
  return std::ranges::any_of(items, [&](const Item& item) { return is_one_of(item.option, options); });
}

void drop_options(std::vector<Item>& items, Spellings options) {
  std::erase_if(items, [&](const Item& item) { return is_one_of(item.option, options); });
}

void add(std::vector<Item>& items, const Words& words) {
  std::ranges::move(items_of(words), std::back_inserter(items));
}

void set_targets(std::vector<Item>& items, const Words& targets) {
  std::erase_if(items, names_target);
  drop_options(items, {"--no-cuda-gpu-arch", "--no-offload-arch"});
  for (const auto& target : targets) add(items, {"--cuda-gpu-arch=" + target});
}

Words retargeted(const std::vector<Item>& items, const std::map<std::string, std::string>& retarget) {
  Words targets;
  for (const auto& item : items) {
    for (const auto& target : names_target(item) ? split_list(item.value) : Words()) {
      const auto found = retarget.find(target.substr(target.find('_') + 1));
      if (found == retarget.end() || !found->second.empty())
        targets.push_back(found == retarget.end() ? target : "sm_" + found->second);
    }
  }
  return targets;
}

}  // namespace

Arguments meaning_of(const Words& words) {
  const auto items = items_of(words);
  const bool has_device_pass = !has_option(items, {"--cuda-host-only", "--offload-host-only"});
  Words meant;
  Words sources;
  Words others;
  std::string language = "none";
  for (const auto& [option, value, spelt] : items) {
    if (option == "-x") language = value;
    const bool is_cuda = has_device_pass && (language == "cuda" || (language == "none" && value.ends_with(".cu")));
    if (option.empty()) (is_cuda ? sources : others).push_back(value == "-" ? "/dev/stdin" : value);
    if (is_one_of(option, {"-o", "-I", "-D", "-U", "-isystem", "-include"})) meant.insert(meant.end(), {option, value});
    if (is_one_of(option, {"-c", "-E", "-M", "-MM"})) meant.push_back(option);
    if (option == "-S") meant.emplace_back("-ptx");
    if (option == "-fsyntax-only") meant.emplace_back("-E");
    if (option == "-###") meant.emplace_back("--dryrun");
    if (is_one_of(option, {"-fgpu-rdc", "-fcuda-rdc"})) meant.emplace_back("-rdc=true");
    if (is_one_of(option, {"-fno-gpu-rdc", "-fno-cuda-rdc"})) meant.emplace_back("-rdc=false");
    for (const auto& target : names_target({option}) ? split_list(value) : Words()) meant.push_back("-arch=" + target);
  }
  // nvcc's -x holds for every input, so a call with CUDA sources is described by those alone.
  if (!sources.empty()) meant.insert(meant.end(), {"-x", "cu"});
  if (!has_device_pass) meant.insert(meant.end(), {"-x", "c++"});
  std::ranges::move(sources.empty() ? others : sources, std::back_inserter(meant));
  return parse(meant);
}

bool is_link_stub(const Arguments& meaning) {
  return std::ranges::any_of(inputs_of(meaning),
                             [](const std::string& file) { return file.ends_with("/crt/link.stub"); });
}

Words from_nvcc_flags(const Words& flags) {
  Words words;
  for (const auto& [name, value, spelt] : parse(flags)) {
    const auto each_with = [&, &value = value](const Words& lead) {
      for (const auto& list : split_options(value)) {
        for (const auto& item : split_list(list)) {
          words.insert(words.end(), lead.begin(), lead.end());
          words.push_back(item);
        }
      }
    };
    if (name == "compiler-options") {
      each_with({});
    } else if (name == "ptxas-options") {
      each_with({"-Xcuda-ptxas"});
    } else if (name == "pre-include") {
      each_with({"-include"});
    } else if (name == "std") {
      words.push_back("-std=" + value);
    } else if (name == "maxrregcount") {
      words.insert(words.end(), {"-Xcuda-ptxas", "-maxrregcount=" + value});
    } else if (name == "relocatable-device-code") {
      words.emplace_back(value == "true" ? "-fgpu-rdc" : "-fno-gpu-rdc");
    } else if (name == "device-debug") {
      words.insert(words.end(), {"-g", "--cuda-noopt-device-debug"});
    } else if (name == "generate-line-info") {
      words.emplace_back("-gline-directives-only");
    } else if (spelt.front().ends_with("use_fast_math")) {
      words.insert(words.end(), {"-Xarch_device", "-ffast-math"});
    } else if (!spelt.front().ends_with("relaxed-constexpr") && !spelt.front().ends_with("extended-lambda")) {
      // clang does what those two allow without being asked.
      words.insert(words.end(), spelt.begin(), spelt.end());
    }
  }
  return words;
}

Words expand_response_files(const Words& words, const FileReader& read) {
  Words all;
  for (const auto& word : words) {
    const auto content = word.starts_with('@') ? read(word.substr(1)) : std::nullopt;
    std::ranges::move(content ? split_options(*content) : Words{word}, std::back_inserter(all));
  }
  return all;
}

Words rewrite(Words words, const Config& config, const Changes& changes, CMakeProbe probe) {
  const auto meaning = meaning_of(words);
  if (!has(meaning, "")) return words;
  auto items = items_of(words);
  const bool compiles = !cuda_sources(meaning).empty();
  const bool links =
      !has_any(meaning, {"compile", "preprocess", "ptx", "generate-dependencies", "generate-nonsystem-dependencies"});
  const bool kept = keeps_targets(meaning, changes, probe);
  const bool is_projects = probe == CMakeProbe::none && !is_link_stub(meaning);
  const bool forces_rdc = is_projects && !kept && (changes.rdc == "on" || changes.rdc == "off");
  add(items, config.flags);

  if (compiles || has_option(items, {"--cuda-host-only", "--offload-host-only", "--offload-link"})) {
    drop_options(items, {"--cuda-path"});
    add(items, config.cuda_flags);
  }
  if (compiles && is_projects) add(items, from_nvcc_flags(changes.flags));
  if (forces_rdc) drop_options(items, {"-fgpu-rdc", "-fcuda-rdc", "-fno-gpu-rdc", "-fno-cuda-rdc"});
  if (forces_rdc && compiles && changes.rdc == "on") add(items, {"-fgpu-rdc"});

  const bool is_retargeted = compiles || std::ranges::any_of(items, names_target);
  if (is_retargeted && !changes.sm.empty() && !kept) {
    set_targets(items, {"sm_" + changes.sm});
    // As in a cell of nvcc's, so that a newer GPU can run this SM's code.
    drop_options(items, {"--no-cuda-include-ptx"});
    if (compiles) add(items, {"--cuda-include-ptx=all"});
  } else if (compiles && probe == CMakeProbe::compiler) {
    // CMake tries only targets that CUDA 13 has dropped.
    if (std::ranges::any_of(items, [](const Item& item) { return names_target(item) && item.value == "sm_52"; }))
      set_targets(items, {"sm_" + config.default_sm});
  } else if (!changes.retarget.empty()) {
    set_targets(items, retargeted(items, changes.retarget));
  }

  // Only the old driver's objects suit nvlink, which CMake and forced RDC use.
  const auto* output = find(meaning, "output-file");
  const bool is_cmakes = output != nullptr && output->value.find("CMakeFiles/") != std::string::npos;
  const bool asks_for_device_link = has_option(items, {"--offload-link", "--offload-new-driver", "-fgpu-rdc"});
  const bool names_new_driver = has_option(items, {"--offload-new-driver"});
  if (changes.rdc == "on" || !config.has_linker_wrapper || (is_cmakes && !names_new_driver)) {
    drop_options(items, {"--offload-link", "--offload-new-driver"});
    if (compiles) add(items, config.old_driver);
    if (links && (changes.rdc == "on" || asks_for_device_link)) add(items, {"--ld-path=" + config.linker});
  }
  return words_in(items);
}

Words listing_arguments(const Words& words, const std::string& source, const std::string& folder) {
  auto items = items_of(words);
  drop_options(items, {"", "-o", "-x", "-c", "-S", "-MD", "-MMD", "-MF", "-MT", "-Werror"});
  // Unlike -g, this changes no code.
  add(items, {"-gline-directives-only", "--cuda-device-only", "-save-temps=obj", "-c", "-o", folder + "/kernel.cubin",
              "-x", "cuda", source});
  return words_in(items);
}

Words retarget_device_link(Words argv, const std::string& sm) {
  bool has_image = false;
  Words result;
  for (auto& word : argv) {
    if (word.starts_with("-arch=sm_") && !sm.empty()) word = "-arch=sm_" + sm;
    // CUDA 13 no longer takes this spelling.
    constexpr std::string_view kImage = "-im=profile=sm_";
    const bool is_image = word.starts_with(kImage) || word.starts_with("--image3=kind=elf,sm=");
    if (is_image && !sm.empty() && std::exchange(has_image, true)) continue;
    if (const auto file = word.find(",file="); is_image && file != std::string::npos) {
      const auto start = word.find_last_of("_=", file) + 1;
      word = "--image3=kind=elf,sm=" + (sm.empty() ? word.substr(start, file - start) : sm) + word.substr(file);
    }
    result.push_back(std::move(word));
  }
  return result;
}

}  // namespace cufarm::nvcc::clang
