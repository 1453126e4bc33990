// torch's bundled ROCm against the system's.
#include "tests/support/rocm.h"

namespace test {
namespace {

TEST_F(Rocm, ANewerSystemReplacesTheWholeBundleButMagma) {
  Stack bundled = bundle("6.0");
  Stack newer = system("6.3.0");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), RunsOn(bundled));
  EXPECT_THAT(machine.dlopen(torch), AllOf(RunsOn(newer), IsQuiet()));
}

TEST_F(Rocm, AnEqualSystemDoesNot) {
  Stack bundled = bundle("6.0");
  system("6.0.2");
  EXPECT_THAT(machine.dlopen(torch), AllOf(RunsOn(bundled), IsQuiet()));
}

TEST_F(Rocm, AnOlderSystemDoesNot) {
  Stack bundled = bundle("6.2");
  system("6.1.2");
  EXPECT_THAT(machine.with_env(kLlp, "/opt/rocm/lib").dlopen(torch),
              AllOf(RunsOn(bundled), IsQuiet()));
}

struct TwoRocmMajors : Rocm {
  Stack bundled = bundle("5.6");
  Stack newer = system("6.0.0");
  Library extension = machine.package("ext").add(Lib("libext.so")
                                                     .needs("libamdhip64.so.6", {kHip6})
                                                     .needs("librocblas.so.4")
                                                     .runpath("/opt/rocm/lib"));
  Words steps{"open", torch.path, "open", extension.path};
};

TEST_F(TwoRocmMajors, KeepTheBundleAndEarnOneWarning) {
  EXPECT_THAT(machine.dlopen(torch), AllOf(RunsOn(bundled), IsQuiet()));
  EXPECT_THAT(machine.without_gpuaudit().probe(steps),
              AllOf(Loads(bundled.hip, newer.hip), IsQuiet()));
  EXPECT_THAT(machine.probe(steps),
              AllOf(Loads(bundled.hip, newer.hip),
                    WarnsOnce({"5.6", "6.0.0", bundled.hip.path, "/opt/rocm/lib/libamdhip64.so.6",
                               extension.path, "export GPUAUDIT_SET=rocm.cross-major=yes"})));
}

TEST_F(TwoRocmMajors, FailTheExtensionWithThatTextOnRefuse) {
  machine.policy("[rocm]\non-conflict = refuse\n");
  EXPECT_THAT(machine.probe(steps),
              AllOf(Fails("failed " + extension.path), Fails("5.6 at " + bundled.hip.path),
                    Fails("cross-major=yes"), IsQuiet()));
}

TEST_F(TwoRocmMajors, BecomeTheNewerOneWithCrossMajor) {
  machine.set_env("GPUAUDIT_SET", "rocm.cross-major=yes");
  EXPECT_THAT(machine.probe(steps), AllOf(RunsOn(newer), IsQuiet()));
}

TEST_F(Rocm, TorchsUnversionedNameGetsTheRuntimeThatIsLoadedAlready) {
  Stack bundled = bundle("6.0");
  Stack first = system("6.0.2");
  machine.set_env(kLlp, "/opt/rocm/lib");
  Words steps{"open", "libamdhip64.so.6", "open", torch.path};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(first.hip, bundled.hip));
  EXPECT_THAT(machine.probe(steps), AllOf(RunsOn(first), IsQuiet()));
}

TEST_F(Rocm, TheBundleStaysWhenTheSystemHasNoRocblas) {
  Stack bundled = bundle("6.0");
  Library rocblas = system("6.3.0").rocblas;
  for (const std::string& path : {rocblas.path, rocblas.directory() + "/librocblas.so.4",
                                  rocblas.directory() + "/librocblas.so"}) {
    fs::remove(machine.outside(path));
  }
  EXPECT_THAT(machine.dlopen(torch), AllOf(RunsOn(bundled), IsQuiet()));
}

TEST_F(Rocm, TheBundleStaysWhenTheSystemLacksASymbolThatTorchImports) {
  Stack bundled = bundle("6.0");
  system("6.3.0", {"gfx906"}, {"rocblas_other"});
  Library first = machine.rocm_bundle("6.0").add(
      Lib("libtorch_global_deps.so").needs("libamdhip64.so").rpath("$ORIGIN"));
  EXPECT_THAT(machine.probe({"open", first.path, "open", torch.path}),
              AllOf(RunsOn(bundled), IsQuiet()));
}

TEST_F(Rocm, TheBundleStaysWhenTheSystemsRocblasIsCutOffFromItsKernels) {
  Stack bundled = bundle("6.0");
  system("6.3.0", {});
  EXPECT_THAT(machine.dlopen(torch), RunsOn(bundled));
}

TEST_F(Rocm, TheBundleStaysWhenOnlyItHasKernelsForThisGpu) {
  Stack bundled = bundle("6.0");
  Stack newer = system("6.4.0", {"gfx1030"});
  auto gpu = [&](const std::string& target) {
    machine.write("/sys/class/kfd/kfd/topology/nodes/0/properties",
                  "cpu_cores_count 8\ngfx_target_version 0\n");
    machine.write("/sys/class/kfd/kfd/topology/nodes/1/properties",
                  "simd_count 240\ngfx_target_version " + target + "\n");
  };

  gpu("90006");
  EXPECT_THAT(machine.dlopen(torch), RunsOn(bundled));
  gpu("100300");
  EXPECT_THAT(machine.dlopen(torch), RunsOn(newer));
  EXPECT_THAT(machine.with_env("HSA_OVERRIDE_GFX_VERSION", "9.0.6").dlopen(torch), RunsOn(bundled));
}

TEST_F(Rocm, ABundleWithRunpathKeepsItsHsaAgainstAnOlderOneOnTheLibraryPath) {
  Stack bundled = bundle("5.6", &Lib::runpath);
  Library old = machine.rocm("5.4.3").add("libhsa-runtime64.so.1");
  machine.set_env(kLlp, old.directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), Loads(bundled.hip, old));
  EXPECT_THAT(machine.dlopen(torch), AllOf(RunsOn(bundled), IsQuiet()));
}

TEST_F(Rocm, OnWslHsaIsTheSystems) {
  Stack bundled = bundle("6.1");
  Stack same = system("6.1.3");
  machine.write("/usr/lib/wsl/lib/libdxcore.so", "");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), RunsOn(bundled));
  EXPECT_THAT(machine.dlopen(torch),
              AllOf(RunsOn({same.hsa, bundled.hip, bundled.rocblas}), IsQuiet()));
}

TEST_F(Rocm, ANewerSystemThatNeedsANewerGlibcIsPassedOver) {
  Stack bundled = bundle("6.0");
  system("6.3.0");
  machine.rocm("6.3.0").add(Lib("libhsa-runtime64.so.1").needs("libc.so.6", {"future@GLIBC_2.99"}));

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), RunsOn(bundled));
  EXPECT_THAT(machine.dlopen(torch), AllOf(RunsOn(bundled), IsQuiet()));
}

TEST_F(Rocm, LibrariesAreLoadedByAPathInTheirRealDirectory) {
  bundle("6.0");
  Stack newer = system("6.3.0");
  machine.link("/links/libamdhip64.so.6", newer.hip.path);
  EXPECT_THAT(machine.with_env(kLlp, "/links").dlopen(torch).out,
              AllOf(HasSubstr("named /opt/rocm/lib/libamdhip64"),
                    HasSubstr("named /opt/rocm/lib/librocblas")));
}

TEST_F(Rocm, TheSdkWheelsAreOneInstallOverTwoPackages) {
  machine.write(kSite + "/rocm_sdk_core-7.9.0.dist-info/RECORD", "");
  Library hip = machine.folder(kSite + "/_rocm_sdk_core/lib").add("libamdhip64.so.7");
  Library rocblas = machine.folder(kSite + "/_rocm_sdk_libraries_gfx110X_dgpu/lib")
                        .add(Lib("librocblas.so.5").needs("libamdhip64.so.7"));
  Library old = machine.rocm("7.0.2").add("libamdhip64.so.7");
  machine.set_env(kLlp, old.directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen(rocblas), Loads(rocblas, old));
  EXPECT_THAT(machine.dlopen("librocblas.so.5"), AllOf(Loads(rocblas, hip), IsQuiet()));
}

struct CondasLibstdcxx : Rocm {
  static Lib libstdcxx(int minor) {
    Lib lib("libstdc++.so.6");
    for (int i = 26; i <= minor; i++)
      lib.exports({"since_" + std::to_string(i) + "@GLIBCXX_3.4." + std::to_string(i)});
    return lib;
  }

  CondasLibstdcxx() {
    bundle("6.0");
    machine.rocm("6.3.0").add(
        Lib("libhsa-runtime64.so.1").needs("libstdc++.so.6", {"since_30@GLIBCXX_3.4.30"}));
    machine.write("/conda/conda-meta/history", "");
    machine.program("/conda/bin/python3.11", Lib("python").rpath("$ORIGIN/../lib"));
  }

  Stack newer = system("6.3.0");
  Library systems = machine.folder(kSystemLib).add(libstdcxx(30));
  Words steps{"open", "libstdc++.so.6", "open", newer.hip.path};
};

TEST_F(CondasLibstdcxx, GivesWayToOneThatCoversWhatComesLater) {
  machine.folder("/conda/lib").add(libstdcxx(29));
  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Fails("GLIBCXX_3.4.30' not found"));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(systems, newer.hip), IsQuiet()));
  EXPECT_THAT(machine.probe({"open", "libstdc++.so.6", "open", torch.path}),
              AllOf(Loads(systems), RunsOn(newer)));
}

TEST_F(CondasLibstdcxx, StaysWhenItIsEqualOrNewer) {
  for (int minor : {30, 32}) {
    Library own = machine.folder("/conda/lib").add(libstdcxx(minor));
    EXPECT_THAT(machine.probe(steps), Loads(own));
  }
}

TEST_F(CondasLibstdcxx, StaysWhenTheNewerOneDoesNotCoverIt) {
  Library own =
      machine.folder("/conda/lib").add(libstdcxx(29).exports({"special@CXXABI_FLOAT128"}));
  EXPECT_THAT(machine.dlopen("libstdc++.so.6"), Loads(own));
}

TEST_F(CondasLibstdcxx, StaysOutsidePython) {
  Library own = machine.folder("/conda/lib").add(libstdcxx(29));
  machine.program("/conda/bin/tool", Lib("tool").rpath("$ORIGIN/../lib"));
  EXPECT_THAT(machine.dlopen("libstdc++.so.6"), Loads(own));
}

}  // namespace
}  // namespace test
