#include "common/smoke/test_cases.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "common/text.hpp"

namespace cufarm::smoke {
namespace {

using Ending = TestCase::Ending;

std::int64_t milliseconds_in(double seconds) {
  return seconds > 0 ? static_cast<std::int64_t>(std::min(seconds, 1e9) * 1000) : 0;
}

Ending ctest_ending(std::string_view words) {
  if (words.starts_with("Passed")) return Ending::passed;
  if (words.starts_with("***Timeout")) return Ending::timed_out;
  return words.starts_with("***Not Run") || words.starts_with("***Skipped") ? Ending::skipped : Ending::failed;
}

TestCase junit_case(const pugi::xml_node& node) {
  const std::string group = node.attribute("classname").value();
  const std::string name = node.attribute("name").value();
  TestCase test{.name = group.empty() || name.starts_with(group) ? name : group + "." + name,
                .output = std::string(node.child_value("system-out")) + node.child_value("system-err"),
                .duration_ms = milliseconds_in(node.attribute("time").as_double())};
  for (const auto& [tag, ending] :
       {std::pair{"skipped", Ending::skipped}, {"failure", Ending::failed}, {"error", Ending::failed}}) {
    const auto problem = node.child(tag);
    if (!problem) continue;
    const std::string_view details = problem.child_value();
    // Meson's words for a test that it stopped.
    test.ending = details.ends_with("before configured timeout.") ? Ending::timed_out : ending;
    const std::string_view message = problem.attribute("message").value();
    test.output.append(details).append("\n").append(message.substr(0, message.find('\n')));
  }
  return test;
}

}  // namespace

std::vector<TestCase> read_ctest_output(std::string_view output) {
  static const RE2 result(R"( *\d+/\d+ Test +#(\d+): (.+?) \.+ *(.*?) *([\d.]+) sec)", RE2::Latin1);
  static const RE2 verbose(R"((\d+): ?(.*))", RE2::Latin1);
  static const RE2 preamble(R"(^(?:Test command|Working Directory|Test timeout computed to be):)");
  static const RE2 own_line(R"( +Start +\d+: .*|test \d+|\d+% tests passed.*)", RE2::Latin1);
  const bool is_verbose = text::contains(output, "Constructing a list of tests");
  std::vector<TestCase> tests;
  std::map<std::string, std::string> printed;
  bool follows_result = false;
  for (const auto line : text::lines(output)) {
    std::string number;
    std::string name;
    std::string words;
    double seconds = 0;
    if (RE2::FullMatch(line, result, &number, &name, &words, &seconds)) {
      tests.push_back({name, ctest_ending(words), std::move(printed[number]), milliseconds_in(seconds)});
      if (tests.back().ending != Ending::passed && words != "***Failed")
        tests.back().output += text::replace_all(words, "***", " ") + '\n';
      follows_result = !is_verbose;
    } else if (RE2::FullMatch(line, own_line)) {
      follows_result = false;
    } else if (follows_result) {
      tests.back().output.append(line) += '\n';
    } else if (RE2::FullMatch(line, verbose, &number, &words) && !RE2::PartialMatch(words, preamble)) {
      printed[number] += words + '\n';
    }
  }
  return tests;
}

std::vector<TestCase> read_junit(std::string_view xml) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  std::vector<TestCase> tests;
  // pytest leaves a case with no name for the test in which it was interrupted.
  for (const auto& found : document.select_nodes("/testsuites/testsuite/testcase[@name]"))
    tests.push_back(junit_case(found.node()));
  return tests;
}

}  // namespace cufarm::smoke
