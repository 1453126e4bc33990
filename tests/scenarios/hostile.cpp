// Threads, forks, scarce resources and damaged files.
#include <random>

#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kLibrary = "libcublas.so.12";

struct Hostile : testing::Test {
  Machine machine;
  Install wheel = machine.wheel("cublas", "12.4.5.8");
  Library lt = wheel.add("libcublasLt.so.12");
  Library cublas = wheel.add(Lib(kLibrary).needs("libcublasLt.so.12").exports({"in_wheel"}));

  // Runs C in place of the interpreter. load() tells whether the wheel's cuBLAS could be opened.
  Output run_c(const std::string& source) const {
    machine.c_program("/usr/bin/python3.11", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <fcntl.h>
      #include <pthread.h>
      #include <stdio.h>
      #include <sys/resource.h>
      #include <sys/wait.h>
      #include <unistd.h>
      static void* load(void* unused) {
        void* handle = dlopen("libcublas.so.12", RTLD_NOW);
        void* symbol = handle ? dlsym(handle, "in_wheel") : 0;
        if (handle) dlclose(handle);
        return symbol;
      }
      static long pages(int field) {
        long values[2];
        FILE* file = fopen("/proc/self/statm", "r");
        fscanf(file, "%ld %ld", values, values + 1);
        fclose(file);
        return values[field];
      })" + source,
                      {"-ldl", "-lpthread"});
    return machine.probe({});
  }
};

TEST_F(Hostile, ThreadsWithSmallStacksLoadAtOnce) {
  EXPECT_THAT(run_c(R"(
    int main(void) {
      pthread_t threads[16];
      pthread_attr_t small;
      pthread_attr_init(&small);
      int loaded = 0;
      for (int size = 16384; size <= 32768; size *= 2) {
        pthread_attr_setstacksize(&small, size);
        for (int i = 0; i < 16; i++) pthread_create(threads + i, &small, load, 0);
        for (int i = 0; i < 16; i++) { void* result; pthread_join(threads[i], &result); loaded += result != 0; }
      }
      printf("%d\n", loaded);
    })"),
              Prints("32\n"));
}

TEST_F(Hostile, AChildForkedDuringAnotherThreadsLookupStillGetsThePolicy) {
  // The other thread only ever misses, so that ld.so's own lists are never caught half changed.
  EXPECT_THAT(run_c(R"(
    static void* probe_for_ever(void* unused) { for (;;) dlopen("libcudnn.so.9", RTLD_NOW); }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, probe_for_ever, 0);
      int loaded = 0, status;
      for (int i = 0; i < 200; i++) {
        if (fork() == 0) { alarm(20); _exit(!load(0)); }
        wait(&status);
        loaded += status == 0;
      }
      printf("%d\n", loaded);
      fflush(stdout);
      _exit(0);
    })"),
              Prints("200\n"));
}

TEST_F(Hostile, DlcloseReleasesAFamily) {
  Library other = machine.toolkit("12.1").add("libcublasLt.so.12");
  EXPECT_THAT(machine.probe({"open", other.path, "close", "-", "open", kLibrary}),
              AllOf(Loads(cublas, lt), IsQuiet()));
}

TEST_F(Hostile, TwentyThousandCyclesGrowTheProcessByLessThanAMebibyte) {
  Output output = run_c(R"(
    int main(void) {
      long size = pages(0), resident = pages(1);
      for (int i = 0; i < 20000; i++) if (!load(0)) return 1;
      printf("%ld\n%ld\n", (pages(0) - size) * getpagesize(), (pages(1) - resident) * getpagesize());
    })");
  ASSERT_EQ(output.status, 0) << output;
  for (const std::string& growth : split(output.out, '\n')) EXPECT_LT(std::stol(growth), 1 << 20);
  std::cout << "bytes of address space, and resident:\n" << output.out;
}

TEST_F(Hostile, WithoutMemoryTheNamePassesThroughAndThePolicyComesBack) {
  for (int i = 0; i < 4000; i++)
    machine.write(kSite + "/a_package_with_quite_a_long_name_" + std::to_string(i), "");
  machine.set_env(kLlp, machine.toolkit("12.1").add(Lib(kLibrary)).directory());
  EXPECT_THAT(run_c(R"(
    int main(void) {
      int passed = 0, redirected = 0, status;
      for (long spare = 16; spare < 600; spare += 8) {
        if (fork() == 0) {
          setrlimit(RLIMIT_AS, &(struct rlimit){(pages(0) + spare) * getpagesize(), RLIM_INFINITY});
          int got_wheel = load(0) != 0;
          setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
          _exit(!load(0) ? 2 : got_wheel);
        }
        wait(&status);
        if (status != 0 && status != 256) return printf("status %d with %ld pages\n", status, spare);
        ++*(status ? &redirected : &passed);
      }
      printf("%d %d\n", passed > 0, redirected > 0);
    })"),
              Prints("1 1\n"));
}

TEST_F(Hostile, ASandboxThatTrapsOpenAndDoesItByProxyStillWorks) {
  const std::string program = R"(
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <signal.h>
    #include <stddef.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    static void proxy(int number, siginfo_t* info, void* context) {
      mcontext_t* state = &((ucontext_t*)context)->uc_mcontext;
    #ifdef __x86_64__
      long path = state->gregs[REG_RSI], flags = state->gregs[REG_RDX], *result = (long*)&state->gregs[REG_RAX];
    #else
      long path = state->regs[1], flags = state->regs[2], *result = (long*)&state->regs[0];
    #endif
      *result = syscall(SYS_openat, AT_FDCWD - 1, path, flags);
      if (*result < 0) *result = -errno;
    }
    int main(void) {
      struct sock_filter code[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AT_FDCWD, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = proxy, .sa_flags = SA_SIGINFO}, 0);
      if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, code})) return 2;
      return !load(0);
    })";
  EXPECT_THAT(run_c(program), Prints(""));
  machine.unset_env("LD_AUDIT").set_env(kLlp, wheel.directory());
  EXPECT_THAT(run_c(program), Prints(""));
}

TEST_F(Hostile, ASandboxThatRefusesOurOtherCallsStillLoads) {
  machine.set_env(kLlp, wheel.directory());
  EXPECT_THAT(run_c(R"(
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #define REFUSE(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1)
    int main(void) {
      struct sock_filter code[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), REFUSE(SYS_getdents64), REFUSE(SYS_readlinkat), REFUSE(SYS_execve),
          REFUSE(SYS_clock_gettime), REFUSE(SYS_rt_sigprocmask), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){12, code}) ? 2 : !load(0);
    })"),
              Prints(""));
}

TEST_F(Hostile, AFileThatGotDescriptorTwoIsNeverWrittenTo) {
  machine.set_env("GPUAUDIT_LOG", "debug");
  run_c(R"(
    int main(int count, char** words) {
      if (count == 1) { close(2); execl(words[0], words[0], "again", NULL); }
      return open("/tmp/data", O_CREAT | O_WRONLY, 0600) != 2 || !load(0) || write(2, "data", 4) != 4;
    })");
  EXPECT_EQ(read_file(machine.outside("/tmp/data")), "data");
}

TEST_F(Hostile, AMessageToABrokenPipeDoesNotKillTheProgram) {
  machine.set_env("GPUAUDIT_LOG", "info");
  EXPECT_THAT(run_c(R"(
    int main(void) {
      int ends[2];
      pipe(ends), close(ends[0]), dup2(ends[1], 2);
      return !load(0);
    })"),
              Prints(""));
}

TEST_F(Hostile, AProgramThatOverwritesItsEnvironmentKeepsItsPolicy) {
  fs::rename(machine.outside(kSite), machine.outside("/elsewhere"));
  machine.set_env("PYTHONPATH", "/elsewhere");
  EXPECT_THAT(run_c(R"(
    int main(int count, char** words, char** variables) {
      memset(words[0], 'x', strlen(words[0]));
      for (; *variables; variables++) memset(*variables, 0, strlen(*variables));
      return !load(0);
    })"),
              Prints(""));
}

TEST_F(Hostile, ANewNamespaceGetsItsOwnCopy) {
  EXPECT_THAT(run_c(R"(
    int main(void) {
      void* first = dlopen("libcublas.so.12", RTLD_NOW);
      void* second = dlmopen(LM_ID_NEWLM, "libcublas.so.12", RTLD_NOW);
      return !first || !second || dlsym(first, "in_wheel") == dlsym(second, "in_wheel");
    })"),
              Prints(""));
}

TEST_F(Hostile, NoProcNoHomeAndAHugeLibraryPathChangeNothing) {
  std::string path;
  while (path.size() < 100000) path += "/nowhere/" + std::to_string(path.size()) + ":";
  Library far = machine.folder("/far", "12.1.105").add("libcudart.so.12");
  machine.unset_env("HOME").set_env(kLlp, path + "/far").has_proc = false;
  EXPECT_THAT(machine.probe({"open", kLibrary, "open", "libcudart.so.12"}),
              AllOf(Loads(cublas, lt, far), IsQuiet()));
}

TEST_F(Hostile, AnotherAuditorOnEitherSideStillWorks) {
  machine.library("/other.so", Lib("other.so").code(R"(
    unsigned la_version(unsigned version) { return version; }
    const char* la_objsearch(const char* name) { return name[0] == '@' ? "/lib/libtarget.so" : name; })"));
  Library target = machine.library("/usr/lib/libtarget.so", "libtarget.so");
  for (const std::string& list :
       {"/other.so:" + kModule, kModule + ":/other.so", kModule + ":" + kModule + ":/other.so"}) {
    EXPECT_THAT(machine.with_env("LD_AUDIT", list).probe({"open", kLibrary, "open", "@"}),
                AllOf(Loads(cublas, lt, target), IsQuiet()));
  }
}

TEST(HostileShell, ARelativeModulePathSurvivesAChangeOfDirectory) {
  Machine machine = Machine::with_real_programs();
  machine.working_directory = "/opt";
  EXPECT_THAT(
      machine.with_env("LD_AUDIT", "gpuaudit/libgpuaudit.so").shell("cd / && printenv LD_AUDIT"),
      Prints(kModule + "\n"));
}

TEST_F(Hostile, DamagedCandidatesAreSteppedOver) {
  std::string whole = read_file(build_library(machine.libc().compiler, "libcudart.so.12")),
              noise = whole, narrow = whole;
  std::mt19937 random(3);
  for (char& byte : noise) byte = static_cast<char>(random());
  narrow[4] = 1;
  int count = 0;
  auto next = [&] { return "/damaged/" + std::to_string(count++) + "/libcudart.so.12"; };
  for (const std::string& bytes : {std::string(), whole.substr(0, 30), whole.substr(0, 5000), noise,
                                   narrow, std::string("INPUT(x)")}) {
    machine.write(next(), bytes);
  }
  machine.write(next() + "/file", "");
  machine.link(next(), "libcudart.so.12");
  machine.link(next(), "/gone");
  machine.place(next(), build_probe(machine.libc().compiler, "program"));
  fs::permissions(machine.outside(machine.library(next(), "libcudart.so.12").path),
                  fs::perms::none);
  fs::path fifo = machine.outside(next());
  fs::create_directories(fifo.parent_path());
  must({"mkfifo", fifo});
  machine.policy("[cuda]\nprefer = /damaged/*, loader, system\n");

  EXPECT_EQ(machine.dlopen("libcudart.so.12"),
            machine.without_gpuaudit().dlopen("libcudart.so.12"));
  Library good = machine.toolkit("12.1").add("libcudart.so.12");
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), AllOf(Loads(good), IsQuiet()));
}

TEST_F(Hostile, ADirectoryThatCannotBeListedIsStillSearched) {
  Library hidden = machine.folder("/private", "12.1.105").add("libcudart.so.12");
  machine.toolkit("12.9").add("libcudart.so.12");
  fs::permissions(machine.outside("/private"), fs::perms::owner_exec);
  EXPECT_THAT(machine.with_env(kLlp, "/private").dlopen("libcudart.so.12"), Loads(hidden));
}

TEST_F(Hostile, ASearchThatOnlyTheLoaderCanPredictIsLeftToIt) {
  machine.folder("/opt/x/glibc-hwcaps/x86-64-v2", "12.1.105").add("libcudart.so.12");
  machine.folder("/opt/y/lib/" + kTriplet, "12.1.105").add("libcudart.so.12");
  machine.toolkit("12.9").add("libcudart.so.12");
  for (const char* path : {"/opt/x", "/opt/y/$LIB"}) {
    machine.set_env(kLlp, path);
    EXPECT_EQ(machine.dlopen("libcudart.so.12"),
              machine.without_gpuaudit().dlopen("libcudart.so.12"));
  }
}

}  // namespace
}  // namespace test
