#pragma once

#include <map>

#include "proto/work.hpp"
#include "server/store/sqlite.hpp"

namespace cufarm::server::store {

void store_kernels(Connection& db, Id build, const proto::TaskReport& report);

struct MeasuredCell : BuildKey {
  Id set = 0;  ///< equal for cells with the same kernels and figures
  KernelTotals totals;
};
std::vector<MeasuredCell> measured_cells(Connection& db, Id run);

std::optional<KernelListing> listing_of(Connection& db, Id build);

/// Reads cells' kernels, and unpacks each list of names once. Throws FarmFault for one that is damaged.
class KernelReader {
 public:
  struct File {
    std::string file;
    const std::vector<std::string>* names;  ///< the same object for the same names, while the reader lasts
    Id figures_id = 0;
  };

  explicit KernelReader(Connection& db) : db_(db) {}

  std::vector<File> files_of(const MeasuredCell& cell);
  /// One for each name.
  std::vector<KernelFigures> figures_of(const File& file, const MeasuredCell& cell);
  std::vector<Kernel> kernels_of(const MeasuredCell& cell);

 private:
  Connection& db_;
  std::map<Id, std::vector<std::string>> names_;
};

}  // namespace cufarm::server::store
