#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

// Every kind of finding. A kind never decides a build's status: status::classify does that first, from the trace.

namespace cufarm {

struct KindInfo {
  std::string_view name;  ///< public: it is stored, and is part of each fingerprint
  // What SARIF says about the kind.
  std::string_view title = "A finding of a CUDA build";
  std::string_view help = "Follow the hint in the result's message.";
  bool generic = false;  ///< it names no cause, so an earlier error may account for it
};

inline constexpr auto kFindingKinds = std::to_array<KindInfo>({
    // What is wrong in the project: common/diagnosis.
    {"unsupported-arch", "The toolkit doesn't have a target that the build names",
     "Drop the target, or use a toolkit that has it. `cufarm flags` prints a list that works."},
    {"feature-needs-newer-arch", "The code uses a feature that older GPUs lack",
     "Guard it by __CUDA_ARCH__ and add a fallback, or drop the older targets."},
    {"arch-specific-feature", "The code uses a feature of one architecture only",
     "Build that file for a target such as sm_90a, and for no plain one."},
    {"removed-for-arch", "The code uses a feature that newer GPUs no longer have",
     "Use its successor, such as __shfl_down_sync for __shfl_down."},
    {"resource-limit", "A kernel needs more than the GPU allows",
     "Use dynamic shared memory, pass a pointer, or relax the launch bounds."},
    {"atomic-no-overload", "An atomic function has no overload for this type on this target",
     "Write a guarded loop on atomicCAS, or cast to a type that has an overload."},
    {"atomic-redefinition", "The project defines an atomic function that the toolkit has too",
     "Define yours only where __CUDA_ARCH__ is defined and the target lacks the function."},
    {"atomic-ambiguous", "A call matches both the project's atomic function and the toolkit's",
     "Guard yours for the targets that lack the built-in one, or rename it."},
    {"intrinsic-redefinition", "The project defines a function that this toolkit has too",
     "Rename yours, or guard it by CUDART_VERSION."},
    {"self-recursive-overload", "An overload calls itself in place of the built-in function",
     "Convert the arguments to a type that another overload takes."},
    {"half-operators", "The operators of half-precision types are turned off",
     "Undo the macro that turns them off, or call the intrinsic functions."},
    {"removed-api", "The code uses something that NVIDIA has removed or changed",
     "Use its replacement, or an older toolkit."},
    {"needs-newer-toolkit", "The code uses something that this toolkit doesn't have yet",
     "Require the newer toolkit, or guard it by CUDART_VERSION."},
    {"missing-include", "A name is used without its header", "Include the header that declares it."},
    {"cxx-standard", "The code needs another C++ standard", "Pass the standard with -std."},
    {"host-compiler", "The host compiler doesn't suit the toolkit or the project", "Name another with -ccbin."},
    {"constexpr-host-call", "Device code calls a constexpr host function", "Add --expt-relaxed-constexpr."},
    {"execution-space", "A function is called from a side that it isn't compiled for",
     "Mark it as __host__ __device__."},
    {"needs-rdc", "Device code uses a symbol of another file, or launches a kernel",
     "Build with -rdc=true and a device link."},
    {"breaks-under-rdc", "The code doesn't link as relocatable device code",
     "Make the symbol static, or define it in one file."},
    {"no-device-runtime", "This target can't launch kernels from device code",
     "Launch from the host, or leave the target out."},

    // What is wrong on the machine that builds or runs it: common/diagnosis.
    {"c-library", "The toolkit can't compile the C library's headers", "Use a newer toolkit, or an older glibc."},
    {"no-toolkit", "The build doesn't find a working toolkit", "Install one, and tell the build where it is."},
    {"toolkit-mismatch", "Parts of different CUDA releases are mixed", "Use one release for all of them."},
    {"python-setup", "Python's environment lacks what the extension needs", "Install what the hint names."},
    {"cpu-only", "The installed package was built without CUDA", "Install its CUDA build."},
    {"compiler-killed", "A compiler was killed, or ran out of memory", "Run fewer jobs at once, or add memory."},
    {"compiler-crash", "A compiler crashed", "Try another release of the toolkit or of the host compiler."},
    {"missing-library", "The loader doesn't find a library", "Install it, and put its folder on the loader's path."},
    {"library-mismatch", "A library isn't the release that its user was built with",
     "Load the right one, or rebuild against this one."},
    {"no-gpu", "The program reaches no GPU", "Check the driver, and that the process may use the GPU."},
    {"driver-mismatch", "The driver's library and its kernel module differ", "Reboot, or remove the other library."},
    {"gpu-memory", "The GPU's memory is full", "Allocate less, or end the GPU's other processes."},
    {"cuda-error", "A call of CUDA or one of its libraries fails", "Follow the hint in the result's message."},

    // An error that no rule explains.
    {"compile-error", "A source doesn't compile", "Mend what the compiler's message names.", true},
    {"link-error", "A program or library doesn't link", "Link what defines the symbol.", true},
    {"build-system", "The build's scripts fail", "Mend what the build tool's message names.", true},
    {"unknown-error", "A program reports a failure", "Mend what its message names.", true},

    // Why a build has no answer, or was left out: common/status.
    {"missing-component", "An optional part of the toolkit isn't installed",
     "Install it on the worker with `cufarm toolkit install VERSION --with PART`."},
    {"missing-dependency", "The build needs a submodule, a file or a path that it can't see",
     "Add it to the source, or tell the build where it is in cufarm.toml."},
    {"required-option", "The build needs an option that it wasn't given", "Give it in build.args of cufarm.toml."},
    {"other-compiler", "A CUDA source was compiled by another compiler than the cell's nvcc",
     "Have the build use the nvcc on the PATH, so that the file is built for the cell's target."},
    {"missing-environment"},
    {"fetch"},
    {"farm-fault"},
    {"farm-limit"},
    {"pytorch-refuses"},
    {"cuda-compiler", "The CUDA compiler can't use this toolkit or target", "Use a newer release of it."},
    {"nvcc-only", "The code or its build is written for nvcc alone", "Use what both compilers have."},
    {"exception"},
    {"unmeasured-kernels"},

    // Which GPUs a shipped build starts on: common/coverage.
    {"broken-promise", "A promised GPU can't start something that is shipped",
     "Add that GPU's target, or narrow coverage.ships."},
    {"no-coverage", "It isn't known which GPUs the shipped build starts on",
     "Mend coverage.ships, or link the kernels in."},
    {"no-ptx", "Future GPUs can't start the shipped build", "Keep the PTX of the highest plain target."},
    {"default-arch", "The build names no target, so each toolkit picks its own",
     "Name the targets. `cufarm flags` prints them."},
    {"needs-jit", "Some GPUs start the shipped build only once the driver has compiled its PTX",
     "Add machine code for those GPUs."},
    {"native-arch", "The build targets the GPU of the machine that builds it",
     "Name the targets of a binary that others run."},

    // What happened on a GPU: common/smoke, and common/diagnosis for a log.
    {"wrong-result", "A smoke test gives a wrong exit status or output", "Read the test's output."},
    {"device-fault", "A kernel crashes, or the sanitizer reports it", "Run it under memcheck, with -lineinfo."},
    {"timeout", "A smoke test outlasts its time limit", "Find the hang, or raise the limit."},
    {"drift", "A smoke test computes other numbers in some builds", "Find the code path that differs."},
    {"failing-tests"},
    {"no-kernel-image", "A card finds no code that it can run", "Add the card's target, or PTX."},
    {"ptx-too-new"},
    {"driver-too-old"},

    // Only in SARIF, for a build that got worse without a new finding.
    {"regression", "A build is worse than on the base",
     "Restore what the base had. If the loss is meant, an admin can override the gate."},
});

/// A name that isn't in the table gets the default title and help.
constexpr KindInfo kind_info(std::string_view name) {
  for (const auto& row : kFindingKinds) {
    if (row.name == name) return row;
  }
  return {};
}

/// A kind, written as its name: `.kind = "removed-api"`. A name that has no row above doesn't compile.
class Kind {
 public:
  consteval Kind(const char* name) : name_(name) {
    if (kind_info(name_).name.empty()) throw std::logic_error("add this kind to kFindingKinds");
  }

  std::string name() const { return std::string(name_); }
  bool is_generic() const { return kind_info(name_).generic; }
  bool operator==(const Kind&) const = default;

 private:
  std::string_view name_;
};

}  // namespace cufarm
