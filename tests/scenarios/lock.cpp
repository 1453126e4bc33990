// gpuaudit lock, and how few calls by path a load takes with and without one.
#include "tests/support/clusters.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

struct Lock : testing::Test {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  Library system = machine.toolkit("12.1").add("libcudart.so.12");
  std::string load = kAsk + "ctypes.CDLL('libcudart.so.12'); print(*mapped('libcudart'))";

  Output lock(const Words& command) const {
    return machine.run(Words{kCommand, "lock", "-o", "/tmp/job.lock", "--"} + command);
  }
  Output run_locked(const std::string& script) const {
    return machine.run({kCommand, "run", "--policy", "/tmp/job.lock", "python", "-c", script});
  }
  std::string text() const { return read_file(machine.outside("/tmp/job.lock")); }
};

TEST_F(Lock, WritesWhatChildrenChoseButNotTheDriver) {
  machine.driver("/usr/lib64-nvidia", "535.104.05");
  Output output = lock({"sh", "-c", "python -c \"$0\"; :",
                        load + "; ctypes.CDLL('libcuda.so.1'); ctypes.CDLL('libstdc++.so.6')"});
  EXPECT_EQ(output,
            (Output{0, wheel.path + "\n", "gpuaudit: locked 3 libraries in /tmp/job.lock\n"}));
  EXPECT_THAT(text(), AllOf(HasSubstr("\n[libcudart.so.12]\nuse = " + wheel.path + "\n"),
                            HasSubstr("[libstdc++.so.6]\nprogram = python,"),
                            Not(HasSubstr("[libcuda.so"))));
  EXPECT_EQ(std::distance(fs::directory_iterator(machine.outside("/tmp")), {}), 1);

  machine.set_env("GPUAUDIT_PREFER", "system");
  EXPECT_THAT(run_locked(load), Prints(wheel.path + "\n"));
}

TEST_F(Lock, QuotesAnOddPath) {
  std::string odd = "/it's \"odd\" ${HOME} #1, *\n[x]";
  machine.wheel("cublas", "12.4.5.8", odd).add("libcublas.so.12");
  const std::string script = "import ctypes; ctypes.CDLL('libcublas.so.12')";
  EXPECT_EQ(lock({"env", "PYTHONPATH=" + odd, "python", "-c", script}).status, 0);
  EXPECT_THAT(run_locked(script), Prints(""));
}

TEST_F(Lock, ReportsChildrenThatDisagreed) {
  Output output =
      lock({"sh", "-c", "python -c \"$0\"; GPUAUDIT_PREFER=system python -c \"$0\"", load});
  EXPECT_THAT(output.err, AllOf(HasSubstr("libcudart.so.12 is not locked"), HasSubstr(wheel.path),
                                HasSubstr(system.directory())));
  EXPECT_THAT(text(), Not(HasSubstr("\nuse =")));
}

TEST_F(Lock, LeavesTheFileAsItWasUnlessTheCommandSucceeds) {
  machine.write("/tmp/job.lock", "# earlier\n");
  EXPECT_EQ(lock({"python", "-c", load + "; exit(7)"}).status, 7);
  EXPECT_EQ(lock({"sh", "-c", "kill $PPID; exec sleep 30"}).status, 143);
  EXPECT_EQ(lock({"absent"}).status, 127);
  EXPECT_EQ(text(), "# earlier\n");
  EXPECT_EQ(machine.run({kCommand, "lock", "-o", "/job.lock", "--", "echo", "ran"}),
            (Output{2, "", "gpuaudit: cannot write in /: Read-only file system\n"}));
}

TEST_F(Lock, AFileThatHasGoneIsAnErrorUntilLockedAgain) {
  lock({"python", "-c", load});
  fs::remove(machine.outside(wheel.path));
  auto says_so = AllOf(Fails("/tmp/job.lock:5: "), Fails("run gpuaudit lock again"));
  EXPECT_THAT(run_locked(load), says_so);
  EXPECT_THAT(machine.run({kCommand, "check", "/tmp/job.lock"}), says_so);

  machine.set_env("GPUAUDIT_POLICY", "/tmp/job.lock");
  EXPECT_EQ(lock({"python", "-c", load}).status, 0);
  EXPECT_THAT(run_locked(load), Prints(system.path + "\n"));
}

TEST(CallsByPath, AreAQuarterOfTheLoadersAtMostAndUnderALockNoneFails) {
  Job job;
  PathCalls unaided = job.count({}), aided = job.count({"LD_AUDIT=" + kModule}),
            locked = job.count_locked();
  EXPECT_GT(unaided.all, 400);
  EXPECT_LE(aided.all, unaided.all / 4);
  EXPECT_LE(locked.all, 30);
  EXPECT_EQ(locked.failed, 0);
}

TEST(CallsByPath, OfAProgramWithOnlyGlibcAreForTheModuleAlone) {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  auto calls = [&](const Words& variables) {
    return split(machine
                     .run(Words{"strace", "-e", "trace=%file", "-e", "signal=none"} + variables +
                          Words{"/bin/true"})
                     .err,
                 '\n');
  };
  Words plain = calls({}), aided = calls({"-E", "LD_AUDIT=" + kModule});
  std::erase_if(aided, [&](const std::string& call) {
    return std::ranges::count(plain, call) > 0 || call.starts_with("execve") ||
           call.starts_with("getcwd") || call.find(", \"\", ") != std::string::npos;
  });
  EXPECT_THAT(aided, testing::ElementsAre(HasSubstr(kModule)));
}

}  // namespace
}  // namespace test
