// How much static TLS a relaunch asks for, and how often.
#include "tests/loaders/everywhere.h"

namespace test {
namespace {

int count_execs(const Machine& machine, const std::string& program) {
  Output traced = machine.without_gpuaudit().run(
      {"strace", "-e", "trace=execve", "-E", "LD_AUDIT=" + kModule, program});
  EXPECT_EQ(traced.status, 0) << traced;
  return static_cast<int>(
      std::ranges::count_if(split(traced.err, '\n'),
                            [](const std::string& line) { return line.starts_with("execve("); }));
}

TEST(StaticTlsSize, OfFortyLibrariesTakesOneRelaunch) {
  Machine machine = Machine::with_real_programs();
  Words flags{"-Wl,--no-as-needed", "-L" + machine.outside(kSystemLib).string()};
  // It has no SONAME, so that one build serves under any name.
  Lib with_tls = with_static_tls("", 1024);
  for (int i = 0; i < 40; i++) {
    machine.library(kSystemLib + "/libtls" + std::to_string(i) + ".so", with_tls);
    flags.push_back("-ltls" + std::to_string(i));
  }
  machine.c_program("/app", "int main(void) { return 0; }", flags);
  EXPECT_THAT(machine.under_an_empty_module().run({"/app"}), Fails("static TLS"));
  EXPECT_EQ(count_execs(machine, "/app"), 2);
}

// Its own library makes the program relaunch, and a later dlopen needs a large reserve.
struct LargeReserve {
  explicit LargeReserve(Machine& machine) {
    Install lib = machine.folder(machine.libc().directory);
    lib.add(with_static_tls("libearly.so", 2600));
    lib.add(with_static_tls("liblate.so", 60000));
    machine.program("/app", Lib("app").needs("libearly.so"));
    EXPECT_THAT(machine.without_gpuaudit().probe(steps), Fails("static TLS"));
  }

  Words steps{"open", "liblate.so"};
};

TEST(StaticTlsSize, AddsToTheUsersReserveHoweverThatIsSpelt) {
  Machine machine;
  Words steps = LargeReserve(machine).steps;
  for (std::string number : {"65536", "0x10000", "0X10000", "0200000"}) {
    machine.set_env("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=" + number);
    Output plain = machine.without_gpuaudit().probe(steps);
    EXPECT_EQ(plain.status, 0) << plain;
    EXPECT_EQ(machine.probe(steps), plain) << number;
  }
}

// No release of Debian has glibc 2.44 yet, and what its other suites hold keeps changing.
TEST(FullStaticTlsSize, AddsToTheReserveOfEtcTunablesConf) {
  Glibc newest = host_glibc();
  newest.libraries = download("deb:experimental/libc6") / "usr/lib" / kTriplet;
  Machine machine(newest);
  machine.place("/usr/sbin/ldconfig", download("deb:experimental/libc-bin") / "usr/sbin/ldconfig");
  Words steps = LargeReserve(machine).steps;
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  machine.set_env("GPUAUDIT_PREFER", wheel.directory()).is_writable = true;
  const std::string setting = "glibc.rtld.optional_static_tls=65536\n";
  for (const std::string& text :
       {setting, "[proc:app]\n" + setting + "[proc:other]\nglibc.rtld.optional_static_tls=600\n",
        "nonoverridable " + setting}) {
    machine.write("/etc/tunables.conf", text);
    EXPECT_EQ(machine.without_gpuaudit().run({"/usr/sbin/ldconfig", "-X", "-i"}).status, 0);
    Output plain = machine.without_gpuaudit().probe(steps);
    EXPECT_EQ(plain.status, 0) << plain;
    EXPECT_EQ(machine.probe(steps), plain) << text;
    // Where the reserve cannot be raised, the program runs without the module.
    EXPECT_EQ(machine.probe({"open", "libcudart.so.12"}).status, text.starts_with("non") ? 1 : 0);
  }
}

TEST_P(EveryNative, LibcRunsAsAProgram) {
  Words libc{machine.libc().directory + "/libc.so.6"};
  Output plain = machine.without_gpuaudit().run(libc);
  EXPECT_THAT(plain.out, HasSubstr("GNU C Library"));
  if (is({"2.31", "2.36", "2.41"})) {
    EXPECT_NE(machine.under_an_empty_module().run(libc).status, 0);
  }
  EXPECT_EQ(machine.run(libc), plain);
}

}  // namespace
}  // namespace test
