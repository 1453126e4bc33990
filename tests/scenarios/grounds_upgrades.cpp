// When the system's copy may replace a bundled one, and when a bundle may replace the system's.
#include "tests/support/doctor.h"
#include "tests/support/grounds.h"
#include "tests/support/rocm.h"

namespace test {
namespace {

using RocmGrounds = Rocm;

TEST_F(RocmGrounds, AWholeOtherReleaseInFrontOfABundleIsMeant) {
  Stack bundled = bundle("6.2", &Lib::runpath);
  Stack older = system("6.0.2");
  machine.set_env(kLlp, "/opt/rocm/lib");
  Words steps{"open", torch.path};
  expect_unchanged(machine, steps, older.hsa, older.hip, older.rocblas);

  machine.rocm("6.3.0", "/opt/rocm-6.3.0").add(Lib("libamdhip64.so.6").exports(hip_symbols("6")));
  expect_unchanged(machine, steps, older.hsa, older.hip, older.rocblas);

  fs::remove(machine.outside(older.rocblas.path));
  expect_override(machine, steps, bundled.hip, "mixed-family");
  EXPECT_THAT(machine.probe(steps), AllOf(RunsOn(bundled), IsQuiet()));
}

TEST_F(RocmGrounds, AnOlderWheelIsNotTakenWhenAnInstalledExtensionNeedsTheNewerRelease) {
  machine.write(kSite + "/rocm_sdk_core-7.0.0.dist-info/RECORD", "");
  Library wheel =
      machine.folder(kSite + "/_rocm_sdk_core/lib").add(Lib("libamdhip64.so.7").exports({kHip4}));
  Library newer =
      machine.rocm("7.2.0").add(Lib("libamdhip64.so.7").exports({kHip4, "hipNew@hip_7.2"}));
  machine.set_env(kLlp, newer.directory());
  expect_override(machine, {"open", "libamdhip64.so.7"}, wheel, "wheel-asked-for");

  Library extension =
      machine.package("ext").add(Lib("libext.so").needs("libamdhip64.so.7", {"hipNew@hip_7.2"}));
  expect_unchanged(machine, {"open", "libamdhip64.so.7", "open", extension.path}, newer);
}

// ROCm 10 keeps the SONAMEs of 7, and only its marker has its release.
struct Rocm10 : Rocm {
  const std::string root = "/opt/rocm/core-10.0";
  Stack ten;

  Rocm10() {
    machine.write(root + "/.info/version", "10.0.0\n");
    Install lib = machine.folder(root + "/lib");
    auto add = [&](Lib library, const std::string& version) {
      machine.link(root + "/lib/" + library.name.substr(0, library.name.find(".so") + 3),
                   library.name);
      return lib.add(library.runpath("$ORIGIN"), version);
    };
    add_kernels(lib, {"gfx906", "gfx1030"});
    ten = {add("libhsa-runtime64.so.1", "1.21.0"),
           add(Lib("libamdhip64.so.7").exports(hip_symbols("7")).needs("libhsa-runtime64.so.1"),
               "7.15.26333-0000000"),
           add(Lib("librocblas.so.5").exports({"rocblas_sgemm"}).needs("libamdhip64.so.7", {kHip4}),
               "5.5")};
    machine.link("/opt/rocm/lib", "core-10.0/lib");
  }
};

TEST_F(Rocm10, IsOneRelease) {
  Library extension = machine.package("ext").add(
      Lib("libext.so").needs("libamdhip64.so.7").needs("librocblas.so.5"));
  for (const std::string& directory : Words{root + "/lib", "/opt/rocm/lib"}) {
    machine.set_env(kLlp, directory);
    expect_unchanged(machine, {"open", extension.path}, ten.hsa, ten.hip, ten.rocblas);
    expect_healthy(machine);
    EXPECT_THAT(machine.run({kCommand, "explain", "libamdhip64.so.7"}).out, HasSubstr(" 10.0.0 "));
  }
}

TEST_F(Rocm10, ReplacesABundleOfSevenOnlyWithCrossMajor) {
  Stack bundled = bundle("7.1");
  expect_unchanged(machine, {"open", torch.path}, bundled.hsa, bundled.hip, bundled.rocblas);
  expect_override(machine.with_env("GPUAUDIT_SET", "rocm.cross-major=yes"), {"open", torch.path},
                  ten.hip, "user");
}

TEST_F(RocmGrounds, OnWslAWheelsHsaStaysIfItBringsItsWayToTheGpu) {
  machine.write("/usr/lib/wsl/lib/libdxcore.so", "");
  Install core = machine.folder(kSite + "/_rocm_sdk_core/lib");
  Library hsa = core.add("libhsa-runtime64.so.1");
  Words steps{
      "open",
      core.add(Lib("libamdhip64.so.7").needs("libhsa-runtime64.so.1").runpath("$ORIGIN")).path};
  expect_override(machine, steps, machine.rocm("6.4.0").add("libhsa-runtime64.so.1"), "unfit-file");
  core.add("librocdxg.so.1");
  expect_unchanged(machine, steps, hsa);
}

TEST_F(RocmGrounds, ABundleStaysWhileAVariableNamesItsKernels) {
  Stack bundled = bundle("6.0"), newer = system("6.3.0");
  Words steps{"open", torch.path};
  expect_override(machine, steps, newer.hip, "upgrade");
  expect_unchanged(
      machine.with_env("ROCBLAS_TENSILE_LIBPATH", torch.directory() + "/rocblas/library"), steps,
      bundled.hip, bundled.rocblas);
  expect_override(machine.with_env("ROCBLAS_TENSILE_LIBPATH", "/opt/rocm/lib/rocblas/library"),
                  steps, newer.hip, "upgrade");
}

TEST_F(RocmGrounds, AToolInTheSdksWheelsKeepsTheirLibraries) {
  machine.write(kSite + "/rocm_sdk_core-7.0.0.dist-info/RECORD", "");
  machine.folder(kSite + "/_rocm_sdk_core/lib").add("libamdhip64.so.7");
  machine.rocm("7.2.0").add("libamdhip64.so.7");
  for (const std::string& root : {kSite + "/_rocm_sdk_devel", kSite + "/_rocm_profiler"}) {
    Library own = machine.folder(root + "/lib", "7.0.70000").add("libamdhip64.so.7");
    machine.program(root + "/bin/tool",
                    Lib("tool").needs("libamdhip64.so.7").runpath("$ORIGIN/../lib"));
    expect_unchanged(machine, {}, own);
  }
}

struct BundledCudnn : testing::Test {
  Machine machine;
  Install package = machine.package("ext");
  Lib cudnn = Lib("libcudnn.so.9").needs("libcudart.so.12").rpath("$ORIGIN");
  Library bundled = package.add(cudnn, "9.1.0");
  Library runtime = package.add("libcudart.so.12", "12.4.127");
  Words steps{"open", package.add(Lib("libext.so").needs("libcudnn.so.9").rpath("$ORIGIN")).path};

  Library system(const std::string& release) {
    return machine.folder(kSystemLib, release).add(cudnn);
  }
};

TEST_F(BundledCudnn, IsUpgradedPastADroppedGenerationOnlyOnAGpuThatIsKnownToBeNewer) {
  machine.folder(kSystemLib, "12.4.127").add("libcudart.so.12");
  Library newer = system("9.12.0");
  for (const char* gpu :
       {"Tesla V100-SXM2-16GB", "NVIDIA GeForce GTX 1080 Ti", "NVIDIA Graphics Device"}) {
    machine.kernel_module("550.54.15", gpu);
    expect_unchanged(machine, steps, bundled);
  }
  machine.kernel_module("550.54.15", "Tesla T4");
  expect_override(machine, steps, newer, "upgrade");
}

TEST_F(BundledCudnn, IsUpgradedWithinAGenerationOnAnyGpuButNotPastTheTable) {
  machine.folder(kSystemLib, "12.4.127").add("libcudart.so.12");
  machine.kernel_module("550.54.15", "NVIDIA Graphics Device");
  Library known = system("9.8.0");
  expect_override(machine, steps, known, "upgrade");
  fs::remove(machine.outside(known.path));
  system("9.99.0");
  machine.kernel_module("550.54.15", "Tesla T4");
  expect_unchanged(machine, steps, bundled);
}

struct BundledRuntime : testing::Test {
  Machine machine;
  Install package = machine.package("ext");
  Library bundled = package.add("libcudart.so.13", "13.0.96");
  Words steps{"open", package.add(Lib("libext.so").needs("libcudart.so.13").rpath("$ORIGIN")).path};
};

TEST_F(BundledRuntime, IsUpgradedUnderADriverPastTheTableAsFarAsTheTableGoes) {
  Library known = machine.toolkit("13.4").add("libcudart.so.13");
  machine.toolkit("13.9").add("libcudart.so.13");
  for (const char* driver : {"620.11.02", "710.10.01"}) {
    machine.kernel_module(driver);
    expect_override(machine, steps, known, "upgrade");
  }
}

TEST_F(BundledRuntime, StaysWhereThereIsAGpuAndItsDriverIsUnknown) {
  machine.toolkit("13.1").add("libcudart.so.13");
  machine.library("/usr/lib/wsl/lib/libcuda.so.1", "libcuda.so.1");
  expect_unchanged(machine, steps, bundled);
}

TEST(DriverPastTheTable, IsNotCalledTooOld) {
  Machine machine;
  machine.wheel("cuda_runtime", "14.0.1", kSite, 13).add("libcudart.so.14");
  auto report = [&](const std::string& version) {
    machine.kernel_module(version);
    machine.driver(kSystemLib, version);
    return diagnose(machine).dump();
  };
  EXPECT_THAT(report("595.45.04"), HasSubstr("driver-too-old"));
  EXPECT_THAT(report("710.10.01"), Not(HasSubstr("driver-too-old")));
}

}  // namespace
}  // namespace test
