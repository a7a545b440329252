#include "common/bisect/breakage.hpp"

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/gate/comparison.hpp"

namespace cufarm::bisect {
namespace {

using gate::Difference;

/// Its pointers are null for a key that neither run has.
Difference difference_of(const Run& now, const Run& before, const std::string& key) {
  const auto all = gate::compare(now, before);
  const auto found = std::ranges::find(all, key, [](const Difference& each) { return each.subject().key; });
  return found == all.end() ? Difference() : *found;
}

std::set<std::string> verbs_of(const Difference& difference) {
  std::set<std::string> verbs;
  for (const auto& statement : difference.regressions) verbs.insert(statement.verb);
  return verbs;
}

std::set<std::string> new_errors_of(const Difference& difference) {
  std::set<std::string> fingerprints;
  for (const auto* finding : difference.new_findings) {
    if (finding->severity == Severity::error) fingerprints.insert(finding->fingerprint);
  }
  return fingerprints;
}

std::string cause_in(const BuildResult& build) {
  const auto cause = gate::cause_of(gate::first_error(build));
  return std::string(name_of(build.status)) + (cause.empty() ? "" : ": " + cause);
}

/// Why no build got worse.
[[noreturn]] void refuse(const std::vector<Difference>& differences) {
  for (const auto& each : differences) {
    for (const auto& [build, side] : {std::pair{each.now, "bad"}, {each.before, "good"}}) {
      if (build != nullptr && (build->status == Status::error || build->status == Status::cancelled))
        throw FarmFault(std::string("the ") + side + " commit has no answer for " + each.label + ": " +
                        cause_in(*build));
    }
  }
  for (const auto& each : differences) {
    if (!each.unknowns.empty()) throw BadInput("the good commit has no result to compare with for " + each.label);
    if (each.now != nullptr && gate::works(*each.now) == false)
      throw BadInput("the good commit is as broken as the bad one: " + each.label + " has " + cause_in(*each.now));
  }
  throw BadInput("nothing is broken at the bad commit: name the toolkit and the SM on which it fails");
}

}  // namespace

Breakage::Breakage(Run good, Run bad) : good_(std::move(good)), bad_(std::move(bad)) {
  const auto differences = gate::compare(bad_, good_);
  const auto first = std::ranges::max_element(differences, {}, [](const Difference& each) {
    return std::pair(!each.regressions.empty(), each.subject().required);
  });
  if (first == differences.end() || first->regressions.empty()) refuse(differences);
  key_ = first->subject().key;
  gate::StatementList own;
  own.add(first->regressions.front().verb, first->label, first->regressions.front().cause);
  description_ = own.lines().front();

  gate::StatementList others;
  const auto errors = new_errors_of(*first);
  for (const auto& each : differences) {
    const auto is_known = [&](const std::string& fingerprint) { return errors.contains(fingerprint); };
    if (&each == &*first || std::ranges::any_of(new_errors_of(each), is_known)) continue;
    for (const auto& [verb, cause] : each.regressions) others.add(verb, each.label, cause);
  }
  others_ = others.lines();
}

const BuildResult& Breakage::build() const { return *difference_of(bad_, good_, key_).now; }

Marking Breakage::mark(const Run& run) const {
  const auto whole = difference_of(bad_, good_, key_);
  const auto so_far = difference_of(run, good_, key_);
  const auto rest = difference_of(bad_, run, key_);
  if (so_far.now == nullptr) return {Mark::skip, run.verdict_reason.value_or("it has no such build")};
  const auto status = so_far.now->status;
  if (whole.now->status == Status::pass) {
    // The breakage is a smoke test's or a promise's, which only a build that passes can show.
    if (status != Status::pass) return {Mark::skip, cause_in(*so_far.now)};
    if (!rest.unknowns.empty()) return {Mark::skip, so_far.now->smoke_reason.value_or("it has no result to compare")};
    return {verbs_of(rest) == verbs_of(whole) || so_far.regressions.empty() ? Mark::good : Mark::bad};
  }
  if (status == Status::pass || (status == Status::fail && so_far.regressions.empty() && so_far.unknowns.empty()))
    return {Mark::good};
  const auto errors = new_errors_of(whole);
  // The same message in another file may be another error.
  const bool has_one = errors.empty() || std::ranges::any_of(so_far.now->findings, [&](const Finding& finding) {
                         return errors.contains(finding.fingerprint);
                       });
  return status == whole.now->status && has_one ? Marking{Mark::bad} : Marking{Mark::skip, cause_in(*so_far.now)};
}

std::vector<Finding> Breakage::findings_in(const Run& run) const {
  std::vector<Finding> findings;
  for (const auto* finding : difference_of(run, good_, key_).new_findings) findings.push_back(*finding);
  return findings;
}

}  // namespace cufarm::bisect
