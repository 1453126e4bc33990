// The same built module and shim on each glibc, and the aarch64 build under qemu. This is also
// where the harm that glibc does under any audit module is shown, with an empty one, and cured.
#include <csignal>

#include "tests/support/machine.h"

namespace test {
namespace {

struct Everywhere : testing::TestWithParam<std::string> {
  Machine machine{glibc(GetParam())};

  static bool is(const Words& versions) { return std::ranges::count(versions, GetParam()) > 0; }

  Machine under_an_empty_module() const {
    machine.library(
        "/empty.so",
        Lib("empty.so").code("unsigned la_version(unsigned v) { return v < 2 ? v : 2; }"));
    return machine.with_env("LD_AUDIT", "/empty.so");
  }

  static Lib with_static_tls(const std::string& name, int bytes, int alignment = 16) {
    return Lib(name).code("static __thread char block[" + std::to_string(bytes) +
                          "] __attribute__((tls_model(\"initial-exec\"), aligned(" +
                          std::to_string(alignment) +
                          "))); int touch(void) { return ++block[0]; }");
  }

  static Lib with_tls_descriptors(const std::string& name) {
    return Lib(name)
        .code(
            "static __thread char block[9000]; int getpid(void);"
            "int touch(void) { return block[0] += getpid() > 0; }")
        .flag(kTriplet.starts_with("x86") ? "-mtls-dialect=gnu2" : "-mtls-dialect=desc")
        .flag("-Wl,-z,now");
  }
};

// qemu cannot start a program that its guest executes, so nothing is relaunched there.
struct EveryNative : Everywhere {};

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
}

TEST_P(Everywhere, DtvThatOutgrewItsFirstSizeCanGrowAgain) {
  Lib with_tls = Lib("").code("static __thread int value; int touch(void) { return ++value; }");
  Lib program("app");
  Words steps;
  for (int i = 0; i < 80; i++) {
    std::string name = "libtls" + std::to_string(i) + ".so";
    machine.library(machine.libc().directory + "/" + name, with_tls);
    if (i < 30)
      program.flag("-Wl,--no-as-needed")
          .flag("-L" + machine.outside(machine.libc().directory).string())
          .flag("-l:" + name);
    if (i >= 30) steps = steps + Words{"open", name, "call", "touch"};
  }
  machine.program("/app", program);

  Output plain = machine.without_gpuaudit().probe(steps);
  EXPECT_EQ(plain.status, 0) << plain;
  if (is({"2.36"})) {
    EXPECT_THAT(under_an_empty_module().probe(steps), Fails("realloc(): invalid"));
  }
  EXPECT_EQ(machine.probe(steps), plain);
}

TEST_P(EveryNative, StaticTlsThatGrowsLibraryByLibraryFits) {
  Install lib = machine.folder(machine.libc().directory);
  Library small = lib.add(with_static_tls("libsmall.so", 2600)),
          large = lib.add(with_static_tls("liblarge.so", 800000));
  machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.program("/app", Lib("app").needs("libsmall.so").needs("liblarge.so"));

  EXPECT_THAT(under_an_empty_module().probe({}),
              Fails("cannot allocate memory in static TLS block"));
  EXPECT_THAT(machine.probe({}), AllOf(Loads(small, large), IsQuiet()));
  // 2.17 has no tunable for it, and there the program runs without the module.
  EXPECT_EQ(machine.dlopen("libcuda.so.1").status, is({"2.17"}) ? 1 : 0);
}

TEST_P(EveryNative, StaticTlsThatOnlyTheProgramReachesDirectlyFits) {
  Library lib = machine.library("/lib/libtls.so",
                                Lib("/lib/libtls.so").code("__thread char shared_block[8000];"));
  machine.c_program(
      "/app", "extern __thread char shared_block[]; int main(void) { return shared_block[0]; }",
      {build_library(machine.libc().compiler,
                     Lib(lib.path).code("__thread char shared_block[8000];"))});
  EXPECT_THAT(under_an_empty_module().run({"/app"}), Fails("static TLS"));
  EXPECT_THAT(machine.run({"/app"}), Prints(""));
}

TEST_P(EveryNative, StaticTlsOfAProgramWithoutAPathFits) {
  Library small =
      machine.folder(machine.libc().directory).add(with_static_tls("libsmall.so", 2600));
  machine.c_program("/launch", R"(
    int main(int count, char** words, char** variables) {
      int program = open("/tmp/app", 0);
      return unlink("/tmp/app") || fexecve(program, words, variables);
    })");
  auto launch = [&](const Machine& on) {
    machine.program("/tmp/app", Lib("app").needs("libsmall.so"));
    return on.run({"/launch"});
  };
  EXPECT_THAT(launch(under_an_empty_module()), Fails("static TLS"));
  EXPECT_THAT(launch(machine), AllOf(Loads(small), IsQuiet()));
}

TEST_P(EveryNative, StaticTlsFitsBesideLibrariesThatTakeItIfTheyCan) {
  Install lib = machine.folder(machine.libc().directory);
  lib.add(with_tls_descriptors("libbefore.so"));
  lib.add(with_static_tls("libfixed.so", 20000));
  lib.add(with_tls_descriptors("libafter.so"));
  machine.program("/app",
                  Lib("app").needs("libbefore.so").needs("libfixed.so").needs("libafter.so"));

  Output plain = machine.without_gpuaudit().probe({});
  EXPECT_EQ(plain.status, 0) << plain;
  EXPECT_NE(under_an_empty_module().probe({}).status, 0);
  EXPECT_EQ(machine.probe({}), plain);
}

TEST_P(EveryNative, TlsDescriptorsOfALibraryThatBindsAtOnceWork) {
  Install lib = machine.folder(machine.libc().directory);
  Library first = lib.add(with_tls_descriptors("libfirst.so"));
  // This one also has the ordinary kind of relocation.
  lib.add(with_tls_descriptors("libsecond.so").code("void* pointer = &pointer;"));
  machine.c_program("/app", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int touch(void);
    int main(void) {
      int (*other)(void) = dlsym(dlopen("libsecond.so", RTLD_LAZY), "touch");
      return printf("%d %d\n", touch(), other()) < 0;
    })",
                    {machine.outside(first.path), "-ldl"});

  if (is({"2.17", "2.31"})) {
    EXPECT_EQ(under_an_empty_module().run({"/app"}).status, 128 + SIGSEGV);
  }
  EXPECT_THAT(machine.run({"/app"}), Prints("1 1\n"));
}

TEST_P(EveryNative, StaticTlsWithAWideAlignmentFits) {
  machine.set_env("LD_PRELOAD",
                  machine.folder("/opt").add(with_static_tls("libwide.so", 64, 4096)).path);
  EXPECT_THAT(under_an_empty_module().probe({}), Fails("static TLS"));
  EXPECT_EQ(machine.probe({}), machine.without_gpuaudit().probe({}));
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

// Prints whether a lazily bound call has come to go straight to its target.
const std::string kCallsDirectly = R"(
  #include <dlfcn.h>
  #include <stdio.h>
  extern void* _GLOBAL_OFFSET_TABLE_[];
  int main(int count, char** words) {
    int found = 0;
    getpid();
    for (int slot = 3; slot < 8; slot++) found |= _GLOBAL_OFFSET_TABLE_[slot] == dlsym(0, "getpid");
    printf("%s %s\n", found ? "direct" : "slow", dlopen("/libsloppy.so", RTLD_LAZY) ? "lazy" : "strict");
  })";

TEST_P(EveryNative, SlowCallsAreCuredForPythonAndLazyLoadingStillWorks) {
  machine.c_program("/usr/bin/python3.11", kCallsDirectly, {"-ldl", "-Wl,-z,lazy"});
  Library sloppy = machine.library(
      "/libsloppy.so",
      Lib("libsloppy.so").code("int absent(void); int never(void) { return absent(); }"));
  std::string uncured = is({"2.17", "2.31"}) ? "slow lazy\n" : "direct lazy\n";

  EXPECT_THAT(under_an_empty_module().probe({}), Prints(uncured));
  EXPECT_THAT(machine.probe({}), Prints("direct lazy\n"));
  // Binding at once would kill this one.
  EXPECT_THAT(machine.with_env("LD_PRELOAD", sloppy.path).probe({}), Prints(uncured));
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

std::string version_name(const testing::TestParamInfo<std::string>& info) {
  return info.param == "aarch64" ? info.param : "glibc2_" + info.param.substr(2);
}

const Words kVersions = {"2.17", "2.28", "2.31", "2.36", "2.39", "2.41"};
INSTANTIATE_TEST_SUITE_P(On, Everywhere, testing::ValuesIn(kVersions + Words{"aarch64"}),
                         version_name);
INSTANTIATE_TEST_SUITE_P(On, EveryNative, testing::ValuesIn(kVersions), version_name);

}  // namespace
}  // namespace test
