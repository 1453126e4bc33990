// Real CUDA builds of torch, judged by /proc/self/maps.
#include <set>

#include "tests/support/doctor.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

struct Release {
  std::string version, toolkit;
  Words toolkit_packages;
};

struct FullTorch : testing::TestWithParam<Release> {
  Machine machine = machine_with("torch==" + GetParam().version);
  std::string toolkit = install_toolkit(machine, GetParam().toolkit, GetParam().toolkit_packages);

  void add_package() {
    install_package(machine, "/extra");
    machine.set_env("PYTHONPATH", "/extra");
  }

  static Output import_torch(const Machine& where, const std::string& first = "") {
    return where.run({kPython, "-W", "ignore", "-c",
                      kAsk + first +
                          "import torch\nprint(*mapped('libcu'), *mapped('libnv'), "
                          "*mapped('libnccl'), sep='\\n')"});
  }

  static bool is_all_from_the_wheels(const Output& output) {
    std::set<std::string> names;
    for (const std::string& path : split(output.out, '\n')) {
      std::string name = fs::path(path).filename();
      if (!path.starts_with(kSite + "/") && name.find('-') == std::string::npos) return false;
      if (!names.insert(name.substr(0, name.find(".so"))).second) return false;
    }
    return output.status == 0 && names.contains("libcudart") && names.contains("libcudnn") &&
           names.contains("libnvJitLink");
  }

  void expect_mended(bool is_wrong_unaided = true) const {
    Output unaided = import_torch(machine.without_gpuaudit()), aided = import_torch(machine);
    EXPECT_NE(is_all_from_the_wheels(unaided), is_wrong_unaided) << unaided;
    EXPECT_TRUE(is_all_from_the_wheels(aided)) << aided;
    EXPECT_THAT(aided, IsQuiet());
  }
};

TEST_P(FullTorch, ImportsWithAnOlderToolkitOnTheLibraryPath) {
  machine.set_env(kLlp, toolkit);
  // The newest preloads its wheels by path, and so gets this one right by itself.
  expect_mended(GetParam().version == "2.5.1");
}

TEST_P(FullTorch, ImportsWithItsWheelsSplitOverLibAndLib64) {
  const std::string site64 = "/venv/lib64/python3.11/site-packages";
  machine.mount(site64 + "/torch", download("pypi-all:torch==" + GetParam().version) / "torch");
  machine.set_env("PYTHONPATH", site64);
  // With these on the system, torch's first library loads and its own fallback never runs.
  machine.library(toolkit + "/libnvToolsExt.so.1", "libnvToolsExt.so.1");
  machine.ldconfig({toolkit});
  expect_mended();
}

TEST_P(FullTorch, IsHealthyToDoctor) { expect_healthy(machine); }

TEST_P(FullTorch, IsMendedByActivatingARunningInterpreter) {
  add_package();
  Output output = import_torch(machine.without_gpuaudit().with_env(kLlp, toolkit),
                               "import gpuaudit, io, contextlib\nwith "
                               "contextlib.redirect_stdout(io.StringIO()): gpuaudit.activate()\n");
  EXPECT_TRUE(is_all_from_the_wheels(output)) << output;
}

TEST_P(FullTorch, GetsNewCompileWorkersOnActivation) {
  add_package();
  install_driver(machine, "/usr/lib64-nvidia");
  machine.write("/job.py", R"(
import os, gpuaudit
from torch._inductor.async_compile import AsyncCompile
def ask_worker(): print(AsyncCompile.process_pool().submit(os.getenv, "TRITON_LIBCUDA_PATH").result(), flush=True)
ask_worker(), gpuaudit.activate(), ask_worker())");
  Output output = machine.without_gpuaudit()
                      .with_env("TORCHINDUCTOR_COMPILE_THREADS", "2")
                      .run({kPython, "-W", "ignore", "/job.py"});
  EXPECT_THAT(output.out, AllOf(testing::StartsWith("None\ngpuaudit: active"),
                                testing::EndsWith("\n/usr/lib64-nvidia\n")))
      << output;
}

INSTANTIATE_TEST_SUITE_P(
    Full, FullTorch,
    testing::Values(
        Release{"2.5.1", "12.1", {"cuda-cudart_linux-64=12.1.105", "libnvjitlink=12.1.105"}},
        Release{"2.16.0", "13.0", {"cuda-cudart_linux-64=13.0.96", "libnvjitlink=13.0.88"}}),
    [](const auto& info) { return "v" + split(info.param.version, '.').at(1); });

}  // namespace
}  // namespace test
