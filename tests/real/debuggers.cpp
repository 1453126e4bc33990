// Tools that a relaunch would escape from: valgrind and heaptrack.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct RealTools : testing::Test {
  Machine machine = Machine::with_real_programs();

  // It needs the symbols of ld.so, which Debian keeps apart.
  void add_valgrind() {
    if (!fs::exists("/usr/bin/valgrind")) skip("needs valgrind, which scripts/setup --tests gets");
    machine.mount("/usr/lib/debug", "/usr/lib/debug");
  }

  void enable() {
    machine.unset_env("LD_AUDIT").is_writable = true;
    ASSERT_EQ(machine.run({kCommand, "enable"}).status, 0);
    ASSERT_THAT(machine.python("import os; print(os.getenv('LD_AUDIT'))"), Prints(kModule + "\n"));
  }
};

TEST_F(RealTools, ValgrindSeesAnOverflowInAnEnabledPython) {
  add_valgrind();
  machine.library("/libbug.so", Lib("libbug.so")
                                    .code("void* malloc(unsigned long); void overflow(void) { "
                                          "((volatile char*)malloc(8))[8] = 1; }"));
  enable();
  const std::string script =
      "import _ctypes as c; c.call_function(c.dlsym(c.dlopen('/libbug.so'), 'overflow'), ())";
  EXPECT_THAT(machine.run({"valgrind", "-q", "--undef-value-errors=no", "--error-exitcode=9",
                           kPython, "-c", script}),
              Fails("Invalid write of size 1"));
}

TEST_F(RealTools, ValgrindIsNotMisledByTheFilesThatTheModuleInspects) {
  add_valgrind();
  Library runtime = machine.toolkit("12.1").add(
      Lib("libcudart.so.12")
          .code("void* malloc(unsigned long); char data[1 << 20] = {1};"
                "void overflow(void) { ((volatile char*)malloc(8))[8] = 1; }"));
  machine.program("/app");
  machine.set_env(kLlp, runtime.directory());
  Words command{"valgrind", "-q", "/app", "open", "libcudart.so.12", "call", "overflow"};
  auto names_the_function = HasSubstr(": overflow (in " + runtime.path);
  EXPECT_THAT(machine.without_gpuaudit().run(command).err, names_the_function);
  EXPECT_THAT(machine.run(command).err, AllOf(names_the_function, Not(HasSubstr("uninitialised"))));
}

TEST_F(RealTools, HeaptrackSeesTheAllocationsOfAnEnabledPython) {
  machine.place("/opt/libheaptrack.so",
                find_file(download("deb:bookworm/libheaptrack"), "libheaptrack_preload.so"));
  fs::path unwind = find_file(download("deb:bookworm/libunwind8"), "libunwind.so");
  machine.place(kSystemLib + "/libunwind.so.8", unwind);
  enable();
  // This is how the heaptrack script starts a program.
  EXPECT_THAT(
      machine.run({"env", "DUMP_HEAPTRACK_OUTPUT=/tmp/trace", "LD_PRELOAD=/opt/libheaptrack.so",
                   kPython, "-c", "import ctypes; ctypes.CDLL(None).malloc(0x123457)"}),
      Prints(""));
  EXPECT_NE(read_file(machine.outside("/tmp/trace")).find("\n+ 123457 "), std::string::npos);
}

TEST_F(RealTools, ValgrindRunsAProgramThatLinksToJemalloc) {
  add_valgrind();
  Library jemalloc =
      machine.place(kSystemLib + "/libjemalloc.so.2",
                    find_file(download("deb:bookworm/libjemalloc2"), "libjemalloc.so"));
  machine.c_program("/venv/bin/app",
                    "int puts(const char*); int main(void) { return puts(\"ran\") < 0; }",
                    {"-Wl,--no-as-needed", machine.outside(jemalloc.path)});
  Words command{"valgrind", "-q", "--tool=none", "app"};
  EXPECT_THAT(machine.without_gpuaudit().run(command), Prints("ran\n"));
  EXPECT_THAT(machine.under_an_empty_module().run(command), Fails("static TLS"));
  EXPECT_THAT(machine.run(command), Prints("ran\n"));
}

}  // namespace
}  // namespace test
