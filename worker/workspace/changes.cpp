#include "worker/workspace/changes.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/error.hpp"
#include "common/text.hpp"
#include "worker/nvcc/wire.hpp"

namespace cufarm::worker {
namespace {

using Type = fs::file_type;

constexpr std::size_t kLargestChanges = std::size_t{32} << 20;
const std::array<fs::path, 3> kWritable{kSourceFolder, kProductFolder, "/tmp"};

FileListing::Entry entry_at(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return {.type = Type::unknown};
  const auto permissions = static_cast<fs::perms>(status.st_mode) & fs::perms::all;
  if (S_ISDIR(status.st_mode)) return {.type = Type::directory, .permissions = permissions};
  const auto other = S_ISLNK(status.st_mode) ? Type::symlink : Type::unknown;
  return {.type = S_ISREG(status.st_mode) ? Type::regular : other,
          .permissions = permissions,
          .changed = {status.st_ctim.tv_sec, status.st_ctim.tv_nsec},
          .modified = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
          .size = static_cast<std::uint64_t>(status.st_size)};
}

/// The entry came from a cache, so its path must not lead out of the workspace.
fs::path place_for(const Workspace& workspace, const fs::path& path) {
  auto place = workspace.on_machine(path);
  const auto folder = fs::weakly_canonical(place.parent_path());
  const auto is_inside = [&](const fs::path& root) {
    return path_below(fs::canonical(workspace.on_machine(root)), folder / place.filename(), "/").has_value();
  };
  if (std::ranges::none_of(kWritable, is_inside)) throw FarmFault("a cached file is outside the build's folders");
  return place;
}

}  // namespace

FileListing::FileListing(const Workspace& workspace) {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  time_ = {now.tv_sec, now.tv_nsec};
  for (const auto& root : kWritable) {
    const auto folder = workspace.on_machine(root);
    for (const auto& each : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied))
      entries_[root.native() + each.path().native().substr(folder.native().size())] = entry_at(each.path());
  }
}

FileListing::Entries FileListing::changes_since(const FileListing& earlier) const {
  Entries changes;
  for (const auto& [path, entry] : entries_) {
    const auto before = earlier.entries_.find(path);
    if (before == earlier.entries_.end() || before->second != entry) changes[path] = entry;
  }
  for (const auto& [path, entry] : earlier.entries_) {
    if (!entries_.contains(path)) changes[path] = {};
  }
  return changes;
}

std::string content_of(const Workspace& workspace, const std::string& path, const FileListing::Entry& entry) {
  if (entry.type == Type::symlink) return fs::read_symlink(workspace.on_machine(path));
  if (entry.type != Type::regular) return {};
  return os::read_beneath(workspace.on_machine("/"), fs::path(path).relative_path(), entry.size).value_or("");
}

std::optional<std::string> pack_changes(const Workspace& workspace, const FileListing& before,
                                        const FileListing::Entries& changes) {
  // make goes by the files' times. Those of the step itself keep their order, and older ones stay as they are.
  std::set<FileListing::Time> times;
  for (const auto& [path, entry] : changes) {
    if (entry.modified >= before.time()) times.insert(entry.modified);
  }
  std::map<FileListing::Time, int> ranks;
  for (const auto& time : times) ranks.emplace(time, static_cast<int>(ranks.size()) + 1);
  nvcc::Writer writer;
  std::uint64_t size = 0;
  for (const auto& [path, entry] : changes) {
    const auto old = before.entries().find(path);
    const auto needed = entry.type == Type::directory ? fs::perms::owner_all : fs::perms::owner_read;
    size += entry.size;
    if (entry.type == Type::unknown || (entry.permissions & needed) != needed || size > kLargestChanges ||
        (old != before.entries().end() && old->second.type != entry.type))
      return std::nullopt;
    writer(path);
    writer(static_cast<int>(entry.type));
    writer(static_cast<int>(entry.permissions));
    writer(ranks.contains(entry.modified) ? ranks[entry.modified] : 0);
    writer(std::to_string(entry.modified.first));
    writer(static_cast<int>(entry.modified.second));
    writer(content_of(workspace, path, entry));
  }
  return writer.take();
}

void unpack_changes(const Workspace& workspace, std::string_view packed) {
  const auto now = fs::file_time_type::clock::now();
  for (nvcc::Reader reader(packed); !reader.ended();) {
    std::string path;
    int type = 0;
    int permissions = 0;
    int rank = 0;
    std::string seconds;
    int nanoseconds = 0;
    std::string content;
    reader(path);
    reader(type);
    reader(permissions);
    reader(rank);
    reader(seconds);
    reader(nanoseconds);
    reader(content);
    if (!reader.whole()) throw FarmFault("a cached configure step is damaged");
    const auto place = place_for(workspace, path);
    if (static_cast<Type>(type) == Type::directory) {
      fs::create_directories(place);
      continue;
    }
    fs::remove(place);
    if (static_cast<Type>(type) == Type::symlink) {
      fs::create_symlink(content, place);
      continue;
    }
    os::write_file(place, content);
    fs::permissions(place, static_cast<fs::perms>(permissions) & fs::perms::all);
    const std::chrono::sys_seconds kept(std::chrono::seconds(text::to_integer(seconds).value_or(0)));
    fs::last_write_time(place, rank > 0
                                   ? now + std::chrono::nanoseconds(rank)
                                   : fs::file_time_type::clock::from_sys(kept + std::chrono::nanoseconds(nanoseconds)));
  }
}

SourceReads::SourceReads(const Workspace& workspace, const FileListing& listing)
    : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  const auto watch = [&](const std::string& folder) {
    const int number = ::inotify_add_watch(events_.get(), workspace.on_machine(folder).c_str(), IN_OPEN);
    folders_[number] = folder;
    if (number < 0) events_ = os::Descriptor();
  };
  watch(kSourceFolder);
  for (const auto& [path, entry] : listing.entries()) {
    if (entry.type == Type::directory && path.starts_with(kSourceFolder.native())) watch(path);
  }
}

std::optional<std::set<std::string>> SourceReads::take() {
  const auto events = std::move(events_);
  if (!events) return std::nullopt;
  std::set<std::string> opened;
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = ::read(events.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (std::size_t at = 0; at < static_cast<std::size_t>(count); at += sizeof event + event.len) {
      std::memcpy(&event, &buffer.at(at), sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) return std::nullopt;
      if (event.len > 0 && (event.mask & IN_ISDIR) == 0)
        opened.insert(folders_[event.wd] + '/' + &buffer.at(at + sizeof event));
    }
  }
  // Every configure step opens some file, so this file system doesn't tell.
  return opened.empty() ? std::nullopt : std::optional(std::move(opened));
}

}  // namespace cufarm::worker
