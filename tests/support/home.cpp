#include "tests/support/home.hpp"

#include <stdexcept>

#include "proto/json.hpp"
#include "tests/support/paths.hpp"

namespace cufarm::test {

Home::Home() {
  const auto toolkits = toolkit_cache() / "toolkits";
  if (!fs::exists(toolkits)) throw std::runtime_error("no toolkits in " + toolkits.string() + ": run scripts/test");
  fs::create_directory_symlink(toolkits, path() / "toolkits");
}

os::Environment Home::environment() const {
  // No test but those that ask for one uses the machine's GPUs.
  return {{"CUDA_VISIBLE_DEVICES", ""},
          {"CUFARM_HOME", path()},
          // The toolkits are shared by all tests, so only a test with its own may add to them.
          {"CUFARM_NO_INSTALL", "1"},
          {"HOME", path()},
          {"PATH", os::variable("PATH").value_or("/usr/bin:/bin")}};
}

os::Command Home::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), cufarm_binary());
  return {.argv = std::move(arguments), .env = environment(), .merge_errors = false};
}

std::string toolkit_record(const std::string& version) {
  const auto folder = toolkit_cache() / "toolkits";
  auto record = proto::parse_json(os::read_file(folder / (version + ".json")));
  const auto resolve = [&](boost::json::value& path) { path = (folder / path.as_string().c_str()).c_str(); };
  resolve(record.at("root"));
  for (auto& compiler : record.at("host_compilers").as_array()) resolve(compiler);
  return proto::serialize_json(record);
}

}  // namespace cufarm::test
