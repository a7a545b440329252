#include "server/store/fixes.hpp"

#include <algorithm>
#include <iterator>

namespace cufarm::server::store {

static void read_row(Query& row, FixRecord& fix) { row.read(fix.run, fix.awaited, fix.terms, fix.search); }

static void read_row(Query& row, Patches& patches) { row.read(patches.patch, patches.offered); }

void request_fix(Connection& db, Id run, const FixTerms& terms) {
  db.run(
      "INSERT INTO fixes (run_id, awaited_run_id, terms, result) VALUES (?1, ?1, ?2, ?3) ON CONFLICT DO UPDATE"
      " SET awaited_run_id = ?1, result = ?3, search = NULL,"
      "  terms = json_patch(terms, json_remove(?2, '$.new_toolkit'))"
      " WHERE json_extract(result, '$.state') = 'error' OR json_extract(terms, '$.for_gate')"
      "  OR json_extract(terms, '$.only_new') > json_extract(?2, '$.only_new')",
      run, terms, Fix{});
}

std::optional<Fix> fix_of(Connection& db, Id run) {
  return db.find<Fix>("SELECT result FROM fixes WHERE run_id = ?", run);
}

Patches patches_of(Connection& db, Id run) {
  return db.get<Patches>("SELECT patch, offered_patch FROM fixes WHERE run_id = ?", run);
}

std::vector<FixRecord> due_fixes(Connection& db) {
  return db.all<FixRecord>(
      "SELECT f.run_id, f.awaited_run_id, f.terms, f.search FROM fixes f WHERE f.awaited_run_id IS NOT NULL AND NOT "
      "EXISTS"
      " (SELECT 1 FROM runs WHERE id IN (f.run_id, f.awaited_run_id) AND finished_at IS NULL) ORDER BY f.run_id");
}

std::vector<Id> unwanted_trials(Connection& db) {
  return db.all<Id>(
      "SELECT r.id FROM fixes f CROSS JOIN runs r ON r.id = f.awaited_run_id WHERE f.awaited_run_id IS NOT NULL"
      " AND r.id != f.run_id AND r.finished_at IS NULL AND json_extract(f.terms, '$.for_gate')"
      " AND NOT EXISTS (SELECT 1 FROM checks WHERE run_id = f.run_id AND state NOT IN ('retiring', 'retired'))");
}

void await_trial(Connection& db, Id run, Id trial, const fix::Search& search) {
  db.run("UPDATE fixes SET awaited_run_id = ?, search = ?, result = ? WHERE run_id = ?", trial, search,
         Fix{.run = std::to_string(trial), .trials = search.trials}, run);
}

void end_fix(Connection& db, Id run, const Fix& fix, const Patches& patches) {
  db.run(
      "UPDATE fixes SET awaited_run_id = NULL, search = NULL, result = ?, patch = ?, offered_patch = ? WHERE run_id = "
      "?",
      fix, Bytes{patches.patch}, Bytes{patches.offered}, run);
  db.run("UPDATE checks SET stale = 1 WHERE run_id = ?", run);
}

std::vector<FixIt> fix_its_of(Connection& db, Id run) {
  std::vector<FixIt> all;
  for (auto& of_build : db.all<std::vector<FixIt>>(
           "SELECT fix_its FROM builds CROSS JOIN build_results ON build_id = id"
           " WHERE run_id = ? AND fix_its IS NOT NULL AND NOT excused ORDER BY CAST(toolkit AS REAL), id",
           run))
    std::ranges::move(of_build, std::back_inserter(all));
  return all;
}

}  // namespace cufarm::server::store
