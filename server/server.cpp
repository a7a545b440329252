#include "server/server.hpp"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "common/os/process.hpp"
#include "server/api/call.hpp"
#include "server/api/routes.hpp"
#include "server/api/traffic.hpp"
#include "server/cluster/service.hpp"
#include "server/forge/service.hpp"
#include "server/gate/judge.hpp"
#include "server/http/drain.hpp"
#include "server/upkeep/disk_reserve.hpp"
#include "server/upkeep/sweeper.hpp"

namespace cufarm::server {
namespace {

constexpr std::chrono::milliseconds kTick{200};

os::Descriptor claim_folder(const fs::path& data) {
  auto lock = os::lock_file(data / "server.lock", false);
  if (!lock) throw FarmFault("another cufarm server is using " + data.string());
  return lock;
}

std::unique_ptr<cluster::Service> cluster_of(const cluster::ClusterContext& context) {
  return context.options.cluster ? std::make_unique<cluster::Service>(context) : nullptr;
}

void keep_time(const std::stop_token& stop, Scheduler& scheduler) {
  while (os::pause(stop, kTick)) {
    try {
      scheduler.tick();
    } catch (const std::exception& error) {
      spdlog::error("the scheduler failed, and will try again: {}", error.what());
    }
  }
}

}  // namespace

class Server::Parts {
 public:
  explicit Parts(Options options) : options_(std::move(options)) {
    if (cluster_) cluster_->start(url());
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { stop_.request_stop(); }

  std::string url() const { return listener_.url(); }
  store::Tokens& tokens() { return tokens_; }
  http::Drain& drain() { return drain_; }
  gate::PartResult part_result(store::Id run) { return server::part_result(database_, files_, run); }

 private:
  // Each part uses only those above it, so the threads at the end are the first to go.
  Options options_;
  os::Descriptor lock_{claim_folder(options_.data)};
  store::Database database_{options_.data, !options_.disposable};
  store::Files files_{fs::absolute(options_.data), options_.log_limit};
  store::Tokens tokens_{database_, options_.clock};
  Events events_;
  Scheduler scheduler_{database_, files_, events_, options_};
  std::unique_ptr<cluster::Service> cluster_ = cluster_of({options_, database_, tokens_, scheduler_});
  std::stop_source stop_;
  api::Services farm_{options_, database_, files_, tokens_, events_, scheduler_, stop_.get_token(), cluster_.get()};
  api::Traffic traffic_{options_};
  http::Drain drain_;
  http::Listener listener_{options_.listen, files_.scratch(),
                           traffic_.around(drain_.around(api::dispatcher_for(farm_))), options_.traffic};
  forge::Service forges_{{options_, database_, files_, events_, scheduler_}};
  std::jthread timekeeper_{keep_time, std::ref(scheduler_)};
  std::jthread reserve_{keep_disk_reserve, files_.scratch()};
  std::jthread sweeper_{[this](const std::stop_token& stop) {
    if (!options_.disposable) Sweeper(database_, files_, options_).keep_sweeping(stop);
  }};
};

Server::Server(Options options) try : parts_(std::make_unique<Parts>(std::move(options))) {
} catch (const fs::filesystem_error& error) {
  throw FarmFault("can't use " + error.path1().string() + ": " + error.code().message());
}

Server::~Server() = default;

std::string Server::url() const { return parts_->url(); }

void Server::drain(std::chrono::milliseconds limit, const std::stop_token& stop) { parts_->drain().run(limit, stop); }

std::string Server::mint_token(const Grant& grant) { return parts_->tokens().mint(grant); }

gate::PartResult Server::part_result(const std::string& run) { return parts_->part_result(std::stoll(run)); }

std::string Server::sign_in_url(const std::string& token, const std::string& page) const {
  return url() + page + "#token=" + token;
}

}  // namespace cufarm::server
