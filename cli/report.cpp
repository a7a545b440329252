#include "common/report/report.hpp"

#include "cli/command.hpp"
#include "cli/view/terminal.hpp"
#include "common/error.hpp"
#include "common/text.hpp"
#include "proto/run_reader.hpp"

namespace cufarm::cli::report_command {
namespace {

struct Options {
  report::Format format = report::Format::markdown;
  std::string result = "-";
  std::string url;
};

void write_report(const Options& options) {
  const auto json = text::decode(read_file_or_stdin(options.result));
  const auto run = text::trim(json).empty() ? Run{} : proto::read_run(json);
  if (run.id.empty()) throw BadInput("the input isn't a run's result: give the output of `cufarm check --json`");
  write(stdout, report::render(options.format, run, options.url));
}

void declare(Command& command) {
  auto& options = command.keep<Options>();
  command.option("FORMAT", options.format, "markdown, junit, sarif, badge, annotations or code-quality").required();
  command.option("RESULT", options.result, "A file with the --json output of check, submit or show (default: stdin)");
  command.option("--url", options.url, "The run's page, for Markdown to link to").value_name("URL");
  command.footer(
      "The exit status is 0 once the report is written, whatever the run's verdict.\n\n"
      "Examples:\n"
      "  cufarm check . --json > result.json; cufarm report junit result.json > junit.xml\n"
      "  cufarm show 17 --server URL --json | cufarm report markdown");
  command.on_run([&options] { write_report(options); });
}

const Subcommand registered(Section::runs, "report", "Turn a result into Markdown, JUnit XML, SARIF and others",
                            declare);

}  // namespace
}  // namespace cufarm::cli::report_command
