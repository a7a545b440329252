#include "server/api/kernels.hpp"

#include <fmt/core.h>

#include "server/api/handlers.hpp"
#include "server/base/refusal.hpp"
#include "server/kernels/review.hpp"

namespace cufarm::server::api {
namespace {

using proto::to_json;
using store::Connection;
using store::MeasuredCell;

boost::json::array describe_cells(std::span<const MeasuredCell> cells) {
  boost::json::array list;
  for (const auto& cell : cells)
    list.push_back(merged(to_json<BuildKey>(cell), {{"kernel_totals", to_json(cell.totals)}}));
  return list;
}

boost::json::value figures_in(store::KernelReader& reader, const MeasuredCell& cell, const Kernel& kernel) {
  const auto found =
      find_kernel(reader, cell, kernel.file, [&](const std::string& name) { return name == kernel.name; });
  return found ? to_json<KernelFigures>(*found) : nullptr;
}

/// In the latest runs of the same branch, up to this one. The oldest comes first.
boost::json::array history_of(Connection& db, store::KernelReader& reader, const store::RunRecord& run,
                              const std::string& key, const Kernel& kernel) {
  constexpr int kMostRuns = 30;
  const auto project = store::find_project(db, run.project).value().id;
  auto runs = store::list_runs(db, {.project = project, .ref = run.ref.value_or(""), .before = run.id + 1}, kMostRuns);
  std::ranges::reverse(runs);
  boost::json::array points;
  for (const auto& each : runs) {
    for (const auto& cell : store::measured_cells(db, each.id)) {
      auto figures = cell.key == key ? figures_in(reader, cell, kernel) : nullptr;
      if (!figures.is_null())
        points.push_back({{"run", id_of(each)}, {"commit", to_json(each.commit)}, {"figures", std::move(figures)}});
    }
  }
  return points;
}

}  // namespace

std::optional<store::RunRecord> base_run_of(const Call& call, Connection& db) {
  const auto id = call.request.parameter("base");
  if (!id) return std::nullopt;
  auto with_base = call;
  with_base.path["base"] = *id;
  return with_base.run(db, "base");
}

MeasuredCell measured_cell(Connection& db, const store::RunRecord& run, const std::string& key) {
  for (auto& cell : store::measured_cells(db, run.id)) {
    if (cell.key == key) return std::move(cell);
  }
  throw Refusal(Refusal::conflict,
                fmt::format("run {} has no measured cell '{}': only one that passed has kernels", run.id, key));
}

Kernel named_kernel(const Call& call, store::KernelReader& reader, std::span<const MeasuredCell> cells) {
  const auto& id = call.path.at("kernel");
  for (const auto& cell : cells) {
    auto kernel = find_kernel(reader, cell, call.request.parameter("file").value_or(""),
                              [&](const std::string& name) { return kernel_id(name) == id; });
    if (kernel) return std::move(*kernel);
  }
  throw Refusal(Refusal::not_found, "there is no kernel " + id);
}

http::Response get_kernels(const Call& call) {
  const auto& request = call.request;
  const KernelQuery query{request.parameter("q").value_or(""), request.parameter("sort").value_or(""),
                          static_cast<std::size_t>(call.number("cursor", 0).value_or(0)),
                          static_cast<std::size_t>(call.page_size())};
  BuildPattern chosen;
  for (const auto& axis : matrix_axes()) {
    if (const auto value = request.parameter(std::string(axis.name))) axis.add(chosen, *value);
  }
  return json(call.read([&](Connection& db) -> boost::json::value {
    const auto run = call.run(db);
    const auto all = store::measured_cells(db, run.id);
    auto cells = all;
    std::erase_if(cells, [&](const MeasuredCell& cell) { return !chosen.matches(cell, {}); });
    const auto [kernels, total] = kernel_page(db, cells, query);
    const auto next = query.offset + kernels.size();
    return {{"run", summary_of(db, run)},
            {"measured", describe_cells(all)},
            {"keys", to_json(to_strings(cells, &MeasuredCell::key))},
            {"kernels", to_json(kernels)},
            {"total", total},
            {"next_cursor", next < total ? to_json(std::to_string(next)) : nullptr}};
  }));
}

http::Response get_cell_kernels(const Call& call) {
  return json(to_json(call.read([&](Connection& db) {
    return proto::KernelList{store::KernelReader(db).kernels_of(measured_cell(db, call.run(db), call.path.at("key")))};
  })));
}

http::Response get_kernel(const Call& call) {
  return json(call.read([&](Connection& db) -> boost::json::value {
    const auto run = call.run(db);
    const auto cells = store::measured_cells(db, run.id);
    store::KernelReader reader(db);
    const auto kernel = named_kernel(call, reader, cells);
    auto key = call.request.parameter("key");
    boost::json::array figures;
    for (const auto& cell : cells) {
      figures.push_back(figures_in(reader, cell, kernel));
      if (!key && !figures.back().is_null()) key = cell.key;
    }
    return {{"run", summary_of(db, run)},
            {"name", to_json(kernel.name)},
            {"file", to_json(kernel.file)},
            {"measured", describe_cells(cells)},
            {"cells", std::move(figures)},
            {"key", to_json(key)},
            {"history", history_of(db, reader, run, key.value(), kernel)}};
  }));
}

http::Response get_kernel_changes(const Call& call) {
  const auto toolkit = call.request.parameter("toolkit");
  const auto base_toolkit = call.request.parameter("base_toolkit");
  const auto [worse, total] = call.read([&](Connection& db) {
    const auto run = call.run(db).id;
    const auto base = base_run_of(call, db);
    if (base.has_value() == (toolkit && base_toolkit))
      throw BadInput("give either 'base', or 'toolkit' and 'base_toolkit'");
    const auto review = base ? review_runs(db, run, base->id)
                             : review_toolkits(db, run, ToolkitVersion::parse(toolkit.value()),
                                               ToolkitVersion::parse(base_toolkit.value()));
    return review.changes(static_cast<std::size_t>(call.page_size()));
  });
  boost::json::array list;
  for (const auto& change : worse) list.push_back(merged(to_json(change), {{"id", kernel_id(change.kernel.name)}}));
  return json({{"worse", std::move(list)}, {"total", total}});
}

}  // namespace cufarm::server::api
