#include "worker/kernels/names.hpp"

#include <re2/re2.h>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cufarm::worker {
namespace {

/// With RDC, nvcc puts the module's id, after its length, before a name with internal linkage.
std::string without_module(const std::string& symbol) {
  static const RE2 prefix(R"(__nv_static_(\d{1,4})_)");
  re2::StringPiece rest(symbol);
  std::size_t length = 0;
  return RE2::Consume(&rest, prefix, &length) && length < rest.size() ? std::string(rest.substr(length + 1)) : symbol;
}

/// Thrust, CUB and nvcc have namespaces that are named after their version, the SM or the file.
std::string without_chance_namespaces(std::string name) {
  static const RE2 spaces(R"(\b(?:(?:THRUST|CUB|_V)_\d{6}|_INTERNAL)\w*::)");
  RE2::GlobalReplace(&name, spaces, "");
  return name;
}

}  // namespace

void KernelNames::learn(const Workspace& workspace, const std::set<std::string>& symbols) {
  std::vector<std::string> unknown;
  std::string input;
  for (const auto& symbol : symbols) {
    if (!names_.contains(symbol)) input += without_module(unknown.emplace_back(symbol)) + '\n';
  }
  if (unknown.empty()) return;
  // In the sandbox, since a name is untrusted. The C++ runtime's own demangler refuses those over 1,024 bytes.
  const os::TempDir folder(workspace.context().worker.scratch, "names-");
  os::write_file(folder.path() / "symbols", input);
  const auto file = kFarmFolder / "symbols";
  const auto ended = workspace.sandbox().run(
      {.mounts = {{folder.path() / "symbols", file}}},
      {.argv = {"/bin/sh", "-c", R"(exec c++filt --no-recursion-limit <"$0")", workspace.seen(file)},
       .cwd = "/",
       .env = {{"PATH", "/usr/bin:/bin"}}},
      std::chrono::minutes(5));
  const auto lines = text::lines(ended.output);
  const bool worked = ended.code == 0 && !ended.limit && lines.size() == unknown.size();
  if (!worked)
    throw FarmFault("c++filt can't demangle the kernels' names: " +
                    ended.limit.value_or(text::shortened(ended.output, 200)));
  for (std::size_t i = 0; i < unknown.size(); ++i)
    names_[unknown[i]] = without_chance_namespaces(std::string(lines[i]));
}

}  // namespace cufarm::worker
