#include "common/diagnosis/diagnostic_context.hpp"

#include <algorithm>
#include <set>

#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"

namespace cufarm::diagnosis {
namespace {

std::optional<SourceLocation> project_location(const SourceLocation& printed, const StepEvidence& evidence) {
  const auto path = printed.file.empty() ? std::nullopt : evidence.project_path(printed.file);
  return path ? std::optional(SourceLocation{*path, printed.line}) : std::nullopt;
}

/// Compares by location only in the project: lines in PTX move with the target, and those in headers with the toolkit.
bool is_same_error(const Diagnostic& one, const Diagnostic& other, const StepEvidence& evidence) {
  const auto location = project_location(one.location, evidence);
  if (one.tool == Tool::compiler && location) return location == project_location(other.location, evidence);
  static const Pattern target(R"((sm|compute)_\d+[af]?)");
  return target.replace(one.message, "") == target.replace(other.message, "");
}

/// When the type of its first parameter is undeclared, nvcc takes `void f(T* p)` for a variable and says so first.
std::optional<ParsedError> undeclared_parameter_type(const DiagnosticContext& context) {
  static const Pattern void_variable(R"(^incomplete type (?:"void" )?is not allowed)");
  const auto& one = context.diagnostic;
  if (!void_variable.found_in(one.message) || (!context.code.empty() && !text::contains(context.code, "(")))
    return std::nullopt;
  const auto is_next = [&](const Diagnostic& other) { return &other > &one && other.is_error(); };
  const auto next = std::ranges::find_if(context.siblings, is_next);
  if (next == context.siblings.end() || next->location.file != one.location.file) return std::nullopt;
  const auto parsed = parse_error(*next, context.code);
  const bool near = next->location.line == one.location.line ||
                    (next->location.line == one.location.line + 1 && context.code.ends_with('('));
  return near && parsed.category == ErrorCategory::undeclared ? std::optional(parsed) : std::nullopt;
}

}  // namespace

DiagnosticContext::DiagnosticContext(const Diagnostic& one, std::span<const Diagnostic> printed, StepEvidence& source)
    : diagnostic(one), siblings(printed), evidence(source), settings(source.settings()) {
  if (one.tool != Tool::ptxas) location = project_location(one.location, source);
  in_project = location.has_value();
  in_toolkit = !in_project && !one.location.file.empty() && source.toolkit_header(one.location.file);
  for (const auto& frame : one.backtrace) location = location ? location : project_location(frame, source);

  if (const auto* file = location ? source.project_file(location->file) : nullptr) {
    code = text::trim(file->code_line(location->line));
    guard = file->guard_at(location->line);
  } else if (in_project) {
    code = text::trim(one.quoted);
  }
  text = demangled(one.message);
  for (const auto& detail : one.details) text.append("\n").append(detail);
  parsed = parse_error(one, in_project ? code : one.quoted);
  if (auto type = undeclared_parameter_type(*this)) parsed = std::move(*type);
}

bool DiagnosticContext::in_generated_code() const { return text::contains(diagnostic.location.file, ".cudafe1."); }

bool DiagnosticContext::names_vendor() const { return is_vendor_scope(parsed.scope) || is_vendor_name(parsed.name); }

std::string DiagnosticContext::qualified_name() const {
  return parsed.scope.empty() ? parsed.name : parsed.scope + "::" + parsed.name;
}

ToolkitFiles* DiagnosticContext::toolkit_files() const {
  return settings.toolkit ? evidence.toolkit_files(*settings.toolkit) : nullptr;
}

std::optional<ToolkitVersion> DiagnosticContext::nearest_toolkit(const std::function<bool(ToolkitFiles&)>& test) const {
  std::optional<ToolkitVersion> nearest;
  for (const auto version : settings.other_toolkits) {
    auto* files = evidence.toolkit_files(version);
    if (files == nullptr || !test(*files)) continue;
    nearest = version;
    if (version > settings.toolkit) break;
  }
  return nearest;
}

bool DiagnosticContext::clashes_within_project() const {
  static const Pattern previous(R"(\((?:previous definition|declared) at line \d+(?: of (.+))?\))");
  const auto groups = previous.groups(diagnostic.message);
  return in_project && groups && (groups->front().empty() || evidence.project_path(groups->front()));
}

bool DiagnosticContext::fixed_by(const BuildChange& change) const {
  const auto* trial = evidence.recompile(change);
  if (trial == nullptr || trial->passed) return trial != nullptr;

  const auto disproves_fix = [&](const Diagnostic& error) {
    if (!error.is_specific_error() || error.tool > diagnostic.tool) return false;
    const auto is_same = [&](const Diagnostic& known) {
      return known.is_specific_error() && is_same_error(known, error, evidence);
    };
    const bool ends_early = parse_error(error, {}).category == ErrorCategory::missing_header;
    return ends_early || is_same(diagnostic) || std::ranges::none_of(siblings, is_same);
  };
  return std::ranges::any_of(trial->diagnostics, &Diagnostic::is_specific_error) &&
         std::ranges::none_of(trial->diagnostics, disproves_fix);
}

bool is_vendor_name(std::string_view name) {
  static const Pattern vendor(
      R"((?:__[a-zA-Z]|cuda[A-Z_]|cu[A-Z]|CU[a-z_]|(?:CUDA|CUDART|CUB|THRUST|CCCL|NV)_|nv[A-Z_])"
      R"(|(?:cu|CU)(?i:blas|sparse|fft|rand|solver)|npp[A-Zis]|nvtx[A-Z]|atomic[A-Z])\w*)");
  static const Pattern keyword(
      "__(?:device|host|global|shared|constant|restrict|forceinline|inline|noinline|attribute|asm|volatile|managed"
      "|launch_bounds|align|FILE|LINE|func|declspec|cdecl)(?:__)?|__builtin_\\w+");
  return vendor.matches_all_of(name) && !keyword.matches_all_of(name);
}

bool is_vendor_scope(std::string_view scope) {
  static const Pattern vendor(R"(^(?:::)?(?:thrust|cub|cuda|cooperative_groups|cg|nvcuda|wmma|nv)(?:::|$))");
  return vendor.found_in(scope) || is_vendor_name(scope);
}

std::vector<std::string> vendor_names_in(std::string_view code) {
  static const Pattern name(R"(((?:\w+::)*[A-Za-z_]\w*))");
  auto names = name.each(code);
  std::erase_if(names, [](const std::string& each) {
    return !is_vendor_name(each) && !(text::contains(each, "::") && is_vendor_scope(each));
  });
  return names;
}

void StepSettings::read_options(std::string_view text) {
  static const Pattern target(R"re((?:arch|architecture)[= ]\\?"?((?:sm|compute)_\d+[af]?))re");
  static const Pattern relocatable(
      R"(\s-(?:dc|-device-c|dlink|-device-link|(?:rdc|-relocatable-device-code)[= ]true|fgpu-rdc)\b)");
  static const Pattern dialect(R"([-/]std[=: ](?:c|gnu)\+\+(\d\d))");
  static const Pattern no_half(R"(-D\s*__CUDA_NO_(?:HALF|BFLOAT))");

  std::set<Sm> named;
  for (const auto& spelling : target.each(text)) {
    if (const auto sm = Sm::try_parse(spelling)) named.insert(*sm);
  }
  if (!named.empty()) targets.assign(named.begin(), named.end());
  if (relocatable.found_in(text)) rdc = true;
  if (const auto years = dialect.each(text); !years.empty()) standard = number_in(years.back());
  by_clang = text::contains(text, "--cuda-gpu-arch") || text::contains(text, "--cuda-path");
  half_switched_off = no_half.found_in(text);
}

}  // namespace cufarm::diagnosis
