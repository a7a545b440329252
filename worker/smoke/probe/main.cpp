// The only code of cufarm that touches the GPU driver. It is a program of its own, so that a driver which crashes or
// hangs takes nothing else along. It answers in lines of tab-separated fields, and on failure says why and exits
// with 1.
//
//   list        "driver CUDA_VERSION LIBRARY", then "gpu UUID BUS SM BYTES NAME" for each device
//   health      runs a small kernel on the first device
//   load FILE   "load CODE TEXT" for each line of FILE, which names a fatbin, and after it any that it was linked from

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Handle = void*;
using DevicePointer = std::uint64_t;

constexpr int kNoImage = 209;

class Driver {
 public:
  Driver() : library_(::dlopen("libcuda.so.1", RTLD_NOW)) {
    if (library_ == nullptr) throw std::runtime_error("there is no libcuda.so.1");
    require("cuInit", 0U);
  }

  /// The arguments must have the very types of the function's parameters.
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library_, name));
    if (function == nullptr) throw std::runtime_error(std::string("the driver has no ") + name);
    return function(arguments...);
  }

  template <class... Arguments>
  void require(const char* name, Arguments... arguments) const {
    if (const int code = call(name, arguments...); code != 0) {
      throw std::runtime_error(std::string(name) + " gave error " + std::to_string(code) + ": " + text_of(code));
    }
  }

  const char* text_of(int code) const {
    const char* text = nullptr;
    return call("cuGetErrorString", code, &text) == 0 ? text : "unknown error";
  }

  const char* file() const {
    link_map* map = nullptr;
    return ::dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
  }

  int device(int index) const {
    int device = 0;
    require("cuDeviceGet", &device, index);
    return device;
  }

  void open_first_device() const {
    Handle context = nullptr;
    require("cuDevicePrimaryCtxRetain", &context, device(0));
    require("cuCtxSetCurrent", context);
  }

 private:
  void* library_;
};

void describe(const Driver& driver, int device) {
  constexpr int kMajorAttribute = 75;
  constexpr int kMinorAttribute = 76;
  constexpr int kLongestText = 255;
  std::array<unsigned char, 16> uuid{};
  std::array<char, kLongestText + 1> bus{};
  std::array<char, kLongestText + 1> name{};
  int major = 0;
  int minor = 0;
  std::size_t bytes = 0;
  driver.require("cuDeviceGetUuid", uuid.data(), device);
  driver.require("cuDeviceGetPCIBusId", bus.data(), kLongestText, device);
  driver.require("cuDeviceGetName", name.data(), kLongestText, device);
  driver.require("cuDeviceGetAttribute", &major, kMajorAttribute, device);
  driver.require("cuDeviceGetAttribute", &minor, kMinorAttribute, device);
  driver.require("cuDeviceTotalMem_v2", &bytes, device);

  std::printf("gpu\tGPU");
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    std::printf(i == 0 || i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", uuid[i]);
  }
  std::printf("\t%s\t%d%d\t%zu\t%s\n", bus.data(), major, minor, bytes, name.data());
}

void list(const Driver& driver) {
  int version = 0;
  int count = 0;
  driver.require("cuDriverGetVersion", &version);
  driver.require("cuDeviceGetCount", &count);
  std::printf("driver\t%d.%d\t%s\n", version / 1000, version % 1000 / 10, driver.file());
  for (int index = 0; index < count; ++index) describe(driver, driver.device(index));
}

/// PTX, which every driver compiles for every card. The kernel stores its second argument plus one.
constexpr const char* kHealthKernel = R"(.version 6.0
.target sm_30
.address_size 64
.visible .entry successor(.param .u64 place, .param .u32 number) {
  .reg .u64 %address;
  .reg .u32 %value;
  ld.param.u64 %address, [place];
  ld.param.u32 %value, [number];
  add.u32 %value, %value, 1;
  st.u32 [%address], %value;
  ret;
})";

void check_health(const Driver& driver) {
  driver.open_first_device();
  Handle module = nullptr;
  Handle kernel = nullptr;
  DevicePointer place = 0;
  std::uint32_t number = 0x5EED;
  std::uint32_t result = 0;
  std::array<void*, 2> arguments{&place, &number};
  driver.require("cuModuleLoadData", &module, kHealthKernel);
  driver.require("cuModuleGetFunction", &kernel, module, "successor");
  driver.require("cuMemAlloc_v2", &place, sizeof result);
  driver.require("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, Handle{}, arguments.data(), Handle{});
  driver.require("cuMemcpyDtoH_v2", &result, place, sizeof result);
  if (result != number + 1) throw std::runtime_error("a kernel that adds one gave a wrong sum");
}

int load_image(const Driver& driver, const void* image) {
  Handle module = nullptr;
  const int code = driver.call("cuModuleLoadData", &module, image);
  if (code == 0) driver.require("cuModuleUnload", module);
  return code;
}

/// What the CUDA runtime has the driver do when nvlink's own output doesn't fit the card.
int link_and_load(const Driver& driver, std::span<std::string> parts) {
  constexpr int kFatbinInput = 2;
  Handle linker = nullptr;
  driver.require("cuLinkCreate_v2", 0U, Handle{}, Handle{}, &linker);
  int code = 0;
  for (auto& part : parts) {
    // The linker passes over a part that has nothing for the card, and the program then lacks those kernels.
    if (code == 0 && load_image(driver, part.data()) == kNoImage) code = kNoImage;
    if (code != 0) break;
    code = driver.call("cuLinkAddData_v2", linker, kFatbinInput, part.data(), part.size(), "", 0U, Handle{}, Handle{});
  }
  void* image = nullptr;
  std::size_t size = 0;
  if (code == 0) code = driver.call("cuLinkComplete", linker, &image, &size);
  if (code == 0) code = load_image(driver, image);
  driver.require("cuLinkDestroy", linker);
  return code;
}

int load_module(const Driver& driver, const std::string& line) {
  std::vector<std::string> files;
  std::istringstream names(line);
  for (std::string name; names >> name;) {
    std::ifstream file(name, std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    if (files.back().empty()) throw std::runtime_error("can't read " + name);
  }
  const int code = load_image(driver, files.at(0).data());
  return code == kNoImage && files.size() > 1 ? link_and_load(driver, std::span(files).subspan(1)) : code;
}

void load(const Driver& driver, const std::string& list_file) {
  driver.open_first_device();
  std::ifstream lines(list_file);
  for (std::string line; std::getline(lines, line);) {
    const int code = load_module(driver, line);
    std::printf("load\t%d\t%s\n", code, driver.text_of(code));
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const Driver driver;
    if (words.at(0) == "list") {
      list(driver);
    } else if (words.at(0) == "health") {
      check_health(driver);
    } else {
      load(driver, words.at(1));
    }
    return 0;
  } catch (const std::exception& error) {
    std::printf("%s\n", error.what());
    return 1;
  }
}
