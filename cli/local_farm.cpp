#include "cli/local_farm.hpp"

#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "cli/follow.hpp"
#include "cli/interrupt.hpp"
#include "cli/local_worker.hpp"
#include "cli/view/terminal.hpp"

namespace cufarm::cli {
namespace {

/// Polls before it reads, because Ctrl-C doesn't interrupt a blocking read.
bool user_says_yes(const std::stop_token& stop) {
  constexpr int kPollMs = 100;
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; ::poll(&input, 1, kPollMs) <= 0;) {
    if (stop.stop_requested()) throw FarmFault("the check was interrupted");
  }
  std::string line;
  std::getline(std::cin, line);
  const auto answer = text::lower(text::trim(line));
  return answer == "y" || answer == "yes";
}

server::Options for_one_user(server::Options options, const worker::Worker& worker) {
  options.listen = "127.0.0.1:0";
  options.settle = {};
  options.disposable = true;
  options.expected_toolkits = worker.offers();
  return options;
}

}  // namespace

void NetworkConsent::require(const Config& config, const std::stop_token& stop) {
  const auto& command = config.build.fetch;
  if (command.empty() || allows_all_ || allowed_.contains(command)) return;
  const auto need = "build.fetch would run `" + printable_line(command) + "` with this machine's network";
  const bool can_ask = ::isatty(STDIN_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
  if (can_ask) write(stderr, need + ".\nAllow it? [y/N] ");
  if (!can_ask || !user_says_yes(stop)) throw BadInput(need + ": if you trust the source, pass --allow-network");
  allowed_.insert(command);
}

LocalFarm::LocalFarm(const MatrixSettings& matrix, const worker::WorkerOptions& worker, server::Options server)
    : idle_(worker_for(matrix, worker)),
      server_(for_one_user(std::move(server), *idle_)),
      client_(server_.url(), server_.mint_token({.role = server::Role::admin, .name = "check"})) {}

Run LocalFarm::finish(const std::string& id) {
  const auto stop = [this] { give_up_.request_stop(); };
  const std::stop_callback on_interrupt(interruption(), stop);
  if (idle_) working_.emplace(std::move(idle_), server_, stop);
  // A run is planned as it is submitted, unless this machine lacks a toolkit for it.
  if (const auto run = client_.run(id); !run.cells.empty() || !run.shipped.empty() || run.finished_at) {
    if (auto ended = follow(client_, id, give_up_.get_token(), true)) return std::move(*ended);
    working_.reset();
  }
  if (client_.run(id).state != RunState::done) client_.cancel(id);
  return client_.run(id);
}

}  // namespace cufarm::cli
