// Triton from PyPI builds and loads its launcher against a real driver that ldconfig does not know.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct RealTriton : testing::TestWithParam<std::string> {
  Machine machine = machine_with("triton==" + GetParam() + ",setuptools,numpy");
  Library driver = install_driver(machine, "/usr/lib64-nvidia");
  int runs = 0;

  Output build_launcher(const Machine& where) {
    return where.with_env("TRITON_CACHE_DIR", "/tmp/cache" + std::to_string(runs++))
        .python(kAsk + read_file(kSource / "tests/real/triton_launcher.py") +
                "build_launcher(); print(*mapped('libcuda.so'))");
  }
};

TEST_P(RealTriton, BuildsItsLauncherWithALibcudaSoBesideTheDriver) {
  machine.link("/usr/lib64-nvidia/libcuda.so", "libcuda.so.1");
  EXPECT_THAT(build_launcher(machine.without_gpuaudit()), Fails("libcuda.so cannot found"));
  EXPECT_THAT(build_launcher(machine), Prints(driver.path + "\n"));
}

TEST_P(RealTriton, BuildsItsLauncherWithoutOne) {
  EXPECT_THAT(build_launcher(machine.without_gpuaudit()), Fails("libcuda.so cannot found"));
  EXPECT_THAT(build_launcher(machine), Prints(driver.path + "\n"));
  EXPECT_THAT(build_launcher(machine.without_gpuaudit().with_env("LD_PRELOAD", kShim)),
              Prints(driver.path + "\n"));
}

TEST_P(RealTriton, BuildsItsLauncherInSingularitysDirectory) {
  fs::remove_all(machine.outside("/usr/lib64-nvidia"));
  Library bound = machine.place("/.singularity.d/libs/libcuda.so.1",
                                find_file(download("deb:bookworm/libcuda1"), "libcuda.so."));
  // Newer releases look along LD_LIBRARY_PATH, and the newest needs no libcuda.so either.
  Output unaided = build_launcher(machine.set_env(kLlp, bound.directory()).without_gpuaudit());
  EXPECT_EQ(unaided.status == 0, GetParam() == "3.9.0") << unaided;
  EXPECT_THAT(build_launcher(machine), Prints(bound.path + "\n"));
}

TEST_P(RealTriton, WorksInTheSameProcessAfterFailingAndActivating) {
  install_package(machine, "/extra");
  machine.set_env("PYTHONPATH", "/extra");
  machine.unset_env("LD_AUDIT").set_env("TRITON_CACHE_DIR", "/tmp/cache");
  for (const char* library_path : {"", "/usr/lib64-nvidia"}) {
    fs::remove_all(machine.outside("/tmp/cache"));
    Output output = machine.with_env(kLlp, library_path)
                        .python(read_file(kSource / "tests/real/triton_launcher.py") + R"(
try: build_launcher()
except Exception: print("failed")
import gpuaudit
gpuaudit.activate()
build_launcher())");
    EXPECT_EQ(output.status, 0) << output;
    EXPECT_EQ(output.out.starts_with("failed\ngpuaudit: active"),
              *library_path == '\0' || GetParam() != "3.9.0")
        << output;
  }
}

std::string release_name(const testing::TestParamInfo<std::string>& info) {
  Words fields = split(info.param, '.');
  return "v" + fields.at(0) + "_" + fields.at(1);
}

INSTANTIATE_TEST_SUITE_P(Founding, RealTriton, testing::Values("2.1.0"), release_name);
INSTANTIATE_TEST_SUITE_P(Full, RealTriton, testing::Values("2.3.1", "3.1.0", "3.9.0"),
                         release_name);

}  // namespace
}  // namespace test
