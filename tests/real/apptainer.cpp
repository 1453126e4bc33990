// Real Apptainer, as an ordinary user, running a sandbox directory whose glibc is 2.28.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct RealApptainer : testing::Test {
  fs::path apptainer = download("conda-all:apptainer=1.4.5");
  Machine host = Machine::with_real_programs().without_gpuaudit();
  Machine image{glibc("2.28")};
  Library wheel = image.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  Library toolkit = image.toolkit("12.1").add("libcudart.so.12");
  Library stub = image.library("/usr/local/cuda/lib64/stubs/libcuda.so.1", "libcuda.so.1");
  Library driver{"/.singularity.d/libs/libcuda.so.1"};

  RealApptainer() {
    // An image holds its own files, and Apptainer starts programs through its shell.
    for (const auto& entry : fs::directory_iterator(image.outside("/usr/lib64"))) {
      fs::path real = fs::read_symlink(entry).string().substr(std::string("/host").size());
      image.place("/usr/lib64/" + entry.path().filename().string(), real);
    }
    image.place("/bin/sh", find_file(download("deb:bookworm/busybox-static") / "bin", "busybox"));
    fs::create_directories(image.outside("/var/tmp"));
    image.write("/etc/passwd", "");
    image.write("/etc/group", "");
    image.write("/.singularity.d/env/99-base.sh",
                "export LD_LIBRARY_PATH=/usr/local/cuda/lib64/stubs:/.singularity.d/libs\n");

    install_driver(host, kSystemLib);
    host.ldconfig({});
    host.mount("/image", image.outside("/"));
    // conda's build has its prefix compiled in.
    host.mount(apptainer, apptainer);
    host.set_env("PATH", (apptainer / "bin").string() + ":/usr/bin:/usr/sbin");
    host.write("/etc/resolv.conf", "");
    host.write("/etc/localtime", "");
    fs::create_directories(host.outside("/var/tmp"));
    host.is_writable = true;
    // To mount a /proc of its own, Apptainer must be able to see one with nothing mounted over it.
    host.sandbox_options = host.sandbox_options + Words{"--bind", "/proc", "/whole-proc"};
  }

  Output exec(const Words& launcher, const Words& options, const Words& steps) const {
    return host.run(launcher + Words{"apptainer", "--quiet", "exec", "--nv"} + options +
                    Words{"/image", kPython} + steps);
  }
};

TEST_F(RealApptainer, RunCarriesTheModuleIn) {
  Words steps{"open", "libcuda.so.1", "open", "libcudart.so.12"};
  EXPECT_THAT(exec({}, {}, steps), AllOf(Fails("libcudart.so.12"), Fails("loaded " + stub.path)));
  for (const Words& options : {Words{}, Words{"--cleanenv"}, Words{"--containall"}}) {
    EXPECT_THAT(exec({kCommand, "run", "--"}, options, steps),
                AllOf(Loads(driver, wheel, Library{kShim}), IsQuiet()))
        << testing::PrintToString(options);
  }
}

TEST_F(RealApptainer, EnvCarriesTheUsersPolicyFilesIn) {
  const std::string odd = "/data/it's $(touch x) `id` here.conf";
  host.policy("[cudart]\nprefer = system\n");
  host.write(odd, "[nccl]\ndeny = yes\n");
  host.set_env("ODD", odd);
  Words launcher{"sh", "-c", "eval \"$(" + kCommand + R"sh( env --policy "$ODD")"; exec "$@")sh",
                 "sh"};
  for (const char* option : {"--cleanenv", "--containall"}) {
    EXPECT_THAT(exec(launcher, {option}, {"open", "libcudart.so.12"}),
                AllOf(Loads(toolkit), IsQuiet()))
        << option;
    EXPECT_THAT(exec(launcher, {option}, {"open", "libnccl.so.2"}), Fails("denied by " + odd))
        << option;
  }
}

}  // namespace
}  // namespace test
