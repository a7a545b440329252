#include "worker/nvcc/shim/step.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "worker/nvcc/preprocessed.hpp"
#include "worker/nvcc/shim/cache_client.hpp"
#include "worker/nvcc/shim/traced.hpp"
#include "worker/nvcc/wire.hpp"
#include "worker/tracer/recorder.hpp"

namespace cufarm::shim {
namespace {

/// What a step that passed left behind.
struct StepEntry {
  std::string output;
  std::string errors;
  std::map<std::string, std::string> files;  ///< by the argument that names each
  std::string module_id;                     ///< that it was given or made up, for its names with internal linkage
  std::string input;                         ///< a digest of the preprocessed input, with its line numbers

  void visit(auto& visitor) {
    visitor(output);
    visitor(errors);
    visitor(files);
    visitor(module_id);
    visitor(input);
  }
};

bool is_temporary(std::string_view word) { return word.find("tmpxft_") != std::string_view::npos; }

/// The path that an argument may be. It is empty for an option without a value.
std::string path_in(const std::string& word) {
  if (!word.starts_with('-')) return word;
  return word.substr(std::min(word.find('='), word.size() - 1) + 1);
}

/// Changes whenever the file is written. It is empty if there is no such file.
std::string version_of(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return std::to_string(status.st_ctim.tv_sec) + '.' + std::to_string(status.st_ctim.tv_nsec);
}

class Step {
 public:
  Step(const std::string& program, const Words& argv)
      : argv_(argv), is_cicc_(program.ends_with("/cicc")), makes_id_(has("--gen_module_id_file")) {
    Words facts{program};
    for (auto word = argv.begin() + 1; word != argv.end(); ++word) {
      // Which step makes the module's id depends on nvcc's phase, so that isn't in the key.
      if (*word == "--gen_module_id_file") continue;
      if (*word == "--module_id_file_name" && word + 1 != argv.end()) {
        id_file_ = *++word;
        continue;
      }
      // nvcc numbers its temporary files by all the steps of the call.
      if (is_temporary(*word)) aliases_.add("<cufarm file " + std::to_string(facts.size()) + ">", *word);
      facts.push_back(aliases_.hide(*word));
      // These only name the source, which the preprocessor has read.
      if (!word[-1].starts_with("--orig_src_")) facts.back() += note_file(path_in(*word));
    }
    key_ = sha256(nvcc::encode_list(facts));
  }

  const std::string& key() const { return key_; }

  bool can_use(const StepEntry& entry) const {
    if (entry.input != input_ && !(is_movable() && entry.output.empty() && entry.errors.empty())) return false;
    if (!makes_id_) return entry.module_id == module_id();
    // An id can be random, and two relocatable objects of one source then need different ones.
    return !has("--device-c") || variable_in(environment(), kTrialVariable);
  }

  /// Leaves the files and the trace as running the step would. Throws if a file can't be written.
  Finished restore(const StepEntry& entry, const std::string& trace) const {
    std::string events;
    const auto note = [&](tracer::Event event, const std::string& file) {
      (events += static_cast<char>(event)).append(std::filesystem::absolute(file)) += '\0';
    };
    const auto write = [&](const std::string& file, const std::string& content) {
      if (!is_temporary(file)) tracer::note_writer(file.c_str(), nullptr);
      std::filesystem::remove(file);
      append_file(file, content);
      note(tracer::Event::written, file);
    };
    for (const auto& [file, version] : versions_) {
      const auto stored = entry.files.find(aliases_.hide(file));
      if (stored == entry.files.end()) {
        if (!version.empty()) note(tracer::Event::read, file);
      } else {
        write(file, is_binary(stored->second) ? stored->second : shown(file, stored->second));
      }
    }
    if (makes_id_) write(id_file_, entry.module_id);
    append_file(trace, events);
    return {.captured = aliases_.show(entry.errors), .output = aliases_.show(entry.output)};
  }

  /// Whether no other job of the build can have touched its files.
  bool has_only_temporary_files() const {
    return std::ranges::all_of(versions_, [](const auto& each) {
      return is_temporary(each.first) || (version_of(each.first).empty() && each.first.find('.') == std::string::npos);
    });
  }

  StepEntry entry_after(const Finished& finished) const {
    StepEntry entry{aliases_.hide(finished.output), aliases_.hide(finished.captured), {}, module_id(), input_};
    for (const auto& [file, version] : versions_) {
      if (version_of(file) == version) continue;
      auto content = read_file(file).value_or("");
      entry.files[aliases_.hide(file)] = is_binary(content) ? std::move(content) : hidden(file, std::move(content));
    }
    return entry;
  }

 private:
  static bool is_binary(const std::string& content) { return content.find('\0') != std::string::npos; }

  bool has(std::string_view word) const { return std::ranges::find(argv_, word) != argv_.end(); }
  std::string module_id() const { return read_file(id_file_).value_or(""); }

  /// Returns what the key holds of the file's content.
  std::string note_file(const std::string& file) {
    if (file.empty()) return {};
    versions_[file] = version_of(file);
    if (versions_[file].empty()) return {};
    auto content = read_file(file).value_or("");
    // A project may read the files that it keeps, so all their lines must be right.
    if (!is_cicc_ || !is_temporary(file) || !file.ends_with(".ii") || preprocessed_) return sha256(content);
    input_ = sha256(content);
    text_ = std::move(content);
    return sha256(preprocessed_.emplace(text_).code());
  }

  /// Whether the code would be the same if the source's lines had other numbers.
  bool is_movable() const {
    return preprocessed_ && !preprocessed_->reads_its_place() && !has("-g") && !has("--debug_mode") &&
           !has("-generate-line-info");
  }

  /// The stub is compiled as host code, whose messages name the lines in its markers.
  static bool has_markers(const std::string& file) { return file.ends_with(".stub.c"); }

  std::string hidden(const std::string& file, std::string content) const {
    return aliases_.hide(preprocessed_ && has_markers(file) ? preprocessed_->with_indexes(content)
                                                            : std::move(content));
  }

  std::string shown(const std::string& file, std::string content) const {
    return aliases_.show(preprocessed_ && has_markers(file) ? preprocessed_->with_markers(content)
                                                            : std::move(content));
  }

  const Words& argv_;
  bool is_cicc_;
  bool makes_id_;
  std::string id_file_;
  Aliases aliases_;
  std::map<std::string, std::string> versions_;  ///< before the run, of each path that an argument may name
  std::string text_;
  std::optional<nvcc::Preprocessed> preprocessed_;
  std::string input_;
  std::string key_;
};

}  // namespace

std::optional<Finished> StepRunner::capture(const Words& argv, Capture capture, bool may_run) const {
  const auto run_it = [&] {
    return may_run ? std::optional(shim::run(argv, environment(), capture, program_)) : std::nullopt;
  };
  // A time trace goes to a file that no argument names.
  if (!config_ || nvcc::encode_list(argv).find("time-trace") != std::string::npos) return run_it();
  const Step step(program_, argv);
  const CacheClient cache(config_->cache);
  const auto claim = cache.claim(step.key());
  for (const auto& bytes : cache.ask(nvcc::kGet, step.key())) {
    StepEntry entry;
    nvcc::Reader reader(bytes);
    entry.visit(reader);
    if (!reader.whole() || !step.can_use(entry)) continue;
    try {
      return step.restore(entry, variable_in(environment(), tracer::kFolderVariable).value_or("") + tracer::kTraceFile);
    } catch (const std::system_error&) {
      // The step itself then says what it can't write.
      return run_it();
    }
  }

  auto finished = run_it();
  if (finished && finished->code == 0 && !finished->cut && (!config_->may_race || step.has_only_temporary_files())) {
    nvcc::Writer writer;
    step.entry_after(*finished).visit(writer);
    cache.put(step.key(), writer.take());
  }
  return finished;
}

int StepRunner::run(const Words& argv) const {
  const auto finished = capture(argv, Capture::apart).value();
  print(STDOUT_FILENO, finished.output);
  print(STDERR_FILENO, finished.captured);
  pass_on(finished.signal);
  return finished.code;
}

}  // namespace cufarm::shim
