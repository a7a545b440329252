#include "cli/run_request.hpp"

#include "cli/base.hpp"
#include "cli/view/terminal.hpp"
#include "common/config/detect.hpp"
#include "common/source/git_url.hpp"
#include "common/source/work_tree.hpp"

namespace cufarm::cli {
namespace {

enum class SourceKind { folder, archive, local_git, remote_git };

SourceKind kind_of(const std::string& source, bool has_ref) {
  std::error_code error;
  const auto status = fs::status(source, error);
  if (fs::is_directory(status))
    return has_ref || source::is_bare_repository(source) ? SourceKind::local_git : SourceKind::folder;
  if (fs::exists(status)) {
    if (has_ref) throw BadInput("--ref needs a git repository, and " + source + " is a file");
    if (source.ends_with(".cu")) throw BadInput(source + " is one file: name the folder that holds it");
    return SourceKind::archive;
  }
  if (source.starts_with("file://")) return SourceKind::local_git;
  if (source.empty() || source::transport_of(source) == source::Transport::local) {
    throw BadInput("can't read '" + source + "': " + error.message() + ". SOURCE is a folder, an archive or a git URL");
  }
  return SourceKind::remote_git;
}

}  // namespace

void RunRequest::declare(Command& command) {
  command.option("SOURCE", source, "A folder, a tar or zip archive, or a git URL").required();
  command.option("--ref", submission.ref, "The branch, tag or commit of a git repository").value_name("REF");
  declare_build(command);
}

void RunRequest::declare_base(Command& command) {
  command.option("--base", submission.base, "Gate the run against this branch, tag or commit").value_name("REF");
}

void RunRequest::declare_build(Command& command) {
  for (const auto& axis : listed_axes()) {
    const auto option = "--" + text::replace_all(axis.name, "_", "-");
    command.option(option, submission.matrix.*axis.spellings, std::string(axis.help)).value_name("LIST");
  }
  auto& build = submission.build;
  command.option("--subdir", build.subdir, "Build in this folder of the source").value_name("DIR");
  const auto declare_list = [&](const char* name, const char* value, std::vector<std::string>& list, const char* help) {
    // Commas don't separate these, since an argument may hold one.
    command.option_with(
               name, [&list](const std::string& word) { list.push_back(word); }, help)
        .value_name(value)
        .repeats();
  };
  declare_list("--arg", "ARG", build.args, "An argument for the build system, such as GPU=1. Repeat it for more");
  declare_list("--target", "TARGET", build.targets, "Build this target alone. Repeat it for more");
  declare_list("--package", "PACKAGE", build.packages, "A conda-forge package for the build. Repeat it for more");
  command.option("--config", config_file, "Use this in place of the source's cufarm.toml").value_name("FILE");
  command.option("--project", submission.project, "The project's name. By default, the source's").value_name("NAME");
  command.flag("--no-shipped", submission.shipped, "Leave out the builds of the project as written", false);
  command.flag("--no-share", submission.share, "Build each cell alone", false);
  command.flag("--no-cache", submission.cache, "Neither read nor write the cache of results and compiles", false);
}

bool RunRequest::is_remote() const { return kind_of(source, submission.ref.has_value()) == SourceKind::remote_git; }

proto::Submission RunRequest::completed() const {
  auto result = submission;
  if (is_remote()) result.repo = source;
  if (config_file) result.config = text::decode(read_named_file(*config_file, "--config"));
  return result;
}

std::string RunRequest::archive_name() const {
  constexpr std::size_t longest = 200;
  std::error_code unreadable;
  auto parts = text::split(is_remote() ? "" : fs::weakly_canonical(source, unreadable).native(), "/");
  std::erase(parts, ".git");
  return text::valid_utf8(printable_line(parts.empty() ? "source" : parts.back()).substr(0, longest)) + ".tar.zst";
}

source::Snapshot RunRequest::pack(const fs::path& file, proto::Submission& upload, const std::stop_token& stop) const {
  auto snapshot = [&] {
    const auto kind = kind_of(source, submission.ref.has_value());
    const auto config = upload.config.value_or("");
    if (kind == SourceKind::folder) return source::pack_folder(source, file, stop, config);
    if (kind == SourceKind::archive) return source::pack_archive(source, file, stop);
    return source::pack_git({.url = source, .ref = submission.ref, .allow_local = true, .stop = stop, .config = config},
                            file);
  }();
  upload.commit = snapshot.commit;
  upload.parent = snapshot.parent;
  upload.ref = source::ref_label(source, submission.ref, snapshot, stop);
  if (upload.repo) upload.repo = source::without_credentials(*upload.repo);
  return snapshot;
}

source::Snapshot RunRequest::pack_base(const fs::path& file, proto::Submission& upload,
                                       const std::stop_token& stop) const {
  if (kind_of(source, false) == SourceKind::archive)
    throw BadInput("--base needs a git repository, and " + source + " is a file");
  const auto config = upload.config.value_or("");
  auto base = fs::is_directory(source)
                  ? cli::pack_base(source, upload.base.value(), file, stop, config)
                  : source::pack_git(
                        {.url = source, .ref = upload.base, .allow_local = true, .stop = stop, .config = config}, file);
  upload.base_commit = base.commit;
  return base;
}

Config RunRequest::config_of(const proto::Submission& upload, const source::Snapshot& snapshot,
                             const std::optional<source::Snapshot>& base) const {
  // The base's file decides, but once this one is merged, no later change could be checked.
  if (base && !upload.config) parse_config(snapshot.config.value_or(""), "cufarm.toml");
  auto config = parse_config(upload.config.value_or((base ? *base : snapshot).config.value_or("")),
                             config_file.value_or(base ? "the base's cufarm.toml" : "cufarm.toml").native());
  config.matrix.apply(upload.matrix);
  upload.build.apply_to(config.build);
  if (!base) config.build = detect_build(config.build, snapshot.files, snapshot.extensions, snapshot.includes);
  return config;
}

}  // namespace cufarm::cli
