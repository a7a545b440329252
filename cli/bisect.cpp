#include <fmt/core.h>

#include "cli/commit_builder.hpp"
#include "cli/interrupt.hpp"
#include "cli/view/finding_view.hpp"
#include "cli/worker_options.hpp"
#include "common/bisect/breakage.hpp"
#include "common/report/wording.hpp"
#include "common/source/commits.hpp"
#include "proto/json.hpp"
#include "worker/agent/scratch.hpp"

namespace cufarm::cli::bisect_command {
namespace {

using bisect::Mark;

struct Options : LocalRun {
  std::string good;
  std::string bad = "HEAD";
  Remote remote;
  int parallel = 3;
  bool json = false;
};

struct TriedCommit {
  std::string commit;
  std::string result;
  std::string reason;  ///< for a skip
};
BOOST_DESCRIBE_STRUCT(TriedCommit, (), (commit, result, reason))

struct Bisection {
  std::optional<std::string> commit;  ///< nothing when skipped commits hide it
  std::vector<Finding> findings;
  std::vector<std::string> suspects;
  std::string key;
  std::string breakage;
  std::vector<std::string> others;
  std::vector<TriedCommit> tried;
};
BOOST_DESCRIBE_STRUCT(Bisection, (), (commit, findings, suspects, key, breakage, others, tried))

/// The same builds as the run has, whatever an older cufarm.toml names.
proto::Submission for_builds_of(const Run& run, proto::Submission submission) {
  std::set<std::string> toolkits;
  std::set<std::string> sms;
  std::set<std::string> modes;
  for (const auto& cell : run.cells) {
    toolkits.insert(cell.toolkit.name());
    sms.insert(cell.sm.value().name());
    modes.emplace(name_of(cell.rdc));
  }
  submission.matrix.sm.assign(sms.begin(), sms.end());
  submission.matrix.toolkits.assign(toolkits.begin(), toolkits.end());
  submission.matrix.rdc.assign(modes.begin(), modes.end());
  return submission;
}

/// As few builds as show this one. A shipped build's coverage is measured for the run's SMs.
proto::Submission for_build(const BuildKey& build, proto::Submission submission) {
  submission.matrix.narrow_to(build);
  submission.matrix.rdc = {std::string(name_of(build.rdc))};
  if (build.sm) submission.matrix.sm = {build.sm->name()};
  submission.shipped = !build.sm;
  return submission;
}

class Bisector {
 public:
  explicit Bisector(const Options& options)
      : options_(options),
        commits_(options.request.source, scratch_.path(), interruption()),
        builder_(options, options.remote, scratch_.path()) {}

  Bisection run() {
    const auto good = commits_.resolve(options_.good);
    const auto bad = commits_.resolve(options_.bad);
    bisect::Search search(commits_.between(good, bad));
    std::map<std::string, Run> bad_runs{{bad, build_end(bad, "bad", options_.request.submission)}};
    const auto wide = for_builds_of(bad_runs[bad], options_.request.submission);
    const bisect::Breakage breakage(build_end(good, "good", wide), bad_runs[bad]);
    say(fmt::format("Among {}, looking for the one that {}", text::counted(search.suspects().size(), "commit"),
                    breakage.description()));

    const auto narrow = for_build(breakage.build(), wide);
    const auto at_once = static_cast<std::size_t>(options_.remote.url.empty() ? 1 : options_.parallel);
    Bisection result{.key = breakage.build().key, .breakage = breakage.description(), .others = breakage.others()};
    for (auto batch = search.next(at_once); !batch.empty(); batch = search.next(at_once)) {
      for (const auto& [commit, run] : build_all(batch, narrow, wide)) {
        const auto [mark, reason] = breakage.mark(run);
        search.mark(commit, mark);
        if (mark == Mark::bad) bad_runs[commit] = run;
        result.tried.push_back({commit, std::string(name_of(mark)), reason});
        say(fmt::format("{:4}  {}{}", name_of(mark), title_of(commit), reason.empty() ? "" : " (" + reason + ")"));
      }
    }
    result.suspects = search.suspects();
    if (result.suspects.size() == 1) result.commit = result.suspects.back();
    result.findings = breakage.findings_in(bad_runs.at(result.suspects.back()));
    return result;
  }

  std::string render(const Bisection& result, const Terminal& terminal) const {
    std::string page;
    if (result.commit) {
      page = terminal.paint(Tone::strong, "The first bad commit is " + *result.commit) + "\n  " +
             printable_line(commits_.show(*result.commit, "%s (%an, %as)")) + "\n";
    } else {
      page = "The first bad commit is one of these. All but the last were skipped:\n";
      for (const auto& commit : result.suspects) page += "  " + printable_line(title_of(commit)) + "\n";
    }
    page += "\n" + terminal.paragraph("", printable_line("The search was for the one that " + result.breakage));
    for (const auto& finding : result.findings) page += "\n" + render_finding(finding, terminal);
    if (!result.others.empty())
      page += "\nThe bad commit has other regressions. To look for one, name its toolkit and SM:\n";
    for (const auto& other : result.others) page += terminal.paragraph("  ", printable_line(other));
    return page;
  }

 private:
  static void say(const std::string& line) { write(stderr, printable_line(line) + "\n"); }

  std::string title_of(const std::string& commit) const {
    return report::short_commit(commit) + " " + commits_.show(commit, "%s");
  }

  Run build_end(const std::string& commit, const std::string& side, const proto::Submission& submission) {
    say(fmt::format("Building the {} commit, {}", side, title_of(commit)));
    try {
      return builder_.finish(builder_.start(commit, submission));
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("the {} commit can't be built: {}", side, error.what()));
    }
  }

  /// A config may refuse the `narrow` matrix, as when it requires a GPU for another SM. A commit that can't be built at
  /// all gets a run with no builds.
  std::map<std::string, Run> build_all(const std::vector<std::string>& batch, const proto::Submission& narrow,
                                       const proto::Submission& wide) {
    std::map<std::string, Run> runs;
    for (const auto& commit : batch) {
      for (const auto* submission : {&narrow, &wide}) {
        try {
          if (runs[commit].id.empty()) runs[commit].id = builder_.start(commit, *submission);
        } catch (const BadInput& error) {
          runs[commit].verdict_reason = error.what();
        }
      }
    }
    for (auto& [commit, run] : runs) {
      if (!run.id.empty()) run = builder_.finish(run.id);
    }
    return runs;
  }

  const Options& options_;
  worker::Scratch scratch_;
  source::Commits commits_;
  CommitBuilder builder_;
};

ExitStatus find_commit(const Options& options) {
  Bisector bisector(options);
  const auto result = bisector.run();
  write(stdout, options.json ? proto::encode(result) + "\n" : bisector.render(result, Terminal::of(stdout)));
  return result.commit ? ExitStatus::pass : ExitStatus::farm_error;
}

void declare(Command& command) {
  constexpr int kMostAtOnce = 64;
  auto& options = command.keep<Options>();
  command.option("REPO", options.request.source, "A git repository: its folder or its URL").required();
  command.option("--good", options.good, "A commit from before it broke").value_name("REF").required();
  command.option("--bad", options.bad, "A commit that is broken (HEAD)").value_name("REF");
  command.flag("--json", options.json, "Print the result as JSON");
  options.remote.declare_optional(command);
  declare_count(command, "--parallel", "N", "Commits that a farm builds at once (3)", kMostAtOnce,
                [&options](int count) { options.parallel = count; });
  options.request.declare_build(command);
  options.declare_machine(command);
  command.footer(
      "The exit status is 0 when it found the commit, and 3 when commits with no answer hide it.\n\n"
      "Examples:\n"
      "  cufarm bisect . --good v2.1 --toolkit 12.9 --sm 60");
  command.on_run([&] { return find_commit(options); });
}

const Subcommand registered(Section::local, "bisect", "Find the commit that broke a cell, a promise or a smoke test",
                            declare);

}  // namespace
}  // namespace cufarm::cli::bisect_command
