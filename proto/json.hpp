#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/enums.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

// JSON for described structs. Boost's own conversions aren't used, because in 1.81 they refuse missing and unknown
// fields, which both sides of the API must tolerate, and their errors don't name the field.

namespace cufarm::proto {

/// Throws BadInput for text that isn't JSON.
boost::json::value parse_json(std::string_view text);
std::string serialize_json(const boost::json::value& value);

namespace detail {

template <class T>
using Fields = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <class T>
concept Spelled = requires(T value) { T::parse(value.name()); };
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept List = requires(T list) { list.emplace_back(); };

[[noreturn]] void refuse(const std::string& path, std::string_view expected);
std::string string_at(const boost::json::value& json, const std::string& path);
std::string child_path(const std::string& path, std::string_view field);

}  // namespace detail

template <class T>
boost::json::value to_json(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::same_as<T, boost::json::value>) {
    return value;
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return boost::json::value(text::valid_utf8(value));
  } else if constexpr (NamedEnum<T>) {
    return to_json(name_of(value));
  } else if constexpr (detail::Spelled<T>) {
    return to_json(value.name());
  } else if constexpr (detail::Optional<T>) {
    return value ? to_json(*value) : boost::json::value();
  } else if constexpr (detail::Map<T>) {
    boost::json::object object;
    for (const auto& [key, item] : value) object[text::valid_utf8(key)] = to_json(item);
    return object;
  } else if constexpr (detail::List<T>) {
    boost::json::array array;
    for (const auto& item : value) array.push_back(to_json(item));
    return array;
  } else {
    boost::json::object object;
    boost::mp11::mp_for_each<detail::Fields<T>>(
        [&](auto field) { object[field.name] = to_json(value.*field.pointer); });
    if constexpr (requires { T::kNotInJson; }) {
      for (const auto name : T::kNotInJson) object.erase(name);
    }
    return object;
  }
}

/// Fields that are missing or null keep their value, and unknown ones are ignored. Throws BadInput, naming the field.
template <class T>
void read_json(const boost::json::value& json, T& value, const std::string& path = {}) {
  if constexpr (std::same_as<T, bool>) {
    if (!json.is_bool()) detail::refuse(path, "true or false");
    value = json.get_bool();
  } else if constexpr (std::is_integral_v<T>) {
    if (!json.is_int64() || !std::in_range<T>(json.get_int64())) detail::refuse(path, "a whole number");
    value = static_cast<T>(json.get_int64());
  } else if constexpr (std::is_floating_point_v<T>) {
    if (!json.is_number()) detail::refuse(path, "a number");
    value = json.to_number<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    value = detail::string_at(json, path);
  } else if constexpr (NamedEnum<T>) {
    const auto known = enum_from<T>(detail::string_at(json, path));
    if (!known) detail::refuse(path, "a value that this version knows");
    value = *known;
  } else if constexpr (detail::Spelled<T>) {
    value = T::parse(detail::string_at(json, path));
  } else if constexpr (detail::Optional<T>) {
    if (!json.is_null()) read_json(json, value.emplace(), path);
  } else if constexpr (detail::List<T>) {
    if (!json.is_array()) detail::refuse(path, "a list");
    value.clear();
    for (const auto& item : json.get_array()) read_json(item, value.emplace_back(), path);
  } else if constexpr (detail::Map<T>) {
    if (!json.is_object()) detail::refuse(path, "an object");
    for (const auto& item : json.get_object()) read_json(item.value(), value[std::string(item.key())], path);
  } else {
    if (!json.is_object()) detail::refuse(path, "an object");
    boost::mp11::mp_for_each<detail::Fields<T>>([&](auto field) {
      const auto* item = json.get_object().if_contains(field.name);
      if (item && !item->is_null()) read_json(*item, value.*field.pointer, detail::child_path(path, field.name));
    });
  }
}

template <class T>
std::string encode(const T& value) {
  return serialize_json(to_json(value));
}

template <class T>
T decode(std::string_view text) {
  T value{};
  read_json(parse_json(text), value);
  return value;
}

constexpr const char* kProblemType = "application/problem+json";

/// The body of every 4xx and 5xx reply, after RFC 9457.
struct Problem {
  std::string type = "about:blank";
  std::string title;
  int status = 0;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(Problem, (), (type, title, status, detail))

}  // namespace cufarm::proto
