#include "worker/smoke/test_runner.hpp"

#include "common/smoke/sanitizer.hpp"
#include "common/text.hpp"

namespace cufarm::worker {
namespace {

constexpr std::size_t kLargestReport = std::size_t{64} << 20;
constexpr const char* kPytestReport = "tmp/pytest-junit.xml";
/// For a runner to write its report, once it is told to stop.
constexpr int kGraceSeconds = 5;

/// Meson reports the test in which it was stopped as an error. CTest and pytest leave it out.
void mark_interrupted(smoke::ProcessResult& ending) {
  ending.timed_out = true;
  for (auto& each : ending.cases) {
    if (text::contains(each.output, "Test was interrupted")) each.ending = smoke::TestCase::Ending::timed_out;
  }
}

}  // namespace

smoke::ProcessResult run_test(const GpuSandbox& gpu, const Manifest& manifest, os::Environment env,
                              const SmokeTest& test) {
  const fs::path folder = manifest.test_folder;
  const std::array<fs::path, 2> reports{kPytestReport, folder / "meson-logs/testlog.junit.xml"};
  const bool writes_numbers = test.drift && !test.drift->file.empty();

  // What an earlier test or the source left must not pass for this one's. The sandbox keeps links from leading out.
  std::vector<std::string> clear{"rm", "-f", "--", gpu.seen(reports[0]), gpu.seen(reports[1])};
  if (writes_numbers) clear.push_back(test.drift->file);
  GpuSandbox::Launch launch{.argv = {"/bin/sh", "-c", text::shell_line(clear) + R"(; exec "$@")", "sh"},
                            .time_limit = std::chrono::seconds(test.timeout + (test.found ? 2 * kGraceSeconds : 0)),
                            .cwd = "/" / folder,
                            .env = std::move(env)};
  launch.env["PYTEST_ADDOPTS"] +=
      " -o junit_logging=out-err " + text::shell_line(std::vector{"--junitxml=" + gpu.seen(kPytestReport)});
  auto& argv = launch.argv;
  if (test.found)
    argv.insert(argv.end(),
                {"timeout", "-s", "INT", "-k", std::to_string(kGraceSeconds), std::to_string(test.timeout)});
  if (test.sanitizer) {
    argv.push_back(gpu.sanitizer());
    std::ranges::move(smoke::sanitizer_options(*test.sanitizer), std::back_inserter(argv));
  }
  argv.insert(argv.end(), {"/bin/sh", "-ec", test.command});

  auto ending = gpu.run(std::move(launch));
  ending.cases = smoke::read_ctest_output(ending.output);
  // Where CTest starts pytest, the report has only its last run.
  for (const auto& report : reports) {
    if (ending.cases.empty())
      ending.cases = smoke::read_junit(os::read_beneath(gpu.root(), report, kLargestReport).value_or(""));
  }
  if (test.found && ending.code != 0 && ending.duration_ms >= std::int64_t{1000} * test.timeout)
    mark_interrupted(ending);
  if (writes_numbers)
    ending.numbers_file =
        text::decode(os::read_beneath(gpu.root(), folder / test.drift->file, kLargestReport).value_or(""));
  return ending;
}

}  // namespace cufarm::worker
