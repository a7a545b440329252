#pragma once

#include "server/api/call.hpp"

// The handlers of the route table, by file. proto/openapi.yaml says what each one does.

namespace cufarm::server::api {

// cluster.cpp
Handler get_cluster;
// dashboard.cpp
Handler get_asset, get_page, get_run_page, get_openapi;
// explain.cpp
Handler post_explain;
// farm.cpp
Handler get_health, get_gpus, get_toolkits, get_workers, get_queue, post_worker_token;
// fixes.cpp
Handler post_fix, get_patch;
// forge.cpp
Handler get_forge, patch_forge, delete_forge, post_webhook, override_gate;
// history.cpp
Handler get_comparison, get_history;
// compatibility.cpp
Handler get_compatibility;
// inspect.cpp
Handler post_inspect;
// kernels.cpp
Handler get_kernels, get_cell_kernels, get_kernel, get_kernel_changes;
// kernel_code.cpp
Handler kernel_code;
// logs.cpp
Handler get_log, get_log_lines, search_log;
// metrics.cpp
Handler get_metrics;
// projects.cpp
Handler get_projects, get_project, patch_project, get_badge;
// runs.cpp
Handler get_runs, get_run, get_build, get_report, get_events, cancel_run, retry_run;
// session.cpp
Handler get_session, sign_in, sign_out;
// submit.cpp
Handler submit_run, post_snapshot;
// work.cpp
Handler post_lease, get_snapshot, post_heartbeat, post_log, post_report, post_release;
Handler get_base, post_progress, post_wanted_toolkits;
Handler post_bundle, get_bundle, post_smoke_report, get_cache_entry, put_cache_entry;

/// Throws BadInput for a worker with another protocol, and for a request that couldn't be read back once it is stored.
proto::LeaseRequest read_lease_request(const std::string& body);

}  // namespace cufarm::server::api
