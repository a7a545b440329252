#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/axes.hpp"
#include "common/diagnosis/diagnostic.hpp"
#include "common/diagnosis/error_category.hpp"
#include "common/diagnosis/source_file.hpp"

namespace cufarm::diagnosis {

struct LogFacts;

/// The options of the step that printed a diagnostic, as far as they are known.
struct StepSettings {
  std::optional<ToolkitVersion> toolkit;
  std::vector<Sm> supported;                   ///< the toolkit's targets, sorted
  std::vector<ToolkitVersion> other_toolkits;  ///< the other toolkits at hand, oldest first
  std::vector<Sm> targets;                     ///< sorted
  std::optional<bool> rdc;
  std::optional<int> standard;     ///< 17 for -std=c++17
  bool half_switched_off = false;  ///< by -D__CUDA_NO_HALF_OPERATORS__ or a relative
  bool by_clang = false;
  bool own_targets = true;  ///< the project chose the targets, not a matrix

  /// Takes the targets, the RDC mode, the standard and the macros from compiler command lines in `text`.
  void read_options(std::string_view text);
};

/// What a trial changes about the build.
struct BuildChange {
  std::optional<Sm> sm;                      ///< in the place of all targets
  std::map<Sm, std::optional<Sm>> retarget;  ///< each of these becomes another, or is dropped
  std::optional<ToolkitVersion> toolkit;
  std::optional<bool> rdc;
  std::vector<std::string> flags;

  bool operator==(const BuildChange&) const = default;
};

/// A line of a toolkit's header that has a name on it.
struct Mention {
  std::string header;  ///< as `#include` names it
  std::string code;
  Guard guard;
};

/// What an installed toolkit holds.
class ToolkitFiles {
 public:
  virtual ~ToolkitFiles() = default;

  virtual const std::vector<Mention>& mentions(const std::string& name) = 0;
  virtual bool has_header(const std::string& header) = 0;
  /// Empty if there is no such header.
  virtual std::string read_header(const std::string& header) = 0;
  virtual bool has_library(const std::string& name) = 0;
};

struct TrialResult {
  bool passed = false;
  std::vector<Diagnostic> diagnostics;
};

/// What a rule can find out about a build step beyond its output. A worker can read files and compile again. For a
/// pasted log, those methods return nothing.
class StepEvidence {
 public:
  virtual ~StepEvidence() = default;

  virtual const StepSettings& settings() const = 0;
  /// What the whole log says about the machine.
  virtual const LogFacts& facts() = 0;

  /// For a path as a tool printed it: how findings name it, or nothing if the file isn't the project's.
  virtual std::optional<std::string> project_path(const std::string& printed) const = 0;
  /// The same, for a header of the toolkit.
  virtual std::optional<std::string> toolkit_header(const std::string& printed) const = 0;

  /// The step's sources, then the project's headers that they include, as `project_path` names them.
  virtual std::span<const std::string> sources() { return {}; }
  virtual const SourceFile* project_file(const std::string& /*path*/) { return nullptr; }
  virtual ToolkitFiles* toolkit_files(ToolkitVersion /*version*/) { return nullptr; }

  /// Runs this step, or the whole build, again with the change. Null when that can't be done, or the budget is spent.
  virtual const TrialResult* recompile(const BuildChange& /*change*/) { return nullptr; }
  virtual const TrialResult* rebuild(const BuildChange& /*change*/) { return nullptr; }
};

/// One diagnostic, and all that a rule can ask about it.
struct DiagnosticContext {
  /// `printed` is all that the step printed, `one` among it. The arguments must outlive this object.
  DiagnosticContext(const Diagnostic& one, std::span<const Diagnostic> printed, StepEvidence& source);

  const Diagnostic& diagnostic;
  std::span<const Diagnostic> siblings;
  StepEvidence& evidence;
  const StepSettings& settings;

  std::optional<SourceLocation> location;  ///< in the project: where it is, or else the line that led there
  bool in_project = false;                 ///< whether the diagnostic itself is at `location`
  bool in_toolkit = false;                 ///< whether it is inside a header of the toolkit
  std::string code;                        ///< the source line at `location`, if it is known
  Guard guard;                             ///< around that line
  std::string text;                        ///< the message, demangled, and its details
  ParsedError parsed;

  bool is(ErrorCategory category) const { return parsed.category == category; }
  /// Whether the diagnostic is in one of nvcc's temporary files.
  bool in_generated_code() const;
  /// Whether the error's name is certainly NVIDIA's, by its spelling or its scope.
  bool names_vendor() const;
  /// The name with its scope.
  std::string qualified_name() const;
  /// The files of the step's own toolkit, or null.
  ToolkitFiles* toolkit_files() const;

  /// The next newer toolkit whose files pass `test`, or else the next older one.
  std::optional<ToolkitVersion> nearest_toolkit(const std::function<bool(ToolkitFiles&)>& test) const;

  /// For a redefinition: whether the compiler says that both definitions are the project's.
  bool clashes_within_project() const;

  /// Whether a trial compile with `change` no longer has this error. False if a new error stops the trial before it
  /// gets that far.
  bool fixed_by(const BuildChange& change) const;
};

/// Whether this looks like a name of NVIDIA's: `__shfl`, `cudaMalloc` or `CUB_MAX`.
bool is_vendor_name(std::string_view name);
/// Whether this namespace or class is NVIDIA's.
bool is_vendor_scope(std::string_view scope);
/// The names in `code` that are NVIDIA's by their spelling or scope, without keywords such as `__device__`.
std::vector<std::string> vendor_names_in(std::string_view code);

}  // namespace cufarm::diagnosis
