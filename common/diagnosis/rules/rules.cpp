#include "common/diagnosis/rules/rules.hpp"

#include <fmt/core.h>

#include <array>
#include <span>

#include "common/diagnosis/log_facts.hpp"
#include "common/diagnosis/tables/runtime_libraries.hpp"

namespace cufarm::diagnosis {
namespace {

// No error on a line of source code goes to these, since code may have any words in it.
constexpr std::array kForMachine = {&rules::kMsvc,        &rules::kCrashes,       &rules::kToolkitSetup,
                                    &rules::kPythonSetup, &rules::kMixedToolkits, &rules::kDeviceCode,
                                    &rules::kLoader,      &rules::kDriver};
// Families that read only the message come first, then those that need trial compiles, and the least exact last.
constexpr std::array kForErrors = {
    &rules::kDialects,        &rules::kPytorch,       &rules::kMissingFiles,    &rules::kTargets,
    &rules::kStandard,        &rules::kMsvc,          &rules::kHostCompilers,   &rules::kResources,
    &rules::kExecutionSpaces, &rules::kLinking,       &rules::kInstructions,    &rules::kAtomics,
    &rules::kRedefinitions,   &rules::kHalfPrecision, &rules::kUndeclaredNames, &rules::kMixedToolkits,
    &rules::kByTrial,         &rules::kOptions,       &rules::kOwnChecks};
// A compiler's message may also come in no known format, as when another tool quotes it.
constexpr std::array kForPrograms = {&rules::kTargets, &rules::kHostCompilers, &rules::kOptions, &rules::kOwnChecks};
// The rules of these families see warnings as well as errors.
constexpr std::array kForWarnings = {&rules::kResources, &rules::kExecutionSpaces, &rules::kLinking};

rules::RuleResult first_answer(std::span<const rules::Family* const> families, const DiagnosticContext& context) {
  for (const auto* family : families) {
    for (const auto rule : *family) {
      if (auto result = rule(context)) return result;
    }
  }
  return std::nullopt;
}

std::string link_hint(const std::string& symbol) {
  const auto* library = library_with_symbol(symbol);
  if (library == nullptr) return "Link the object or library that defines it.";
  return fmt::format(
      "NVIDIA's library {0} defines it. Link with -l{0} after the objects. If that is done already, the "
      "library is of another release than the headers, or than a library that uses it.",
      *library);
}

std::string generic_hint(const DiagnosticContext& context) {
  const auto& diagnostic = context.diagnostic;
  if (diagnostic.summary) {
    return "This line only says that a step failed. That step printed the cause before it: get the whole output, as "
           "with `pip install -v` or `cmake --build . --verbose`.";
  }
  if (diagnostic.tool == Tool::build_system && context.in_project)
    return "The build's script stops at this line, and its message says why: mend what that names.";
  if (diagnostic.tool == Tool::build_system || diagnostic.tool == Tool::nvcc) return kNoRuleHint;
  switch (context.parsed.category) {
    case ErrorCategory::missing_header: return "Add the header's folder with -I, or install the package that has it.";
    case ErrorCategory::missing_library: return "Add the library's folder with -L, or install the package that has it.";
    case ErrorCategory::undeclared: return "Check the name's spelling, and that it is declared before this line.";
    case ErrorCategory::host_only: return "Device code can call only __device__ and __host__ __device__ functions.";
    case ErrorCategory::assertion: return "The code refuses this configuration by a check of its own.";
    case ErrorCategory::unresolved: return link_hint(context.parsed.name);
    case ErrorCategory::duplicate: return "Keep one definition, or make it inline or static.";
    default: return "Mend what the message names.";
  }
}

Kind generic_kind(const DiagnosticContext& context) {
  const auto& diagnostic = context.diagnostic;
  const auto tool = diagnostic.tool;
  if (tool == Tool::nvlink || tool == Tool::linker) return "link-error";
  // A running program's "Error: ..." or exception looks like that of a build's script.
  const bool may_be_programs = (tool == Tool::build_system || tool == Tool::compiler) && !diagnostic.summary &&
                               diagnostic.location.file.empty() && context.is(ErrorCategory::other);
  if (may_be_programs && !context.evidence.facts().builds) return "unknown-error";
  return tool == Tool::build_system || tool == Tool::nvcc ? Kind("build-system") : Kind("compile-error");
}

}  // namespace

std::optional<Explanation> explain_diagnostic(const DiagnosticContext& context) {
  const auto& diagnostic = context.diagnostic;
  if (diagnostic.tool == Tool::program) {
    auto result = first_answer(kForMachine, context);
    return result ? result : first_answer(kForPrograms, context);
  }
  if (!diagnostic.is_error()) return diagnostic.summary ? std::nullopt : first_answer(kForWarnings, context);
  if (!diagnostic.summary) {
    const bool in_source = diagnostic.tool == Tool::compiler && diagnostic.location.line > 0;
    if (auto result = in_source ? std::nullopt : first_answer(kForMachine, context)) return result;
    if (auto result = first_answer(kForErrors, context)) return result;
  }
  return Explanation{.kind = generic_kind(context), .hint = generic_hint(context)};
}

}  // namespace cufarm::diagnosis
