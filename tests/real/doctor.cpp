// doctor on the vendors' own wheels: its commands are run as printed, and healthy environments get
// no complaint.
#include "tests/support/doctor.h"

#include "tests/support/vendors.h"

namespace test {
namespace {

const std::string kRuntime = "nvidia-cuda-runtime-cu12", kOld = "12.1.105", kNew = "12.8.90";

// A machine whose installers have two releases of the CUDA runtime to choose from, and no index.
struct DoctorsCommand : testing::Test {
  Machine machine = Machine::with_real_programs();
  std::string cudart = kSite + "/nvidia/cuda_runtime/lib/libcudart.so.12";
  std::string program;

  DoctorsCommand() {
    machine.is_writable = true;
    for (const std::string& version : {kOld, kNew}) {
      fs::path wheel = find_file(download("wheel:" + kRuntime + "==" + version), "nvidia");
      machine.place("/wheels/" + wheel.filename().string(), wheel);
    }
    machine.mount("/pip", download("pypi:pip==25.2"));
    machine.mount("/uv", download("pypi:uv") / "bin");
    machine.set_env("PIP_NO_INDEX", "1").set_env("PIP_FIND_LINKS", "/wheels");
    machine.set_env("UV_OFFLINE", "1").set_env("UV_FIND_LINKS", "/wheels");
    machine.set_env("PATH", "/venv/bin:/usr/bin:/uv");
  }

  void add_extension(const Words& symbols = {}) {
    Lib lib = Lib("libext.so")
                  .needs("libcudart.so.12", symbols)
                  .rpath("$ORIGIN/../../nvidia/cuda_runtime/lib");
    program = kAsk + "ctypes.CDLL('" + machine.package("ext").add(lib).path + "')\n";
    machine.requires_dist("ext", {});
  }

  void expect_command_fixes(const std::string& id, const std::string& start) {
    EXPECT_NE(machine.python(program).status, 0);
    std::string fix = only_finding(machine, id, {})["fix"];
    EXPECT_THAT(fix, testing::StartsWith(start));
    Output output = machine.with_env("PYTHONPATH", "/pip").shell(fix);
    EXPECT_EQ(output.status, 0) << fix << output;
    EXPECT_THAT(machine.without_gpuaudit().python(program), Prints(""));
    expect_healthy(machine);
  }
};

TEST_F(DoctorsCommand, InstallsAMissingWheel) {
  add_extension();
  expect_command_fixes("missing-library", "python -m pip install");
}

TEST_F(DoctorsCommand, RestoresAFileThatIsGone) {
  add_extension();
  install_wheel(machine, kRuntime + "==" + kOld);
  fs::remove(machine.outside(cudart));
  expect_command_fixes("missing-file", "python -m pip install");
}

TEST_F(DoctorsCommand, UpgradesAWheelThatLacksASymbol) {
  add_extension({"cudaGetDriverEntryPointByVersion@libcudart.so.12"});
  install_wheel(machine, kRuntime + "==" + kOld);
  expect_command_fixes("undefined-symbol", "python -m pip install");
}

TEST_F(DoctorsCommand, ReplacesADamagedFileWithUv) {
  machine.write("/venv/pyvenv.cfg", "home = /usr/bin\nuv = 0.9.0\n");
  add_extension();
  install_wheel(machine, kRuntime + "==" + kOld);
  fs::resize_file(machine.outside(cudart), 100);
  expect_command_fixes("damaged-file", "uv pip install");
}

TEST_F(DoctorsCommand, MeetsADeclaredRangeWithUv) {
  machine.write("/venv/pyvenv.cfg", "home = /usr/bin\nuv = 0.9.0\n");
  add_extension();
  machine.requires_dist("ext", {kRuntime + ">=12.4"});
  install_wheel(machine, kRuntime + "==" + kOld);
  program += "assert number('libcudart.so.12', 'cudaRuntimeGetVersion') >= 12040";
  expect_command_fixes("version-conflict", "uv pip install");
}

struct FullDoctor : testing::TestWithParam<std::string> {};

TEST_P(FullDoctor, HasNoComplaintAboutAHealthyEnvironment) {
  expect_healthy(machine_with(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(FullWheels, FullDoctor,
                         testing::Values("torch==2.5.1,bitsandbytes==0.50.2,cupy-cuda12x==14.2.0",
                                         "vllm==0.35.0", "tensorflow[and-cuda]==2.22.0",
                                         "jax[cuda12]==0.10.2", "cudf-cu12"));

TEST(FullDoctorInConda, HasNoComplaintAboutAHealthyEnvironment) {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  machine.mount("/conda", download("conda-all:python=3.12,cupy=13.6,cuda-version=12.4"));
  expect_healthy(machine.set_env("PATH", "/conda/bin"));
}

}  // namespace
}  // namespace test
