// A small ROCm stack, bundled with torch or installed in /opt/rocm.
#pragma once

#include "tests/support/machine.h"

namespace test {

struct Stack {
  Library hsa, hip, rocblas;
};

inline const std::string kHip4 = "hipMalloc@hip_4.2";
inline const std::string kHip6 = "hipGetDevicePropertiesR0600@hip_6.0";

struct Rocm : testing::Test {
  Machine machine;
  Library torch, magma;

  static std::string hip_name(const std::string& release) {
    return "libamdhip64.so." + release.substr(0, 1);
  }
  static std::string rocblas_name(const std::string& release) {
    return "librocblas.so." + std::to_string(release[0] - '2');
  }
  static Words hip_symbols(const std::string& release) {
    return release < "6" ? Words{kHip4} : Words{kHip4, kHip6};
  }

  void add_kernels(const Install& install, const Words& targets) const {
    for (const std::string& target : targets)
      machine.write(install.directory() + "/rocblas/library/TensileLibrary_" + target + ".dat", "");
  }

  // Unversioned file names, with DT_NEEDED rewritten to match.
  Stack bundle(const std::string& release, Lib& (Lib::*search)(const std::string&) = &Lib::rpath) {
    Install lib = machine.rocm_bundle(release);
    auto add = [&](Lib library) { return lib.add((library.*search)("$ORIGIN")); };
    add_kernels(lib, {"gfx906", "gfx1030"});
    magma = add(Lib("libmagma.so").needs("librocblas.so"));
    torch = add(Lib("libtorch_hip.so")
                    .needs("libamdhip64.so", hip_symbols(release))
                    .needs("librocblas.so", {"rocblas_sgemm"})
                    .needs("libmagma.so"));
    return {add("libhsa-runtime64.so.1"),
            add(Lib(hip_name(release)).exports(hip_symbols(release)).needs("libhsa-runtime64.so")),
            add(Lib(rocblas_name(release))
                    .exports({"rocblas_sgemm"})
                    .needs("libamdhip64.so", {kHip4}))};
  }

  Stack system(const std::string& release, const Words& kernels = {"gfx906", "gfx1030"},
               const Words& blas = {"rocblas_sgemm"}) {
    Install lib = machine.rocm(release);
    add_kernels(lib, kernels);
    return {lib.add("libhsa-runtime64.so.1"),
            lib.add(Lib(hip_name(release))
                        .exports(hip_symbols(release))
                        .needs("libhsa-runtime64.so.1")
                        .runpath("$ORIGIN")),
            lib.add(Lib(rocblas_name(release))
                        .exports(blas)
                        .needs(hip_name(release), {kHip4})
                        .runpath("$ORIGIN"))};
  }

  testing::Matcher<const Output&> RunsOn(const Stack& stack) const {
    return Loads(stack.hsa, stack.hip, stack.rocblas, magma);
  }
};

}  // namespace test
