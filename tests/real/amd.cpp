// AMD's HIP runtime, bundled as torch bundles it.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct RealHip : testing::Test {
  Machine machine = Machine::with_real_programs();
  fs::path old = download("conda-all:hip-runtime-amd=6.0.2");
  Install bundle = machine.rocm_bundle("6.0");
  Library torch = bundle.add(Lib("libtorch_hip.so")
                                 .needs("libamdhip64.so", {"hipRuntimeGetVersion@hip_4.2"})
                                 .rpath("$ORIGIN"));
  std::string version = "print(number('" + torch.path +
                        "', 'hipRuntimeGetVersion') // 100000, len(mapped('libamdhip64')), "
                        "*mapped('libhsa-runtime'))";

  RealHip() {
    machine.mount("/opt/rocm", download("conda-all:hip-runtime-amd=6.3.3"));
    // What is not ROCm's own: LLVM, libdrm and the like.
    machine.mount("/support", old / "lib");
    for (std::string stem : {"libamdhip64", "libhsa-runtime64", "libamd_comgr"}) {
      std::string file = machine.outside(bundle.directory() + "/" + stem + ".so");
      fs::copy_file(old / "lib" / (stem + ".so"), file);
      must({"patchelf", "--replace-needed", "libhsa-runtime64.so.1", "libhsa-runtime64.so",
            "--replace-needed", "libamd_comgr.so.2", "libamd_comgr.so", file});
      must({"patchelf", "--force-rpath", "--set-rpath", "$ORIGIN:/support", file});
    }
  }
};

TEST_F(RealHip, Bundled60GivesWayTo63InOptRocm) {
  EXPECT_THAT(machine.without_gpuaudit().python(kAsk + version),
              Prints("600 1 " + bundle.directory() + "/libhsa-runtime64.so\n"));
  EXPECT_THAT(machine.python(kAsk + version),
              Prints("603 1 /opt/rocm/lib/libhsa-runtime64.so.1.14.0\n"));
}

TEST_F(RealHip, LoadedFirstFromTheSystemIsTheOnlyRuntime) {
  const std::string script = kAsk + "ctypes.CDLL('/opt/rocm/lib/libamdhip64.so.6')\n" + version;
  EXPECT_THAT(machine.without_gpuaudit().python(script).out, testing::StartsWith("600 2 "));
  EXPECT_THAT(machine.python(script), Prints("603 1 /opt/rocm/lib/libhsa-runtime64.so.1.14.0\n"));
}

TEST(RealLibstdcxx, CondasOldOneGivesWayForWhatComesLater) {
  Machine machine = Machine::with_real_programs();
  machine.mount("/conda/lib", download("conda:libstdcxx-ng=9.5.0") / "lib");
  Library early =
      machine.package("early").add(Lib("libearly.so").needs("libstdc++.so.6").rpath("/conda/lib"));
  Library late = machine.rocm("6.3.0").add(
      Lib("libhsa-runtime64.so.1")
          .needs("libstdc++.so.6", {"_ZSt21__glibcxx_assert_failPKciS0_S0_@GLIBCXX_3.4.30"}));
  const std::string script =
      "import ctypes; ctypes.CDLL('" + early.path + "'); ctypes.CDLL('" + late.path + "')";

  EXPECT_THAT(machine.without_gpuaudit().python(script), Fails("GLIBCXX_3.4.30' not found"));
  EXPECT_THAT(machine.python(script), Prints(""));
}

}  // namespace
}  // namespace test
