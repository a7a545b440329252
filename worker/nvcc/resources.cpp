#include "worker/nvcc/resources.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "worker/nvcc/wire.hpp"

namespace cufarm::nvcc {
namespace {

std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size = std::string_view::npos) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size);
}

/// Zero where the bytes end.
template <class T>
T value_at(std::string_view bytes, std::uint64_t offset) {
  T value{};
  if (const auto part = part_of(bytes, offset, sizeof value); part.size() == sizeof value)
    std::memcpy(&value, part.data(), part.size());
  return value;
}

std::map<std::string_view, std::string_view> sections_of(std::string_view cubin) {
  const auto header = value_at<Elf64_Ehdr>(cubin, 0);
  const auto table = cubin.starts_with(ELFMAG) ? part_of(cubin, header.e_shoff) : "";
  const auto entry = [&](std::uint64_t index) { return value_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr)); };
  // Numbers that are too large for the header are in the first section's entry.
  const auto count = std::min<std::uint64_t>(header.e_shnum != 0 ? header.e_shnum : entry(0).sh_size, table.size());
  const auto names = entry(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : entry(0).sh_link).sh_offset;
  std::map<std::string_view, std::string_view> sections;
  for (std::uint64_t i = 1; i < count; ++i) {
    const auto name = part_of(cubin, names + entry(i).sh_name);
    sections[name.substr(0, name.find('\0'))] = part_of(cubin, entry(i).sh_offset, entry(i).sh_size);
  }
  return sections;
}

/// An attribute is a format, a kind, and a value or the size of one. nvdisasm calls these two EIATTR_MAX_THREADS and
/// EIATTR_REQNTID.
int launch_bound_in(std::string_view attributes) {
  struct Attribute {
    std::uint8_t format;
    std::uint8_t kind;
    std::uint16_t size;
  };
  constexpr int kSized = 4;
  constexpr std::array kBounds{0x05, 0x10};
  while (attributes.size() >= sizeof(Attribute)) {
    const auto [format, kind, size] = value_at<Attribute>(attributes, 0);
    const auto extents = value_at<std::array<std::uint32_t, 3>>(attributes, sizeof(Attribute));
    if (format == kSized && std::ranges::count(kBounds, kind) > 0)
      return static_cast<int>(extents[0] * extents[1] * extents[2]);
    attributes = part_of(attributes, sizeof(Attribute) + (format == kSized ? size : 0));
  }
  return 0;
}

/// Zero if the line doesn't have these words.
int number_before(std::string_view line, std::string_view words) {
  const auto end = line.find(words);
  if (end == std::string_view::npos) return 0;
  int number = 0;
  std::from_chars(line.data() + (line.substr(0, end).find_last_not_of("0123456789") + 1), line.data() + end, number);
  return number;
}

/// Each line without its "ptxas info    : ".
std::vector<std::string_view> statements_in(std::string_view messages) {
  std::vector<std::string_view> statements;
  while (!messages.empty()) {
    auto line = messages.substr(0, messages.find('\n'));
    messages = part_of(messages, line.size() + 1);
    for (const std::string_view lead : {"ptxas info    : ", "nvlink info    : ", "ptxas         .", "    "}) {
      if (line.starts_with(lead)) line.remove_prefix(lead.size());
    }
    statements.push_back(line);
  }
  return statements;
}

constexpr std::string_view kEntry = "Compiling entry function '";
constexpr std::string_view kProperties = "Function properties for ";

/// ptxas names a copy of a function `$KERNEL$FUNCTION` or `FUNCTION$1`.
std::string_view original_of(std::string_view name) {
  if (name.starts_with('$')) name = part_of(name, name.find('$', 1) + 1);
  return name.substr(0, name.find('$'));
}

void visit_resources(auto& kernel, auto& visit) {
  for (auto* figure : {&kernel.registers, &kernel.spill_stores, &kernel.spill_loads, &kernel.stack, &kernel.shared,
                       &kernel.code_bytes, &kernel.launch_bound})
    visit(*figure);
}

}  // namespace

ResourceReport read_resources(std::string_view messages, std::string_view cubin) {
  ResourceReport report;
  std::map<std::string, KernelResources> device_functions;
  auto* kernel = &device_functions[""];
  for (const auto line : statements_in(messages)) {
    // ptxas quotes the name of a kernel that it compiles, and nvlink lists only kernels, each in quotes.
    if (line.starts_with(kEntry) || line.starts_with(kProperties)) {
      const auto name = line.substr(line.starts_with(kEntry) ? kEntry.size() - 1 : kProperties.size());
      if (name.starts_with('\'')) {
        kernel = &report.kernels[std::string(name.substr(1, name.find('\'', 1) - 1))];
      } else {
        const auto known = report.kernels.find(std::string(name));
        kernel = known != report.kernels.end() ? &known->second : &device_functions[std::string(original_of(name))];
      }
      continue;
    }
    const auto take = [&](int& figure, std::string_view words) {
      figure = std::max(figure, number_before(line, words));
    };
    if (line.starts_with("Used ") || line.starts_with("used ")) {
      take(kernel->registers, " registers");
      take(kernel->shared, " bytes smem");
      take(kernel->stack, " bytes cumulative stack");
      take(kernel->stack, " stack,");
    } else if (line.find(" bytes stack frame") != std::string_view::npos) {
      take(kernel->stack, " bytes stack frame");
      take(kernel->spill_stores, " bytes spill stores");
      take(kernel->spill_loads, " bytes spill loads");
    }
  }
  // ptxas doesn't count these for the kernels that call them, so they get a row of their own.
  for (const auto& [name, function] : device_functions) {
    if (function.spill_stores > 0) report.kernels.try_emplace(name, function);
  }
  const auto sections = sections_of(cubin);
  for (const auto& [name, bytes] : sections)
    report.code_bytes += name.starts_with(".text.") ? static_cast<int>(bytes.size()) : 0;
  const auto section = [&](const std::string& name) { return sections.contains(name) ? sections.at(name) : ""; };
  for (auto& [name, resources] : report.kernels) {
    resources.code_bytes = static_cast<int>(section(".text." + name).size());
    resources.launch_bound = launch_bound_in(section(".nv.info." + name));
  }
  return report;
}

bool is_only_verbose(std::string_view messages) {
  return std::ranges::all_of(statements_in(messages), [](std::string_view line) {
    const auto after_number = part_of(line, line.find_first_not_of("0123456789"));
    return line.starts_with(kEntry) || line.starts_with(kProperties) || line.starts_with("Used ") ||
           line.starts_with("Compile time = ") || after_number.starts_with(" bytes ");
  });
}

bool records_options(std::string_view cubin) { return sections_of(cubin).contains(".note.nv.tkinfo"); }

std::string encode(const ResourceReport& report) {
  Writer writer;
  writer(report.sm);
  writer(report.input);
  writer(report.code_bytes);
  writer(report.kernels.size());
  for (const auto& [name, kernel] : report.kernels) {
    writer(name);
    visit_resources(kernel, writer);
  }
  return writer.take();
}

std::vector<ResourceReport> decode_resources(std::string_view bytes) {
  std::vector<ResourceReport> reports;
  for (Reader reader(bytes); !reader.ended();) {
    ResourceReport report;
    int count = 0;
    reader(report.sm);
    reader(report.input);
    reader(report.code_bytes);
    reader(count);
    for (; count > 0 && reader.whole(); --count) {
      std::string name;
      reader(name);
      visit_resources(report.kernels[name], reader);
    }
    if (!reader.whole()) break;
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace cufarm::nvcc
