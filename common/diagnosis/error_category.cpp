#include "common/diagnosis/error_category.hpp"

#include <boost/core/demangle.hpp>
#include <vector>

#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"

namespace cufarm::diagnosis {
namespace {

struct Wording {
  ErrorCategory category;
  Pattern pattern;          ///< its groups, joined by "::", give the name
  bool name_first = false;  ///< the second group is the scope of the first
};

/// How nvcc's front end, GCC, clang and MSVC word each category. The first row that matches wins.
const std::vector<Wording>& wordings() {
  using enum ErrorCategory;
  static const std::vector<Wording> table = {
      {assertion, R"(^#\s*error|^static.assert|^"[^"]*"$)"},

      {missing_header, R"re((?:cannot|could not) open source file "([^"]+)")re"},
      {missing_header, R"(^(\S+\.(?:h|hpp|cuh|hxx|inl|inc)|[\w/]+): No such file)"},
      {missing_header, R"(^'([^']+)' file not found|^Cannot open include file: '([^']+)')"},
      {missing_library, R"((?:cannot find|unable to find library) -l:?([\w.+-]+)|library not found: (\S+))"},
      {missing_library, R"(cannot open (?:input )?file '(?:.*[\\/])?(\w+)\.lib')"},

      {host_only, R"re(^calling a __host__ function\("([^"]+)"\) from a __(?:device|global)__)re"},
      {host_only, R"re(^identifier "([^"]+)" is undefined in device code)re"},
      {undeclared, R"re(^identifier "([^"]+)" is undefined|^(\S+) is not a template$)re"},
      {undeclared, R"re(^(?:namespace|class|enum) "([^"]+)" has no member (?:class )?"([^"]+)")re"},
      {undeclared, R"re(^the global scope has no "([^"]+)")re"},
      {undeclared, R"(^name followed by "::" must be|^name must be a namespace name|^qualified name is not allowed)"},
      {undeclared, R"(^'([^']+)' (?:was not declared|has not been declared|does not name a|is not a namespace))"},
      {undeclared, R"(^'([^']+)'(?: is not a member of| in namespace|: is not a member of) '([^']+)')", true},
      {undeclared, R"(^'(?:const )?(?:struct |class )?([^']+)'(?: \{aka .*\})? has no member named '([^']+)')"},
      {undeclared, R"(^no (?:member|type|template) named '([^']+)' in (?:namespace )?'([^']+)')", true},
      {undeclared, R"(^(?:use of undeclared identifier|unknown type name|no template named) '([^']+)')"},
      {undeclared, R"(^there are no arguments to '([^']+)')"},
      {undeclared, R"(^'([^']+)': (?:undeclared identifier|identifier not found|is not a class or namespace))"},

      {no_overload, R"re(^no instance of (?:overloaded function|function template|function) "([^"]+)")re"},
      {no_overload, R"(^no matching function for call to '([^']+)')"},
      {no_overload, R"(^'([^']+)': (?:no overloaded function|none of the \d+ overloads|no matching overloaded))"},

      {redefinition, R"re(^more than one instance of overloaded function "([^"]+)" has "C" linkage)re"},
      {ambiguous, R"re(^more than one instance of (?:overloaded function|function template|function) "([^"]+)")re"},
      {ambiguous, R"re(^"([^"]+)" is ambiguous|^(?:call of overloaded|call to|reference to) '([^']+)' is ambig)re"},
      {ambiguous, R"(^'([^']+)': ambiguous (?:call|symbol))"},

      {redefinition, R"re("([^"]+)" (?:\([^)]*\) )?has already been (?:defined|declared))re"},
      {redefinition, R"re(^(?:invalid redeclaration of type name|declaration is incompatible with) "([^"]+)")re"},
      {redefinition, R"re(^(?:linkage|exception) specification is incompatible with .*?"([^"]+)")re"},
      {redefinition, R"re(^a __\w+(?: __\w+)? function\("([^"]+)"\) redeclared)re"},
      {redefinition, R"(^__device__ function '([^']+)' cannot overload)"},
      {redefinition, R"(^cannot overload functions distinguished by|^functions that differ only in their return)"},
      {redefinition, R"(^(?:redefinition of|ambiguating new declaration of|conflicting declaration)[\w ]* '([^']+)')"},
      {redefinition, R"(^function '([^']+)' already has a body|^'([^']+)': (?:redefinition|overloaded function di))"},

      {unresolved, R"((?:Unresolved extern \w+|[Uu]ndefined reference to|hidden symbol) [`']([^']+)')"},
      {unresolved, R"re(^undefined (?:hidden )?symbol: (.+)|^unresolved external symbol (?:"([^"]+)"|(\S+)))re"},
      {duplicate, R"([Mm]ultiple definition of [`']([^']+)'|^duplicate symbol: (.+))"},

      {deprecated, R"re(^[\w ]*"([^"]+)" (?:\(declared [^)]*\) )?was declared deprecated|^'([^']+)' is deprecated)re"},

      {syntax, R"(^expected |^syntax error|^unrecognized token|^missing closing quote|^stray )"},
  };
  return table;
}

/// "void ns::f<int>(int *)" gives "ns::f".
std::string qualified_name_in(std::string_view declaration) {
  static const Pattern operator_name(R"(\b(operator ?(?:\(\)|[^\w\s(]+)))");
  static const Pattern arguments(R"(<[^<>]*>)");
  static const Pattern last_name(R"(((?:\w+::)*\w+)\W*$)");
  if (auto name = operator_name.first(declaration)) return *name;

  constexpr int kDeepest = 8;
  auto name = text::replace_all(declaration, "(anonymous namespace)::", "");
  for (int depth = 0; depth < kDeepest && arguments.found_in(name); ++depth) name = arguments.replace(name, "");
  return last_name.first(name.substr(0, name.find_first_of("(["))).value_or("");
}

/// Guesses from the source line which name is meant, for a message that has none.
std::string name_in_code(ErrorCategory category, std::string_view code) {
  static const Pattern decoration(R"(__attribute__\s*\(\(.*?\)\)+|__launch_bounds__\s*\([^)]*\)|__declspec\s*\(\w+\))");
  static const Pattern function(R"((operator\s*[^\w\s(]+|\w+)\s*\()");
  static const Pattern used_namespace(R"(namespace\s+(?:\w+\s*=\s*)?((?:\w+::)*\w+))");
  static const Pattern vendor_member(R"(\b((?:nvcuda|wmma|thrust|cub|cooperative_groups|cg|cuda)(?:::\w+)+))");
  static const Pattern qualifier(R"(((?:std::)?\w+)(?:<[^;]*>)?::\w+(?:[^\w:]|$))");
  if (category == ErrorCategory::redefinition) return function.first(decoration.replace(code, "")).value_or("");
  if (category != ErrorCategory::undeclared) return {};
  if (auto name = used_namespace.first(code)) return *name;
  if (auto name = vendor_member.first(code)) return *name;
  auto qualifiers = qualifier.each(code);
  std::erase(qualifiers, "std");
  return qualifiers.empty() ? std::string() : qualifiers.front();
}

}  // namespace

ParsedError error_about(ErrorCategory category, const std::string& subject) {
  if (category == ErrorCategory::missing_header || category == ErrorCategory::missing_library)
    return {category, subject};
  const auto name = qualified_name_in(subject);
  const auto split = name.rfind("::");
  if (split == std::string::npos) return {category, name};
  return {category, name.substr(split + 2), name.substr(0, split)};
}

ParsedError parse_error(const Diagnostic& diagnostic, std::string_view code) {
  const auto message = demangled(diagnostic.message);
  for (const auto& wording : wordings()) {
    auto groups = wording.pattern.groups(message);
    if (!groups || (wording.category == ErrorCategory::missing_header && diagnostic.tool != Tool::compiler)) continue;
    std::erase(*groups, "");
    if (wording.name_first) std::swap(groups->front(), groups->back());
    if (!groups->empty()) return error_about(wording.category, text::join(*groups, "::"));
    auto parsed = error_about(wording.category, name_in_code(wording.category, code));
    parsed.inferred = true;
    return parsed;
  }
  return {};
}

std::string unqualified_name_in(const std::string& declaration) {
  return error_about(ErrorCategory::other, declaration).name;
}

std::string demangled(std::string_view message) {
  static const Pattern symbol(R"(\b(_Z\w{2,1000})\b)");
  std::string result(message);
  for (const auto& mangled : symbol.each(message)) {
    // Each back-reference can double the demangled length, so a symbol with many stays mangled.
    static const Pattern reference(R"(([ST][0-9A-Z]*_))");
    if (reference.each(mangled).size() > 20) continue;
    const auto at = result.find(mangled);
    if (at != std::string::npos) result.replace(at, mangled.size(), boost::core::demangle(mangled.c_str()));
  }
  return result;
}

std::vector<std::string> missing_libraries(Tool tool, const std::string& message, const ParsedError& parsed) {
  static const Pattern file_name(R"(^lib([\w-]+)\.(?:so|a)\b)");
  static const Pattern by_path(R"((?:cannot find|No rule to make target|error:) '?\S*cuda\S*/lib([\w-]+)\.(?:so|a)\b)");
  static const Pattern target(R"(\bCUDA::(\w+))");
  static const Pattern variable(R"(\bCUDA_(\w+?)_LIBRARY\b)");
  static const Pattern says_missing("(?i)not ?found|not find|non-existent|does not exist|^No target");
  if (parsed.category == ErrorCategory::missing_library) return {file_name.first(parsed.name).value_or(parsed.name)};
  if (tool != Tool::build_system && tool != Tool::linker) return {};
  if (auto library = by_path.first(message)) return {*library};
  if (!says_missing.found_in(message)) return {};
  return target.found_in(message) ? target.each(message) : variable.each(message);
}

}  // namespace cufarm::diagnosis
