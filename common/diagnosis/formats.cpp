#include "common/diagnosis/formats.hpp"

#include <vector>

#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"

namespace cufarm::diagnosis {
namespace {

struct Format {
  Tool tool;
  Pattern pattern;  ///< its groups: file, line, severity (an error when empty) and message
};

/// The first that matches wins. NVIDIA's tools name themselves, so they are found behind any prefix.
const std::vector<Format>& formats() {
  static const std::vector<Format> table = {
      {Tool::ptxas, R"(ptxas(?:\.exe)? +(?:(.+?), line (\d+) ?; *)?(error|fatal|warning) *: *(.+))"},
      {Tool::nvlink, R"(nvlink(?:\.exe)? +()()(error|fatal|warning) *: *(.+))"},
      {Tool::nvcc, R"((?:nvcc(?:\.exe|\.real)?|fatbinary) +()()(error|fatal|warning) *: *(.+))"},
      {Tool::build_system, R"(^CMake Error(?: \(dev\))?(?: (?:at|in) (.+?)(?::(\d+))?(?: \(\w+\))?)?:()(?: +(.*))?$)"},
      {Tool::build_system, R"(^.+\.targets\(\d+,\d+\): ()()(error|warning) ?(?:MSB\d+)? ?: *(.+))"},
      {Tool::build_system, R"(^(\S*meson\.build):(\d+):\d+: ()ERROR: +(.+))"},
      {Tool::build_system, R"(^(\S+): (?:-c: )?(?:line )?(\d+): ()((?i:syntax error).*))"},
      {Tool::build_system, R"(^\S*(?:python[\d.]*|sh): (?:0: )?()()()(can(?:'t open file|not open) .*No such file.*))"},
      // nvcc's front end, and MSVC
      {Tool::compiler, R"(^(.+?)\((\d+)(?:, ?\d+)?\) ?: +(?:(?:catastrophic|internal|fatal) )?)"
                       R"(((?i:error|warning|note|remark|message))(?: #\d+(?:-D)?| [A-Z]+[0-9A-F]+)? ?: *(.*))"},
      {Tool::compiler, R"(^At end of source: ()()(?:catastrophic )?(error|warning)(?: #\d+(?:-D)?)?: *(.*))"},
      {Tool::linker, R"(^(?:\S*ld(?:\.\w+)?: )?(?:(\S[^:]*):(\d+)|.*)(?::\(.*\))?: ()(?:error: )?)"
                     R"(((?:undefined reference to|multiple definition of) .+))"},
      {Tool::linker,
       R"(^(?:\S*[/-])?(?:ld(?:\.\w+)?|mold|collect2): ()()(?:(warning|note|error|fatal)(?: error)?: )?(.+[^:])$)"},
      {Tool::linker, R"(^.*: (?:fatal )?()()(error|warning) LNK\d+: *(.+))"},
      // GCC and clang
      {Tool::compiler, R"(^(.+?):(\d+)(?::\d+)?: +(?:fatal |internal compiler )?(error|warning|note): *(.*))"},
      {Tool::compiler,
       R"(^(?:<command[- ]line>|\S*(?:cc1plus|cc1|gcc|[gc]\+\+|cc|clang|clang\+\+|c1xx|cl)(?:-\d+|\.exe)?) ?: )"
       R"(()()(?:fatal |Command line )?(error|warning)(?: [CD]\d+)? ?: *(.+))"},
      {Tool::compiler, R"(^()()()(?:Command-line error|Catastrophic error|Error|LLVM ERROR): +(.+))"},
      // clang's backend refuses instructions as ptxas does.
      {Tool::ptxas, R"(^fatal error: ()()()error in backend: (.+))"},
      {Tool::build_system, R"(^(\S+):(\d+): ()\*\*\* +(.+))"},
      {Tool::build_system, R"(^\S*make(?:\.exe)?(?:\[\d+\])?: ()()()(?:\*\*\* +(.+)))"},
      {Tool::build_system, R"(^(?:\S*make(?:\[\d+\])?|\S*sh|\S+: line \d+): (?:(?:line )?\d+: )?()()())"
                           R"((\S+: (?:(?i:command )?not found|No such file or directory|Permission denied))$)"},
      {Tool::build_system, R"(^ninja: ()()()(?:error: |fatal: |build stopped: )(.+))"},
      {Tool::build_system, R"(^()()()(?:error|ERROR|(?:\w+\.)*[A-Z]\w*(?:Error|Exception)): +(.+))"},
  };
  return table;
}

Severity severity_from(std::string_view word) {
  const auto name = text::lower(word);
  if (name == "warning") return Severity::warning;
  return name == "note" || name == "remark" || name == "message" ? Severity::note : Severity::error;
}

bool is_summary(std::string_view message) {
  static const Pattern summary(
      R"(^Ptx assembly aborted|^merge_elf failed|ld returned \d+ exit|^(?:linker|ptxas|nvlink|fatbinary|clang frontend) command failed|^final link failed)"
      R"(|^\d+ unresolved externals)"
      R"(|^\[.*\] Error \d+|^Waiting for unfinished|^Deleting file|^subcommand failed|^cannot make progress)"
      R"(|^(?i:(?:the )?command) .*(?:failed|exited|returned non-zero|errored out)|^subprocess-exited|^legacy-install)"
      R"(|^Error (?:compiling objects|building extension)|^(?:Failed|Could not) (?:to )?build|^failed-wheel-build)"
      R"(|^ERROR: Failed|^Process completed with exit|^Job failed|^failed to solve|^metadata-generation-failed)"
      R"(|^Error generating|^Generation step failed|not set, after EnableLanguage|^too many errors emitted)"
      R"(|\.(?:o|obj|a|cubin|ptx): No such file|^Could not open input file|^cannot find \S+\.o\b|^no input files)");
  return summary.found_in(message);
}

/// A cheap filter, since most lines of a long log can't match any format.
bool may_be_heading(std::string_view line) {
  static const Pattern keyword(
      R"((?i)error|fatal|warning|note|remark|message|exception|\*\*\*|ld(?:\.\w+)?: |undefined reference)"
      R"(|multiple definition|not found|no such file|permission denied|ninja: )");
  return keyword.found_in(line);
}

}  // namespace

std::optional<Diagnostic> read_heading(std::string_view line) {
  if (!may_be_heading(line) || line.ends_with("(ignored)")) return std::nullopt;
  for (const auto& format : formats()) {
    const auto groups = format.pattern.groups(line);
    if (!groups) continue;
    const auto& parts = *groups;
    return Diagnostic{.tool = format.tool,
                      .severity = severity_from(parts[2]),
                      .location = {parts[0], number_in(parts[1])},
                      .message = std::string(text::trim(parts[3])),
                      .summary = is_summary(parts[3])};
  }
  return std::nullopt;
}

bool is_detail(std::string_view line) {
  static const Pattern detail(
      R"(^(?:(?:argument|operand) types are:|object type is:|function (?:template )?"[^"]*\(|built-in operator )"
      R"(|detected during|instantiation of |implicit generation of |processing of |.*\(\d+\): here))");
  return detail.found_in(line);
}

bool is_caret(std::string_view line) {
  static const Pattern caret(R"([~ ]*\^[~ ]*)");
  return caret.matches_all_of(line);
}

}  // namespace cufarm::diagnosis
