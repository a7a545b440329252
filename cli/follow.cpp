#include "cli/follow.hpp"

#include <algorithm>

#include <utility>
#include "cli/interrupt.hpp"
#include "cli/view/progress.hpp"
#include "common/os/environment.hpp"
#include "common/os/process.hpp"
#include "common/report/wording.hpp"
#include "proto/json.hpp"

namespace cufarm::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kLongestOutage = 5min;

/// Short at first, for runs that end at once. It grows with the time waited and with the last request's duration.
std::chrono::milliseconds poll_interval(Clock::duration waited, Clock::duration last_request) {
  const auto by_age = std::clamp<Clock::duration>(waited / 50, 4ms, 1s);
  return std::chrono::duration_cast<std::chrono::milliseconds>(
      std::max(by_age, std::min<Clock::duration>(last_request * 10, std::min<Clock::duration>(waited / 10, 5s))));
}

/// `cufarm ACTION ID ...` for this server, as a line to paste.
std::string command_line(const Remote& remote, std::vector<std::string> words) {
  words.insert(words.begin(), "cufarm");
  if (os::variable("CUFARM_SERVER") != remote.url) words.insert(words.end(), {"--server", remote.url});
  return text::shell_line(words);
}

}  // namespace

std::optional<Run> follow(const proto::Client& client, const std::string& id, const std::stop_token& stop,
                          bool with_fix) {
  Progress progress;
  const auto started = Clock::now();
  std::optional<Clock::time_point> answered;
  int trials = 0;
  for (auto interval = 0ms; os::pause(stop, interval);) {
    const auto asked = Clock::now();
    try {
      auto run = client.run(id);
      const bool awaits_gate = run.gate_details && !run.gate;
      const bool awaits_fix = with_fix && run.fix && run.fix->state == FixState::pending;
      if (run.state == RunState::cancelled || (run.state == RunState::done && !awaits_gate && !awaits_fix)) return run;
      answered = Clock::now();
      if (run.state == RunState::done && awaits_fix) {
        if (std::exchange(trials, run.fix->trials) != run.fix->trials)
          progress.show_waiting("Building with edits, trial " + std::to_string(run.fix->trials));
        if (run.fix->run) progress.show(client.run(*run.fix->run));
      } else if (run.state == RunState::done) {
        progress.show_waiting("Waiting for the base's run");
      } else {
        progress.show(run);
      }
      interval = poll_interval(asked - started, *answered - asked);
    } catch (const FarmFault&) {
      if (stop.stop_requested()) break;
      if (!answered || asked - *answered > kLongestOutage) throw;
      progress.show_waiting("The server doesn't answer. Trying again");
      interval = 1s;
    }
  }
  return std::nullopt;
}

void RunWatcher::declare(Command& command) {
  remote.declare(command);
  command.flag("--wait", wait, "Wait for the run's end, and exit by its gate, or else its verdict");
  output.declare(command);
  output.declare_patch(command);
}

ExitStatus RunWatcher::show(const std::string& id) const {
  const auto stop = interruption();
  const auto client = remote.client(stop);
  const auto finish = [&](bool awaits_fix) {
    auto run = follow(client, id, stop, awaits_fix);
    if (!run) throw FarmFault("run " + id + " goes on. `" + command_line(remote, {"cancel", id}) + "` ends it");
    return std::move(*run);
  };
  const auto run = waits() ? output.with_patch(client, finish(with_fix), [&] { return finish(true); }) : client.run(id);
  const auto url = remote.url + "/runs/" + id;
  output.show(run, [&](const std::string& key) { return command_line(remote, {"log", id, key}); }, url);
  if (!output.json) write(stdout, printable_line(url) + "\n");
  return waits() ? exit_status_of(run) : ExitStatus::pass;
}

std::vector<std::string> builds_named(const Run& run, const std::string& pattern) {
  const auto parts = text::split(text::replace_all(pattern, "sm_", ""), ":");
  std::vector<std::string> all;
  std::vector<std::string> matches;
  for (const auto& [key, status] : report::statuses_of(run)) {
    const auto& name = all.emplace_back(key);
    if (name == pattern) return {name};
    const auto own = text::split(name, ":");
    const auto is_own = [&](const std::string& part) { return std::ranges::count(own, part) > 0; };
    if (!parts.empty() && std::ranges::all_of(parts, is_own)) matches.push_back(name);
  }
  if (all.empty()) throw BadInput("run " + run.id + " has no builds yet");
  if (matches.empty()) throw BadInput("'" + pattern + "' is none of these builds:\n  " + text::join(all, "\n  "));
  return matches;
}

}  // namespace cufarm::cli
