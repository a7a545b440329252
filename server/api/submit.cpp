#include <fmt/core.h>

#include <semaphore>

#include "common/os/crypto.hpp"
#include "common/source/git_url.hpp"
#include "common/source/snapshot.hpp"
#include "common/source/tree.hpp"
#include "common/source/work_tree.hpp"
#include "server/api/access.hpp"
#include "server/api/handlers.hpp"
#include "server/api/project_choice.hpp"
#include "server/api/submission.hpp"
#include "server/base/refusal.hpp"
#include "server/forge/location.hpp"
#include "server/gate/terms.hpp"
#include "server/store/fixes.hpp"
#include "server/store/forges.hpp"
#include "server/store/tokens.hpp"

namespace cufarm::server::api {
namespace {

/// Each fetch holds a thread of the listener's slow pool, which has 8. The rest stay free for uploads and logs.
constexpr int kMostFetches = 6;

/// Permission to fetch from another machine, held until the object is destroyed.
class FetchPermit {
 public:
  FetchPermit() : granted_(free_.try_acquire()) {}
  FetchPermit(const FetchPermit&) = delete;
  FetchPermit& operator=(const FetchPermit&) = delete;
  ~FetchPermit() {
    if (granted_) free_.release();
  }

  bool granted() const { return granted_; }

 private:
  static inline std::counting_semaphore<kMostFetches> free_{kMostFetches};
  bool granted_;
};

bool fetches(const SubmitRequest& request) {
  const auto& submission = request.submission;
  const bool is_remote = !submission.repo || !is_on_server(*submission.repo);
  return is_remote && (!request.has_archive || (submission.base && !submission.base_snapshot));
}

http::Response too_many_fetches() {
  auto response = http::problem(
      503, fmt::format("the server is already fetching {} repositories: try again soon, or upload the source",
                       kMostFetches));
  response.headers["Retry-After"] = "30";
  return response;
}

/// How the server fetches a repository that the caller names for `project`. The fetch ends if the caller hangs up.
/// It may reach public addresses, those that the operator allows, and the project's own forge. A caller who acts for
/// the operator may also use the server's files and logins, and the host that `url` itself names.
source::GitSource repository_for(const Call& call, const std::string& project, const std::string& url,
                                 const std::optional<std::string>& ref) {
  const bool for_operator = call.caller && call.caller->acts_for_operator();
  os::AddressRules rules{.allowed = call.farm.options.allowed_addresses};
  const auto transport = source::transport_of(url);
  if (for_operator && (transport == source::Transport::anonymous || transport == source::Transport::ssh)) {
    const auto site = os::Endpoint::of(url);
    // A repository's submodules often name its host by the other protocol.
    rules.vouched = {site, {site.host, 22}, {site.host, 443}};
  }
  const auto forge = call.read([&](store::Connection& db) { return store::find_forge(db, project); });
  if (forge && !forge->repo.empty()) rules.vouched.push_back(os::Endpoint::of(forge->repo));
  return {.url = url, .ref = ref, .allow_local = for_operator, .stop = call.request.abandoned, .rules = rules};
}

source::Snapshot pack_repo(const Call& call, const std::string& project, const proto::Submission& submission,
                           const fs::path& output) {
  const auto& repo = *submission.repo;
  const auto& stop = call.farm.stop;
  if (is_on_server(repo)) {
    if (!call.caller->acts_for_operator()) {
      throw Refusal(Refusal::forbidden,
                    fmt::format("'{}' is a path on the server, which only a trusted token for all projects may name: "
                                "give an https URL, or upload the source",
                                repo));
    }
    std::error_code unreadable;
    const auto kind = fs::status(repo, unreadable);
    if (fs::is_regular_file(kind)) return source::pack_archive(repo, output, stop);
    if (fs::is_directory(kind) && !submission.ref && !source::is_bare_repository(repo)) {
      return source::pack_folder(repo, output, stop, submission.config.value_or(""));
    }
    if (!fs::exists(kind) && !repo.starts_with("file:")) throw BadInput(fmt::format("the server has no '{}'", repo));
  }
  auto source = repository_for(call, project, repo, submission.ref);
  source.config = submission.config.value_or("");
  return source::pack_git(source, output);
}

source::Snapshot pack_upload(const Call& call, const SubmitRequest& asked, const fs::path& output) {
  const auto& upload = call.request.upload;
  if (!asked.is_one_source()) return source::pack_archive(upload, output, call.farm.stop);
  const auto name = fs::path(asked.filename).filename().string();
  check_label("filename", name);
  return source::pack({{name, {.store = upload, .size = fs::file_size(upload)}}}, output, call.farm.stop);
}

/// One token's runs of one ref share their cache entries. A run with a base is a pull request, and the same token may
/// submit other people's under the same label, so it shares only with runs of the same source.
std::string cache_namespace_of(const Call& call, const store::Origin& origin) {
  const auto credential = token_of(call.request);
  const std::vector<std::optional<std::string>> parts{credential, origin.repo, origin.ref,
                                                      origin.base ? origin.snapshot : ""};
  return os::sha256(proto::encode(parts));
}

source::Snapshot pack_uploaded_base(const Call& call, const proto::Submission& submission, const fs::path& file) {
  const auto blob = call.farm.files.find_blob(*submission.base_snapshot);
  const auto scope = call.scope();
  const auto is_in_scope = [&](store::Connection& db) {
    return !scope || store::has_scoped_snapshot(db, *scope, *submission.base_snapshot);
  };
  if (!blob || !call.read(is_in_scope))
    throw BadInput("'base_snapshot' must be an id that POST /api/v1/snapshots gave");
  auto snapshot = source::pack_archive(*blob, file, call.farm.stop);
  snapshot.commit = submission.base_commit;
  return snapshot;
}

/// Packs the submission's base into `file`, and returns the terms of its gate. `spec` takes the base's config, unless
/// the submission has one.
store::GateTerms gate_against_base(const Call& call, const proto::Submission& submission, const std::string& project,
                                   const source::Snapshot& change, const fs::path& file, RunSpec& spec) {
  auto forge = call.read([&](store::Connection& db) { return store::find_forge(db, project); });
  store::GateTerms terms{.policy = forge ? forge->policy : Policy::no_regressions,
                         .base = *submission.base,
                         .base_trusted = call.caller->is_trusted()};
  const auto fetch = [&](source::GitSource source) {
    source.config = submission.config.value_or("");
    return source::pack_git(source, file);
  };
  source::Snapshot base;
  if (submission.base_snapshot) {
    base = pack_uploaded_base(call, submission, file);
  } else if (submission.repo) {
    base = fetch(repository_for(call, project, *submission.repo, terms.base));
  } else if (forge) {
    // A build command in the submitter's config could print the private repository into a log.
    if ((submission.config || !submission.build.empty()) && !terms.base_trusted) {
      throw BadInput(
          "only a trusted token may give 'config' or 'build' for a base that comes from the connected repository");
    }
    // The submitter may name any ref, a fork's too, so its submodules don't get the token.
    const forge::Client client(*forge, call.farm.options, call.request.abandoned);
    forge::locate(call.farm.database, client, *forge, call.now());
    base = fetch(client.git_source(terms.base, terms.base_trusted));
  } else {
    throw BadInput(
        fmt::format("there is no repository to get the base '{}' from: give 'repo' or 'base_snapshot', "
                    "or connect the project to its forge",
                    terms.base));
  }
  terms.base_commit = base.commit;
  if (!submission.config) spec = spec.with_config(base.config.value_or(""), kBaseConfig);
  set_terms(terms, spec, change, base);
  return terms;
}

}  // namespace

http::Response submit_run(const Call& call) {
  auto asked = read_submission(call.request);
  if (!asked.submission.project) asked.submission.project = call.scope();
  const auto& submission = asked.submission;
  const bool has_archive = asked.has_archive;
  store::Origin origin{.project = choose_project(call.farm.database, asked),
                       .ref = submission.ref,
                       .base = submission.base,
                       .trusted = call.caller->is_trusted(),
                       .submitter = call.caller->name};
  if (submission.repo) origin.repo = source::without_credentials(*submission.repo);
  check_project_name(origin.project);
  require_project(*call.caller, origin.project);
  check_label("ref", submission.ref);
  check_label("commit", submission.commit);
  check_label("parent", submission.parent);
  check_label("base", submission.base);
  check_label("base_commit", submission.base_commit);
  if (submission.base_snapshot && !submission.base) throw BadInput("'base_snapshot' needs 'base', which names it");
  if (!has_archive && submission.commit)
    throw BadInput("'commit' labels an archive: to build a commit, give it as 'ref'");

  // Made now, so that a misspelling is refused before a long fetch.
  RunSpec spec({.config = submission.config.value_or(""),
                .matrix = submission.matrix,
                .overrides = submission.build,
                .shipped = submission.shipped,
                .share = submission.share,
                .cache = submission.cache});

  std::optional<FetchPermit> permit;
  if (fetches(asked) && !permit.emplace().granted()) return too_many_fetches();

  const auto packed = call.request.upload.parent_path() / "snapshot";
  const auto snapshot =
      has_archive ? pack_upload(call, asked, packed) : pack_repo(call, origin.project, submission, packed);
  origin.snapshot = snapshot.id;
  origin.commit = has_archive ? submission.commit : snapshot.commit;
  origin.parent = has_archive ? submission.parent : snapshot.parent;
  if (!has_archive && is_on_server(*submission.repo)) {
    origin.ref = source::ref_label(*submission.repo, submission.ref, snapshot, call.farm.stop);
  }
  origin.cache_namespace = cache_namespace_of(call, origin);
  const auto base = packed.parent_path() / "base";
  std::optional<store::GateTerms> terms;
  if (submission.base) {
    terms = gate_against_base(call, submission, origin.project, snapshot, base, spec);
    call.farm.files.add_blob(base);
  } else {
    if (!submission.config) spec = spec.with_config(snapshot.config.value_or(""));
    spec.detect(snapshot);
  }

  const auto run = call.farm.scheduler.submit(origin, spec, packed, terms ? &*terms : nullptr);
  if (submission.fix) call.write([&](store::Connection& db) { store::request_fix(db, run, {}); });
  const auto id = std::to_string(run);
  auto response = json(proto::to_json(proto::Accepted{id, call.request.origin() + "/runs/" + id}));
  response.status = 202;
  response.headers["Location"] = "/api/v1/runs/" + id;
  return response;
}

http::Response post_snapshot(const Call& call) {
  const auto file = call.request.upload.parent_path() / "snapshot";
  source::pack_archive(call.request.upload, file, call.farm.stop);
  const auto id = call.farm.files.add_blob(file);
  if (const auto scope = call.scope()) {
    call.write([&](store::Connection& db) { store::add_scoped_snapshot(db, *scope, id, call.now()); });
  }
  auto response = json(proto::to_json(proto::StoredSnapshot{id}));
  response.status = 201;
  return response;
}

}  // namespace cufarm::server::api
