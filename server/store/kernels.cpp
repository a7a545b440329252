#include "server/store/kernels.hpp"

#include <fmt/core.h>

#include "common/os/crypto.hpp"

namespace cufarm::server::store {
namespace {

Id store_text(Connection& db, const std::string& content) {
  const auto digest = os::sha256(content);
  if (const auto known = db.find<Id>("SELECT id FROM kernel_texts WHERE digest = ?", digest)) return *known;
  return db.insert("INSERT INTO kernel_texts (digest, content) VALUES (?, ?)", digest, content);
}

Id store_set(Connection& db, const std::vector<proto::KernelFile>& files) {
  const auto digest = os::sha256(proto::encode(files));
  if (const auto known = db.find<Id>("SELECT id FROM kernel_sets WHERE digest = ?", digest)) return *known;
  const auto set = db.insert("INSERT INTO kernel_sets (digest) VALUES (?)", digest);
  for (const auto& [file, names, figures] : files) {
    const auto names_id = store_text(db, names);
    db.run("INSERT OR IGNORE INTO kernel_files VALUES (?, ?, ?, ?)", set, file, names_id, store_text(db, figures));
  }
  return set;
}

auto unpacked(Connection& db, Id text, const auto& unpack) try {
  return unpack(db.get<std::string>("SELECT content FROM kernel_texts WHERE id = ?", text));
} catch (const BadInput& error) {
  throw FarmFault(std::string("the stored kernels can't be read: ") + error.what());
}

}  // namespace

static void read_row(Query& row, MeasuredCell& cell) { row.read(Columns<BuildKey>{cell}, cell.set, cell.totals); }

void store_kernels(Connection& db, Id build, const proto::TaskReport& report) {
  if (!report.kernel_totals || report.status != Status::pass) return;
  db.run("INSERT INTO build_kernels VALUES (?, ?, ?, ?)", build, store_set(db, report.kernels), report.kernel_totals,
         report.listing);
}

std::vector<MeasuredCell> measured_cells(Connection& db, Id run) {
  static const auto sql = fmt::format(
      "SELECT {}, set_id, totals FROM builds CROSS JOIN build_kernels ON build_id = id"
      " WHERE run_id = ? AND sm IS NOT NULL ORDER BY id",
      column_names<BuildKey>());
  return db.all<MeasuredCell>(sql, run);
}

std::optional<KernelListing> listing_of(Connection& db, Id build) {
  return db.find<KernelListing>("SELECT listing FROM build_kernels WHERE build_id = ? AND listing IS NOT NULL", build);
}

std::vector<KernelReader::File> KernelReader::files_of(const MeasuredCell& cell) {
  std::vector<File> files;
  for (Query query(db_, "SELECT file, names_id, figures_id FROM kernel_files WHERE set_id = ?", cell.set);
       query.next();) {
    auto& file = files.emplace_back();
    Id names = 0;
    query.read(file.file, names, file.figures_id);
    if (!names_.contains(names)) names_[names] = unpacked(db_, names, proto::unpack_names);
    file.names = &names_[names];
  }
  return files;
}

std::vector<KernelFigures> KernelReader::figures_of(const File& file, const MeasuredCell& cell) {
  auto figures = unpacked(db_, file.figures_id,
                          [&](const std::string& text) { return proto::unpack_figures(text, cell.sm.value()); });
  figures.resize(file.names->size());
  return figures;
}

std::vector<Kernel> KernelReader::kernels_of(const MeasuredCell& cell) {
  std::vector<Kernel> kernels;
  for (const auto& file : files_of(cell)) {
    const auto figures = figures_of(file, cell);
    for (std::size_t i = 0; i < figures.size(); ++i) kernels.push_back({figures[i], (*file.names)[i], file.file});
  }
  return kernels;
}

}  // namespace cufarm::server::store
