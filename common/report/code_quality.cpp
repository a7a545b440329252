#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "common/report/causes.hpp"
#include "common/report/report.hpp"
#include "common/report/wording.hpp"

namespace cufarm::report {

std::string code_quality(const Run& run) {
  constexpr std::array kSeverities{"critical", "minor", "info"};
  boost::json::array issues;
  for (const auto& cause : causes_in_project(run)) {
    const auto& finding = cause.finding;
    // GitLab drops an entry that has no place.
    const auto [file, line] = line_of(finding).value_or(Place{".", 1});
    issues.push_back(boost::json::object{
        {"check_name", printable(finding.kind)},
        {"description", one_line(words_of(cause))},
        {"fingerprint", printable(finding.fingerprint)},
        {"severity", kSeverities.at(static_cast<std::size_t>(finding.severity))},
        {"location", boost::json::object{{"path", printable(file)}, {"lines", boost::json::object{{"begin", line}}}}}});
  }
  return boost::json::serialize(issues) + "\n";
}

}  // namespace cufarm::report
