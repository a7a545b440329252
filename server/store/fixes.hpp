#pragma once

#include <boost/describe/class.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/fix/search.hpp"
#include "server/store/sqlite.hpp"

namespace cufarm::server::store {

/// Why a fix was asked for.
struct FixTerms {
  bool for_gate = false;                      ///< for a request's comment, so it ends when the request moves on
  bool only_new = false;                      ///< it mends only what the run's base doesn't have
  std::optional<ToolkitVersion> new_toolkit;  ///< it becomes a pull request
};
BOOST_DESCRIBE_STRUCT(FixTerms, (), (for_gate, only_new, new_toolkit))

struct FixRecord {
  Id run = 0;
  Id awaited = 0;
  FixTerms terms;
  fix::Search search;
};

/// The diffs as git wrote them. Those in a Fix are valid UTF-8.
struct Patches {
  std::string patch;
  std::string offered;
};

/// Does nothing if the run has one, unless that ended as `error` or was only for its gate.
void request_fix(Connection& db, Id run, const FixTerms& terms);
std::optional<Fix> fix_of(Connection& db, Id run);
Patches patches_of(Connection& db, Id run);

/// The searches whose awaited run has ended.
std::vector<FixRecord> due_fixes(Connection& db);
/// The trials that were made for a request which has since been replaced or closed.
std::vector<Id> unwanted_trials(Connection& db);
void await_trial(Connection& db, Id run, Id trial, const fix::Search& search);
/// Also has the run's comment written again.
void end_fix(Connection& db, Id run, const Fix& fix, const Patches& patches);

/// Of the builds that the project's own minimum doesn't rule out, those of the oldest toolkit first.
std::vector<FixIt> fix_its_of(Connection& db, Id run);

}  // namespace cufarm::server::store
