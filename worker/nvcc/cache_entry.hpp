#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The compile cache's entries, and how the shim asks the worker for them. See docs/cache.md.

namespace cufarm::nvcc {

/// The exit status, messages and files of one run of a compiler.
struct Effects {
  int code = 0;
  std::string output;
  std::string errors;
  std::map<std::string, std::string> files;  ///< what it left in the build's folders, by absolute path
  std::vector<std::string> programs;         ///< those of the files that are executable
  std::string headers;                       ///< the list that a header pass wrote
  std::vector<std::string> cubins;           ///< of a relocatable device pass, one for each source
  std::string stubs;                         ///< a digest of its normalized stubs; empty when it wrote none
  bool host_reads_sm = false;                ///< its host code may depend on the SM
  std::string build;                         ///< the one that ran it
  std::string resources;                     ///< the ResourceReports of its steps
};

/// Each path that a run read or looked for, with what it found there.
using Inputs = std::map<std::string, std::string>;

/// The inputs of the latest runs of one command, the newest first.
using Manifest = std::vector<Inputs>;

std::string encode(const Effects& effects);
std::optional<Effects> decode_effects(std::string_view bytes);

std::string encode(const Manifest& manifest);
/// Empty when the bytes are malformed.
Manifest decode_manifest(std::string_view bytes);

/// One connection carries one request, as a list of strings: a verb, a key, and for kPut the value with its exit
/// status and its errors. The answer is the list of the values found.
constexpr std::string_view kGet = "get";
constexpr std::string_view kGetEvery = "get-every";
constexpr std::string_view kPut = "put";
/// Its answer is one byte: kTaken while another connection that claimed the key is open.
constexpr std::string_view kClaim = "claim";
constexpr char kTaken = 't';
/// A key that starts so is a host compile's. It holds for every toolkit, since its entry lists the toolkit's files too.
constexpr std::string_view kHostKey = "host ";
constexpr std::size_t kLargestEntry = std::size_t{128} << 20;

std::string encode_list(const std::vector<std::string>& list);
/// Empty when the list is truncated, or has more items than `most`.
std::vector<std::string> decode_list(std::string_view bytes, int most = std::numeric_limits<int>::max());

}  // namespace cufarm::nvcc
