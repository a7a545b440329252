#include "worker/agent/report.hpp"

#include <algorithm>
#include <set>

#include "common/coverage/rules.hpp"
#include "common/diagnosis/findings.hpp"
#include "common/diagnosis/pattern.hpp"
#include "common/error.hpp"
#include "common/status/blame.hpp"
#include "common/text.hpp"
#include "worker/coverage/coverage.hpp"
#include "worker/diagnose/diagnose.hpp"
#include "worker/diagnose/project_files.hpp"
#include "worker/kernels/listing.hpp"
#include "worker/smoke/bundle.hpp"
#include "worker/toolkit/layout.hpp"

namespace cufarm::worker {
namespace {

/// A report must stay within what the server takes, however large the project.
constexpr std::size_t kMostCommandBytes = std::size_t{512} << 10;

/// The host sources that nothing read, and the files in which the host compiler stopped at a missing header.
std::set<std::string> stopped_host_code(const Build& build) {
  static const diagnosis::Pattern host_source(R"((?i)\.(?:c|cc|cpp|cxx|c\+\+)$)");
  const auto read = build.files_read();
  std::set<std::string> stopped;
  for (const auto& file : build.submitted()) {
    if (host_source.found_in(file) && !read.contains(file)) stopped.insert(file);
  }
  for (const auto& error : build.trace().errors) {
    const bool is_hosts = !error.from_nvcc && error.tool == diagnosis::Tool::compiler;
    if (is_hosts && error.origin == status::FileOwner::submitted && !status::missing_names(error).empty())
      stopped.insert(error.file);
  }
  return stopped;
}

std::set<std::string> sources_of(const Build& build, const CompilerCall& call) {
  std::set<std::string> files;
  for (const auto& source : call.sources) files.insert(build.project_path(source, call.cwd).value_or(source));
  return files;
}

void note_exception(const Build& build, bool CompilerCall::* applies, const std::string& message,
                    proto::TaskReport& report) {
  std::set<std::string> files;
  for (const auto& call : build.outcome().calls) {
    if (call.*applies && !call.probe) files.merge(sources_of(build, call));
  }
  if (files.empty()) return;
  auto& note = report.findings.emplace_back(make_finding("exception", Severity::note, message, ""));
  note.echoes.assign(files.begin(), files.end());
}

/// Failed calls come first, so that they are never the ones left out.
void list_calls(const Build& build, proto::TaskReport& report) {
  std::set<std::string> files;
  std::size_t bytes = 0;
  for (const bool failed : {true, false}) {
    for (const auto& call : build.outcome().calls) {
      if (call.probe || call.failed() != failed) continue;
      if (!call.left_out && !call.kept_targets) files.merge(sources_of(build, call));
      auto command = call.program + " " + text::shell_line(call.ran);
      bytes += command.size();
      if (bytes <= kMostCommandBytes) report.commands.push_back(std::move(command));
    }
  }
  report.files.assign(files.begin(), files.end());
}

/// Lists the sources that the compiler didn't read to their end. The gate counts those as unchecked.
void list_stopped(const Build& build, proto::TaskReport& report) {
  std::set<std::string> stopped(report.files.begin(), report.files.end());
  for (const auto& call : build.outcome().calls) {
    if (call.probe || call.step != CompilerCall::Step::compile) continue;
    const std::vector<std::string> sources(call.sources.begin(), call.sources.end());
    const auto read = call.failed() ? diagnosis::count_read_sources(sources, call.errors) : sources.size();
    for (const auto& source : std::span(sources).first(read)) {
      stopped.erase(build.project_path(source, call.cwd).value_or(source));
    }
  }
  if (build.outcome().status != Status::pass) stopped.merge(stopped_host_code(build));
  report.stopped.assign(stopped.begin(), stopped.end());
}

/// Returns the reason if packing fails, which never changes the build's status.
std::optional<std::string> try_to_pack(const Build& build, const proto::BuildLease& lease, const fs::path& bundle) {
  try {
    pack_bundle(build, !lease.smoke_tests.empty(), bundle, std::chrono::seconds(lease.test_budget));
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

/// Never changes the build's status.
void add_kernels(Build& build, const proto::BuildLease& lease, KernelNames& names, proto::TaskReport& report) try {
  const auto [compiled, code_bytes] = measure_kernels(build, names);
  const std::vector<Kernel> kernels(compiled.begin(), compiled.end());
  const auto spills = [](const Kernel& kernel) { return kernel.spill_stores > 0; };
  report.kernels = proto::pack_kernels(kernels);
  report.kernel_totals = {static_cast<int>(kernels.size()), static_cast<int>(std::ranges::count_if(kernels, spills)),
                          code_bytes};
  if (const auto& wanted = lease.listing) {
    const auto kernel = std::ranges::find_if(
        compiled, [&](const Kernel& each) { return each.name == wanted->name && each.file == wanted->file; });
    report.listing = kernel == compiled.end() ? KernelListing{.problem = "the build no longer has this kernel"}
                                              : list_kernel(build, *kernel);
  }
} catch (const FarmFault& fault) {
  report.findings.push_back(
      make_finding("unmeasured-kernels", Severity::note, fault.what(), "The build's status doesn't depend on it."));
}

}  // namespace

Sources count_sources(const Build& build, const std::string& subdir) {
  constexpr std::size_t kMostNamed = 200;
  std::set<std::string> skipped;
  for (const auto& file : build.submitted()) {
    if (file.ends_with(".cu") && (subdir.empty() || file.starts_with(subdir + "/"))) skipped.insert(file);
  }

  auto calls = build.outcome().calls;
  std::erase_if(calls, [](const CompilerCall& call) { return !call.is_retargeted_compile(); });
  std::set<std::string> compiled;
  for (const auto& call : calls) {
    for (const auto& source : call.sources) {
      const auto file = build.project_path(source, call.cwd);
      if (file && build.submitted().contains(*file)) compiled.insert(*file);
    }
  }
  std::erase_if(skipped, [&](const std::string& file) { return compiled.contains(file); });
  if (!skipped.empty()) {
    // An `#include` may be under a condition that doesn't hold.
    const auto read = build.files_read();
    for (auto& file : ProjectFiles(build).compiled_by(calls)) {
      if (read.contains(file) && skipped.erase(file) > 0) compiled.insert(std::move(file));
    }
  }

  Sources sources{.compiled = static_cast<int>(compiled.size()),
                  .total = static_cast<int>(compiled.size() + skipped.size()),
                  .skipped = {skipped.begin(), skipped.end()}};
  sources.skipped.resize(std::min(sources.skipped.size(), kMostNamed));
  return sources;
}

proto::TaskReport report_on(Build& build, const proto::BuildLease& lease, KernelNames& names,
                            const std::optional<fs::path>& bundle) {
  const auto& outcome = build.outcome();
  proto::TaskReport report{.status = outcome.status, .retry = outcome.retry};
  if (build.spec().environment) report.packages = build.spec().environment->packages;
  report.reused.compiles = static_cast<int>(
      std::ranges::count_if(outcome.calls, [](const CompilerCall& call) { return call.cached && !call.probe; }));
  list_calls(build, report);
  list_stopped(build, report);
  report.sources = count_sources(build, lease.build.subdir);
  report.thrust = thrust_version(build.spec().toolkit->layout);
  report.minimum = outcome.minimum;
  // Before the diagnosis, whose trials may overwrite the products.
  coverage::Report covered;
  if (!build.spec().sm && outcome.status == Status::pass) covered = measure_coverage(build, lease);
  report.coverage = std::move(covered.coverage);
  report.artifacts = std::move(covered.artifacts);
  if (bundle && outcome.status == Status::pass) report.bundle_fault = try_to_pack(build, lease, *bundle);

  ProductFindings products{std::move(covered.findings), lease.promised};
  std::erase_if(products.unserved, [&](Sm sm) {
    const auto start = report.coverage.find(std::to_string(sm.number));
    return start == report.coverage.end() || coverage::starts(start->second);
  });
  auto diagnosis = diagnose(build, std::move(products));
  report.findings = std::move(diagnosis.findings);
  report.fix_its = std::move(diagnosis.fix_its);
  if (build.spec().sm && outcome.status == Status::pass) add_kernels(build, lease, names, report);
  if (outcome.status != Status::pass && outcome.status != Status::fail) return report;
  note_exception(build, &CompilerCall::left_out, "cufarm.toml leaves some sources out on this SM", report);
  note_exception(build, &CompilerCall::kept_targets,
                 "the project builds some sources only for `a` or `f` targets, so they kept those", report);
  note_exception(build, &CompilerCall::kept_rdc, "cufarm.toml lets some sources keep their own RDC mode", report);
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return report;
}

}  // namespace cufarm::worker
