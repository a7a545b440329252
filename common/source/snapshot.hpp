#pragma once

#include <ctime>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/detect.hpp"
#include "common/os/address_rules.hpp"
#include "common/os/files.hpp"

// A snapshot is a source tree packed into one archive. The same files give the same bytes, wherever they came from.
// It also holds git's history and which files are newer, but only where a build would notice them.
// Input that can't be used throws BadInput, and leaves no `output` behind. The input itself is never written to.
// A full disk, a fault of the network or a requested stop throws FarmFault.

namespace cufarm::source {

struct Snapshot {
  std::string id;                     ///< the SHA-256 of the archive
  std::vector<std::string> files;     ///< sorted paths below the root
  std::optional<std::string> config;  ///< the text of the root's cufarm.toml
  std::optional<std::string> commit;
  std::vector<std::string> extensions;  ///< the folders whose setup.py or pyproject.toml builds a PyTorch extension
  Includes includes;
  std::optional<std::string> parent;  ///< of `commit`, unless that is a merge
};

/// For HTTP. It reaches git through its environment, and is sent only to URLs that start with `scope`.
struct GitLogin {
  std::string scope;
  std::string user;
  std::string password;
};

struct GitSource {
  std::string url;
  std::optional<std::string> ref;  ///< a branch, tag or commit; by default the remote's HEAD
  bool allow_local = false;        ///< whether it may use this machine's repositories, SSH keys and credentials
  std::optional<GitLogin> login;
  std::stop_token stop;
  /// They apply to redirects and submodules too. Without them git goes wherever it is sent, as for a user's own clone.
  std::optional<os::AddressRules> rules;
  std::optional<std::string> branch;  ///< where `ref` is a commit: the branch, in full, that a checkout of it is on
  std::string forge;   ///< the URL before a repository's path, if that is longer than the origin of `url`
  std::string config;  ///< a cufarm.toml that replaces the source's own: its commands may run git too
};

/// Uncommitted edits count, and a repository's ignored files don't. It has a commit only when nothing differs from
/// that commit. `config` is as in GitSource.
Snapshot pack_folder(const fs::path& folder, const fs::path& output, const std::stop_token& stop = {},
                     std::string_view config = {});

/// Takes tar and zip archives. A single top folder is the root. Packing a snapshot gives that snapshot again.
Snapshot pack_archive(const fs::path& archive, const fs::path& output, const std::stop_token& stop = {});

/// Includes submodules.
Snapshot pack_git(const GitSource& source, const fs::path& output);

/// The commit that the source's ref, which is given in full, is at now. Nothing when there is no such ref.
/// Git runs in the folder `scratch`, and writes nothing there.
std::optional<std::string> remote_commit(const GitSource& source, const fs::path& scratch);

/// Writes a snapshot's files into `folder`, dated so that make rebuilds what it should, and its `.git` folders.
/// Runs no program. Throws FarmFault.
void unpack(const fs::path& snapshot, const fs::path& folder);

/// Whether a file with this modification time is still as `unpack` wrote it.
bool is_as_unpacked(std::time_t modified);

/// A file of a snapshot, or one of several pieces of a large one.
struct Content {
  std::string path;
  std::string_view bytes;  ///< of a link, its target
  bool is_link = false;
};

/// Reads a snapshot's files in their order, without git's history, and writes nothing. Throws FarmFault.
void read_contents(const fs::path& snapshot, const std::function<void(const Content&)>& take);

}  // namespace cufarm::source
