#include "worker/build/calls.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <string>

namespace cufarm::worker {
namespace {

/// What follows a file's name where a compiler reports an error in it.
constexpr auto kErrorAtLine = R"((?:\(\d+\)|:\d+(?::\d+)?): (?:catastrophic |fatal )?error)";

/// Whether the file is named like a configure script's test program, rather than like a generated source.
bool is_scratch_test(const fs::path& source) {
  static const RE2 word(
      R"((?i)(^|[\W_])(conftest|test|has|have|probe|check|try|detect|dummy|empty|temp|tmp)($|[\W\d_]))");
  return RE2::PartialMatch(source.stem().native(), word) || source.parent_path().filename() == "tmp";
}

/// Whether the shell branches on the call's status, as in `if nvcc ...; then` or `nvcc ... && echo yes`. That is a
/// feature test if the source is named like one, or if the branch names this source and discards its messages. A loop
/// that reports on each of the project's sources is neither.
bool is_condition(const CompilerCall& call) {
  static const RE2 test_name(R"((?i)(?:^|[\W_])(?:conftest|has|have|probe|detect|try)(?:$|[\W\d_])|^check)");
  const auto& source = call.sources.front();
  const bool named_so = RE2::PartialMatch(source.stem().native(), test_name);
  if (!named_so && !call.quiet) return false;
  const auto command = named_so ? "(?i:nvcc)" : RE2::QuoteMeta(source.filename().native());
  const RE2 branch(
      R"((?m)(?:^|[\s;({])(?:el)?if\s[^;\n]*)" + command + "|" + command + R"([^;|\n]*&&\s*(?:echo|printf|\w+=))",
      RE2::Latin1);
  return RE2::PartialMatch(call.caller, branch);
}

}  // namespace

void excuse_handled_failures(std::vector<CompilerCall>& calls,
                             const std::function<bool(const fs::path&)>& is_submitted) {
  for (auto call = calls.begin(); call != calls.end(); ++call) {
    if (!call->failed()) continue;
    const auto& output = call->options.output;
    const bool retried = std::any_of(call + 1, calls.end(), [&](const CompilerCall& later) {
      return later.code == 0 && !later.probe && later.sources == call->sources && later.cwd == call->cwd &&
             later.options.purpose == call->options.purpose;
    });
    const auto is_test = [&](const fs::path& source) {
      return is_submitted(source) ? output == "/dev/null" && is_scratch_test(source)
                                  : output == "/dev/null" || is_scratch_test(source);
    };
    const bool tests = !call->sources.empty() && std::ranges::all_of(call->sources, is_test);
    // make goes on without the dependencies that it couldn't list, and the compile itself then shows any error.
    const bool only_read = call->step == CompilerCall::Step::other && !call->sources.empty();
    const bool branches = !call->sources.empty() && is_condition(*call);
    call->probe = retried || tests || only_read || branches;
  }
}

bool toolchain_worked(std::span<const CompilerCall> calls) {
  // The toolkit's own headers come first, so a first error in the project's files shows that those compiled.
  static const RE2 first_error(std::string("(?m)^(.*?)") + kErrorAtLine);
  static const RE2 late_error(R"((?m)^(?:ptxas |nvlink |nvcc fatal +: (?:Unsupported gpu|Value|Unknown option)))");
  return std::ranges::any_of(calls, [](const CompilerCall& call) {
    if (call.step != CompilerCall::Step::compile) return false;
    std::string file;
    if (RE2::PartialMatch(call.errors, first_error, &file))
      return !file.starts_with('<') && (!file.starts_with('/') || file.starts_with("/src/"));
    return call.code == 0 || RE2::PartialMatch(call.errors, late_error);
  });
}

bool all_have_result(const std::vector<CompilerCall>& calls, Sm secondary) {
  return std::ranges::all_of(calls,
                             [&](const CompilerCall& call) { return call.sm_results.contains(secondary.name()); });
}

}  // namespace cufarm::worker
