#include "proto/json.hpp"
#include "server/store/database.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/test_farm.hpp"

namespace cufarm::test {
namespace {

Kernel kernel_with(const std::string& name, const std::string& file, int registers, int spills = 0) {
  return {{.registers = registers, .spill_stores = spills, .max_threads = 1024}, name, file};
}

void drain_with_kernels(TestFarm& farm, const std::function<std::vector<Kernel>(int sm)>& kernels_on) {
  ScriptedWorker(farm, "w").drain([&](const proto::Task& task) {
    auto report = passed(task);
    report.kernel_totals.emplace();
    report.kernels = proto::pack_kernels(kernels_on(task.sm.value().number));
    return report;
  });
}

TEST_CASE("A run's kernels are paged, sorted and filtered, by their worst figures") {
  TestFarm farm;
  farm.submit(cells_for("75,86"));
  drain_with_kernels(farm, [](int sm) {
    std::vector kernels{kernel_with("a()", "x.cu", 90), kernel_with("b()", "x.cu", 20, sm == 86 ? 8 : 0)};
    if (sm == 75) kernels.push_back(kernel_with("C()", "y.cu", 40));
    return kernels;
  });
  const auto names = [&](const std::string& query) {
    return farm.get("/runs/1/kernels?" + query).each("/kernels", "name");
  };
  CHECK(names("") == "b() a() C()");
  CHECK(names("sort=registers") == "a() C() b()");
  CHECK(names("sort=occupancy&limit=1") == "a()");
  CHECK(names("sm=75&limit=2&cursor=1") == "C() b()");
  CHECK(names("q=c(") == "C()");
  CHECK(names("q=X.CU&sm=86") == "b() a()");
  CHECK(farm.get("/runs/1/kernels?limit=2").at("/next_cursor") == "2");
  CHECK(farm.get("/runs/1/kernels").at("/kernels/2/cells/1") == "null");
  CHECK(farm.get("/runs/1/kernels?sort=nothing").status == 400);
  CHECK_FALSE(text::contains(farm.get("/runs/1").body, "a()"));
}

TEST_CASE("Kernels that didn't change are stored once, and go with their last run") {
  TestFarm farm;
  for (const int registers : {20, 20, 30}) {
    farm.submit(cells_for("75,86"));
    drain_with_kernels(
        farm, [&](int) { return std::vector{kernel_with("a()", "x.cu", 10), kernel_with("b()", "y.cu", registers)}; });
  }
  farm.stop();
  server::store::Database database(farm.data());
  const auto texts_without = [&](server::store::Id run) {
    return database.write([&](server::store::Connection& db) {
      db.run("DELETE FROM builds WHERE run_id = ?", run);
      return db.get<int>("SELECT count(*) FROM kernel_texts");
    });
  };
  CHECK(texts_without(1) == 5);
  CHECK(texts_without(2) == 4);
  CHECK(texts_without(3) == 0);
}

}  // namespace
}  // namespace cufarm::test
