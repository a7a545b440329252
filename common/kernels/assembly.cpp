#include "common/kernels/assembly.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/text.hpp"

namespace cufarm::kernels {
namespace {

constexpr std::size_t kMostLines = 50'000;

class Assembly {
 public:
  explicit Assembly(const std::string& symbol) : own_name_(R"(\b)" + RE2::QuoteMeta(symbol) + R"((_param_\d+|\b))") {}

  void add(std::string line, int source_line) {
    static const RE2 module_id(R"(\d*(_GLOBAL__N_|_INTERNAL|__nv_static_)\w*?_cu_[\da-f]{8}(?:_\d+)?)");
    static const RE2 library_version(R"(\d*(THRUST|CUB|_V)_\d{6}(?:_SM)?_\d\d0)");
    static const RE2 label(R"((\$?L__BB\d+_\d+|\$?BB\d+_\d+|\.L_(?:x_)?\d+))");
    if (lines_.size() > kMostLines) return;
    RE2::GlobalReplace(&line, own_name_, R"(kernel\1)");
    RE2::GlobalReplace(&line, module_id, R"(\1)");
    RE2::GlobalReplace(&line, library_version, R"(\1)");
    // Labels are numbered through the whole module.
    for (std::string name; RE2::PartialMatch(line, label, &name);)
      RE2::Replace(&line, label, "L" + std::to_string(labels_.try_emplace(name, labels_.size()).first->second));
    line = text::join(text::split(line, " \t"), " ");
    if (lines_.size() == kMostLines) line = "// The rest is left out.";
    if (!line.empty()) lines_.push_back({line.ends_with(':') ? line : "  " + line, source_line});
  }

  std::vector<AssemblyLine> take() { return std::move(lines_); }

 private:
  RE2 own_name_;
  std::map<std::string, std::size_t> labels_;
  std::vector<AssemblyLine> lines_;
};

}  // namespace

std::vector<AssemblyLine> read_ptx(std::string_view ptx, const std::string& symbol, SourceSpan& span) {
  static const RE2 file_line(R"re(^\s*\.file\s+(\d+)\s+"([^"]*)")re");
  static const RE2 location(R"(^\s*\.loc\s+(\d+)\s+(\d+))");
  static const RE2 inlined(R"(inlined_at\s+(\d+)\s+(\d+))");
  static const RE2 noise(R"(^\s*(?://|\$L__(?:func|tmp)\w*:))");
  Assembly assembly(symbol);
  int own_file = 0;
  int current = 0;
  for (const auto line : text::lines(ptx)) {
    int file = 0;
    int number = 0;
    if (std::string path; RE2::PartialMatch(line, file_line, &file, &path)) {
      if (file == own_file) span.file = path;
    } else if (RE2::PartialMatch(line, location, &file, &number)) {
      // Inlined code counts for the line that calls it.
      const bool is_inlined = RE2::PartialMatch(line, inlined, &file, &number);
      if (own_file == 0) std::tie(own_file, span.first_line) = std::pair(file, number);
      if (file != own_file || number < span.first_line) continue;
      current = number;
      if (!is_inlined) span.last_line = std::max(span.last_line, number);
    } else if (!RE2::PartialMatch(line, noise)) {
      assembly.add(std::string(line), current);
    }
  }
  return assembly.take();
}

std::vector<AssemblyLine> read_sass(std::string_view sass, const std::string& symbol, const SourceSpan& span) {
  static const RE2 location(R"re(//## File "([^"]*)", line (\d+))re");
  static const RE2 instruction(R"(^\s*/\*[\da-f]{4,}\*/(.*)|^(\.L_\w+:))");
  Assembly assembly(symbol);
  int current = 0;
  for (const auto line : text::lines(sass)) {
    std::string code;
    std::string label;
    int number = 0;
    if (std::string file; RE2::PartialMatch(line, location, &file, &number)) {
      if (file == span.file && number >= span.first_line && number <= span.last_line) current = number;
    } else if (RE2::PartialMatch(line, instruction, &code, &label)) {
      assembly.add(code + label, current);
    }
  }
  auto lines = assembly.take();
  // They only pad the code to a multiple of its alignment.
  std::erase_if(lines, [](const AssemblyLine& each) { return each.text == "  NOP;"; });
  return lines;
}

std::string comparable(std::span<const AssemblyLine> lines) {
  static const RE2 numbered(R"((%(?:r|rd|rs|f|fd|p|h|hh)|\bL)<?\d+\b>?)");
  std::string all;
  for (const auto& line : lines) all += line.text + '\n';
  RE2::GlobalReplace(&all, numbered, R"(\1)");
  return all;
}

}  // namespace cufarm::kernels
