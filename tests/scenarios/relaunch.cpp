// The driver for programs that never ask ld.so: the relaunch, the shim and the linker script.
#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kDriverDirectory = "/usr/lib64-nvidia";
const std::string kOurLines =
    "\tlibcuda.so.1 (libc6,x86-64) => /usr/lib64-nvidia/libcuda.so.1\n"
    "\tlibcuda.so (libc6,x86-64) => /opt/gpuaudit/link/libcuda.so\n";
const std::string kWasRelaunched =
    "print(b'GPUAUDIT_RELAUNCH' in open('/proc/self/environ', 'rb').read())";
const std::string kVariables =
    "import os; print(os.getenv('TRITON_LIBCUDA_PATH'), os.getenv('LIBRARY_PATH'))";

struct Relaunch : testing::Test {
  Machine machine = Machine::with_real_programs();
  Library driver = machine.driver(kDriverDirectory, "535.104.05");
};

TEST_F(Relaunch, LetsFindLibraryNameTheDriver) {
  const std::string script =
      "import ctypes.util; print(ctypes.util.find_library('cuda'), ctypes.util.find_library('m'))";
  EXPECT_THAT(machine.without_gpuaudit().python(script), Prints("None libm.so.6\n"));
  EXPECT_THAT(machine.python(script), Prints("libcuda.so.1 libm.so.6\n"));
}

TEST_F(Relaunch, LetsGccLinkTheDriver) {
  machine.write("/k.c", "int ask_kernel(void); int main(void) { return ask_kernel() + 1; }");
  const std::string script =
      "import subprocess; subprocess.check_call('gcc /k.c -lcuda -o /tmp/k && /tmp/k', shell=True)";
  EXPECT_THAT(machine.without_gpuaudit().python(script), Fails("cannot find -lcuda"));
  EXPECT_THAT(machine.python(script), Prints(""));
}

TEST_F(Relaunch, KeepsADirectoryWithACLibraryOffTheLinkersPath) {
  fs::remove_all(machine.outside(kDriverDirectory));
  machine.driver("/usr/lib64", "535.104.05");
  machine.write("/usr/lib64/libc.so", "This is not the compiler's C library.");
  machine.write("/k.c", "int ask_kernel(void); int main(void) { return ask_kernel() + 1; }");
  const std::string script =
      "import ctypes.util, os; print(ctypes.util.find_library('cuda'), "
      "os.system('gcc /k.c -lcuda -o /tmp/k && /tmp/k'))";
  EXPECT_THAT(machine.python(script), Prints("libcuda.so.1 0\n"));
  const std::string stand_in = "/opt/gpuaudit/link/usr/lib64/driver:/opt/gpuaudit/link";
  EXPECT_THAT(machine.python(kVariables), Prints("/usr/lib64 " + stand_in + "\n"));

  Machine without_driver = Machine::with_real_programs();
  without_driver.set_env("TRITON_LIBCUDA_PATH", "/usr/lib64").set_env("LIBRARY_PATH", stand_in);
  EXPECT_THAT(without_driver.python(kVariables), Prints("None None\n"));
}

TEST_F(Relaunch, IsInvisible) {
  const std::string body = R"(
import ctypes, os, sys
libc = ctypes.CDLL(None)
libc.getauxval.restype = ctypes.c_char_p
print(os.getpid(), os.getppid(), sys.orig_argv, sys.prefix, sys.executable, open("/proc/self/comm").read(), libc.getauxval(31))
print(sorted(os.listdir("/proc/self/fd")), os.read(7, 9), sys.stdin.read(), [l for l in open("/proc/self/status") if l[:4] in ("SigB", "SigI")])
print({k: v for k, v in os.environ.items() if k not in ("LD_AUDIT", "TRITON_LIBCUDA_PATH", "LIBRARY_PATH")})
)";
  machine.write_script("/home/user/a tool", "#!/venv/bin/python -u" + body);
  machine.write_script("/home/user/by-env", "#!/usr/bin/env python" + body);
  machine.set_env("LD_PRELOAD", "libm.so.6");
  EXPECT_THAT(machine.python(kWasRelaunched), Prints("True\n"));
  for (std::string command : {"python 'a tool'", "'./a tool'", "./by-env",
                              "/lib64/ld-linux-x86-64.so.2 /venv/bin/python by-env"}) {
    Words words{"sh", "-c", "exec " + command + " '' 'x y' 7</etc/passwd"};
    Output plain = machine.without_gpuaudit().run(words, "input");
    EXPECT_EQ(plain.status, 0) << plain;
    EXPECT_EQ(machine.run(words, "input"), plain);
  }
}

TEST_F(Relaunch, LeavesTheAuxiliaryVectorWhereGoLooksForIt) {
  machine.c_program("/go/python3", R"(
    #include <stdio.h>
    int main(int count, char** words, char** end) {
      while (*end) end++;
      for (unsigned long* entry = (unsigned long*)end + 1; entry[0]; entry += 2) if (entry[0] == 6) printf("%lu\n", entry[1]);
    })");
  EXPECT_THAT(machine.run({"/go/python3"}), Prints(std::to_string(getpagesize()) + "\n"));
}

TEST_F(Relaunch, SetsTheDriversVariablesAndKeepsTheUsers) {
  EXPECT_THAT(machine.python(kVariables),
              Prints("/usr/lib64-nvidia /usr/lib64-nvidia:/opt/gpuaudit/link\n"));
  machine.set_env("TRITON_LIBCUDA_PATH", "/mine").set_env("LIBRARY_PATH", "/first");
  EXPECT_THAT(machine.python(kVariables),
              Prints("/mine /first:/usr/lib64-nvidia:/opt/gpuaudit/link\n"));
}

TEST_F(Relaunch, DoesNotHappenWhereItIsNotNeeded) {
  EXPECT_THAT(machine.shell("echo \"$LIBRARY_PATH\""), Prints("\n"));
  EXPECT_THAT(machine.with_env("GPUAUDIT_DISABLE", "1").python(kWasRelaunched), Prints("False\n"));
  machine.ldconfig({kDriverDirectory});
  EXPECT_THAT(machine.python(kWasRelaunched), Prints("True\n"));
  machine.link(kDriverDirectory + "/libcuda.so", "libcuda.so.1");
  EXPECT_THAT(machine.python(kWasRelaunched), Prints("False\n"));
  fs::remove_all(machine.outside(kDriverDirectory));
  EXPECT_THAT(machine.python(kWasRelaunched), Prints("False\n"));
}

TEST_F(Relaunch, RecomputesWhatAJobInheritedFromAnotherNode) {
  Words inherited = split(
      split(machine.with_env("LIBRARY_PATH", "/mine").python(kVariables).out, '\n').at(0), ' ');
  Machine node = Machine::with_real_programs();
  node.set_env("TRITON_LIBCUDA_PATH", inherited.at(0)).set_env("LIBRARY_PATH", inherited.at(1));

  EXPECT_THAT(node.python(kVariables), Prints("None /mine\n"));
  node.driver("/.singularity.d/libs", "550.54.15");
  EXPECT_THAT(node.python(kVariables),
              Prints("/.singularity.d/libs /mine:/.singularity.d/libs:/opt/gpuaudit/link\n"));
}

TEST_F(Relaunch, LeavesChildrenWorking) {
  machine.c_program("/asan", "int main(void) { return 0; }", {"-fsanitize=address"});
  machine.write_script("/script", "#!/bin/sh\necho script\n");
  machine.program("/app", Lib("app").needs("libm.so.6"));
  const std::string script = R"(
import re, subprocess, sys
for command in ("echo b a | tr ' ' '\n' | sort", "echo 'int main(){}' | gcc -x c - -o /tmp/a && /tmp/a", "/asan", "ldd /app /venv/bin/python",
                "/lib64/ld-linux-x86-64.so.2 /bin/echo direct", "/script", "env -i /bin/env", "bash -c 'echo $LD_PRELOAD; env | grep -c GPUAUDIT; :'",
                "python -c 'import os; print(os.getenv(\"LD_PRELOAD\"))'"):
    print(re.sub("0x[0-9a-f]+", "", subprocess.check_output(command, shell=True, text=True)))
)";
  Output plain = machine.without_gpuaudit().python(script);
  EXPECT_EQ(plain.status, 0) << plain;
  EXPECT_EQ(machine.python(script), plain);
}

TEST_F(Relaunch, ThatIsNotPossibleLeavesThePolicyAlone) {
  const std::string script = "import ctypes; ctypes.CDLL('libcuda.so.1'); " + kVariables;
  machine.place("/lone/libgpuaudit.so", kBuild / "libgpuaudit.so");
  EXPECT_THAT(machine.with_env("LD_AUDIT", "/lone/libgpuaudit.so").python(script),
              Prints("None None\n"));

  // The environment fits the first exec, and with the relaunch's additions no longer does.
  machine.set_env("LIBRARY_PATH", std::string(128 * 1024 - 20, 'x'));
  EXPECT_THAT(machine.python("import ctypes; ctypes.CDLL('libcuda.so.1'); " + kWasRelaunched),
              Prints("False\n"));

  machine.unset_env("LIBRARY_PATH").has_proc = false;
  EXPECT_THAT(machine.python(script), Prints("None None\n"));
}

TEST_F(Relaunch, HappensOnceWithTheModuleListedTwice) {
  machine.set_env("LD_AUDIT", kModule + ":" + kModule).set_env("GPUAUDIT_LOG", "info");
  Output output = machine.python(
      "import ctypes, os; ctypes.CDLL('libcuda.so.1'); print(os.environ['LD_AUDIT'])");
  EXPECT_EQ(output.out, kModule + ":" + kModule + "\n");
  EXPECT_THAT(output, WarnsOnce({"libcuda.so.1 -> "}));
}

TEST_F(Relaunch, DoesNotReachAShellThatCopiesTheProcesssEnvironment) {
  machine.folder(kSystemLib).add(with_static_tls("libpreloaded.so", 3000));
  machine.c_program("/asan", "int main(void) { return 0; }", {"-fsanitize=address"});
  machine.write_script("/session", R"sh(#!/bin/bash
while IFS= read -rd '' entry; do export "$entry"; done </tmp/environ
cat /proc/self/comm; printenv LD_PRELOAD GLIBC_TUNABLES
python -c 'import ctypes.util, os; print(open("/proc/self/comm").read(), os.getenv("LD_PRELOAD"))'
[ -n "$LD_PRELOAD" ] || /asan; LD_PRELOAD=librt.so.1 printenv LD_PRELOAD)sh");
  machine.write_script("/server",
                       "#!/venv/bin/python\nopen('/tmp/environ', 'wb')"
                       ".write(open('/proc/self/environ', 'rb').read())");
  for (const char* preload : {"", "libm.so.6", "libpreloaded.so"}) {
    Machine server = machine;
    if (*preload != 0) server.set_env("LD_PRELOAD", preload);
    server.without_gpuaudit().run({"/server"});
    Output plain = machine.without_gpuaudit().run({"/session"});
    server.run({"/server"});
    EXPECT_THAT(read_file(machine.outside("/tmp/environ")), HasSubstr("GPUAUDIT_RELAUNCH="));
    EXPECT_EQ(machine.run({"/session"}), plain) << preload;
  }
}

TEST_F(Relaunch, IgnoresAMarkerThatWasSetForAnotherProcess) {
  // The command is process 2 here, as the one in the other container was.
  for (const char* addressee : {"77:/usr/bin/sh", "2:/usr/bin/python3.11", ""}) {
    Machine session = machine.with_env("LD_PRELOAD", "libm.so.6");
    session.set_env("GPUAUDIT_RELAUNCH", "1.0.1:/server")
        .set_env("GPUAUDIT_RELAUNCH_NAME", "server");
    if (*addressee != 0) session.set_env("GPUAUDIT_RELAUNCH_FOR", addressee);
    EXPECT_THAT(session.run({"/usr/bin/sh", "-c", "echo $$ $(cat /proc/$$/comm) $LD_PRELOAD"}),
                Prints("2 sh libm.so.6\n"));
    EXPECT_THAT(
        session.shell("python -c 'import ctypes.util as u; print(u.find_library(\"cuda\"))'; :"),
        Prints("libcuda.so.1\n"));
  }
}

struct Shim : Relaunch {
  std::string real = machine.without_gpuaudit().run({"/sbin/ldconfig", "-p"}).out;

  std::string with_our_lines() const {
    size_t heading = real.find('\n') + 1;
    return std::to_string(std::stoi(real) + 2) +
           real.substr(real.find(' '), heading - real.find(' ')) + kOurLines + real.substr(heading);
  }
};

const Words kWaysToStart = {
    "os.execv('/sbin/ldconfig', words)",
    "os.execve('/sbin/ldconfig', words, {})",
    "os.execvp('ldconfig', words)",
    "ctypes.CDLL(None).execvp(b'ldconfig', (ctypes.c_char_p * 3)(b'ldconfig', b'-p', None))",
    "os.waitpid(os.posix_spawn('/sbin/ldconfig', words, {}), 0)",
    "os.waitpid(os.posix_spawnp('ldconfig', words, os.environ), 0)",
    "subprocess.run(words, env={}, check=True)",
};
const std::string kPrelude = "import ctypes, os, subprocess; words = ['ldconfig', '-p']; ";

TEST_F(Shim, AnswersLdconfigHoweverItIsStarted) {
  for (const std::string& way : kWaysToStart)
    EXPECT_THAT(machine.python(kPrelude + way), Prints(with_our_lines())) << way;
}

TEST_F(Shim, AnswersWhereThereIsNoLdconfig) {
  fs::remove(machine.outside("/usr/sbin/ldconfig"));
  EXPECT_THAT(machine.without_gpuaudit().python(kPrelude + kWaysToStart[0]),
              Fails("FileNotFoundError"));
  for (const std::string& way : kWaysToStart) {
    EXPECT_THAT(machine.python(kPrelude + way),
                Prints("2 libs found in cache `/etc/ld.so.cache'\n" + kOurLines))
        << way;
  }
}

TEST_F(Shim, LeavesEveryOtherExecAlone) {
  const std::string script = R"(
import os, subprocess
for words in (["/sbin/ldconfig", "-V"], ["/sbin/ldconfig", "-p", "-C", "/none"], ["echo", "-p"], ["/none/tool", "-p"], ["/etc/passwd"]):
    for start in (subprocess.call, lambda words: os.waitpid(os.posix_spawnp(words[0], words, {}), 0)[1]):
        try: print(start(words), flush=True)
        except OSError as error: print(error, flush=True)
)";
  EXPECT_EQ(machine.python(script), machine.without_gpuaudit().python(script));
}

TEST_F(Shim, KeepsAnOddDirectoryAsText) {
  const std::string odd = "/it's %s \\n $(touch /tmp/x) \"here\"";
  machine.driver(odd, "535.104.05");
  machine.policy("[driver]\nprefer = /it's %s \\n $$(touch /tmp/x) \"here\"\n");
  EXPECT_THAT(machine.python(kPrelude + kWaysToStart[0]).out,
              HasSubstr(" => " + odd + "/libcuda.so.1\n"));
  EXPECT_TRUE(fs::is_empty(machine.outside("/tmp")));
}

TEST_F(Shim, PreloadedAloneAppliesTheWholePolicy) {
  machine.wheel("cublas", "12.4.5.8").add("libcublas.so.12");
  machine.unset_env("LD_AUDIT");
  const std::string script =
      "import ctypes.util, os; ctypes.CDLL('libcublas.so.12');"
      "print(ctypes.util.find_library('cuda'), os.getenv('LD_PRELOAD'), "
      "open('/proc/self/comm').read(), end='')";

  EXPECT_THAT(machine.python(script), Fails("cannot open"));
  EXPECT_THAT(machine.with_env("LD_PRELOAD", kShim).python(script),
              Prints("libcuda.so.1 None python\n"));
  machine.set_env(kLlp, "/opt/gpuaudit");
  EXPECT_THAT(machine.with_env("LD_PRELOAD", "libgpuaudit_shim.so libm.so.6").python(script),
              Prints("libcuda.so.1 libm.so.6 python\n"));
}

TEST_F(Relaunch, TheEntrypointBecomesTheWorkloadThroughTheImagesOwn) {
  machine.write_script("/image-entrypoint", "#!/bin/sh\necho image\nexec \"$@\"\n");
  machine.link("/usr/local/bin/entry", "/opt/gpuaudit/gpuaudit-entrypoint");
  machine.unset_env("LD_AUDIT").sandbox_options.emplace_back("--as-pid-1");
  const std::string script = R"(
import ctypes, os, signal, sys
ctypes.CDLL("libcuda.so.1")
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("terminated")))
print(os.getpid(), sys.argv[1:])
os.system("kill 1")
signal.pause())";

  EXPECT_THAT(
      machine.run({"/usr/local/bin/entry", "/image-entrypoint", "python", "-c", script, "a b", ""}),
      Prints("image\n1 ['a b', '']\nterminated\n"));
  EXPECT_THAT(machine.run({"/usr/local/bin/entry"}), Fails("usage"));
}

}  // namespace
}  // namespace test
