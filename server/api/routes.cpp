#include "server/api/routes.hpp"

#include <fmt/core.h>

#include <utility>

#include "proto/client.hpp"
#include "server/api/handlers.hpp"
#include "server/api/redaction.hpp"
#include "server/api/route_pattern.hpp"
#include "server/base/refusal.hpp"
#include "server/http/rate_limiter.hpp"

namespace cufarm::server::api {
namespace {

using Parameters = std::map<std::string, std::string>;

struct RouteEntry {
  Route route;
  RoutePattern pattern;
};

/// Checks the token again each time a waiting request resumes, since it may have been revoked.
http::Response recheck_access(http::Response response, store::Tokens& tokens, const http::Request& request,
                              Access access) {
  if (response.status != http::Response::kNotYet || !response.wait) return response;
  response.wait->resume = [&tokens, &request, access, resume = std::move(response.wait->resume)](bool woken) {
    require(access, identify(tokens, request));
    return recheck_access(resume(woken), tokens, request, access);
  };
  return response;
}

http::Admission wrong_method(const http::Request& head, const std::vector<std::string>& allowed) {
  auto detail = fmt::format("{} takes {}, not {}", head.path, text::listed(allowed, "or"), head.method);
  return {.handler = [detail = std::move(detail), allow = text::join(allowed, ", ")](const http::Request&) {
    auto response = http::problem(405, detail);
    response.headers["Allow"] = allow;
    return response;
  }};
}

[[noreturn]] void refuse_rate(std::string_view who, int rate) {
  throw Refusal(Refusal::too_many_requests,
                fmt::format("too many requests: {} may make {} a second. Try again soon", who, rate));
}

class Router {
 public:
  explicit Router(const Services& farm) : farm_(farm), limits_(farm.options.traffic) {
    for (const auto& route : routes(farm.options)) table_.push_back({route, RoutePattern(route.pattern)});
  }

  http::Admission admit(const http::Request& head) {
    const auto caller = count_caller(head);
    const auto method = head.method == "HEAD" ? "GET" : head.method;
    std::vector<std::string> allowed;
    for (const auto& entry : table_) {
      if (!entry.pattern.matches(head.segments)) continue;
      if (entry.route.method == method)
        return admit_to(entry.route, entry.pattern.parameters(head.segments), head, caller);
      allowed.emplace_back(entry.route.method);
    }
    if (!allowed.empty()) return wrong_method(head, allowed);

    const auto top = head.segments.empty() ? "" : head.segments.front();
    if (top == "api" || method != "GET") {
      throw Refusal(Refusal::not_found,
                    fmt::format("there is no route {} {}: see /api/v1/openapi.yaml", head.method, head.path));
    }
    return admit_to({.access = Access::anyone, .handler = top == "assets" ? get_asset : get_page}, {}, head, caller);
  }

 private:
  /// A wrong token counts against its address, so guessing uses up nobody else's rate.
  std::optional<Grant> count_caller(const http::Request& head) {
    const auto now = std::chrono::steady_clock::now();
    const auto token = token_of(head).value_or("");
    if (auto caller = token.empty() ? std::nullopt : farm_.tokens.find(token)) {
      if (!tokens_.admit(token, now)) refuse_rate("one token", limits_.token_rate);
      return caller;
    }
    if (!anonymous_.admit(head.client, now)) refuse_rate("one address without a valid token", limits_.anonymous_rate);
    return identify(farm_.tokens, head);
  }

  http::Admission admit_to(const Route& route, Parameters parameters, const http::Request& head,
                           const std::optional<Grant>& caller) const {
    guard_cross_site(head, caller.has_value());
    require(route.access, caller);
    if (caller) require_scope(route.access, route.pattern, parameters, *caller);
    return {route.intake,
            [&farm = farm_, route, parameters = std::move(parameters), caller](const http::Request& request) {
              // Only JSON routes hold a body in memory that is larger than a log's chunk.
              if (request.body.size() > proto::kLargestLogChunk) check_json_values(request.body);
              const Call call{farm, request, parameters, caller};
              auto response = route.handler(call);
              if (route.access == Access::project || parameters.contains("run")) {
                response = redacted(call, std::move(response));
              }
              return recheck_access(std::move(response), farm.tokens, request, route.access);
            },
            caller.has_value()};
  }

  const Services& farm_;
  const TrafficLimits& limits_;
  std::vector<RouteEntry> table_;
  http::RateLimiter tokens_{limits_.token_rate, limits_.burst};
  http::RateLimiter anonymous_{limits_.anonymous_rate, limits_.burst};
};

constexpr std::uint64_t kMiB = 1 << 20;

}  // namespace

std::vector<Route> routes(const Options& options) {
  using enum Access;
  const http::Intake source{.limit = options.upload_limit, .to_disk = true, .slow = true};
  const http::Intake entry{.limit = proto::kLargestCacheEntry, .to_disk = true};
  return {
      {"GET", "/healthz", anyone, get_health},
      {"GET", "/metrics", read, get_metrics},
      {"GET", "/runs/{run}", anyone, get_run_page},
      {"GET", "/api/v1/openapi.yaml", anyone, get_openapi},
      {"GET", "/api/v1/session", anyone, get_session},
      {"POST", "/api/v1/session", anyone, sign_in},
      {"DELETE", "/api/v1/session", anyone, sign_out},

      {"POST", "/api/v1/runs", submit, submit_run, source},
      {"POST", "/api/v1/snapshots", submit, post_snapshot, source},
      {"GET", "/api/v1/runs", project, get_runs},
      {"GET", "/api/v1/runs/{run}", project, get_run},
      {"POST", "/api/v1/runs/{run}/cancel", submit, cancel_run},
      {"POST", "/api/v1/runs/{run}/retry", submit, retry_run},
      {"POST", "/api/v1/runs/{run}/override", admin, override_gate},
      {"POST", "/api/v1/runs/{run}/fix", submit, post_fix},
      {"GET", "/api/v1/runs/{run}/patch", project, get_patch},
      {"GET", "/api/v1/runs/{run}/events", project, get_events},
      {"GET", "/api/v1/runs/{run}/reports/{format}", project, get_report},
      {"GET", "/api/v1/runs/{run}/compare/{base}", project, get_comparison},
      {"GET", "/api/v1/runs/{run}/cells/{key}", project, get_build},
      {"GET", "/api/v1/runs/{run}/cells/{key}/log", project, get_log},
      {"GET", "/api/v1/runs/{run}/cells/{key}/log/lines", project, get_log_lines},
      {"GET", "/api/v1/runs/{run}/cells/{key}/log/search", project, search_log},
      {"GET", "/api/v1/runs/{run}/cells/{key}/kernels", project, get_cell_kernels, {.slow = true}},
      {"GET", "/api/v1/runs/{run}/kernels", project, get_kernels, {.slow = true}},
      {"GET", "/api/v1/runs/{run}/kernel-changes", project, get_kernel_changes, {.slow = true}},
      {"GET", "/api/v1/runs/{run}/kernels/{kernel}", project, get_kernel, {.slow = true}},
      {"GET", "/api/v1/runs/{run}/kernels/{kernel}/code", project, kernel_code, {.slow = true}},
      {"POST", "/api/v1/runs/{run}/kernels/{kernel}/code", submit, kernel_code, {.slow = true}},

      {"GET", "/api/v1/projects", project, get_projects},
      {"GET", "/api/v1/projects/{project}", project, get_project},
      {"PATCH", "/api/v1/projects/{project}", admin, patch_project},
      {"GET", "/api/v1/projects/{project}/history", project, get_history},
      {"GET", "/api/v1/projects/{project}/compatibility", project, get_compatibility},
      {"GET", "/api/v1/projects/{project}/badge.svg", project, get_badge},
      {"GET", "/api/v1/projects/{project}/forge", admin, get_forge},
      {"PATCH", "/api/v1/projects/{project}/forge", admin, patch_forge, {.slow = true}},
      {"DELETE", "/api/v1/projects/{project}/forge", admin, delete_forge},
      {"POST", "/api/v1/projects/{project}/webhook", anyone, post_webhook, {.limit = 26 * kMiB}},

      {"POST", "/api/v1/explain", read, post_explain, {.limit = 64 * kMiB, .to_disk = true, .slow = true}},
      {"POST", "/api/v1/inspect", submit, post_inspect, source},
      {"GET", "/api/v1/gpus", anyone, get_gpus},
      {"GET", "/api/v1/toolkits", read, get_toolkits},
      {"GET", "/api/v1/workers", read, get_workers},
      {"POST", "/api/v1/worker-tokens", admin, post_worker_token},
      {"GET", "/api/v1/queue", read, get_queue},
      {"GET", "/api/v1/cluster", read, get_cluster},

      {"POST", "/api/v1/leases", worker, post_lease, {.limit = kMiB}},
      {"GET", "/api/v1/jobs/{job}/snapshot", worker, get_snapshot},
      {"GET", "/api/v1/jobs/{job}/base", worker, get_base},
      {"POST", "/api/v1/jobs/{job}/progress", worker, post_progress},
      {"POST", "/api/v1/wanted-toolkits", worker, post_wanted_toolkits},
      {"POST", "/api/v1/jobs/{job}/heartbeat", worker, post_heartbeat},
      {"POST", "/api/v1/jobs/{job}/logs/{key}", worker, post_log, {.limit = proto::kLargestLogChunk}},
      {"POST", "/api/v1/jobs/{job}/reports", worker, post_report, {.limit = 64 * kMiB}},
      {"POST", "/api/v1/jobs/{job}/bundles/{sha256}", worker, post_bundle, source},
      {"GET", "/api/v1/jobs/{job}/bundle", worker, get_bundle},
      {"GET", "/api/v1/jobs/{job}/cache/{entry}", worker, get_cache_entry},
      {"PUT", "/api/v1/jobs/{job}/cache/{entry}", worker, put_cache_entry, entry},
      {"POST", "/api/v1/jobs/{job}/smoke-report", worker, post_smoke_report, {.limit = 64 * kMiB}},
      {"POST", "/api/v1/jobs/{job}/release", worker, post_release},
  };
}

http::Dispatcher dispatcher_for(const Services& farm) {
  return [router = std::make_shared<Router>(farm)](const http::Request& head) { return router->admit(head); };
}

}  // namespace cufarm::server::api
