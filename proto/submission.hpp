#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>

#include "common/build_key.hpp"
#include "common/build_settings.hpp"

namespace cufarm::proto {

/// The JSON body of POST /api/v1/runs. Beside an uploaded archive, the same fields travel in the query.
struct Submission {
  std::optional<std::string> repo;
  std::optional<std::string> ref;
  std::optional<std::string> commit;  ///< labels an uploaded archive
  std::optional<std::string> parent;  ///< the only parent of `commit`
  std::optional<std::string> project;
  std::optional<std::string> base;           ///< the ref to gate the run against
  std::optional<std::string> base_snapshot;  ///< its source, if the server isn't to fetch it
  std::optional<std::string> base_commit;    ///< labels `base_snapshot`
  std::optional<std::string> config;         ///< the text of a cufarm.toml, used in place of the source's own
  MatrixRequest matrix;
  BuildRequest build;
  bool shipped = true;
  bool share = true;
  bool cache = true;
  bool fix = false;  ///< look for a patch once the run has ended
};
BOOST_DESCRIBE_STRUCT(Submission, (),
                      (repo, ref, commit, parent, project, base, base_snapshot, base_commit, config, matrix, build,
                       shipped, share, cache, fix))

struct StoredSnapshot {
  std::string id;
};
BOOST_DESCRIBE_STRUCT(StoredSnapshot, (), (id))

struct Accepted {
  std::string id;
  std::string url;
};
BOOST_DESCRIBE_STRUCT(Accepted, (), (id, url))

}  // namespace cufarm::proto
