#include "cli/run_output.hpp"

#include <spdlog/spdlog.h>

#include "common/report/report.hpp"
#include "proto/json.hpp"

namespace cufarm::cli {

ExitStatus exit_status_of(const Run& run) {
  if (run.state != RunState::done) return ExitStatus::farm_error;
  const auto outcome = run.gate_details ? run.gate : run.verdict;
  if (outcome == Verdict::pass) return ExitStatus::pass;
  return outcome == Verdict::fail ? ExitStatus::fail : ExitStatus::farm_error;
}

void RunOutput::declare(Command& command) {
  command.flag("--json", json, "Print JSON");
  command.option("--reports", reports, "Save the result in this folder, in each format for CI").value_name("DIR");
}

void RunOutput::declare_patch(Command& command) {
  command.option("--patch", patch, "If it fails, look for a patch, and save it in this file").value_name("FILE");
}

Run RunOutput::with_patch(const proto::Client& client, Run run, const std::function<Run()>& finish) const {
  if (!patch || exit_status_of(run) != ExitStatus::fail) return run;
  try {
    client.request_fix(run.id, true);
    auto searched = finish();
    if (!searched.fix || searched.fix->state == FixState::pending) return run;
    if (const auto diff = client.patch(run.id); !diff.empty()) os::write_file(*patch, diff);
    return searched;
  } catch (const std::runtime_error& error) {
    spdlog::warn("there is no patch: {}", error.what());
    return run;
  }
}

void RunOutput::show(const Run& run, const LogLocator& locate_log, std::string_view run_url) const {
  const auto terminal = Terminal::of(stdout);
  write(stdout, json ? proto::encode(run) + "\n" : render_run(run, terminal, locate_log));
  if (!json && run.fix) write(stdout, "\n" + printable(run.fix->patch) + render_fix(*run.fix, terminal));
  if (!reports) return;
  using enum report::Format;
  os::write_file(*reports / "result.json", proto::encode(run) + "\n");
  for (const auto& [file, format] : {std::pair{"summary.md", markdown},
                                     {"junit.xml", junit},
                                     {"cufarm.sarif", sarif},
                                     {"annotations.txt", annotations},
                                     {"code-quality.json", code_quality}})
    os::write_file(*reports / file, report::render(format, run, run_url));
}

}  // namespace cufarm::cli
