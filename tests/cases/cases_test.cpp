#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/config/config.hpp"
#include "common/result.hpp"
#include "proto/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/home.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/workshop.hpp"

// Each folder here is a small source that fails as public bug reports do. In its expected.json, `status`, `file` and
// `line` are what plain nvcc gave, and `kind` is model-labelled. A key that is absent isn't checked.

using namespace cufarm;

namespace {

struct Expected {
  ToolkitVersion toolkit;
  Sm sm;
  Rdc rdc = Rdc::off;
  Status status = Status::pending;
  std::optional<std::string> kind;
  std::optional<std::string> file;
  std::optional<int> line;

  std::string name() const { return fmt::format("CUDA {}, sm_{}, RDC {}", toolkit.name(), sm.name(), name_of(rdc)); }
};
BOOST_DESCRIBE_STRUCT(Expected, (), (toolkit, sm, rdc, status, kind, file, line))

struct Case {
  std::vector<Expected> cells;
};
BOOST_DESCRIBE_STRUCT(Case, (), (cells))

std::string toml_list(const std::set<std::string>& values) {
  return "[\"" + text::join(std::vector(values.begin(), values.end()), "\", \"") + "\"]";
}

/// A matrix of these cells and no others.
std::string matrix_of(std::span<const Expected> cells) {
  const auto entry = [](std::string_view toolkit, std::string_view sm, std::string_view rdc) {
    return fmt::format(R"({{ toolkit = "{}", sm = "{}", rdc = "{}" }}, )", toolkit, sm, rdc);
  };
  std::set<std::string> toolkits;
  std::set<std::string> sms;
  std::set<std::string> modes;
  std::set<std::string> wanted;
  for (const auto& cell : cells) {
    toolkits.insert(cell.toolkit.name());
    sms.insert(cell.sm.name());
    modes.emplace(name_of(cell.rdc));
    wanted.insert(entry(cell.toolkit.name(), cell.sm.name(), name_of(cell.rdc)));
  }
  std::string excluded;
  for (const auto& toolkit : toolkits) {
    for (const auto& sm : sms) {
      for (const auto& mode : modes)
        excluded += wanted.contains(entry(toolkit, sm, mode)) ? "" : entry(toolkit, sm, mode);
    }
  }
  return fmt::format("\n[matrix]\ntoolkits = {}\nsm = {}\nrdc = {}\nexclude = [{}]\n", toml_list(toolkits),
                     toml_list(sms), toml_list(modes), excluded);
}

Run check(const fs::path& folder, std::span<const Expected> cells, const std::string& compiler = "nvcc") {
  const auto own = fs::exists(folder / "cufarm.toml") ? os::read_file(folder / "cufarm.toml") : "";
  const test::Tree config({{"cufarm.toml", own + matrix_of(cells)}});
  const auto exit = test::Home().cufarm(
      {"check", folder, "--config", config / "cufarm.toml", "-j", "1", "--json", "--cuda-compiler", compiler});
  INFO(exit.errors);
  REQUIRE_FALSE(exit.output.empty());
  auto run = proto::decode<Run>(exit.output);
  REQUIRE(run.cells.size() == cells.size());
  return run;
}

/// Checks the cell, and gives the finding that its kind is about, if it has one.
std::optional<Finding> compare(const Run& run, const Expected& expected) {
  const auto cell = std::ranges::find_if(run.cells, [&](const Cell& each) {
    return each.toolkit == expected.toolkit && each.sm == expected.sm && each.rdc == expected.rdc;
  });
  INFO(expected.name());
  REQUIRE(cell != run.cells.end());
  INFO(proto::encode(cell->findings));
  CHECK(name_of(cell->status) == name_of(expected.status));
  if (!expected.kind) {
    CHECK(cell->findings.empty() == (expected.status == Status::pass));
    return std::nullopt;
  }

  // Each case has one cause, so anything more is an echo that wasn't folded.
  REQUIRE(cell->findings.size() == 1);
  const auto& finding = cell->findings.front();
  CHECK(finding.kind == *expected.kind);
  CHECK(name_of(finding.severity) == (expected.status == Status::pass ? "warning" : "error"));
  CHECK_FALSE(finding.hint.empty());
  if (expected.file) CHECK(finding.file.value_or("") == *expected.file);
  if (expected.line) CHECK(finding.line.value_or(0) == *expected.line);
  return finding;
}

/// One cell for each outcome that the case has: the last, which is of the newest toolkit.
std::vector<Expected> sample_of(const std::vector<Expected>& cells) {
  std::map<std::pair<Status, std::optional<std::string>>, Expected> last;
  for (const auto& cell : cells) last.insert_or_assign({cell.status, cell.kind}, cell);
  std::vector<Expected> sample;
  sample.reserve(last.size());
  for (const auto& [outcome, cell] : last) sample.push_back(cell);
  return sample;
}

void check_case(const fs::path& folder, bool each_alone) {
  auto cells = proto::decode<Case>(os::read_file(folder / "expected.json")).cells;
  const auto first_toolkit = cells.at(0).toolkit.name();
  std::erase_if(
      cells, [](const auto& cell) { return std::ranges::count(test::toolkit_versions(), cell.toolkit.name()) == 0; });
  if (cells.empty()) test::require_toolkit(first_toolkit);
  if (!each_alone) cells = sample_of(cells);
  const auto together = check(folder, cells);
  std::map<std::string, std::set<std::string>> fingerprints;
  for (const auto& expected : cells) {
    const auto shared = compare(together, expected);
    const auto alone = each_alone && cells.size() > 1 ? compare(check(folder, {&expected, 1}), expected) : shared;
    if (shared && alone) fingerprints[shared->kind].insert({shared->fingerprint, alone->fingerprint});
  }
  for (const auto& [kind, seen] : fingerprints) {
    INFO("one cause has one fingerprint on every toolkit and SM: " << kind);
    CHECK(seen.size() == 1);
  }
}

void check_cases(bool each_alone) {
  const std::set<fs::path> entries(fs::directory_iterator(test::source_dir() / "tests/cases"), {});
  for (const auto& folder : entries) {
    if (!fs::is_directory(folder)) continue;
    DYNAMIC_SECTION(folder.filename().string()) { check_case(folder, each_alone); }
  }
}

/// Whether clang builds the cell with no cufarm around it.
bool passes_with_plain_clang(const fs::path& folder, const Cell& cell) {
  const auto& toolkit = test::toolkit(cell.toolkit.name());
  const test::Tree work(test::Files{
      {"more/curand_mtgp32_kernel.h", ""}, {"cuda/lib64/.keep", ""}, {"cuda/nvvm/.keep", ""}, {"cuda/bin/.keep", ""}});
  fs::create_symlink(toolkit.layout.include, work / "cuda/include");
  fs::create_symlink(toolkit.layout.libdevice, work / "cuda/nvvm/libdevice");
  for (const auto& [name, tool] : toolkit.layout.tools) fs::create_symlink(tool, work / "cuda/bin" / name);
  std::vector<std::string> compile{toolkit.cuda_compiler(cell.cuda_compiler).program,
                                   "--driver-mode=g++",
                                   "--cuda-path=cuda",
                                   "--cuda-gpu-arch=sm_" + cell.sm->name(),
                                   "-isystem",
                                   "cuda/include",
                                   "-isystem",
                                   "cuda/include/cccl",
                                   "-idirafter",
                                   "more",
                                   "--no-offload-new-driver",
                                   cell.rdc == Rdc::on ? "-fgpu-rdc" : "-fno-gpu-rdc",
                                   "-c"};
  std::vector<std::string> link{toolkit.layout.tools.at("nvlink"),
                                "-arch=sm_" + cell.sm->name(),
                                "-o",
                                "all.cubin",
                                "-L" + toolkit.layout.lib.string(),
                                "-lcudadevrt"};
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() == "cufarm.toml")
      std::ranges::copy(parse_config(os::read_file(entry), "cufarm.toml").build.nvcc_flags,
                        std::back_inserter(compile));
    if (entry.path().extension() != ".cu") continue;
    compile.push_back(entry.path());
    link.push_back(entry.path().stem().string() + ".o");
  }
  const auto passes = [&](const std::vector<std::string>& argv) {
    return os::run({.argv = argv, .env = {{"PATH", "/usr/bin:/bin"}}, .cwd = work.path()}).ok();
  };
  return passes(compile) && (cell.rdc != Rdc::on || passes(link));
}

}  // namespace

TEST_CASE("a case has each of its outcomes", "[.][each-folder]") { check_cases(false); }

TEST_CASE("all of a case's cells are right in one run, and when each is built alone", "[.][each-folder-long]") {
  check_cases(true);
}

TEST_CASE("each cell that clang supports has the status of a plain clang build", "[.][long]") {
  int built = 0;
  int with_kind = 0;
  int right_kind = 0;
  for (const auto& folder : fs::directory_iterator(test::source_dir() / "tests/cases")) {
    if (!folder.is_directory()) continue;
    const auto cells = proto::decode<Case>(os::read_file(folder.path() / "expected.json")).cells;
    for (const auto& cell : check(folder, cells, "clang-22").cells) {
      if (cell.status == Status::unsupported) continue;
      INFO(folder.path().filename() << " " << cell.key << " " << proto::encode(cell.findings));
      CHECK(name_of(cell.status) == (passes_with_plain_clang(folder, cell) ? "pass" : "fail"));
      ++built;
      const auto by_nvcc = std::ranges::find_if(cells, [&](const Expected& each) {
        return each.toolkit == cell.toolkit && each.sm == cell.sm && each.rdc == cell.rdc;
      });
      if (cell.status != Status::fail) continue;
      const auto& [kind, message] = std::tie(cell.findings.at(0).kind, cell.findings.at(0).message);
      with_kind += by_nvcc->status == Status::fail ? 1 : 0;
      right_kind += by_nvcc->status == Status::fail && by_nvcc->kind == kind ? 1 : 0;
      if (by_nvcc->kind != kind)
        fmt::print("{} {}: {}, and with nvcc {}: {}\n", folder.path().filename().string(), cell.key, kind,
                   by_nvcc->kind.value_or("none"), message);
    }
  }
  fmt::print("{} cells. Of the {} that fail with both compilers, {} have the same kind\n", built, with_kind,
             right_kind);
  CHECK(right_kind * 10 >= with_kind * 8);
}
