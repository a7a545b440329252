#include <unistd.h>

#include "cli/follow.hpp"
#include "cli/local_run.hpp"
#include "common/source/patch.hpp"
#include "common/source/work_tree.hpp"
#include "proto/json.hpp"

namespace cufarm::cli::fix_command {
namespace {

struct Options : LocalRun {
  bool apply = false;
  bool json = false;
};

void apply(const std::string& patch, const fs::path& snapshot, const fs::path& folder) {
  const auto scratch = snapshot.parent_path();
  const auto before = source::read_files(snapshot, source::paths_in(patch, scratch));
  const auto after = source::patched(before, patch, scratch);
  source::write_changes(folder, before, after);
  write(stderr, "The patch was applied to " + text::counted(after.size(), "file") + ".\n");
}

ExitStatus fix(const Options& options) {
  const auto& request = options.request;
  if (options.apply &&
      (!fs::is_directory(request.source) || request.submission.ref || source::is_bare_repository(request.source)))
    throw BadInput("--apply writes to a folder, with no --ref. For anything else, save the patch that is printed");
  return options.run([&](LocalFarm& farm, const Run& run, const fs::path& snapshot, const Config& /*config*/) {
    if (!run.fix || run.fix->state == FixState::pending)
      throw FarmFault("the search for a patch was interrupted, and no file was changed");
    // The patch comes first, so that it isn't lost if it can't be applied.
    const auto patch = farm.client().patch(run.id);
    write(stdout, options.json                   ? proto::encode(*run.fix) + "\n"
                  : ::isatty(STDOUT_FILENO) != 0 ? printable(patch)
                                                 : patch);
    if (!options.json) write(stderr, render_fix(*run.fix, Terminal::of(stderr)));
    if (options.apply && !patch.empty()) apply(patch, snapshot, request.source);
    return run.fix->passes                     ? ExitStatus::pass
           : run.fix->state == FixState::error ? ExitStatus::farm_error
                                               : ExitStatus::fail;
  });
}

void declare(Command& command) {
  auto& options = command.keep<Options>();
  options.request.submission.fix = true;
  command.flag("--apply", options.apply, "Also write the patch to the folder");
  command.flag("--json", options.json, "Print the result as JSON");
  options.declare(command);
  command.footer(
      "The exit status is 0 when the matrix passes with the patch, and 1 when something is left.\n\n"
      "Examples:\n"
      "  cufarm fix . --toolkit 12.9,13.0 > cuda13.patch\n"
      "  cufarm fix . --toolkit 12.9,13.0 --apply");
  command.on_run([&] { return fix(options); });
}

const Subcommand registered(Section::local, "fix", "Print a patch for what breaks, proven on the whole matrix",
                            declare);

}  // namespace
}  // namespace cufarm::cli::fix_command
