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

/// The numbers in it, without units or suffixes. The digits of a name such as "sm_75" are none.
std::vector<std::string> numbers_in(std::string_view text);

/// Where they first part, as in "number 3 is 0, and not 256". Nothing when they agree within the tolerance of `now`.
std::optional<std::string> drift_between(const Numbers& now, const Numbers& reference);

}  // namespace cufarm::smoke
