#include "server/kernels/review.hpp"

#include <algorithm>

namespace cufarm::server {
namespace {

using store::MeasuredCell;

void add_cell(kernels::Review& review, store::KernelReader& reader, const MeasuredCell& cell,
              const MeasuredCell* base) {
  const auto before = base != nullptr ? reader.kernels_of(*base) : std::vector<Kernel>();
  review.add(cell, cell.short_label(false), reader.kernels_of(cell), base != nullptr ? &before : nullptr);
}

}  // namespace

kernels::Review review_runs(store::Connection& db, store::Id run, std::optional<store::Id> base,
                            std::vector<KernelBudget> budgets) {
  const bool has_budgets = !budgets.empty();
  kernels::Review review(std::move(budgets));
  store::KernelReader reader(db);
  const auto earlier = base ? store::measured_cells(db, *base) : std::vector<MeasuredCell>();
  for (const auto& cell : store::measured_cells(db, run)) {
    const auto found = std::ranges::find(earlier, cell.key, &MeasuredCell::key);
    const auto* before = found == earlier.end() ? nullptr : &*found;
    if (has_budgets || (before != nullptr && before->set != cell.set)) add_cell(review, reader, cell, before);
  }
  return review;
}

kernels::Review review_toolkits(store::Connection& db, store::Id run, ToolkitVersion toolkit, ToolkitVersion base) {
  kernels::Review review;
  store::KernelReader reader(db);
  const auto cells = store::measured_cells(db, run);
  for (const auto& cell : cells) {
    const auto before = std::ranges::find_if(
        cells, [&](const MeasuredCell& other) { return other.toolkit == base && kernels::are_alike(cell, other); });
    if (cell.toolkit == toolkit && before != cells.end()) add_cell(review, reader, cell, &*before);
  }
  return review;
}

}  // namespace cufarm::server
