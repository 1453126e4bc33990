// The Python layer leans on the interpreter's internals, so it runs on the oldest and the newest.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct RealPython : testing::TestWithParam<std::string> {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  std::string python = "/tmp/venv/bin/python",
              script = kAsk + "print(number('libcudart.so.12', 'cudaRuntimeGetVersion'))";

  void SetUp() override {
    machine.mount("/conda", download("conda-all:python=" + GetParam()));
    install_package(machine, "/extra");
    install_wheel(machine, "nvidia-cuda-runtime-cu12==12.4.127", "/extra");
    machine.set_env("PYTHONPATH", "/extra").set_env("PYTHONWARNINGS", "error");
    ASSERT_THAT(machine.run({"/conda/bin/python", "-m", "venv", "--without-pip", "/tmp/venv"}),
                Prints(""));
    EXPECT_THAT(machine.run({python, "-c", script}), Fails("cannot open shared object file"));
  }
};

TEST_P(RealPython, IsActivated) {
  EXPECT_THAT(machine.run({python, "-c", "import gpuaudit; gpuaudit.activate()" + script}),
              Prints("gpuaudit: active; nothing needed fixing so far.\n12040\n"));
}

TEST_P(RealPython, IsEnabled) {
  EXPECT_EQ(machine.run({python, "-m", "gpuaudit", "enable"}).status, 0);
  EXPECT_THAT(machine.run({python, "-c", script}), Prints("12040\n"));
}

// From Python 3.18 on, the import lines of .pth files are ignored, as if the file were not there.
TEST_P(RealPython, IsEnabledWithoutThePthFileWhereItReadsStartFiles) {
  EXPECT_EQ(machine.run({python, "-m", "gpuaudit", "enable"}).status, 0);
  EXPECT_TRUE(fs::remove(
      machine.outside("/tmp/venv/lib/python" + GetParam() + "/site-packages/00-gpuaudit.pth")));
  EXPECT_THAT(machine.run({python, "-c", script}),
              GetParam() == "3.8" ? Fails("cannot open") : Prints("12040\n"));
}

INSTANTIATE_TEST_SUITE_P(Version, RealPython, testing::Values("3.8", "3.15"),
                         [](const auto& info) { return "python3_" + info.param.substr(2); });

}  // namespace
}  // namespace test
