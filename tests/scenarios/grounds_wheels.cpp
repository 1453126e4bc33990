// When a vendor's wheel may replace a copy that ld.so would have found, and answer a probe.
#include "tests/support/doctor.h"
#include "tests/support/grounds.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

const std::string kCudnn = "libcudnn.so.9",
                  kPinned = "nvidia-cudnn-cu12 (==9.1.0.70) ; platform_system == \"Linux\"";

struct OlderWheel : testing::Test {
  Machine machine;
  Library wheel = machine.wheel("cudnn", "9.1.0.70").add(kCudnn);
  Library newer = machine.folder("/opt/cudnn/lib", "9.10.2").add(kCudnn);

  OlderWheel() { machine.set_env(kLlp, newer.directory()); }

  // The steps by which a package with these requirements opens cuDNN by name.
  Words opened_by(const std::string& package, const Words& requirements,
                  const std::string& runpath = "/nowhere") {
    Library opener =
        machine.package(package).add(Lib("lib" + package + ".so").opens().runpath(runpath));
    machine.requires_dist(package, requirements);
    return {"open", opener.path, "via", kCudnn};
  }
};

TEST_F(OlderWheel, GoesToThePackageThatPinsItAndNotToOneWhoseRangeExcludesIt) {
  Words torch = opened_by("torch", {kPinned});
  Words tensorflow =
      opened_by("tensorflow", {"nvidia-cudnn-cu12<10.0,>=9.10.2.21; extra == \"and-cuda\""},
                "$ORIGIN/../../nvidia/cudnn/lib");
  expect_override(machine, torch, wheel, "wheel-asked-for");
  expect_unchanged(machine, tensorflow, newer);
  EXPECT_THAT(machine.run({kCommand, "explain", kCudnn, "--needed-by", tensorflow[1]}).out,
              HasSubstr("is 9.1.0.70, and tensorflow requires <10.0,>=9.10.2.21"));
  EXPECT_THAT(machine.run({kCommand, "explain", kCudnn, "--needed-by", torch[1]}).out,
              HasSubstr("Ground: torch asks for this wheel."));
  EXPECT_THAT(machine.run({kCommand, "explain", kCudnn, "--needed-by", torch[1], "--json"}).out,
              HasSubstr("\"ground\": \"wheel-asked-for\""));
}

TEST_F(OlderWheel, IsNotForAPackageThatDeclaresNothing) {
  opened_by("torch", {kPinned});
  expect_unchanged(machine, opened_by("plain", {}), newer);
  expect_unchanged(machine, opened_by("tested", {"torch; extra == 'test'"}), newer);
  expect_unchanged(machine, opened_by("windows", {"nvidia-cudnn-cu12; os_name == 'nt'"}), newer);
}

TEST_F(OlderWheel, IsAskedForThroughOtherDistributionsAndTheirExtras) {
  machine.package("toolkit");
  machine.requires_dist("toolkit", {"nvidia-cudnn-cu12==9.1.*; extra == 'cudnn'",
                                    "nvidia-nccl-cu12; extra == 'nccl'"});
  opened_by("torch", {"toolkit[cudnn]==1.0"});
  expect_override(machine, opened_by("vision", {"torch>=1"}), wheel, "wheel-asked-for");
  expect_unchanged(machine, opened_by("other", {"toolkit[nccl]"}), newer);
}

TEST_F(OlderWheel, IsAskedForByAnRpathThatNamesItsFolder) {
  expect_override(machine, opened_by("ext", {}, "$ORIGIN/../../nvidia/cudnn/lib"), wheel,
                  "wheel-asked-for");
}

TEST_F(OlderWheel, IsAskedForByAPackageThatIsLoadedUnlessAnotherOfThemExcludesIt) {
  Words torch{"open", opened_by("torch", {kPinned})[1]},
      jax{"open", opened_by("jax", {"nvidia-cudnn-cu12>=9.8"})[1]};
  Words plain = opened_by("plain", {});
  expect_override(machine, torch + plain, wheel, "wheel-asked-for");
  expect_unchanged(machine, torch + jax + plain, newer);
}

TEST_F(OlderWheel, ThatWasOpenedByItsPathDoesNotHoldItsPartsBackFromAPackageThatExcludesIt) {
  Install install = machine.wheel("cudnn", "9.1.0.70");
  install.add(Lib(kCudnn).opens().runpath("$ORIGIN"));
  Library own_part = install.add("libcudnn_graph.so.9");
  Library newer_part = machine.folder(newer.directory(), "9.10.2").add("libcudnn_graph.so.9");
  Words use{"open", wheel.path, "try", "libcudnn_graph.so.9.1.0", "via", "libcudnn_graph.so.9"};
  expect_unchanged(
      machine,
      Words{"open", opened_by("jax", {"nvidia-cudnn-cu12>=9.8; extra == 'cuda'"})[1]} + use, wheel,
      newer_part);
  expect_unchanged(machine, use, wheel, newer_part);
  Library unknown_part = machine.folder("/unpacked").add("libcudnn_graph.so.9");
  expect_unchanged(machine.with_env(kLlp, "/unpacked"), use, wheel, unknown_part);
  expect_override(machine, Words{"open", opened_by("torch", {kPinned})[1]} + use, own_part,
                  "probe");
}

TEST_F(OlderWheel, GoesToAScriptUnlessAnInstalledPackageExcludesIt) {
  expect_override(machine, {"open", kCudnn}, wheel, "wheel-asked-for");
  opened_by("jax", {"nvidia-cudnn-cu12>=9.8; extra == 'with-cuda'"});
  expect_unchanged(machine, {"open", kCudnn}, newer);
}

TEST_F(OlderWheel, IsNotTakenOnMetadataThatCannotBeUnderstood) {
  expect_unchanged(machine, opened_by("odd", {"nvidia-cudnn-cu12===9.1.0.70"}), newer);
  Words torch = opened_by("torch", {}, "$ORIGIN/../../nvidia/cudnn/lib");
  std::string huge = "Name: torch\n";
  while (huge.size() < 8 << 20) huge += "Requires-Dist: " + kPinned + "\n";
  for (const std::string& text :
       Words{"", std::string(5000, '\0'), "Name: torch\nRequires-Dist: [\n", huge}) {
    machine.write(kSite + "/torch-1.0.dist-info/METADATA", text);
    expect_unchanged(machine, torch, newer);
  }
}

TEST_F(OlderWheel, IsTakenWhenTheUserPrefersIt) {
  expect_override(machine.with_env("GPUAUDIT_PREFER", "pypi"), opened_by("plain", {}), wheel,
                  "user");
}

TEST_F(OlderWheel, IsTakenWhenTheLoadersChoiceIsUnfitOrWouldMixTheFamily) {
  Words plain = opened_by("plain", {});
  machine.wheel("cudnn", "9.1.0.70").add("libcudnn_ops.so.9");
  machine.folder("/stray", "9.3.0").add("libcudnn_ops.so.9");
  expect_override(machine.with_env(kLlp, "/stray:/opt/cudnn/lib"), plain, wheel, "mixed-family");
  Words jax = opened_by("jax", {"nvidia-cudnn-cu12>=9.8"});
  expect_unchanged(machine.with_env(kLlp, "/stray:/opt/cudnn/lib"), jax, newer);
  machine.write(newer.path, "");
  expect_override(machine, plain, wheel, "unfit-file");
}

TEST_F(OlderWheel, DoesNotAnswerTheProbeOfAPackageThatNeedsANewerOne) {
  machine.unset_env(kLlp);
  Words tensorflow = opened_by("tensorflow", {"nvidia-cudnn-cu12>=9.10; extra == 'and-cuda'"});
  tensorflow[2] = "try";
  expect_unchanged(machine, tensorflow);
  expect_override(machine, opened_by("plain", {}), wheel, "probe");

  fs::remove(machine.outside(wheel.path));
  machine.folder("/usr/local/cuda/lib64", "9.1.0").add(kCudnn);
  expect_unchanged(machine, tensorflow);
}

TEST_F(OlderWheel, IsNoFixThatDoctorOffersToAPackageThatExcludesIt) {
  machine.package("tensorflow").add(Lib("libtensorflow.so").needs(kCudnn));
  machine.requires_dist("tensorflow", {"nvidia-cudnn-cu12>=9.10; extra == 'and-cuda'"});
  nlohmann::json report = diagnose(machine.without_gpuaudit());
  ASSERT_FALSE(report["findings"].empty());
  for (const nlohmann::json& finding : report["findings"])
    EXPECT_EQ(finding["mended"], false) << finding;
}

struct NewerWheel : testing::Test {
  Machine machine;
  Library wheel = machine.wheel("cudnn", "9.12.0.46").add(kCudnn);
  Library older = machine.folder("/opt/cudnn/lib", "9.1.0").add(kCudnn);
  Words steps{"open", machine.package("ext").add(Lib("libext.so").needs(kCudnn)).path};

  NewerWheel() { machine.set_env(kLlp, older.directory()); }
};

TEST_F(NewerWheel, NeedsNobodyToAskForIt) {
  expect_override(machine, steps, wheel, "wheel-not-older");
}

TEST_F(NewerWheel, IsNotTakenOnAGpuThatItHasDropped) {
  machine.kernel_module("550.54.15", "Tesla V100-SXM2-16GB");
  expect_unchanged(machine, steps, older);
}

TEST_F(NewerWheel, IsNotTakenOnAJetson) {
  machine.write("/etc/nv_tegra_release", "# R36 (release), REVISION: 4.0\n");
  expect_unchanged(machine, steps, older);
  EXPECT_THAT(machine.with_env(kLlp, "/nowhere").dlopen(kCudnn), Fails("cannot open"));
  expect_override(machine.with_env("GPUAUDIT_PREFER", "pypi"), steps, wheel, "user");
}

// As cuda-pathfinder does, it asks for the newest major first.
struct Probe : testing::Test {
  Machine machine;
  Library twelve = machine.toolkit("12.4").add("libnvrtc.so.12");
  Library thirteen = machine.toolkit("13.0").add("libnvrtc.so.13");
  Library prober = machine.library("/opt/prober.so", Lib("prober.so").opens());
  Words steps{"open", prober.path, "try", "libnvrtc.so.13"};
};

TEST_F(Probe, GetsNoNewerMajorThanTheToolkitThatTheUserSelected) {
  expect_override(machine, steps, thirteen, "probe");
  expect_unchanged(machine.with_env("CUDA_HOME", "/usr/local/cuda-12.4"), steps);
  expect_unchanged(machine.with_env(kLlp, twelve.directory()),
                   steps + Words{"try", "libnvrtc.so.12"}, twelve);
  expect_override(machine.with_env("CUDA_HOME", "/usr/local/cuda-13.0"), {"open", "libnvrtc.so.12"},
                  twelve, "probe");
}

TEST_F(Probe, GetsNothingThatThisDriverOrGpuCannotRun) {
  machine.kernel_module("550.54.15");
  expect_unchanged(machine, steps);
  machine.kernel_module("580.82.07", "Tesla V100-SXM2-16GB");
  expect_unchanged(machine, steps);
  for (const char* driver : {"580.82.07", "710.10.01"}) {
    machine.kernel_module(driver);
    expect_override(machine, steps, thirteen, "probe");
  }
}

TEST_F(Probe, UnderADriverOfUnknownVersionKeepsItsWayBackToAnOlderMajor) {
  machine.library("/usr/lib/wsl/lib/libcuda.so.1", "libcuda.so.1");
  expect_override(machine, steps, thirteen, "probe");
  machine.ldconfig({twelve.directory()});
  expect_unchanged(machine, steps + Words{"try", "libnvrtc.so.12"}, twelve);
}

TEST_F(Probe, IsNoLimitOnWhatALibraryLinksTo) {
  machine.kernel_module("550.54.15");
  machine.set_env("CUDA_HOME", "/usr/local/cuda-12.4");
  Library linked = machine.package("ext").add(Lib("libext.so").needs("libnvrtc.so.13"));
  expect_override(machine, {"open", linked.path}, thirteen, "no-file");
}

TEST(ToolkitFinder, ThatPathfinderStartsGetsWhatTheLoaderFinds) {
  Machine machine = Machine::with_real_programs();
  Library wheel = machine.wheel("cuda_runtime", "12.6.77").add("libcudart.so.12");
  Library toolkit = machine.toolkit("12.4").add("libcudart.so.12");
  machine.ldconfig({toolkit.directory()});
  std::string script = kAsk + "ctypes.CDLL('libcudart.so.12'); print(*mapped('libcudart'))";
  for (const char* module : {"/cuda/pathfinder/canary.py", "/other.py"})
    machine.write(kSite + module, script);
  EXPECT_THAT(machine.run({kPython, "-m", "other"}), Prints(wheel.path + "\n"));
  EXPECT_THAT(machine.run({kPython, "-m", "cuda.pathfinder.canary"}), Prints(toolkit.path + "\n"));
}

TEST(OptionalPart, ThatLacksItsAddOnEarnsNoWarning) {
  Machine machine;
  auto part = [&](const std::string& name) {
    return machine.package("cupy").add(Lib(name + ".cpython-311.so").needs("libcutensor.so.2"));
  };
  EXPECT_THAT(machine.dlopen(part("cutensor")), AllOf(Fails("cannot open"), IsQuiet()));
  EXPECT_THAT(machine.dlopen(part("core")), WarnsOnce({"cutensor-cu12"}));
}

}  // namespace
}  // namespace test
