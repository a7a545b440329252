#pragma once

#include <fmt/core.h>

#include <string>

#include "common/os/process.hpp"
#include "tests/support/paths.hpp"

namespace cufarm::test {

/// A folder with a libcuda that has one card. Its suite defines CUFARM_FAKE_DRIVER.
class FakeDriver : public Tree {
 public:
  explicit FakeDriver(int sm, int version = 13000, int ptx_error = 0)
      : card_(fmt::format("{} {} {}", sm, version, ptx_error)) {
    fs::copy_file(CUFARM_FAKE_DRIVER, path() / "libcuda.so.580.1.2");
    fs::create_symlink("libcuda.so.580.1.2", path() / "libcuda.so.1");
    os::write_file(path() / "libnvidia-fake.txt", card_ + " 0");
  }

  void pass_built_ins() const { os::write_file(path() / "libnvidia-works.txt", ""); }
  void fall_sick() const { os::write_file(path() / "libnvidia-fake.txt", card_ + " 999"); }

  os::Command in(os::Command command) const {
    command.env["LD_LIBRARY_PATH"] = path();
    return command;
  }

 private:
  std::string card_;
};

}  // namespace cufarm::test
