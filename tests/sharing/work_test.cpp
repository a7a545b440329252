#include <sys/socket.h>

#include <algorithm>
#include <future>

#include "common/diagnosis/pattern.hpp"
#include "common/os/process.hpp"
#include "common/text.hpp"
#include "tests/build/expect.hpp"
#include "tests/sharing/project.hpp"
#include "tests/support/check.hpp"
#include "worker/cache/claims.hpp"

// Work with the same inputs is done once, and work with other inputs is never taken for it.

using namespace cufarm;
using namespace cufarm::test;

namespace {

const std::string kLooksAtSm =
    "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nadd_library(k k.cu)\n"
    "target_include_directories(k PRIVATE ${CMAKE_BINARY_DIR})\n"
    "foreach(sm IN LISTS CMAKE_CUDA_ARCHITECTURES)\n  set(newest ${sm} CACHE STRING \"\")\nendforeach()\n";

class MemoryCache final : public worker::Cache {
 public:
  std::optional<std::string> get(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    return entries_.contains(key) ? std::optional(entries_[key]) : std::nullopt;
  }
  std::vector<std::string> get_every(const std::string& key) override {
    const auto value = get(key);
    return value ? std::vector{*value} : std::vector<std::string>();
  }
  void put(const std::string& key, std::string_view value) override {
    const std::scoped_lock lock(mutex_);
    entries_[key] = value;
  }
  std::optional<std::string> scope() const override { return "tests"; }

  bool has_entry_with(const std::string& part) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(entries_, [&](const auto& entry) { return text::contains(entry.second, part); });
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> entries_;
};

/// Workshops with one cache.
class Revisions {
 public:
  Workshop& of(const Files& files) {
    auto& workshop = workshops_.emplace_back(files);
    workshop.context.worker.home = toolkit_cache();
    workshop.context.cache = &cache_;
    return workshop;
  }

  const worker::Build& build(const Files& files, const std::string& sm, const std::string& toolkit = usual_toolkit(),
                             Rdc rdc = Rdc::project) {
    auto& workshop = of(files);
    const auto& done = workshop.build(workshop.spec(toolkit, sm, rdc));
    expect(Status::pass, done.outcome());
    return done;
  }

  bool has_entry_with(const std::string& part) { return cache_.has_entry_with(part); }

 private:
  MemoryCache cache_;
  std::list<Workshop> workshops_;
};

bool ran(const worker::Build& build, const std::string& program) {
  return std::ranges::any_of(build.activity().started, [&](const auto& path) { return path.ends_with('/' + program); });
}

/// nvcc runs cc1plus too, so the host's own compiles are of C.
Files with_c_file(const std::string& code) {
  return {{"k.cu", kKernel},
          {"host.c", code},
          {"cufarm.toml", built_by("cc -I/usr/local/cuda/include -c host.c\nnvcc -ptx k.cu")}};
}

}  // namespace

TEST_CASE("a host file is compiled once for all SMs, RDC modes and the shipped build, and for toolkits if it can be") {
  const bool reads_toolkit = GENERATE(false, true);
  const auto files = with_c_file(reads_toolkit ? "#include <cuda.h>\n" : "int one = 1;\n");
  Revisions revisions;
  CHECK(ran(revisions.build(files, "75", "12.9"), "cc1"));
  CHECK_FALSE(ran(revisions.build(files, "80", "12.9", Rdc::on), "cc1"));
  CHECK_FALSE(ran(revisions.build(files, "", "12.9"), "cc1"));
  CHECK(ran(revisions.build(files, "75", "13.0"), "cc1") == reads_toolkit);
}

TEST_CASE("a claim makes other builds wait until its connection is closed, or its build ends") {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  std::optional<os::Descriptor> shim(std::in_place, ends[0]);
  std::optional<worker::Claims> first(std::in_place);
  worker::Claims second;
  const auto another = [] { return std::make_shared<os::Descriptor>(); };
  REQUIRE(first->take("key", std::make_shared<os::Descriptor>(ends[1])));
  CHECK_FALSE(second.take("key", another()));
  CHECK(second.take("other key", another()));
  SECTION("closed") { shim.reset(); }
  SECTION("ended") { first.reset(); }
  CHECK(second.take("key", another()));
}

TEST_CASE("two builds that need the same compile at once run it once") {
  // It takes the host compiler long enough for the two to meet, and the test holds if they don't.
  const auto files = with_c_file(
      "#define A(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__"
      "\nint all[] = {A(A(A(A(A(A(A(A(A(1,)))))))))};\n");
  Revisions revisions;
  const auto start = [&](const std::string& sm) {
    auto& workshop = revisions.of(files);
    return std::async(std::launch::async, [&workshop, spec = workshop.spec(usual_toolkit(), sm)] {
      return ran(workshop.build(spec), "cc1");
    });
  };
  auto first = start("75");
  auto second = start("80");
  CHECK(first.get() != second.get());
}

TEST_CASE("a host compile notices its headers, a new one that shadows them, and its variables") {
  Project project({{"k.cu", kKernel},
                   {"host.cpp", "#include <limit.h>\nstatic_assert(LIMIT == 1, \"\");\n"},
                   {"late/limit.h", "#define LIMIT 1\n"},
                   {"other/limit.h", "#define LIMIT 2\n"},
                   {"folder", "late"},
                   {"cufarm.toml", built_by("nvcc -c k.cu\nCPATH=$(cat folder) c++ -Iearly -c host.cpp")}});
  CHECK(statuses(project.check()) == "pass pass pass");
  CHECK(statuses(project.check({{"folder", "other"}})) == "fail fail fail");
  CHECK(statuses(project.check({{"other/limit.h", "#define LIMIT 1\n"}})) == "pass pass pass");
  CHECK(statuses(project.check({{"early/limit.h", "#define LIMIT 3\n"}})) == "fail fail fail");
  CHECK(project.cell("80").findings.at(0).file == "host.cpp");
}

TEST_CASE("SMs share a build whose configure step looks at them, until that changes what is built") {
  Project project({{"k.cu", "#include \"limit.h\"\n" + only_if("LIMIT != 80")},
                   {"limit.h.in", "#define LIMIT 1\n"},
                   {"check.sh", ""},
                   {"CMakeLists.txt", kLooksAtSm + "configure_file(limit.h.in limit.h)\n"
                                                   "file(WRITE ${CMAKE_BINARY_DIR}/sm.txt ${newest})\n"
                                                   "add_custom_target(check ALL sh ${CMAKE_SOURCE_DIR}/check.sh)\n"}});
  CHECK(statuses(project.check()) == "pass pass pass");
  CHECK(project.secondaries() == 2);
  SECTION("a header") {
    CHECK(statuses(project.check({{"limit.h.in", "#define LIMIT @newest@\n"}})) == "pass fail pass");
  }
  SECTION("a file that a step of the build reads") {
    for (const std::string test : {"grep -q 80 sm.txt", "grep -q newest:STRING=80 CMakeCache.txt"}) {
      INFO(test);
      CHECK(statuses(project.check({{"check.sh", "if " + test + "; then nvcc -c gone.cu; fi"}})) == "pass fail pass");
    }
  }
}

TEST_CASE("a configure step is run again only for a file that it read, or a new name") {
  Files files{{"k.cu", kKernel},
              {"read.h", ""},
              {"CMakeLists.txt", kLooksAtSm + "file(READ read.h text)\nexecute_process(COMMAND date +stamp%N)\n"}};
  Revisions revisions;
  const auto stamp_after = [&](const Files& edits) {
    for (const auto& [name, content] : edits) files[name] = content;
    return diagnosis::Pattern(R"(stamp(\d+))").first(revisions.build(files, "75").outcome().log).value();
  };
  const auto first = stamp_after({{"read.h", "// one"}});
  CHECK(stamp_after({{"k.cu", kKernel + kMain}}) == first);
  const auto second = stamp_after({{"read.h", "// two"}});
  CHECK(second != first);
  CHECK(stamp_after({{"new.cu", ""}}) != second);
}

TEST_CASE("a build that asks for its SM is run for each, with the compiles of the first") {
  const std::string question = GENERATE("ARCH={sm}", "ARCH=$(__nvcc_device_query)");
  Project project(
      {{"k.cu", kKernel}, {"cufarm.toml", built_by("export " + question + "\nnvcc -arch=sm_$ARCH -c k.cu")}});
  CHECK(statuses(project.check()) == "pass pass pass");
  CHECK(project.secondaries() == 2);
  CHECK(statuses(project.check({{"k.cu", only_if("__CUDA_ARCH__ != 800")}})) == "pass fail pass");
}

TEST_CASE("a build that follows another links no objects of two SMs") {
  require_toolkit("12.9");
  const std::string peek = "#include <thrust/random/linear_congruential_engine.h>\nint peek(thrust::minstd_rand)";
  Project project({{"main.cu", peek + ";\nint main() { return peek(thrust::minstd_rand()); }\n"},
                   {"peek.cu", peek + " { return 0; }\n"},
                   {"cufarm.toml", "build.command = 'nvcc -c peek.cu && nvcc -DCARD={sm} -c main.cu && nvcc *.o'"}},
                  "12.9");
  CHECK(statuses(project.check()) == "pass pass pass");
}

TEST_CASE("an edit recompiles the device code only of the SMs that see it") {
  const auto toolkit = GENERATE("11.8", "12.9", "13.0");
  const auto source = [](const std::string& top) {
    return Files{{"k.cu", top + kKernel}, {"cufarm.toml", built_by("nvcc -c k.cu")}};
  };
  const auto edited = source("/* a\nlonger\ncomment */\n" + where_arch("== 800", "__device__ void only() {}"));
  Revisions revisions;
  CHECK(ran(revisions.build(source(""), "75", toolkit), "cicc"));
  CHECK(ran(revisions.build(source(""), "80", toolkit), "cicc"));
  const auto& unmoved = revisions.build(edited, "75", toolkit);
  CHECK_FALSE(ran(unmoved, "cicc"));
  CHECK_FALSE(ran(unmoved, "ptxas"));
  CHECK(ran(revisions.build(edited, "80", toolkit), "cicc"));
}

TEST_CASE("code that an edit moves has its new lines, in messages and in line tables") {
  const auto [code, flags, before, after] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"__global__ void k() { int never; }", "", "k.cu(1)", "k.cu(3)"},
      {"__global__ void k(int* p) { *p = 1; }", "-lineinfo", ".loc\t1 1 ", ".loc\t1 3 "},
      {"__global__ void k(int* p) { *p = 700 + __builtin_LINE(); }", "", "701", "703"},
  }));
  Revisions revisions;
  const auto config = built_by("nvcc -ptx k.cu " + flags + "\ncat k.ptx");
  CHECK_THAT(revisions.build({{"k.cu", code}, {"cufarm.toml", config}}, "75").outcome().log, ContainsSubstring(before));
  CHECK_THAT(revisions.build({{"k.cu", "\n\n" + code}, {"cufarm.toml", config}}, "75").outcome().log,
             ContainsSubstring(after));
}

TEST_CASE("a shipped build takes its device code from the cells") {
  const Files files{{"k.cu", "namespace { __global__ void own() {} }\nvoid start() { own<<<1, 1>>>(); }\n" + kMain},
                    {"cufarm.toml", built_by("nvcc -gencode=arch=compute_75,code=sm_75 "
                                             "-gencode=arch=compute_80,code=sm_80 k.cu")}};
  Revisions revisions;
  auto& workshop = revisions.of(files);
  worker::Build cells(workshop.context, workshop.spec("12.9", "75"));
  REQUIRE(cells.run({}, {Sm{80}}).secondaries.size() == 1);
  const auto& shipped = revisions.build(files, "", "12.9");
  CHECK_FALSE(ran(shipped, "cicc"));
  CHECK_FALSE(ran(shipped, "ptxas"));
  CHECK_FALSE(ran(shipped, "cudafe++"));
}

TEST_CASE("a serial Makefile's compiles run ahead, and its race changes no status") {
  // `late` needs `early` and doesn't say so. The build itself goes on once the copy has compiled `host.c`.
  Revisions revisions;
  auto& workshop = revisions.of({{"k.cu", "#include \"made.h\"\n" + kKernel},
                                 {"host.c", "int one = 1;\n"},
                                 {"Makefile",
                                  "all: early late host\nearly:\n\tuntil [ -e go ]; do sleep 0.1; done; echo >made.h\n"
                                  "late:\n\tnvcc -std=c++11 -c k.cu\nhost:\n\tcc -c host.c\n"}});
  auto spec = workshop.spec(usual_toolkit(), "75");
  spec.parallel = 3;
  worker::Build build(workshop.context, spec);
  const auto root = build.source_root();
  const std::jthread release([&](const std::stop_token& done) {
    while (!done.stop_requested() && !revisions.has_entry_with("host.o"))
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    os::write_file(root / "go", "");
  });
  expect(Status::pass, build.run());
  CHECK_FALSE(ran(build, "cc1"));
}

TEST_CASE("a serial Makefile that reuses an object's name gets each of its objects") {
  Revisions revisions;
  auto& workshop = revisions.of({{"k.cu", kKernel},
                                 {"part.c", "int NAME(void) { return 0; }\n"},
                                 {"main.c", "int NAME(void);\nint main(void) { return NAME(); }\n"},
                                 {"Makefile",
                                  "all: kernel a b c d e f g h\nkernel:\n\tnvcc -std=c++11 -c k.cu; sleep 1\n"
                                  "a b c d e f g h:\n\tcc -DNAME=$@ -c part.c; cc -DNAME=$@ main.c part.o -o $@; "
                                  "s=$$?; rm -f part.o; exit $$s\n"}});
  auto spec = workshop.spec(usual_toolkit(), "75");
  spec.parallel = 8;
  expect(Status::pass, workshop.build(spec).outcome());
}

TEST_CASE("a file that one SM's configure step makes counts, though the build reaches it by a link or a pattern") {
  const auto [on_80, command] = GENERATE(table<std::string, std::string>({
      {"file(CREATE_LINK ${CMAKE_SOURCE_DIR}/bad ${CMAKE_BINARY_DIR}/parts/more SYMBOLIC)", "cat parts/more/x"},
      {"file(WRITE ${CMAKE_BINARY_DIR}/parts/new.def broken)", "cat parts/*.def"},
      {"file(WRITE ${CMAKE_BINARY_DIR}/parts/one.def broken)", "cat alias"},
  }));
  Project project({{"k.cu", kKernel},
                   {"bad/x", "broken"},
                   {"check.sh", "if " + command + " | grep -q broken; then nvcc -c gone.cu; fi"},
                   {"CMakeLists.txt", kLooksAtSm +
                                          "file(WRITE ${CMAKE_BINARY_DIR}/parts/one.def sound)\n"
                                          "file(CREATE_LINK parts/one.def ${CMAKE_BINARY_DIR}/alias SYMBOLIC)\n"
                                          "add_custom_target(check ALL sh ${CMAKE_SOURCE_DIR}/check.sh)\n"
                                          "if(newest EQUAL 80)\n" +
                                          on_80 + "\nendif()\n"}});
  INFO(command);
  CHECK(statuses(project.check()) == "pass fail pass");
}

TEST_CASE("a cached configure step leaves its files' times in their order, and old ones as they were") {
  Files files{
      {"k.cu", kKernel},
      {"unpack.sh", "touch b a; touch -r b a; sleep 0.05; touch 0; touch -d @1000000000 old"},
      {"check.sh", "[ ! a -nt b ] && [ ! b -nt a ] && [ 0 -nt a ] && [ $(stat -c %Y old) = 1000000000 ]"},
      {"CMakeLists.txt",
       kLooksAtSm + "execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/unpack.sh WORKING_DIRECTORY ${CMAKE_BINARY_DIR})\n"
                    "add_custom_target(check ALL sh ${CMAKE_SOURCE_DIR}/check.sh)\n"}};
  Revisions revisions;
  revisions.build(files, "75");
  files["k.cu"] += kMain;
  revisions.build(files, "75");
}

TEST_CASE("a prebuilt shared library stops sharing only when its Thrust namespace is one SM's") {
  const auto [targets, shares] = GENERATE(table<std::string, bool>({{"750", false}, {"750_800", true}}));
  const Tree vendor(Files{{"v.cpp", "namespace THRUST_200802_SM_" + targets + "_NS { void peek() {} }\n"}});
  REQUIRE(os::run({.argv = {"/usr/bin/g++", "-shared", "-s", "v.cpp", "-o", "libv.so"},
                   .env = {{"PATH", "/usr/bin:/bin"}},
                   .cwd = vendor.path()})
              .ok());
  Project project({{"main.cu", "int main() {}\n"},
                   {"libv.so", os::read_file(vendor / "libv.so")},
                   {"cufarm.toml", built_by("nvcc main.cu -L. -lv")}});
  CHECK(statuses(project.check()) == "pass pass pass");
  CHECK(project.secondaries() == (shares ? 2 : 0));
}

TEST_CASE("a source that only asks whether there is a list of architectures shares its build") {
  require_toolkit("12.9");
  Project project({{"cufarm.toml", built_by("nvcc -c k.cu")}}, "12.9");
  const std::string asks =
      "#if !defined(__CUDA_ARCH__) && !defined ( __CUDA_ARCH_LIST__ )\n#error\n#endif\n"
      "  # ifndef __CUDA_ARCH_LIST__\n#error\n#endif\n";
  CHECK(statuses(project.check({{"k.cu", asks + kKernel}})) == "pass pass pass");
  CHECK(project.secondaries() == 2);
  const std::string reads =
      "#if defined(__CUDA_ARCH_LIST__) && !defined(__CUDA_ARCH__) && __CUDA_ARCH_LIST__ == 800\n#error\n#endif\n";
  CHECK(statuses(project.check({{"k.cu", reads + kKernel}})) == "pass fail pass");
}
