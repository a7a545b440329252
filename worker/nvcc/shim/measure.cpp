#include "worker/nvcc/shim/measure.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "worker/nvcc/resources.hpp"

namespace cufarm::shim {
namespace {

constexpr std::string_view kAllKernels = "--ignore-host-info";

/// The last, since a project may add its own after nvcc's. It takes `-o FILE` and `-arch=sm_75`.
std::string option_in(const Words& argv, std::initializer_list<std::string_view> names) {
  std::string value;
  for (std::size_t i = 1; i < argv.size(); ++i) {
    const auto name = std::string_view(argv[i]).substr(0, argv[i].find('='));
    if (std::ranges::count(names, name) == 0) continue;
    value = name.size() < argv[i].size() ? argv[i].substr(name.size() + 1) : i + 1 < argv.size() ? argv[i + 1] : "";
  }
  return value;
}

bool is_verbose(const Words& argv) {
  return std::ranges::count(argv, "-v") + std::ranges::count(argv, "--verbose") > 0;
}

Words verbose(Words argv) {
  if (!is_verbose(argv)) argv.insert(argv.begin() + 1, "-v");
  return argv;
}

void add_report(const std::string& file, const Words& argv, nvcc::ResourceReport report) {
  const auto target = option_in(argv, {"-arch", "--arch", "--gpu-name"});
  report.sm = target.substr(target.find('_') + 1);
  append_file(file, nvcc::encode(report));
}

}  // namespace

int run_ptxas(const StepRunner& ptxas, const Words& argv) {
  const auto output = option_in(argv, {"-o", "--output-file"});
  const auto reports = variable_in(environment(), kResourcesVariable);
  // A build that isn't measured can still use what a cell's has cached.
  const auto finished =
      output.empty() ? std::nullopt : ptxas.capture(verbose(argv), Capture::everything, reports.has_value());
  if (!finished) return ptxas.run(argv);
  pass_on(finished->signal);
  const auto cubin = finished->code == 0 ? read_file(output).value_or("") : "";
  if (reports && finished->code == 0) {
    auto report = nvcc::read_resources(finished->captured, cubin);
    const auto input = std::ranges::find_if(argv, [](const std::string& word) { return word.ends_with(".ptx"); });
    report.input = std::filesystem::path(input != argv.end() ? *input : output).filename();
    add_report(*reports, argv, std::move(report));
  }
  if (is_verbose(argv)) {
    print(STDERR_FILENO, finished->captured);
    return finished->code;
  }
  const bool may_be_seen = !variable_in(environment(), kPassVariable);
  if (finished->code == 0 && nvcc::is_only_verbose(finished->captured) &&
      !(may_be_seen && nvcc::records_options(cubin)))
    return 0;
  if (!cubin.empty()) std::filesystem::remove(output);
  return ptxas.run(argv);
}

int run_nvlink(const StepRunner& nvlink, const Words& argv) {
  const int code = nvlink.run(argv);
  const auto reports = variable_in(environment(), kResourcesVariable);
  const auto output = option_in(argv, {"-o"});
  if (code != 0 || !reports || !output.ends_with(".cubin")) return code;

  // A second link has the kernels that no host code launches too, as a secondary SM's does.
  const auto scratch = *reports + ".cubin." + std::to_string(::getpid());
  auto again = verbose(argv);
  std::ranges::replace(again, output, scratch);
  std::ranges::replace(again, "-o=" + output, "-o=" + scratch);
  std::erase_if(again, [](const std::string& word) {
    return word.starts_with("--register-link-binaries") || word == kAllKernels;
  });
  again.emplace_back(kAllKernels);
  auto finished = nvlink.capture(again, Capture::everything).value();
  if (finished.code != 0) {
    again.pop_back();
    finished = nvlink.capture(again, Capture::everything).value();
  }
  add_report(*reports, argv,
             finished.code == 0 ? nvcc::read_resources(finished.captured, read_file(scratch).value_or(""))
                                : nvcc::ResourceReport{.code_bytes = nvcc::kUnmeasured});
  std::filesystem::remove(scratch);
  return code;
}

}  // namespace cufarm::shim
