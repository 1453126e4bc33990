// The same built module and shim on each glibc, and the aarch64 build under qemu.
#include "tests/loaders/everywhere.h"

#include <regex>

namespace test {
namespace {

TEST_P(Everywhere, AWheelWinsOverAToolkitAndBringsItsFamily) {
  Install wheel = machine.wheel("cublas", "12.4.5.8"), toolkit = machine.toolkit("12.1");
  Lib cublas = Lib("libcublas.so.12")
                   .needs("libcublasLt.so.12", {"lt@libcublasLt.so.12"})
                   .runpath("$ORIGIN");
  Lib lt = Lib("libcublasLt.so.12").exports({"lt@libcublasLt.so.12"});
  Library fresh = wheel.add(cublas), fresh_lt = wheel.add(lt), stale = toolkit.add(cublas),
          stale_lt = toolkit.add(lt);
  machine.set_env(kLlp, toolkit.directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen("libcublas.so.12"), Loads(stale, stale_lt));
  EXPECT_THAT(machine.dlopen("libcublas.so.12"), AllOf(Loads(fresh, fresh_lt), IsQuiet()));
  EXPECT_THAT(machine.dlopen(fresh), Loads(fresh, fresh_lt));
}

TEST_P(Everywhere, AProgramGetsTheDriverAtItsStart) {
  Library driver = machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.program("/app", Lib("app").needs("libcuda.so.1", {"ask_kernel"}));
  EXPECT_THAT(machine.without_gpuaudit().probe({}), Fails("libcuda.so.1"));
  EXPECT_THAT(machine.probe({"open", "libcuda.so"}), AllOf(Loads(driver), IsQuiet()));
}

TEST_P(Everywhere, ASecondNameWithSymbolVersionsGetsTheLoadedLibrary) {
  Lib hip = Lib("libamdhip64.so.6").exports({"hipMalloc@hip_4.2"});
  Library system = machine.rocm("6.3.0").add(hip), bundled = machine.rocm_bundle("6.0").add(hip);
  Library torch = machine.rocm_bundle("6.0").add(
      Lib("libtorch_hip.so").needs("libamdhip64.so", {"hipMalloc@hip_4.2"}).rpath("$ORIGIN"));
  Words steps{"open", system.path, "open", torch.path};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(system, bundled));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(system), IsQuiet()));
}

TEST_P(Everywhere, ADenialIsACleanFailure) {
  machine.folder(machine.libc().directory).add("libnccl.so.2");
  machine.policy("[nccl]\ndeny = yes");
  EXPECT_THAT(machine.dlopen("libnccl.so.2"),
              AllOf(Fails("libnccl.so.2 is denied by"), testing::Field(&Output::status, 1)));
}

TEST_P(Everywhere, TheDefaultDirectoriesArePredicted) {
  Library system = machine.folder(machine.libc().directory, "12.1.105").add("libcudart.so.12");
  machine.toolkit("12.9").add("libcudart.so.12");
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Loads(system));
}

TEST_P(Everywhere, AnExecutableStackIsUnfitOnlyWhereItIsRefused) {
  Library wheel = machine.wheel("cuda_runtime", "12.4.127")
                      .add(Lib("libcudart.so.12").flag("-Wl,-z,execstack"));
  Library system = machine.toolkit("12.1").add("libcudart.so.12");
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Loads(is({"2.41"}) ? system : wheel));
}

TEST_P(Everywhere, WithoutAFreeDescriptorTheNamePassesThrough) {
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  machine.c_program("/usr/bin/python3.11", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    #include <sys/resource.h>
    int main(void) {
      setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
      while (dup(1) >= 0) {}
      puts(dlopen("libcudart.so.12", RTLD_NOW) ? "loaded" : "failed");
      close(31);
      puts(dlopen("libcudart.so.12", RTLD_NOW) ? "loaded" : "failed");
    })",
                    {"-ldl"});
  EXPECT_THAT(machine.probe({}), Prints("failed\nloaded\n"));
  EXPECT_THAT(machine.with_env("GPUAUDIT_LOG", "debug").probe({}).err,
              HasSubstr("gave up, and left this lookup to ld.so: no free file descriptor"));
}

TEST_P(EveryNative, ThePythonRelaunchAnswersLdconfigAndLeavesNoTrace) {
  machine.driver("/usr/lib64-nvidia", "535.104.05");
  // Stands in for the shell, which these machines lack.
  machine.c_program("/bin/sh",
                    "int main(int count, char** words) { return printf(\"%s\", words[5]) < 0; }");
  machine.c_program("/usr/bin/python3.11", R"(
    #include <spawn.h>
    #include <stdio.h>
    #include <string.h>
    int main(int count, char** words, char** variables) {
      char* ldconfig[] = {"ldconfig", "-p", 0};
      int child;
      for (; *variables; variables++) if (strstr(*variables, "LD_") || strstr(*variables, "GPUAUDIT")) puts(*variables);
      fflush(stdout);
      posix_spawn(&child, "/sbin/ldconfig", 0, 0, ldconfig, 0);
      wait(0);
      execv("/sbin/ldconfig", ldconfig);
    })");
  std::string lines =
      "\tlibcuda.so.1 (libc6,x86-64) => /usr/lib64-nvidia/libcuda.so.1\n\tlibcuda.so "
      "(libc6,x86-64) => /opt/gpuaudit/link/libcuda.so\n";

  EXPECT_THAT(machine.probe({}), Prints("LD_AUDIT=" + kModule + "\n" + lines + lines));
  EXPECT_THAT(machine.without_gpuaudit().with_env("LD_PRELOAD", kShim).probe({}),
              Prints("LD_AUDIT=" + kModule + "\n" + lines + lines));
}

TEST_P(EveryNative, TheLoaderRunAsACommandIsFollowed) {
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  Library own = machine.folder("/given", "12.1.105").add("libcudart.so.12");
  Library driver = machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.toolkit("12.9").add("libcudart.so.12");
  Words loader{machine.libc().loader, "--library-path", "/given"};
  machine.program("/app",
                  Lib("app").needs("libcudart.so.12").needs("libcuda.so.1").flag("-no-pie"));

  EXPECT_THAT(machine.run(loader + Words{"/app"}), Loads(own, driver));
  EXPECT_THAT(machine.run(loader + Words{"--list", "/app"}).out,
              AllOf(HasSubstr("libcudart.so.12 => /given/"), HasSubstr("/usr/lib64-nvidia/")));
}

// If they could not be read, the file would be named, and the log would have a ground.
TEST_P(Everywhere, TheLoadersOwnDirectoriesAreReadFromIt) {
  Library library = machine.folder(machine.libc().directory).add("libcudart.so.12");
  Output output = machine.with_env("GPUAUDIT_LOG", "info").probe({"open", "libcudart.so.12"});
  EXPECT_THAT(output, Loads(library));
  EXPECT_THAT(output.err, AllOf(HasSubstr("(loader"), Not(HasSubstr("ground"))));
}

// The job runs on this machine's glibc, and its child on the one under test.
TEST_P(EveryNative, ALockOfAllSearchesGivesEachProcessItsOwnGlibc) {
  Machine job = Machine::with_real_programs();
  job.mount("/other", machine.libc().libraries);
  std::string loader = "/other/" + fs::path(machine.libc().loader).filename().string();
  job.place("/child", build_probe(machine.libc().compiler, Lib("child").runpath("/other").flag(
                                                               "-Wl,--dynamic-linker=" + loader)));
  job.set_env(kLlp, job.folder("/modules").add("libplain.so.1").directory());
  Words command{"sh", "-c", "/child open libplain.so.1; ldd /bin/true | cut -d'(' -f1"};
  Output plain = job.without_gpuaudit().run(command);
  EXPECT_THAT(plain.out,
              AllOf(HasSubstr("named /other/libc.so.6"), HasSubstr("libc.so.6 => " + kSystemLib)));
  EXPECT_EQ(job.run(Words{kCommand, "lock", "--all", "-o", "/tmp/job.lock"} + command).out,
            plain.out);

  job.set_env("GPUAUDIT_POLICY", "/tmp/job.lock");
  EXPECT_EQ(job.run(command), plain);
  EXPECT_THAT(job.with_env("GPUAUDIT_LOG", "debug").run(command).err,
              AllOf(HasSubstr("libc.so.6 -> /other/libc.so.6, as a lock"),
                    HasSubstr("libc.so.6 -> " + kSystemLib + "/libc.so.6, as a lock")));
}

std::string version_name(const testing::TestParamInfo<std::string>& info) {
  return "glibc_" + std::regex_replace(info.param, std::regex("[.-]"), "_");
}

const Words kNative = {"2.17", "2.28", "2.31", "2.34", "2.36", "2.39", "2.41"};
const Words kEmulated = {"aarch64-2.17", "aarch64-2.31", "aarch64-2.36"};
INSTANTIATE_TEST_SUITE_P(On, Everywhere, testing::ValuesIn(kNative + kEmulated), version_name);
INSTANTIATE_TEST_SUITE_P(On, EveryNative, testing::ValuesIn(kNative), version_name);

}  // namespace
}  // namespace test
