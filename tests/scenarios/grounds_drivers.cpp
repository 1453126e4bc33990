// A driver that ld.so finds is replaced only if it is provably the wrong one.
#include "tests/support/grounds.h"

namespace test {
namespace {

const std::string kLibcuda = "libcuda.so.1";

struct DriverGrounds : testing::Test {
  Machine machine;
  Library host = machine.driver(kSystemLib, "535.104.05");
  Library nvml = machine.driver(kSystemLib, "535.104.05", "libnvidia-ml.so.1");
  Words steps{"open", kLibcuda, "open", "libnvidia-ml.so.1"};
};

TEST_F(DriverGrounds, ACompatDriverWithoutANoteStaysInNgcsLayout) {
  machine.kernel_module("535.104.05");
  Library compat = machine.driver("/usr/local/cuda/compat/lib.real", "550.54.15");
  machine.link("/usr/local/cuda/compat/lib", "lib.real");
  for (const char* name : {"lib.real", "lib"})
    expect_unchanged(machine.with_env(kLlp, std::string("/usr/local/cuda/compat/") + name), steps,
                     compat, nvml);
}

TEST_F(DriverGrounds, ANewerOneBesideTheHostsIsCompatUnlessItHasItsOwnNvml) {
  machine.kernel_module("535.104.05");
  Library compat = machine.driver(kSystemLib, "550.54.15");
  expect_unchanged(machine, steps, compat, nvml);

  machine.kernel_module("535.104.05", "NVIDIA GeForce RTX 4090");
  expect_override(machine, steps, host, "wrong-driver");
  machine.kernel_module("535.104.05");
  machine.driver(kSystemLib, "550.54.15", "libnvidia-ml.so.1");
  expect_override(machine, steps, host, "wrong-driver");
}

TEST_F(DriverGrounds, AMockOrARemoteClientIsNoStub) {
  machine.kernel_module("535.104.05");
  Library mock = machine.library("/mock/" + kLibcuda, Lib(kLibcuda).exports({"cuInit"}));
  Library mock_nvml = machine.library("/mock/libnvidia-ml.so.1", "libnvidia-ml.so.1");
  machine.set_env(kLlp, "/mock");
  expect_unchanged(machine, steps, mock, mock_nvml);

  // Nor does it give way to a forward-compatibility driver, or to WSL's.
  machine.driver("/usr/local/cuda/compat", "580.82.07");
  machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");
  machine.library("/usr/lib/wsl/lib/" + kLibcuda, Lib(kLibcuda));
  expect_unchanged(machine, steps, mock, mock_nvml);
}

TEST_F(DriverGrounds, AStubThatWasCopiedElsewhereStillSaysWhatItIs) {
  machine.library("/copied/" + kLibcuda, Lib(kLibcuda).code("int cuInit(void) { return 34; }"));
  machine.library(
      "/copied/libnvidia-ml.so.1",
      Lib("libnvidia-ml.so.1").code("const char note[] = \"This is a stub library.\";"));
  machine.set_env(kLlp, "/copied");
  expect_override(machine, steps, host, "wrong-driver");
  expect_override(machine, steps, nvml, "wrong-driver");
}

TEST_F(DriverGrounds, WithoutAVersionFileNvmlTellsWhichIsRunning) {
  Library old = machine.driver("/usr/local/cuda/compat", "520.61.05");
  expect_override(machine.with_env(kLlp, old.directory()), steps, host, "wrong-driver");

  Library newer = machine.driver("/opt/cuda/compat", "550.54.15");
  expect_unchanged(machine.with_env(kLlp, newer.directory()), steps, newer);

  // With NVML of two versions, nothing tells.
  machine.driver("/usr/lib64-nvidia", "520.61.05");
  machine.driver("/usr/lib64-nvidia", "520.61.05", "libnvidia-ml.so.1");
  expect_unchanged(machine.with_env(kLlp, old.directory()), steps, old);
}

TEST_F(DriverGrounds, EveryProfessionalCardGetsTheCompatDriverThatItsWheelsNeed) {
  Library compat = machine.driver("/usr/local/cuda-13.0/compat", "580.82.07");
  Library runtime = machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");
  for (const char* gpu :
       {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "NVIDIA RTX A6000",
        "NVIDIA RTX 6000 Ada Generation", "Quadro RTX 8000", "NVIDIA PG509-210", "NVIDIA AX800"}) {
    machine.kernel_module("535.104.05", gpu);
    expect_override(machine, steps, compat, "wrong-driver");
    EXPECT_THAT(machine.dlopen("libcudart.so.13"), Loads(runtime));
  }
  machine.kernel_module("535.104.05", "NVIDIA TITAN RTX");
  expect_unchanged(machine, steps, host);
}

}  // namespace
}  // namespace test
