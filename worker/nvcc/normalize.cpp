#include "worker/nvcc/normalize.hpp"

#include <algorithm>

namespace cufarm::nvcc {
namespace {

constexpr auto kNone = std::string::npos;
constexpr std::string_view kDigits = "0123456789";

std::size_t end_of_run(std::string_view text, std::size_t from, std::string_view characters) {
  return std::min(text.find_first_not_of(characters, from), text.size());
}

/// The start of the run of `characters` that ends before `end`.
std::size_t start_of_run(std::string_view text, std::size_t end, std::string_view characters) {
  return text.substr(0, end).find_last_not_of(characters) + 1;
}

/// Drops the number that follows each `mark`, with the `suffixes` that it may have.
std::string without_numbers_after(std::string_view text, std::string_view mark, std::string_view suffixes = "") {
  std::string kept;
  for (auto at = text.find(mark); at != kNone; at = text.find(mark)) {
    at += mark.size();
    kept += text.substr(0, at);
    const auto end = end_of_run(text, at, kDigits);
    text.remove_prefix(end == at ? at : end_of_run(text, end, suffixes));
  }
  return kept += text;
}

/// A mangled name starts with its length, which goes with the name's varying part.
std::string without_lengths_before(std::string_view text, std::string_view mark) {
  std::string kept;
  for (auto at = text.find(mark); at != kNone; at = text.find(mark)) {
    (kept += text.substr(0, start_of_run(text, at, kDigits))) += mark;
    text.remove_prefix(at + mark.size());
  }
  return kept += text;
}

/// Thrust and CUB spell their namespaces as THRUST_200802_SM_750_NS, CUB_200301_750_NS or _V_300001_SM_750: a version,
/// and then the SM.
std::string without_library_sm(std::string_view text, std::string_view sm) {
  constexpr std::size_t kVersionDigits = 6;
  const auto mark = "_" + std::string(sm.substr(0, end_of_run(sm, 0, kDigits))) + "0";
  std::string kept;
  for (auto at = text.find(mark); at != kNone; at = text.find(mark)) {
    const auto version_end = text.substr(0, at).ends_with("_SM") ? at - 3 : at;
    const bool is_target = version_end - start_of_run(text, version_end, kDigits) == kVersionDigits;
    kept += text.substr(0, is_target ? at : at + mark.size());
    text.remove_prefix(at + mark.size());
  }
  return kept += text;
}

std::string normalize_library_names(std::string_view text, std::string_view sm) {
  auto kept = without_library_sm(text, sm);
  for (const auto* library : {"THRUST_", "CUB_", "_V_"}) kept = without_lengths_before(kept, library);
  return kept;
}

/// A kernel's `__launch_bounds__` is the last argument of this macro, which drops it. CUB tunes it for each SM.
std::string without_launch_bounds(std::string_view text) {
  constexpr std::string_view kMacro = "__cudaRegisterEntry(";
  constexpr std::string_view kUnbounded = "(-1)";
  std::string kept;
  for (auto at = text.find(kMacro); at != kNone; at = text.find(kMacro)) {
    const auto end = text.find(");", at);
    if (end == kNone) break;
    const auto call = text.substr(0, end);
    const auto bound = call.ends_with(kUnbounded) ? end - kUnbounded.size() : start_of_run(text, end, kDigits);
    kept += call.substr(0, bound).ends_with(", ") ? call.substr(0, bound) : call;
    text.remove_prefix(end);
  }
  return kept += text;
}

/// The function that registers kernels and variables names its parameter by a count of all the file's
/// temporaries.
std::string normalize_registration(std::string_view stub) {
  const auto start = stub.rfind("static void __nv_cudaEntityRegisterCallback(");
  if (start == kNone) return std::string(stub);
  const auto end = std::min(stub.find('\n', start), stub.size());
  auto function = without_launch_bounds(stub.substr(start, end - start));
  for (const auto* mark : {"**__T", "(__T"}) function = without_numbers_after(function, mark);
  return std::string(stub.substr(0, start)).append(function).append(stub.substr(end));
}

std::string lines_where(std::string_view text, bool (*keeps)(std::string_view)) {
  std::string kept;
  while (!text.empty()) {
    const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (keeps(line)) kept += line;
    text.remove_prefix(line.size());
  }
  return kept;
}

bool is_nvcc_warning(std::string_view line) { return line.starts_with("nvcc warning"); }

}  // namespace

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  if (from.empty() || text.find(from) == kNone) return text;
  std::string result;
  std::string_view rest = text;
  for (auto at = rest.find(from); at != kNone; at = rest.find(from)) {
    (result += rest.substr(0, at)) += to;
    rest.remove_prefix(at + from.size());
  }
  return result += rest;
}

std::string normalize_temp_names(std::string_view text) {
  constexpr std::string_view kStart = "tmpxft_";
  constexpr std::string_view kFixed = "tmpxft_00000000_00000000";
  std::string result;
  std::string_view rest = text;
  for (auto at = rest.find(kStart); at != kNone; at = rest.find(kStart)) {
    const bool whole = end_of_run(rest, at + kStart.size(), "0123456789abcdef_") >= at + kFixed.size();
    (result += rest.substr(0, at)) += whole ? kFixed : kStart;
    rest.remove_prefix(at + (whole ? kFixed : kStart).size());
    if (!whole || !rest.starts_with('-')) continue;
    result += "-0";
    rest.remove_prefix(end_of_run(rest, 1, kDigits));
  }
  return result += rest;
}

std::string normalize_stub(std::string stub, const std::vector<std::string>& module_ids, std::string_view sm) {
  for (const auto& id : module_ids) stub = replaced(std::move(stub), id, "_module");
  stub = lines_where(stub, [](std::string_view line) {
    // These name temporary files, or the folder that a project keeps them in.
    return !(line.starts_with("# ") && line.find(".stub.c\"") != kNone) && line.find(".fatbin.c\"") == kNone;
  });
  stub = normalize_registration(stub);
  for (const auto* mark : {"_GLOBAL__N_", "_INTERNAL"}) stub = without_lengths_before(stub, mark);
  return normalize_library_names(without_numbers_after(normalize_temp_names(stub), "__nv_static_"), sm);
}

std::string without_nvcc_warnings(std::string_view errors) {
  return lines_where(errors, [](std::string_view line) { return !is_nvcc_warning(line); });
}

std::string without_deprecation(std::string_view errors) {
  return lines_where(errors, [](std::string_view line) {
    return !is_nvcc_warning(line) || line.find("deprecated-gpu-targets") == kNone;
  });
}

std::string normalize_errors(std::string_view errors) {
  auto normalized = without_numbers_after(errors, ".ptx, line ");
  for (const auto* mark : {"'sm_", "'compute_", "(target: sm_"})
    normalized = without_numbers_after(normalized, mark, "af");
  return normalized;
}

std::string nvlink_lines(std::string_view errors) {
  return lines_where(errors, [](std::string_view line) { return line.starts_with("nvlink "); });
}

std::optional<std::string> with_other_pass(std::string_view whole, std::string_view primary_pass,
                                           std::string_view secondary_pass) {
  auto errors = without_nvcc_warnings(whole);
  const auto of_primary = without_nvcc_warnings(primary_pass);
  const auto at = errors.rfind(of_primary);
  if (at == kNone) return std::nullopt;
  return lines_where(secondary_pass, is_nvcc_warning) +
         errors.replace(at, of_primary.size(), without_nvcc_warnings(secondary_pass));
}

/// Whether the name at `at` is the operand of `defined`, `#ifdef` or `#ifndef`, which don't read a macro's value.
static bool is_only_tested(std::string_view text, std::size_t at) {
  const auto start = text.rfind('\n', at) + 1;
  std::vector<std::string_view> words;
  for (auto line = text.substr(start, at - start); !line.empty();) {
    const auto word = line.substr(0, line.find_first_of(" \t()!&|#"));
    if (!word.empty() || line.front() == '#') words.push_back(word);
    line.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  if (words.size() < 2 || !words[0].empty()) return false;
  if (words.size() == 2) return words[1] == "ifdef" || words[1] == "ifndef";
  return (words[1] == "if" || words[1] == "elif") && words.back() == "defined";
}

bool mentions_arch_list(std::string_view text) {
  constexpr std::string_view kPrefix = "__CUDA_";
  for (auto at = text.find("ARCH_LIST"); at != kNone; at = text.find("ARCH_LIST", at + 1)) {
    if (!text.substr(0, at).ends_with(kPrefix) || !is_only_tested(text, at - kPrefix.size())) return true;
  }
  for (auto at = text.find("__CUDA_ARCH"); at != kNone; at = text.find("__CUDA_ARCH", at + 1)) {
    const auto next = text.substr(at + std::string_view("__CUDA_ARCH").size());
    const auto is_known = [&](std::string_view ending) { return next.starts_with(ending); };
    if (!std::ranges::any_of(
            std::initializer_list<std::string_view>{"__", "_FEAT", "_HAS_", "_SPECIFIC", "_FAMILY", "_LIST"},
            is_known)) {
      return true;
    }
  }
  return false;
}

}  // namespace cufarm::nvcc
