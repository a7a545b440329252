#include "worker/nvcc/shim/traced.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "worker/nvcc/normalize.hpp"
#include "worker/nvcc/passes.hpp"
#include "worker/nvcc/shim/measure.hpp"
#include "worker/tracer/recorder.hpp"

namespace cufarm::shim {
namespace {

namespace fs = std::filesystem;
using tracer::Event;

struct RunTrace {
  std::map<std::string, Event> inputs;  ///< of each path that the run did not write; a read outranks the others
  Words written;                        ///< in order
  bool replayable = true;
};

bool is_inside(std::string_view path, const std::string& folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_inside_any(const std::string& path, const Words& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return is_inside(path, folder) && is_inside(fs::path(path).lexically_normal().native(), folder);
  });
}

bool is_volatile(std::string_view path) {
  return is_inside(path, "/proc") || is_inside(path, "/sys") ||
         (is_inside(path, "/dev") && !is_inside(path, "/dev/shm"));
}

RunTrace read_trace(const std::string& folder) {
  const auto bytes = read_file(folder + tracer::kTraceFile).value_or("");
  RunTrace trace;
  std::set<std::string> written;
  for (std::size_t at = 0; at + 1 < bytes.size(); at = std::min(bytes.find('\0', at), bytes.size()) + 1) {
    const auto event = static_cast<Event>(bytes[at]);
    const std::string path = bytes.c_str() + at + 1;
    if (event == Event::killed) trace.replayable = false;
    if (event == Event::renamed) {
      // Only a file that the run itself made may go.
      trace.replayable = trace.replayable && std::erase(trace.written, path) > 0;
      continue;
    }
    if (event == Event::killed || is_volatile(path) || written.contains(path)) continue;
    const auto earlier = trace.inputs.find(path);
    const bool was_read = earlier != trace.inputs.end() && earlier->second == Event::read;
    if (event == Event::written || event == Event::unknown) {
      trace.replayable = trace.replayable && (is_inside(path, folder) || (event == Event::written && !was_read));
      trace.inputs.erase(path);
      written.insert(trace.written.emplace_back(path));
    } else if (!was_read && !is_inside(path, folder)) {
      trace.inputs[path] = event;
    }
  }
  return trace;
}

/// The content of each file that the run wrote with this ending.
Words contents_of(const RunTrace& trace, std::string_view ending) {
  Words contents;
  for (const auto& file : trace.written) {
    if (auto content = file.ends_with(ending) ? read_file(file) : std::nullopt) contents.push_back(std::move(*content));
  }
  return contents;
}

std::string digest_of_stubs(const RunTrace& trace, const std::string& sm) {
  auto ids = contents_of(trace, ".module_id");
  // One may start with another.
  std::ranges::sort(ids, std::greater(), &std::string::size);
  auto stubs = contents_of(trace, ".stub.c");
  for (auto& stub : stubs) stub = nvcc::normalize_stub(std::move(stub), ids, sm);
  std::ranges::sort(stubs);
  return stubs.empty() ? "" : sha256(nvcc::encode_list(stubs));
}

bool was_traced(const RunTrace& trace, const Words& sources) {
  return std::ranges::all_of(sources, [&](const std::string& source) {
    const auto path = fs::absolute(source).native();
    const auto found = trace.inputs.find(path);
    return is_volatile(path) || (found != trace.inputs.end() && found->second != Event::seen);
  });
}

Words command_line(const nvcc::ShimConfig& config, const CompilerCommand& command, const std::string& folder) {
  Words argv{command.is_host() ? command.host_compiler : command.by_clang ? config.clang.program : config.real_nvcc};
  for (const auto& word : command.words) argv.push_back(nvcc::replaced(word, kOwnFolder, folder));
  if (command.other_cubins.empty()) return argv;
  std::string images;
  for (const auto& [sm, cubin] : command.other_cubins) {
    const auto file = (fs::path(folder) / ("other." + sm)).native();
    append_file(file, cubin);
    images.append("--image3=kind=elf,sm=").append(sm).append(",file=").append(file) += '\n';
  }
  // -Xfatbin would split these at their commas.
  append_file(folder + "/images", images);
  argv.push_back("-Xfatbin=--options-file=" + folder + "/images");
  return argv;
}

void keep_outputs(const RunTrace& trace, const std::string& folder, nvcc::Effects& effects) {
  for (const auto& file : trace.written) {
    std::error_code absent;
    const auto status = fs::status(file, absent);
    if (is_inside(file, folder) || !fs::is_regular_file(status)) continue;
    auto content = read_file(file);
    if (!content) continue;
    effects.files[file] = std::move(*content);
    if ((status.permissions() & fs::perms::owner_exec) != fs::perms::none) effects.programs.push_back(file);
  }
}

/// Whether the outputs that were kept are the run's own, though another job may use the same names.
bool owns_outputs(const RunTrace& trace, const std::string& folder, const nvcc::Effects& effects) {
  return std::ranges::all_of(trace.written, [&](const std::string& file) {
    return is_inside(file, folder) ||
           (effects.files.contains(file) && tracer::is_only_writer(file.c_str(), folder.c_str()));
  });
}

/// nvcc's leave out the toolkit's own files: its digest is in their keys, and its Thrust and CUB only put the SM in
/// names.
void note_inputs(const nvcc::ShimConfig& config, const CompilerCommand& command, const RunTrace& trace, timespec start,
                 FileHashCache& hashes, Traced& traced) {
  nvcc::Inputs inputs;
  bool unchanged = trace.replayable;
  for (const auto& [path, event] : trace.inputs) {
    if (!command.is_host() && is_inside_any(path, config.toolkit)) continue;
    auto file = hashes.at(path, event != Event::read);
    // The tracer must see an assembler that embeds an object, since that may hold device code.
    if (command.is_host() && event == Event::read && file.is_binary && !path.starts_with("/usr/")) unchanged = false;
    traced.effects.host_reads_sm = traced.effects.host_reads_sm || (event == Event::read && file.mentions_arch_list);
    // Another job of the build may have changed it since the compiler looked.
    unchanged = unchanged && (event == Event::missing) == (file.state == FileHashCache::kMissing) &&
                std::tie(file.changed.tv_sec, file.changed.tv_nsec) <= std::tie(start.tv_sec, start.tv_nsec);
    inputs[path] = std::move(file.state);
  }
  if (unchanged) traced.inputs = std::move(inputs);
}

}  // namespace

Traced run_traced(const nvcc::ShimConfig& config, const CompilerCommand& command, Words environment,
                  FileHashCache& hashes) {
  const auto usual = temporary_folder(environment);
  const TempFolder scratch(usual);
  const auto& folder = scratch.path();
  append_file(folder + tracer::kTraceFile, "");
  set_variable(environment, "TMPDIR", folder);
  set_variable(environment, tracer::kFolderVariable, folder);
  if (command.keeps_cubins) set_variable(environment, kTrialVariable, "1");
  if (!command.sm.empty()) set_variable(environment, kResourcesVariable, folder + "/resources");
  if (command.is_pass) set_variable(environment, kPassVariable, "1");
  set_variable(environment, "LD_PRELOAD", config.tracer + ' ' + variable_in(environment, "LD_PRELOAD").value_or(""));

  timespec start{};
  ::clock_gettime(CLOCK_REALTIME, &start);
  auto finished = run(command_line(config, command, folder), std::move(environment), Capture::apart);
  const auto trace = read_trace(folder);
  Traced traced{{.code = finished.code,
                 .output = nvcc::replaced(std::move(finished.output), folder, usual),
                 .errors = nvcc::normalize_temp_names(nvcc::replaced(std::move(finished.captured), folder, usual)),
                 .headers = read_file(folder + nvcc::kHeaderList).value_or(""),
                 .stubs = digest_of_stubs(trace, command.sm),
                 .build = config.build,
                 .resources = read_file(folder + "/resources").value_or("")}};
  traced.signal = finished.signal;
  if (command.keeps_cubins) traced.effects.cubins = contents_of(trace, ".cubin");
  note_inputs(config, command, trace, start, hashes, traced);

  // A compiler that is linked statically goes round the tracer, and then nothing is known of what it read.
  const bool untraced = !was_traced(trace, command.sources);
  if (untraced || finished.cut) traced.inputs.reset();
  if (untraced && finished.code == 0) traced.effects.host_reads_sm = true;
  if (traced.inputs && !config.cache.empty()) keep_outputs(trace, folder, traced.effects);
  if (config.may_race && !owns_outputs(trace, folder, traced.effects)) traced.inputs.reset();
  return traced;
}

}  // namespace cufarm::shim
