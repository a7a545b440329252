#include "worker/install/conda.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/os/process.hpp"
#include "common/text.hpp"
#include "proto/json.hpp"

namespace cufarm::worker::conda {
namespace {

/// A conda prefix can't be moved, so it is made in place. This file says that it is whole, and where.
constexpr std::string_view kFinishedMark = ".cufarm-installed";
constexpr std::size_t kLongestMessage = 4000;

fs::path package_manager() {
  for (const auto* name : {"micromamba", "mamba", "conda"}) {
    if (auto program = os::find_program(name)) return *program;
  }
  throw FarmFault("installing from conda-forge needs micromamba, mamba or conda on the PATH");
}

os::Command command_for(std::vector<std::string> argv, const Request& request) {
  argv.insert(argv.begin(), package_manager());
  argv.insert(argv.end(), {"--yes", "--prefix", request.prefix, "--override-channels", "--channel", "conda-forge"});
  argv.insert(argv.end(), request.packages.begin(), request.packages.end());
  auto variables = os::environment();
  variables.erase("CUFARM_TOKEN");
  for (const auto& [name, value] : request.variables) variables[name] = value;
  return {
      .argv = std::move(argv), .env = std::move(variables), .time_limit = std::chrono::hours(2), .stop = request.stop};
}

/// Of the packed packages that a dry run would install. conda gives sizes only for those that it must download.
std::string size_words(std::vector<std::string> argv, const Request& request) try {
  argv.insert(argv.end(), {"--dry-run", "--json"});
  auto command = command_for(std::move(argv), request);
  command.merge_errors = false;
  const auto actions = proto::parse_json(os::run(std::move(command)).output).at("actions");
  double most = 0;
  for (const auto* step : {"FETCH", "LINK"}) {
    double bytes = 0;
    const auto* packages = actions.as_object().if_contains(step);
    for (const auto& package : packages != nullptr ? packages->as_array() : boost::json::array())
      bytes += package.as_object().contains("size") ? package.at("size").to_number<double>() : 0;
    most = std::max(most, bytes);
  }
  return most == 0 ? "" : fmt::format(" ({:.{}f} MB)", std::max(most / 1e6, 0.1), most < 1e7 ? 1 : 0);
} catch (const std::exception&) {
  // The installation itself says what is wrong.
  return {};
}

void run_manager(const std::vector<std::string>& argv, const Request& request) {
  request.announce(size_words(argv, request));
  const auto exit = os::run(command_for(argv, request));
  if (exit.ok()) return;
  if (request.stop.stop_requested()) throw FarmFault("the installation was interrupted");

  for (const auto* sign : {"Could not solve", "PackagesNotFound", "Unsatisfiable"}) {
    if (const auto start = exit.output.find(sign); start != std::string::npos)
      throw Unsolvable(exit.output.substr(start));
  }
  const auto tail = exit.output.substr(exit.output.size() - std::min(exit.output.size(), kLongestMessage));
  throw FarmFault(fmt::format("{} couldn't be installed:\n{}", text::listed(request.packages), text::trim(tail)));
}

}  // namespace

bool is_ours(const fs::path& prefix) { return fs::exists(prefix / kFinishedMark); }

bool is_in_place(const fs::path& prefix) {
  const auto made_at = os::read_beneath(prefix, kFinishedMark, kLongestMessage);
  return made_at && (made_at->empty() || *made_at == prefix);
}

void create(const Request& request) {
  os::remove_tree(request.prefix);
  try {
    run_manager({"create"}, request);
  } catch (...) {
    os::remove_tree(request.prefix);
    throw;
  }
  os::publish_file(request.prefix / kFinishedMark, request.prefix.native());
}

void extend(const Request& request) { run_manager({"install", "--freeze-installed"}, request); }

std::vector<std::string> packages_in(const fs::path& prefix) {
  std::vector<std::string> packages;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(prefix / "conda-meta", error)) {
    // NAME-VERSION-BUILD.json, where only the name may hold a dash.
    auto package = entry.path().stem().string();
    if (entry.path().extension() != ".json" || std::ranges::count(package, '-') < 2) continue;
    package[package.rfind('-')] = '=';
    package[package.rfind('-')] = '=';
    packages.push_back(std::move(package));
  }
  std::ranges::sort(packages);
  return packages;
}

}  // namespace cufarm::worker::conda
