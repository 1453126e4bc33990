// What users stored with the release 940f9cf still opens. files/README.md describes the files.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct ReleasedFiles : testing::Test {
  Machine machine = Machine::with_real_programs();
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  Library system = machine.toolkit("12.1").add("libcudart.so.12");

  void place(const std::string& path, const std::string& name) const {
    machine.place(path, kSource / "tests/released/files" / name);
  }

  void use_as_policy(const std::string& name) {
    place("/stored.conf", name);
    machine.set_env("GPUAUDIT_POLICY", "/stored.conf");
    Output checked = machine.run({kCommand, "check", "/stored.conf"});
    EXPECT_EQ(checked.status, 0) << checked;
    EXPECT_EQ(checked.out, "/stored.conf: ok\n");
  }

  static std::string loading(const std::string& name) {
    return kAsk + "ctypes.CDLL('" + name + "'); print(*mapped('" + name + "'))";
  }
};

TEST_F(ReleasedFiles, ASitesPolicyStillDecides) {
  Library nccl = machine.folder("/opt/nccl").add("libnccl.so.2");
  Library mpi = machine.folder("/opt/site-mpi/lib").add("libmpi.so.40");
  Library future = machine.wheel("cufuture", "1.0").add("libcufuture.so.1");
  machine.toolkit("13.0").add("libcudart.so.13");
  Library denied = machine.package("ext").add(Lib("libext.so").needs("libcudart.so.13"));
  use_as_policy("site.conf");

  EXPECT_THAT(machine.python(loading("libcudart.so.12")), Prints(system.path + "\n"));
  EXPECT_THAT(machine.python(loading("libnccl.so.2")), Prints(nccl.path + "\n"));
  EXPECT_THAT(machine.python(loading("libmpi.so.40")), Prints(mpi.path + "\n"));
  EXPECT_THAT(machine.python(loading("libcufuture.so.1")), Prints(future.path + "\n"));
  EXPECT_THAT(machine.python(loading(denied.path)), Fails("denied by /stored.conf:13"));
}

TEST_F(ReleasedFiles, ACopyOfTheBuiltInPolicyStillDecides) {
  Library driver = machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.library("/stubs/libcuda.so.1", "libcuda.so.1");
  machine.set_env(kLlp, "/stubs:" + system.directory());
  use_as_policy("default.conf");

  EXPECT_THAT(machine.python(loading("libcudart.so.12")), Prints(wheel.path + "\n"));
  EXPECT_THAT(machine.python(loading("libcuda.so")), Prints(driver.path + "\n"));
}

TEST_F(ReleasedFiles, ALockStillNamesEachFile) {
  Library cublas = machine.wheel("cublas", "12.4.5.8", "/it's \"odd\" $1").add("libcublas.so.12");
  use_as_policy("job.lock");
  machine.set_env("GPUAUDIT_PREFER", "system");

  EXPECT_THAT(machine.python(loading("libcudart.so.12")), Prints(wheel.path + "\n"));
  EXPECT_THAT(machine.python("import ctypes; ctypes.CDLL('libcublas.so.12')"), Prints(""));
  fs::remove(machine.outside(cublas.path));
  EXPECT_THAT(machine.python(loading("libcublas.so.12")), Fails("run gpuaudit lock again"));
}

TEST_F(ReleasedFiles, TheHookOfEnableStillStartsTheModuleAndItsMarkerIsHidden) {
  machine.unset_env("LD_AUDIT").is_writable = true;
  machine.write_script("/tool", "#!/venv/bin/python\n" + loading("libcudart.so.12") + R"(
import os
print(open("/proc/self/comm").read().strip(), [name for name in os.environ if "GPUAUDIT" in name]))");
  EXPECT_THAT(machine.run({"/tool"}), Fails("cannot open"));

  place(kSite + "/00-gpuaudit.pth", "00-gpuaudit.pth");
  EXPECT_THAT(machine.run({"/tool"}), Prints(wheel.path + "\ntool []\n"));
  EXPECT_EQ(machine.run({kCommand, "disable"}).status, 0);
  EXPECT_THAT(machine.run({"/tool"}), Fails("cannot open"));
}

}  // namespace
}  // namespace test
