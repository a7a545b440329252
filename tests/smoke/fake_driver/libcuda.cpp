// Stands in for the GPU driver, as far as worker/smoke/probe calls it. It runs no device code, so the CUDA runtime
// refuses it. At each call it reads "SM CUDA_VERSION PTX_ERROR HEALTH_ERROR" from a file beside itself.

#include <dlfcn.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

namespace {

struct Settings {
  int sm = 0;
  int version = 0;
  int ptx_error = 0;
  int health_error = 0;
};

std::string folder() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&folder), &self);
  const std::string library = self.dli_fname;
  return library.substr(0, library.rfind('/'));
}

Settings settings() {
  Settings read;
  std::ifstream file(folder() + "/libnvidia-fake.txt");
  if (!(file >> read.sm >> read.version >> read.ptx_error >> read.health_error)) std::abort();
  return read;
}

/// With a second file beside it, it answers for the built-in kernels, which it can't run.
[[gnu::constructor]] void answer_for_built_ins() {
  if (std::strcmp(program_invocation_short_name, "kernels") != 0 || !std::ifstream(folder() + "/libnvidia-works.txt"))
    return;
  std::puts("launch pass");
  std::fflush(stdout);
  std::_Exit(0);
}

template <class T>
int give(T* place, T value) {
  *place = value;
  return 0;
}

template <class T>
T field(const char* bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, bytes + offset, sizeof value);
  return value;
}

int load_fatbin(const char* fatbin) {
  const auto card = settings();
  int code = 209;
  const char* image = fatbin + field<std::uint16_t>(fatbin, 6);
  for (const char* end = image + field<std::uint64_t>(fatbin, 8); image < end;) {
    const bool is_ptx = field<std::uint16_t>(image, 0) == 1;
    const int sm = field<int>(image, 28);
    if (!is_ptx && sm <= card.sm && sm / 10 == card.sm / 10) return 0;
    if (is_ptx && sm <= card.sm) code = ::secure_getenv("CUDA_DISABLE_PTX_JIT") != nullptr ? 223 : card.ptx_error;
    image += field<std::uint32_t>(image, 4) + field<std::uint64_t>(image, 8);
  }
  return code;
}

std::uint32_t device_word = 0;

}  // namespace

extern "C" {
int cuInit(unsigned) { return 0; }
int cuGetErrorString(int, const char** text) { return give<const char*>(text, "a fake error"); }
int cuDriverGetVersion(int* version) { return give(version, settings().version); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetUuid(unsigned char* uuid, int) { return give(uuid, static_cast<unsigned char>(settings().sm)); }
int cuDeviceGetPCIBusId(char* bus, int, int) { return give(bus, '0'); }
int cuDeviceGetName(char* name, int size, int) {
  std::snprintf(name, static_cast<std::size_t>(size), "Fake %d", settings().sm);
  return 0;
}
int cuDeviceGetAttribute(int* value, int which, int) {
  return give(value, which == 75 ? settings().sm / 10 : settings().sm % 10);
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, std::size_t{8} << 30); }
int cuDevicePrimaryCtxRetain(void**, int) { return settings().health_error; }
int cuCtxSetCurrent(void*) { return 0; }
int cuModuleLoadData(void**, const char* image) {
  if (*image != '.') return load_fatbin(image);
  return std::stoi(std::strstr(image, ".target sm_") + std::strlen(".target sm_")) <= settings().sm ? 0 : 218;
}
int cuModuleUnload(void*) { return 0; }
int cuModuleGetFunction(void**, void*, const char*) { return 0; }
int cuMemAlloc_v2(std::uint64_t*, std::size_t) { return 0; }
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void** arguments,
                   void**) {
  return give(&device_word, *static_cast<std::uint32_t*>(arguments[1]) + 1);
}
int cuMemcpyDtoH_v2(std::uint32_t* to, std::uint64_t, std::size_t) { return give(to, device_word); }
}
