#include "server/kernels/table.hpp"

#include <algorithm>
#include <unordered_map>

#include "common/os/crypto.hpp"

namespace cufarm::server {
namespace {

using store::KernelReader;
using Figure = int KernelFigures::*;

bool is_worse_when_low(Figure figure) {
  return figure == &KernelFigures::max_threads || figure == &KernelFigures::occupancy;
}

const std::map<std::string, Figure>& figures_by_name() {
  static const auto all = [] {
    std::map<std::string, Figure> figures;
    boost::mp11::mp_for_each<proto::detail::Fields<KernelFigures>>(
        [&](auto field) { figures[field.name] = field.pointer; });
    return figures;
  }();
  return all;
}

/// It points into the reader's names and the table's files.
struct Entry {
  std::string_view name;
  std::string_view file;
  std::optional<KernelFigures> worst;

  void add(const KernelFigures& cell) {
    if (!worst) worst = cell;
    boost::mp11::mp_for_each<proto::detail::Fields<KernelFigures>>([&](auto field) {
      auto& figure = (*worst).*field.pointer;
      figure = is_worse_when_low(field.pointer) ? std::min(figure, cell.*field.pointer)
                                                : std::max(figure, cell.*field.pointer);
    });
  }
};

/// Each kernel of some cells, once.
class KernelTable {
 public:
  explicit KernelTable(store::Connection& db) : reader_(db) {}

  void add(const store::MeasuredCell& cell) {
    auto& files = files_of_cells_.emplace_back(reader_.files_of(cell));
    for (const auto& file : files) {
      const auto figures = reader_.figures_of(file, cell);
      const auto& places = places_of(file);
      for (std::size_t i = 0; i < figures.size(); ++i) entries[places[i]].add(figures[i]);
    }
  }

  /// `index` counts the cells that were added.
  std::optional<KernelFigures> figures_in(std::size_t index, const store::MeasuredCell& cell, const Entry& entry) {
    const auto& files = files_of_cells_.at(index);
    const auto file = std::ranges::find(files, entry.file, &KernelReader::File::file);
    if (file == files.end()) return std::nullopt;
    const auto name = std::ranges::find(*file->names, entry.name);
    if (name == file->names->end()) return std::nullopt;
    auto& figures = unpacked_[&*file];
    if (figures.empty()) figures = reader_.figures_of(*file, cell);
    return figures.at(static_cast<std::size_t>(name - file->names->begin()));
  }

  std::vector<Entry> entries;

 private:
  struct Source {
    std::unordered_map<std::string_view, std::size_t> by_name;
    std::map<const std::vector<std::string>*, std::vector<std::size_t>> by_list;
  };

  /// The place in `entries` of each of the file's kernels.
  const std::vector<std::size_t>& places_of(const KernelReader::File& file) {
    auto& [path, source] = *sources_.try_emplace(file.file).first;
    const auto [places, is_new] = source.by_list.try_emplace(file.names);
    if (!is_new) return places->second;
    for (const auto& name : *file.names) {
      const auto [place, is_new_name] = source.by_name.try_emplace(name, entries.size());
      if (is_new_name) entries.push_back({name, path});
      places->second.push_back(place->second);
    }
    return places->second;
  }

  KernelReader reader_;
  std::map<std::string, Source> sources_;
  std::vector<std::vector<KernelReader::File>> files_of_cells_;
  std::map<const KernelReader::File*, std::vector<KernelFigures>> unpacked_;
};

std::function<bool(const Entry&, const Entry&)> order_for(const std::string& sort) {
  if (sort == "name")
    return [](const Entry& a, const Entry& b) { return std::tie(a.name, a.file) < std::tie(b.name, b.file); };
  if (sort == "file")
    return [](const Entry& a, const Entry& b) { return std::tie(a.file, a.name) < std::tie(b.file, b.name); };
  const auto named = figures_by_name().find(sort.empty() ? "spill_stores" : sort);
  if (named == figures_by_name().end()) throw BadInput("'sort' must be name, file, or a figure such as registers");
  return [figure = named->second](const Entry& a, const Entry& b) {
    const int sign = is_worse_when_low(figure) ? 1 : -1;
    const auto rank = [&](const Entry& each) {
      const auto& worst = each.worst.value();
      return std::tuple(sign * (worst.*figure), -worst.registers, each.name, each.file);
    };
    return rank(a) < rank(b);
  };
}

}  // namespace

std::string kernel_id(std::string_view name) { return os::sha256(name).substr(0, 16); }

KernelPage kernel_page(store::Connection& db, std::span<const store::MeasuredCell> cells, const KernelQuery& query) {
  const auto order = order_for(query.sort);
  KernelTable table(db);
  for (const auto& cell : cells) table.add(cell);
  auto& entries = table.entries;
  if (const auto wanted = text::lower(text::trim(query.text)); !wanted.empty()) {
    std::erase_if(entries, [&](const Entry& entry) {
      return !text::contains(text::lower(entry.name), wanted) && !text::contains(text::lower(entry.file), wanted);
    });
  }
  const auto first = std::min(query.offset, entries.size());
  const auto last = std::min(first + query.limit, entries.size());
  std::partial_sort(entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(last), entries.end(), order);
  KernelPage page{.total = entries.size()};
  for (const auto& entry : std::span(entries).subspan(first, last - first)) {
    auto& row = page.kernels.emplace_back(
        KernelRow{{entry.worst.value(), std::string(entry.name), std::string(entry.file)}, kernel_id(entry.name)});
    for (std::size_t i = 0; i < cells.size(); ++i) row.cells.push_back(table.figures_in(i, cells[i], entry));
  }
  return page;
}

std::optional<Kernel> find_kernel(KernelReader& reader, const store::MeasuredCell& cell, const std::string& file,
                                  const std::function<bool(const std::string&)>& is_its_name) {
  auto files = reader.files_of(cell);
  std::ranges::stable_partition(files, [&](const KernelReader::File& each) { return each.file == file; });
  for (const auto& each : files) {
    const auto name = std::ranges::find_if(*each.names, is_its_name);
    if (name == each.names->end()) continue;
    return Kernel{reader.figures_of(each, cell).at(static_cast<std::size_t>(name - each.names->begin())), *name,
                  each.file};
  }
  return std::nullopt;
}

}  // namespace cufarm::server
