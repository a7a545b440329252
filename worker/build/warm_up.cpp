#include "worker/build/warm_up.hpp"

#include <spdlog/spdlog.h>

#include "common/os/process.hpp"

namespace cufarm::worker {

std::jthread warm_up(const BuildContext& context, const BuildSpec& spec, const std::optional<CompilerDigests>& digests,
                     std::vector<Sm> secondaries, const std::string& build) {
  if (!digests || !context.cache->scope() || spec.parallel < 2 || spec.online || !spec.settings.fetch.empty())
    return {};
  return std::jthread([&, secondaries = std::move(secondaries)](const std::stop_token& done) {
    // A build that is in the cache ends sooner, and needs no help.
    os::pause(done, std::chrono::milliseconds(500));
    if (done.stop_requested()) return;
    try {
      auto own = context;
      own.stop = done;
      const Workspace workspace(own);
      if (spec.downloads) workspace.replace_with(*spec.downloads);
      const BuildSandbox sandbox(workspace, spec, digests, build);
      sandbox.journal->share_with(secondaries);
      sandbox.journal->expect_races();
      const auto recipe = build_system(spec.settings.system).recipe(recipe_inputs(workspace, spec));
      sandbox.run("(:\n" + recipe.configure + "\n) || exit\n" + recipe.warm_up,
                  std::chrono::steady_clock::now() + context.worker.limits.time);
    } catch (const std::exception& error) {
      spdlog::debug("A build goes on without its warm-up: {}", error.what());
    }
  });
}

}  // namespace cufarm::worker
