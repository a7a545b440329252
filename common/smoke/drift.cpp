#include "common/smoke/drift.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "common/diagnosis/pattern.hpp"
#include "common/text.hpp"

namespace cufarm::smoke {
namespace {

bool agree(double a, double b, Tolerance tolerance) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= std::max(tolerance.absolute, tolerance.relative * std::max(std::abs(a), std::abs(b)));
}

}  // namespace

std::optional<double> to_number(std::string_view word) {
  const std::string whole(word);
  char* end = nullptr;
  const double number = std::strtod(whole.c_str(), &end);
  return whole.empty() || end != whole.c_str() + whole.size() ? std::nullopt : std::optional(number);
}

std::vector<std::string> numbers_in(std::string_view text) {
  // A name is matched whole, so that its digits are no number.
  static const diagnosis::Pattern word(
      R"((?i)([-+]?(?:0x[\da-f]+(?:\.[\da-f]+)?(?:p[-+]?\d+)?|(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf)\b)|[a-z_]\w*))");
  auto words = word.each(text);
  std::erase_if(words, [](const std::string& each) { return !to_number(each); });
  return words;
}

std::optional<std::string> drift_between(const Numbers& now, const Numbers& reference) {
  const auto own = text::split(now.values, " ");
  const auto other = text::split(reference.values, " ");
  if (own.size() != other.size())
    return fmt::format("it has {}, and not {}", text::counted(own.size(), "number"), other.size());
  const auto [mine, theirs] = std::ranges::mismatch(own, other, [&](const std::string& a, const std::string& b) {
    return agree(to_number(a).value_or(NAN), to_number(b).value_or(NAN), now.tolerance);
  });
  if (mine == own.end()) return std::nullopt;
  return fmt::format("number {} is {}, and not {}", mine - own.begin() + 1, *mine, *theirs);
}

}  // namespace cufarm::smoke
