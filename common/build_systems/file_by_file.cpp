// The two systems for a source with no build of its own: loose .cu files, and a library of headers.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <iterator>

#include "common/build_systems/scripts.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cufarm::systems {
namespace {

using Path = std::filesystem::path;

/// Those in `include` if there is such a folder, but not the ones that a library keeps to itself.
Words public_headers(const Words& files) {
  static const RE2 header(R"(.*\.(cuh|h|hh|hpp|hxx))");
  static const RE2 internal(R"((^|/)(\._|(detail|details|impl|internal|tests?|examples?|third_?party|external)/))");
  const bool has_folder = !paths_below(files, "include").empty();
  Words headers;
  std::ranges::copy_if(files, std::back_inserter(headers), [&](const std::string& file) {
    return RE2::FullMatch(file, header) && !RE2::PartialMatch(file, internal) &&
           (!has_folder || file.starts_with("include/"));
  });
  return headers;
}

bool has_only_headers(const SourceFiles& source, std::string_view top_file) {
  const auto is_cuda_header = [](const std::string& file) { return file.ends_with(".cuh"); };
  return top_file.empty() && source.cuda_sources().empty() &&
         std::ranges::any_of(public_headers(source.files), is_cuda_header);
}

/// The files that `sources` include, however indirectly.
std::set<std::string> included_by(Words sources, const std::string& subdir, const Includes& includes) {
  for (auto& source : sources) source = join_path(subdir, source);
  std::set<std::string> reached;
  while (!sources.empty()) {
    const auto direct = includes.find(sources.back());
    sources.pop_back();
    if (direct == includes.end()) continue;
    for (const auto& file : direct->second) {
      if (reached.insert(file).second) sources.push_back(file);
    }
  }
  return reached;
}

/// Leaves out the sources that are compiled as part of one that stays, unless they are `named`.
Words without_fragments(Words sources, const std::set<std::string>& named, const std::string& subdir,
                        const Includes& includes) {
  const auto without = [&](Words files, const std::set<std::string>& included) {
    std::erase_if(
        files, [&](const auto& file) { return !named.contains(file) && included.contains(join_path(subdir, file)); });
    return files;
  };
  // Words that only include each other are part of no such source.
  const auto units = without(sources, included_by(sources, subdir, includes));
  return without(std::move(sources), included_by(units, subdir, includes));
}

/// Expands `targets` into files. A folder or a pattern picks among `sources`, and a file that is named outright is
/// taken whatever its ending. Returns those that were named outright.
std::set<std::string> choose_files(BuildSettings& settings, const Words& files, const Words& sources,
                                   std::string_view noun) {
  if (!settings.args.empty())
    throw BadInput("build.args is for CMake, Make or a command, and these are loose sources: use build.nvcc_flags");
  if (settings.targets.empty() && sources.empty()) {
    throw BadInput(fmt::format(
        "there is nothing to build in {}: it has no CMakeLists.txt, Makefile or .cu file. If another command builds "
        "it, set build.command in cufarm.toml",
        folder_label(settings.subdir)));
  }

  std::set<std::string> chosen;
  std::set<std::string> named;
  if (settings.targets.empty()) chosen.insert(sources.begin(), sources.end());
  for (const auto& target : settings.targets) {
    auto pattern = std::filesystem::path(text::replace_all(target, "\\", "/")).lexically_normal().string();
    if (pattern.ends_with('/')) pattern.pop_back();
    pattern = as_spelt_in(files, pattern);
    Words matches;
    std::ranges::copy_if(sources, std::back_inserter(matches),
                         [&](const std::string& file) { return pattern == "." || text::matches_path(pattern, file); });
    if (std::ranges::binary_search(files, pattern)) matches.push_back(*named.insert(pattern).first);
    if (matches.empty()) {
      throw BadInput(
          fmt::format("build.targets: '{}' matches no {} in {}", target, noun, folder_label(settings.subdir)));
    }
    chosen.insert(matches.begin(), matches.end());
  }
  settings.targets.assign(chosen.begin(), chosen.end());
  return named;
}

void choose_sources(BuildSettings& settings, const SourceFiles& source) {
  const auto named = choose_files(settings, source.files, source.cuda_sources(), ".cu file");
  settings.targets = without_fragments(settings.targets, named, settings.subdir, source.includes);
}

void choose_headers(BuildSettings& settings, const SourceFiles& source) {
  choose_files(settings, source.files, public_headers(source.files), "public header");
}

/// Of several files with the header's name, the one nearest to the source is meant.
std::optional<Inferred> include_flag_for(const ProjectView& project, const std::string& header,
                                         const std::string& source) {
  Words copies;
  std::ranges::copy_if(project.files, std::back_inserter(copies),
                       [&](const std::string& file) { return ("/" + file).ends_with("/" + header); });
  if (copies.empty()) return std::nullopt;
  const auto& file = *std::ranges::max_element(
      copies, {}, [&](const std::string& copy) { return std::ranges::mismatch(copy, source).in1 - copy.begin(); });
  const auto folder = Path("/" + file.substr(0, file.size() - header.size())).parent_path();
  return Inferred{"nvcc_flags", "-I" + folder.lexically_relative(Path("/") / project.settings.subdir).string(),
                  header + " is there"};
}

/// The path of a target's object, without the ending. The number keeps a/util.cu and b/util.cu apart.
std::string stem_of(const RecipeInputs& inputs, std::size_t index) {
  return inputs.products / fmt::format("{}.{}", Path(inputs.settings.targets[index]).stem().string(), index);
}

/// Each source with a `main` is a test. It is linked with what it needs of the other sources and the toolkit.
std::vector<FoundTest> find_programs(const BuiltProject& project) {
  static const RE2 has_main(R"((?m)^\s*(?:int|auto)\s+main\s*\()", RE2::Latin1);
  const auto& inputs = project.inputs;
  const auto& files = inputs.settings.targets;
  const std::string archive = inputs.products / "others.a";
  Words gather{"ar", "rc", archive};
  std::vector<std::size_t> programs;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (RE2::PartialMatch(project.source.read_here(files[i]), has_main)) {
      programs.push_back(i);
    } else {
      gather.push_back(stem_of(inputs, i) + ".o");
    }
  }
  std::vector<FoundTest> tests;
  for (const auto i : programs) {
    const Path program = stem_of(inputs, i);
    const auto link = step({"nvcc", "-o", program, program.native() + ".o", archive, "-Xlinker", "--as-needed"});
    const auto folder = Path("../src") / inputs.settings.subdir / Path(files[i]).parent_path();
    tests.push_back(
        {.name = files[i],
         .prepare = fmt::format(R"([ -f {} ] || {}
for name in cublas cublasLt cufft curand cusolver cusparse nvrtc stubs/cuda; do
  [ ! -e "$CUDA_HOME/lib64/$(dirname $name)/lib${{name#*/}}.so" ] || set -- "$@" "-l${{name#*/}}"
done
{} "$@")",
                                text::shell_line(Words{archive}), text::shell_line(gather), link),
         .command = fmt::format("program=$PWD/{} && cd {} && \"$program\"", text::shell_line(Words{program.filename()}),
                                text::shell_line(Words{folder})),
         .is_one_program = true});
  }
  return tests;
}

/// Compiles each target. `script_for` gets the file, and the path of its object without the ending.
Recipe compile_each(const RecipeInputs& inputs, const auto& script_for) {
  Words compiles;
  Words objects;
  for (const auto& file : inputs.settings.targets) {
    const auto stem = stem_of(inputs, objects.size());
    objects.push_back(stem + ".o");
    compiles.push_back(script_for(file, stem));
  }
  const auto link = step(joined({"nvcc", "-dlink", "-o", inputs.products / "device-link.o"}, objects));
  Words lanes(static_cast<std::size_t>(inputs.parallel), ":\n");
  for (std::size_t i = 0; i < compiles.size(); ++i) lanes[i % lanes.size()] += compiles[i] + '\n';
  return {.build = keep_going(compiles) + (inputs.relocatable ? link : ""),
          .warm_up = compiles.size() < 2 ? "" : "(" + text::join(lanes, ") &\n(") + ") &\nwait"};
}

Recipe loose_recipe(const RecipeInputs& inputs) {
  return compile_each(inputs, [&](const std::string& file, const std::string& stem) {
    return step({inputs.compiler, "-c", file.starts_with('-') ? "./" + file : file, "-o", stem + ".o"});
  });
}

/// For each header, compiles a source that includes it and nothing else.
Recipe headers_recipe(const RecipeInputs& inputs) {
  return compile_each(inputs, [&](const std::string& file, const std::string& stem) {
    return fmt::format("printf '#include \"%s/%s\"\\n' \"$PWD\" {} >{}\n{}", text::shell_line(Words{file}),
                       text::shell_line(Words{stem + ".cu"}),
                       step({inputs.compiler, "-Iinclude", "-I.", "-c", stem + ".cu", "-o", stem + ".o"}));
  });
}

}  // namespace

extern const BuildSystem kLoose{
    .name = "loose",
    .file_by_file = true,
    .complete = choose_sources,
    .locate_header = include_flag_for,
    .recipe = loose_recipe,
    .find_tests = find_programs,
};

extern const BuildSystem kHeaders{
    .name = "headers",
    .file_by_file = true,
    .claims = has_only_headers,
    .complete = choose_headers,
    .locate_header = include_flag_for,
    .recipe = headers_recipe,
};

}  // namespace cufarm::systems
