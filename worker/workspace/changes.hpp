#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "worker/workspace/workspace.hpp"

// What a step does to the folders of a workspace. Paths are the sandbox's, such as /build/Makefile.

namespace cufarm::worker {

/// The files, links and folders that a build can write to, as they are at one time.
class FileListing {
 public:
  using Time = std::pair<std::int64_t, std::int64_t>;  ///< seconds and nanoseconds

  struct Entry {
    fs::file_type type = fs::file_type::none;
    fs::perms permissions = fs::perms::none;
    Time changed;   ///< zero for a folder
    Time modified;  ///< the same
    std::uint64_t size = 0;

    bool operator==(const Entry&) const = default;
  };
  using Entries = std::map<std::string, Entry>;

  explicit FileListing(const Workspace& workspace);

  const Entries& entries() const { return entries_; }
  /// No file that is written later has an earlier time.
  Time time() const { return time_; }
  /// Those that are new or changed since, and with no type those that have gone.
  Entries changes_since(const FileListing& earlier) const;

 private:
  Entries entries_;
  Time time_;
};

/// A file's content or a link's target. It is empty for anything else.
std::string content_of(const Workspace& workspace, const std::string& path, const FileListing::Entry& entry);

/// Nothing when the changes are too large to keep, or can't be made again by writing files.
std::optional<std::string> pack_changes(const Workspace& workspace, const FileListing& before,
                                        const FileListing::Entries& changes);

/// Makes those changes in a workspace that is as the first one was before. Throws FarmFault if it can't.
void unpack_changes(const Workspace& workspace, std::string_view packed);

/// Notes which of the source's files are opened. The kernel tells, so it sees the programs that the tracer can't.
class SourceReads {
 public:
  SourceReads(const Workspace& workspace, const FileListing& listing);

  /// Nothing when one may have been missed.
  std::optional<std::set<std::string>> take();

 private:
  os::Descriptor events_;
  std::map<int, std::string> folders_;
};

}  // namespace cufarm::worker
