// NVIDIA's driver, where nobody looks for it and behind things that only look like it.
#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kCuda = "libcuda.so.1", kNvml = "libnvidia-ml.so.1",
                  kJit = "libnvidia-ptxjitcompiler.so.1";

TEST(Driver, IsFoundOnNoSearchPathUnderBothItsNames) {
  Machine machine;
  Library cuda = machine.driver("/usr/lib64-nvidia", "535.104.05");
  Library nvml = machine.driver("/usr/lib64-nvidia", "535.104.05", kNvml);
  Library linked = machine.package("ext").add(Lib("libext.so").needs("libcuda.so"));

  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Fails("cannot open"));
  EXPECT_THAT(machine.probe({"open", "libcuda.so", "open", kCuda, "open", kNvml}),
              AllOf(Loads(cuda, nvml), IsQuiet()));
  EXPECT_THAT(machine.probe({"open", kCuda, "open", "libcuda.so", "open", linked.path, "open",
                             "libnvidia-ml.so"}),
              Loads(cuda, nvml));
}

TEST(Driver, IsFoundInEveryKnownDirectory) {
  for (const std::string& directory :
       Words{"/usr/local/nvidia/lib64", "/.singularity.d/libs", "/run/opengl-driver/lib",
             "/usr/lib64", kSystemLib + "/nvidia/current", kSystemLib + "/nvidia/tesla-470",
             kSystemLib + "/tegra", "/run/nvidia/driver" + kSystemLib, "/var/lib/nvidia/lib64"}) {
    Machine machine;
    Library cuda = machine.driver(directory, "");
    machine.program("/app", Lib("app").needs(kCuda));
    EXPECT_THAT(machine.probe({}), Loads(cuda));
  }
}

TEST(Driver, ThatIsMissingEarnsAWarningOnlyWhereThereIsAGpu) {
  Machine machine;
  Library provider = machine.package("ext").add(Lib("libprovider.so").needs(kCuda));
  EXPECT_THAT(machine.dlopen(provider), AllOf(Fails("cannot open"), IsQuiet()));
  machine.kernel_module("535.104.05");
  EXPECT_THAT(machine.dlopen(provider), WarnsOnce({"part of NVIDIA's driver"}));
}

TEST(Driver, WinsOverAStubThatComesFirst) {
  Machine machine;
  Library stub = machine.library("/usr/local/cuda/lib64/stubs/libcuda.so", Lib(kCuda));
  machine.link(stub.directory() + "/" + kCuda, "libcuda.so");
  machine.set_env(kLlp, stub.directory());
  EXPECT_THAT(machine.dlopen(kCuda), AllOf(Loads(stub), IsQuiet()));

  Library real = machine.driver(kSystemLib, "535.104.05");
  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(stub));
  for (const std::string& name : Words{kCuda, "libcuda.so", stub.path})
    EXPECT_THAT(machine.dlopen(name), Loads(real));
}

TEST(Driver, WinsOverAnEmptyFileInTheImage) {
  Machine machine;
  machine.write(kSystemLib + "/" + kCuda, "");
  Library real = machine.driver("/usr/local/nvidia/lib64", "535.104.05");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Fails("file too short"));
  EXPECT_THAT(machine.dlopen(kCuda), Loads(real));
}

TEST(Driver, OfTwoSideBySideIsTheKernelModules) {
  Machine machine;
  Library cuda = machine.driver(kSystemLib, "470.256.02");
  Library nvml = machine.driver(kSystemLib, "470.256.02", kNvml);
  Library jit = machine.driver(kSystemLib, "470.256.02", kJit);
  Library wrong = machine.driver(kSystemLib, "525.147.05");
  machine.driver(kSystemLib, "525.147.05", kNvml);
  machine.driver(kSystemLib, "525.147.05", kJit);
  machine.ldconfig({});
  machine.kernel_module("470.256.02");
  Words steps{"open", kCuda, "open", kNvml, "open", kJit};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(wrong));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(cuda, nvml, jit), IsQuiet()));
}

TEST(Driver, OnWslIsWsls) {
  Machine machine;
  Library wsl = machine.library("/usr/lib/wsl/lib/" + kCuda, Lib(kCuda));
  Library package = machine.driver(kSystemLib, "535.104.05");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(package));
  EXPECT_THAT(machine.dlopen(kCuda), AllOf(Loads(wsl), IsQuiet()));
}

TEST(Driver, WithoutAVersionInItsNameIsToldByAStringInIt) {
  Machine machine;
  auto plain = [&](const std::string& directory, const std::string& version) {
    return machine.folder(directory).add(Lib(kCuda).talks_to_kernel().code(
        "const char path[] = \"/usr/share/nvidia/nvidia-application-profiles-" + version +
        "-rc\";"));
  };
  Library stale = plain(kSystemLib, "525.147.05");
  Library bound = plain("/.singularity.d/libs", "535.104.05");
  machine.write("/sys/module/nvidia/version", "535.104.05\n");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(stale));
  EXPECT_THAT(machine.dlopen(kCuda), Loads(bound));
}

struct CompatDriver : testing::Test {
  Machine machine;
  Library host, host_nvml, compat, compat_jit;

  void install(const std::string& kernel, const std::string& gpu, const std::string& version,
               const std::string& branches) {
    machine.kernel_module(kernel, gpu);
    host = machine.driver(kSystemLib, kernel);
    host_nvml = machine.driver(kSystemLib, kernel, kNvml);
    machine.driver(kSystemLib, kernel, kJit);
    Lib cuda = Lib(kCuda).talks_to_kernel();
    if (!branches.empty()) {
      cuda.code(R"(asm(".section .note.cuda.fwd_compatibility,\"a\"; .asciz \"{\\\"driver\\\":[)" +
                branches + R"(]}\"; .text");)");
    }
    compat = machine.folder("/usr/local/cuda-13.0/compat", version).add(cuda);
    compat_jit = machine.driver(compat.directory(), version, kJit);
  }

  Output load_driver() const { return machine.probe({"open", kCuda, "open", kJit, "open", kNvml}); }
};

TEST_F(CompatDriver, OlderThanTheKernelModuleIsPassedOver) {
  install("550.54.15", "NVIDIA A100-SXM4-40GB", "530.30.02", "");
  machine.ldconfig({compat.directory()});
  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(compat));
  EXPECT_THAT(load_driver(), AllOf(Loads(host, host_nvml), IsQuiet()));
}

TEST_F(CompatDriver, OnAGeForceIsPassedOver) {
  install("535.104.05", "NVIDIA GeForce RTX 4090", "580.82.07", "535,570");
  machine.ldconfig({compat.directory()});
  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(compat));
  EXPECT_THAT(load_driver(), Loads(host, host_nvml));
}

TEST_F(CompatDriver, ThatDoesNotListTheRunningBranchIsPassedOver) {
  install("550.54.15", "NVIDIA H100 80GB HBM3", "580.82.07", "535,570");
  machine.ldconfig({compat.directory()});
  EXPECT_THAT(load_driver(), Loads(host));
}

TEST_F(CompatDriver, ComesFirstWhenTheWheelsNeedANewerCudaMajor) {
  install("535.104.05", "NVIDIA A100-SXM4-40GB", "580.82.07", "535,570");
  EXPECT_THAT(load_driver(), Loads(host));

  machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");
  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(host));
  EXPECT_THAT(load_driver(), AllOf(Loads(compat, compat_jit, host_nvml), IsQuiet()));
  machine.set_env("GPUAUDIT_SET", "driver.compat=no");
  EXPECT_THAT(load_driver(), Loads(host));
}

TEST_F(CompatDriver, ComesFirstForAProgramThatLinksANewerCudaMajor) {
  install("535.104.05", "Tesla T4", "580.82.07", "535,570");
  machine.toolkit("13.0").add("libcudart.so.13");
  machine.program("/app", Lib("app").needs(kCuda).needs("libcudart.so.13"));
  EXPECT_THAT(machine.probe({}), Loads(compat));
}

TEST_F(CompatDriver, ThatTheCachePointsAtStays) {
  install("535.104.05", "NVIDIA A100-SXM4-40GB", "580.82.07", "535,570");
  machine.ldconfig({compat.directory()});
  EXPECT_THAT(machine.without_gpuaudit().dlopen(kCuda), Loads(compat));
  EXPECT_THAT(load_driver(), AllOf(Loads(compat, compat_jit, host_nvml), IsQuiet()));
}

TEST_F(CompatDriver, OnAnUnknownGpuIsLeftToTheLoaderUnlessAskedFor) {
  install("535.104.05", "NVIDIA Graphics Device", "580.82.07", "535,570");
  machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");
  EXPECT_THAT(load_driver(), Loads(host));
  EXPECT_THAT(
      machine.with_env("GPUAUDIT_SET", "driver.compat=yes").probe({"open", kCuda, "open", kNvml}),
      Loads(compat, host_nvml));
  machine.ldconfig({compat.directory()});
  EXPECT_THAT(load_driver(), Loads(compat));
}

}  // namespace
}  // namespace test
