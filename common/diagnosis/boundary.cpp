#include "common/diagnosis/boundary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "common/text.hpp"

namespace cufarm::diagnosis {
namespace {

/// The values that the hits have on one axis of the matrix.
struct AxisRange {
  std::function<bool(const Sample&)> contains;
  std::string words;
};

template <class Value>
struct Values {
  std::set<Value> hit;
  std::set<Value> missed;  ///< those that no hit has

  bool hit_are_lowest() const { return !missed.empty() && *hit.rbegin() < *missed.begin(); }
  bool hit_are_highest() const { return !missed.empty() && *missed.rbegin() < *hit.begin(); }
};

template <class Axis, class Describe>
AxisRange range_of(std::span<const Sample> samples, const Axis& axis, const Describe& describe) {
  const auto read = [axis](const Sample& sample) { return std::invoke(axis, *sample.build); };
  Values<decltype(read(samples.front()))> values;
  for (const auto& sample : samples) (sample.hit ? values.hit : values.missed).insert(read(sample));
  std::erase_if(values.missed, [&](const auto& value) { return values.hit.contains(value); });
  return {[read, hit = values.hit](const Sample& sample) { return hit.contains(read(sample)); }, describe(values)};
}

std::string sm_name(Sm sm) { return "sm_" + sm.name(); }

std::string describe_sms(const Values<Sm>& sms) {
  // A target such as 90a can't be a threshold, since it isn't newer than 90.
  const auto plain = [](Sm sm) { return sm.suffix == '\0'; };
  if (sms.hit_are_lowest() && plain(*sms.missed.begin())) return "below " + sm_name(*sms.missed.begin());
  if (sms.hit_are_highest() && plain(*sms.hit.begin())) return "from " + sm_name(*sms.hit.begin()) + " on";
  return "on " + text::listed(spelt(sms.hit, "sm_"));
}

std::string describe_toolkits(const Values<ToolkitVersion>& toolkits) {
  if (toolkits.hit_are_lowest()) return "before " + toolkits.missed.begin()->name();
  if (toolkits.hit_are_highest()) return "from " + toolkits.hit.begin()->name() + " on";
  return "on CUDA " + text::listed(spelt(toolkits.hit));
}

std::string describe_rdc(const Values<Rdc>& modes) {
  const auto words = [](Rdc mode) {
    return mode == Rdc::on ? "with RDC" : mode == Rdc::off ? "without RDC" : "in the project's own RDC mode";
  };
  return "only " + text::listed(to_strings(modes.hit, words));
}

auto named(std::string lead) {
  return [lead = std::move(lead)](const Values<std::string>& names) {
    return lead + text::listed(to_strings(names.hit, std::identity()));
  };
}

AxisRange toolkit_range(std::span<const Sample> samples) {
  return range_of(samples, &BuildKey::toolkit, describe_toolkits);
}

/// In the order in which they are described. When two are redundant, the later one is dropped.
std::vector<AxisRange> ranges_of(std::span<const Sample> samples) {
  const bool cells = samples.front().build->sm.has_value();
  std::vector<AxisRange> ranges;
  if (cells) ranges.push_back(range_of(samples, [](const BuildKey& cell) { return *cell.sm; }, describe_sms));
  ranges.push_back(toolkit_range(samples));
  if (cells) ranges.push_back(range_of(samples, &BuildKey::rdc, describe_rdc));
  ranges.push_back(
      range_of(samples, [](const BuildKey& build) { return build.cuda_compiler.family; }, named("only with ")));
  ranges.push_back(
      range_of(samples, [](const BuildKey& build) { return build.cuda_compiler.key(); }, named("only with ")));
  ranges.push_back(range_of(samples, &BuildKey::variant, named("in the variant ")));
  ranges.push_back(range_of(samples, [](const BuildKey& build) { return build.host_compiler.key(); }, named("with ")));
  ranges.push_back(range_of(samples, &BuildKey::platform, named("on ")));
  return ranges;
}

/// Whether the hits are exactly the samples that lie in every range.
bool fit(std::span<const AxisRange> ranges, std::span<const Sample> samples) {
  return std::ranges::all_of(samples, [&](const Sample& sample) {
    return sample.hit == std::ranges::all_of(ranges, [&](const AxisRange& range) { return range.contains(sample); });
  });
}

std::string boundary_among(std::span<const Sample> samples, std::string_view noun) {
  const auto hits = std::ranges::count_if(samples, &Sample::hit);
  if (std::cmp_equal(hits, samples.size())) return fmt::format("in every {}", noun);

  auto ranges = ranges_of(samples);
  if (!fit(ranges, samples)) return fmt::format("in {} of {} {}s", hits, samples.size(), noun);
  for (auto index = std::ssize(ranges) - 1; index >= 0; --index) {
    auto fewer = ranges;
    fewer.erase(fewer.begin() + index);
    if (fit(fewer, samples)) ranges = std::move(fewer);
  }

  auto words = to_strings(ranges, &AxisRange::words);
  const auto toolkits = toolkit_range(samples);
  const bool several = std::ranges::any_of(
      samples, [&](const Sample& sample) { return sample.build->toolkit != samples.front().build->toolkit; });
  const bool by_sm_alone = words.size() == 1 && text::contains(words.front(), "sm_");
  const bool everywhere = by_sm_alone && several && std::ranges::all_of(samples, toolkits.contains);
  if (everywhere) words.front() += words.front().ends_with(" on") ? ", on every toolkit" : " on every toolkit";
  return text::join(words, ", ");
}

}  // namespace

std::string boundary_of(std::span<const Sample> samples) {
  std::vector<Sample> cells;
  std::vector<Sample> shipped;
  for (const auto& sample : samples) (sample.build->sm ? cells : shipped).push_back(sample);

  const bool hits_shipped = std::ranges::any_of(shipped, &Sample::hit);
  if (std::ranges::any_of(cells, &Sample::hit)) {
    return boundary_among(cells, "cell") + (hits_shipped ? ", and as shipped" : "");
  }
  if (std::ranges::all_of(shipped, &Sample::hit)) return "as shipped";
  return "as shipped, " + boundary_among(shipped, "build");
}

}  // namespace cufarm::diagnosis
