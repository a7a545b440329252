#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.hpp"

namespace cufarm::smoke {

/// They are part of the run's result.
constexpr std::size_t kMostNumbers = 10'000;

/// A number as C prints one, "nan" and "inf" included, and nothing else.
std::optional<double> to_number(std::string_view word);

/// The words that are numbers. "sm_75" and "1.2.3" aren't.
std::vector<std::string> numbers_in(std::string_view text);

/// Where they first part, as in "number 3 is 0, and not 256". Nothing when they agree within the tolerance of `now`.
std::optional<std::string> drift_between(const Numbers& now, const Numbers& reference);

}  // namespace cufarm::smoke
