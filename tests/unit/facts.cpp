// The small texts and names that facts are read from.
#include "policy/launch/launch.h"
#include "policy/machine/packages.h"
#include "policy/vendors/cuda.h"
#include "policy/vendors/driver.h"
#include "policy/vendors/rocm.h"
#include "tests/support/machine.h"

namespace gpuaudit {
namespace {

TEST(KernelModule, VersionKeepsItsLeadingZeros) {
  EXPECT_EQ(kernel_version_in("580.82.07\n"), "580.82.07");
  EXPECT_EQ(kernel_version_in(
                "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  565.77  Release Build\n"),
            "565.77");
  EXPECT_EQ(kernel_version_in("NVRM version: none\nGCC version: 412.2.0"), "");
}

TEST(CompatNote, ListsItsBranches) {
  EXPECT_THAT(compat_branches(R"({"format":1,"driver":[535, 570],"device":[1,2]})").value(),
              testing::ElementsAre(535, 570));
  EXPECT_FALSE(compat_branches("{}"));
}

TEST(Rocm, ReleaseIsReadFromEitherKindOfName) {
  for (auto [name, release] :
       std::initializer_list<std::pair<Text, Text>>{{"libamdhip64.so.6.1.60102", "6.1.2"},
                                                    {"librocblas.so.4.3.60300", "6.3.0"},
                                                    {"libamdhip64.so.6.0.32831-577c12a", "6.0"},
                                                    {"libamdhip64.so.5.2.21153-", "5.2"},
                                                    {"libhsa-runtime64.so.1.14.0", ""},
                                                    {"librocblas.so", ""}}) {
    EXPECT_EQ(rocm_release_in_name(name).text().view(), release) << name;
  }
}

TEST(Rocm, TargetsAreNamedAsItsKernelsAre) {
  EXPECT_EQ(gfx_name(kfd_target("gfx_target_version 100300\n")).view(), "gfx1030");
  EXPECT_EQ(gfx_name(kfd_target("simd_count 4\ngfx_target_version 90010\n")).view(), "gfx90a");
  EXPECT_FALSE(kfd_target("gfx_target_version 0\n").known());
}

TEST(Toolkit, VersionJsonGivesEachComponent) {
  Text json =
      R"({"cuda" : {"name" : "CUDA SDK", "version" : "12.4.1"}, "cuda_cccl": {}, "libcublas" : {"version" : "12.4.5.8"}})";
  EXPECT_EQ(component_version(json, "cuda").text().view(), "12.4.1");
  EXPECT_EQ(component_version(json, "libcublas").text().view(), "12.4.5.8");
  EXPECT_FALSE(component_version(json, "cuda_cccl").known());
}

TEST(Wheel, RecordGivesAFilesSize) {
  EXPECT_EQ(recorded_size("nvidia/a/lib/libx.so.2,sha256=abc,5000000000\r\nb,,\n", "libx.so.2"),
            5000000000U);
  EXPECT_FALSE(recorded_size("nvidia/a/lib/libx.so.2,,\n", "libx.so.2"));
}

TEST(Wheel, IsNamedAsEachCudaMajorNamesIt) {
  Policy policy;
  auto name = [&](Text family, uint32_t major) {
    return std::string(package_to_install(family_rule(policy, family), major).view());
  };
  EXPECT_EQ(name("cublas", 12), "nvidia-cublas-cu12");
  EXPECT_EQ(name("cublas", 13), "nvidia-cublas");
  EXPECT_EQ(name("nccl", 13), "nvidia-nccl-cu13");
  EXPECT_EQ(name("tensorrt", 12), "tensorrt-cu12-libs");
}

TEST(DriverVariables, ComeOutAsTheyWentIn) {
  Disk disk;
  for (const char* entry : {"A=b", "LIBRARY_PATH=/mine:/too", "TRITON_LIBCUDA_PATH=/mine"}) {
    Environment before;
    before.entries = {entry};
    Environment after = before;
    add_driver_variables(disk, after, "/driver/libcuda.so.1", "/p/lib/libgpuaudit.so");
    EXPECT_TRUE(after.get("LIBRARY_PATH").ends_with("/driver:/p/lib/gpuaudit/link"));
    remove_driver_variables(after, "/another/libgpuaudit.so");
    EXPECT_EQ(after, before) << entry;
  }
}

TEST(Disk, KeepsAFileMappedWhileItLooksAfresh) {
  test::TemporaryDirectory folder;
  std::string path = folder.path() / "file";
  test::write_file(path, "old");
  Disk disk;
  const MappedFile& old = disk.map(path);
  test::fs::remove(path);
  test::write_file(path, "new");
  disk.look_afresh();
  EXPECT_EQ(disk.map(path).bytes, "new");
  EXPECT_EQ(old.bytes, "old");
}

TEST(Disk, ResolvesLinksAsTheKernelDoes) {
  test::TemporaryDirectory folder;
  std::string root = folder.path();
  test::write_file(root + "/real/deep/file", "");
  test::fs::create_directory_symlink("real/deep", root + "/short");
  test::fs::create_symlink("../short/../deep/file", root + "/real/link");
  test::fs::create_symlink("loop", root + "/loop");
  Disk disk;
  EXPECT_EQ(disk.tidy(root + "//short/./file").view(), root + "/short/file");
  EXPECT_EQ(disk.tidy(root + "/short/../link").view(), root + "/real/link");
  EXPECT_EQ(disk.follow(root + "/real/link").view(), root + "/real/deep/file");
  EXPECT_EQ(disk.real_path(root + "/short/file").view(), root + "/real/deep/file");
  EXPECT_EQ(disk.real_path(root + "/loop/x").view(), root + "/loop/x");
  EXPECT_EQ(disk.tidy("/../..").view(), "/");
}

}  // namespace
}  // namespace gpuaudit
