// Each finding id of the release 940f9cf is still given for the fault that it named. Scripts filter
// on these ids. What a finding says is tested in tests/scenarios/.
#include "tests/support/doctor.h"
#include "tests/support/rocm.h"

namespace test {
namespace {

const std::string kCuda = "libcuda.so.1", kRuntime = "libcudart.so.12";

struct ReleasedIds : Rocm {
  static void expect_id(const Machine& on, const std::string& id, const Words& options = {}) {
    nlohmann::json report = diagnose(on.without_gpuaudit(), options);
    Words ids;
    for (const nlohmann::json& finding : report["findings"]) ids.push_back(finding["id"]);
    EXPECT_THAT(ids, testing::Contains(id)) << report.dump(1);
  }
};

TEST_F(ReleasedIds, OfLibrariesThatDoNotLoad) {
  machine.wheel("cuda_runtime", "12.4.127").add(Lib(kRuntime).exports({"older@V1"}));
  expect_id(machine, "unseen-wheel");
  auto package_with = [&](const Lib& lib) {
    machine.package("ext").add(Lib(lib).rpath("$ORIGIN/../../nvidia/cuda_runtime/lib"));
    return machine;
  };
  expect_id(package_with(Lib("libext.so").needs("libcublas.so.12")), "missing-library");
  expect_id(package_with(Lib("libext.so").needs(kRuntime, {"newer@V1"})), "undefined-symbol");
  expect_id(package_with(Lib("libext.so").needs(kRuntime, {"newer@V2"})), "missing-version");
  machine.folder(kSystemLib).add(Lib("libstdc++.so.6").exports({"older@GLIBCXX_3.4.29"}));
  expect_id(
      package_with(Lib("libext.so").needs(kRuntime).needs("libstdc++.so.6", {"f@GLIBCXX_3.4.30"})),
      "old-libstdcxx");
}

TEST_F(ReleasedIds, OfOneCopyInPlaceOfAnother) {
  machine.wheel("nccl", "2.20.5").add("libnccl.so.2");
  machine.package("ext").add(
      Lib("libext.so").needs("libnccl.so.2").runpath("$ORIGIN/../../nvidia/nccl/lib"));
  machine.set_env(kLlp, machine.folder("/site", "2.18.3").add("libnccl.so.2").directory());
  expect_id(machine, "shadowed-family");
  expect_id(machine, "site-library-overridden");
}

TEST_F(ReleasedIds, OfRocmReleases) {
  bundle("5.6", &Lib::runpath);
  Library hsa = machine.rocm("5.4.3", "/old").add("libhsa-runtime64.so.1");
  expect_id(machine.with_env(kLlp, hsa.directory()), "split-family");
  system("6.0.0");
  machine.package("ext").add(Lib("libext.so").needs("libamdhip64.so.6").runpath("/opt/rocm/lib"));
  expect_id(machine, "two-rocm-majors");
}

TEST_F(ReleasedIds, OfAnUpgrade) {
  bundle("6.0");
  system("6.3.0");
  expect_id(machine, "system-preferred");
}

TEST_F(ReleasedIds, OfTheDriver) {
  expect_id(machine, "no-gpu");
  machine.kernel_module("535.104.05");
  machine.driver("/usr/lib64-nvidia", "535.104.05");
  expect_id(machine, "driver-not-found");
  expect_id(machine, "driver-not-in-ldconfig");
  machine.library("/stubs/" + kCuda, Lib(kCuda));
  expect_id(machine.with_env(kLlp, "/stubs"), "stub-driver");
  machine.write("/empty/" + kCuda, "");
  expect_id(machine.with_env(kLlp, "/empty"), "damaged-driver");
  machine.driver("/other", "525.147.05");
  expect_id(machine.with_env(kLlp, "/other"), "mismatched-driver");
  machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");
  expect_id(machine, "driver-too-old");
}

TEST_F(ReleasedIds, OfDamagedInstalls) {
  machine.wheel("nccl", "2.28.9", kSite, 13).add("libnccl.so.2");
  for (std::string wheel : {"nvidia_nccl_cu12-2.27.5", "nvidia_nccl_cu13-2.28.9"})
    machine.write(kSite + "/" + wheel + ".dist-info/RECORD", "nvidia/nccl/lib/libnccl.so.2,,1\n");
  expect_id(machine, "overwritten-wheel");
  machine.write(machine.wheel("cublas", "12.4.5.8").directory() + "/libcublas.so.12", "");
  expect_id(machine, "damaged-file");
  fs::permissions(machine.outside(kSite + "/nvidia/cublas"), fs::perms::none);
  expect_id(machine, "unreadable");
}

TEST_F(ReleasedIds, OfALoaderWithoutTheNewerEntryPoints) {
  machine.library("/old-ld.so", "ld.so");
  machine.program("/usr/bin/python3.11", Lib("python").flag("-Wl,--dynamic-linker=/old-ld.so"));
  expect_id(machine, "old-loader");
}

TEST_F(ReleasedIds, OfCommandsAndBadInput) {
  expect_id(machine, "nothing-loaded", {"--", kPython});
  expect_id(machine, "command-failed", {"--", kPython, "chdir", "/nowhere"});
  expect_id(machine, "no-process", {"--pid", "99999"});
  expect_id(machine, "no-interpreter", {"--python", "/nowhere"});
  expect_id(machine.with_env("GPUAUDIT_PREFER", "pipy"), "bad-policy");
}

TEST_F(ReleasedIds, OfAFileThatWasReplacedUnderAProcess) {
  Machine real = Machine::with_real_programs();
  real.library("/tmp/" + kRuntime, Lib(kRuntime));
  EXPECT_THAT(real.python("import ctypes, os; ctypes.CDLL('/tmp/libcudart.so.12');"
                          "os.remove('/tmp/libcudart.so.12');"
                          "os.system(f'" +
                          kCommand + " doctor --json --pid {os.getpid()}')")
                  .out,
              HasSubstr("\"id\": \"replaced-file\""));
}

}  // namespace
}  // namespace test
