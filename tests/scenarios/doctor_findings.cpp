// doctor names each failure whose cause can be seen on disk.
#include "tests/support/doctor.h"
#include "tests/support/rocm.h"

namespace test {
namespace {

const std::string kModuleSuffix = ".cpython-311-x86_64-linux-gnu.so";
const std::string kDriverName = "libcuda.so.1";

struct Doctor : testing::Test {
  Machine machine;
};

TEST_F(Doctor, FindsNothingInAHealthyEnvironment) {
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  machine.package("torch").add(Lib("_C" + kModuleSuffix)
                                   .needs("libcudart.so.12")
                                   .needs(kDriverName)
                                   .rpath("$ORIGIN/../../nvidia/cuda_runtime/lib"));
  machine.package("vision").add(
      Lib("_C" + kModuleSuffix).needs("libcudart.so.12").needs("libc10.so"));
  machine.package("torch").add("libc10.so");
  machine.toolkit("12.1").add("libcudart.so.12");
  expect_healthy(machine);
  EXPECT_THAT(diagnose(machine), HasFinding("no-gpu", false, Words{}));

  machine.driver(kSystemLib, "550.54.15");
  machine.link(kSystemLib + "/libcuda.so", kDriverName);
  machine.write("/sbin/ldconfig", "");
  machine.ldconfig({});
  machine.kernel_module("550.54.15");
  EXPECT_THAT(diagnose(machine)["findings"], testing::IsEmpty());
}

TEST_F(Doctor, NamesWheelsThatTorchsRpathMisses) {
  Library cudnn = machine.wheel("cudnn", "9.1.0.70").add("libcudnn.so.9");
  machine.package("torch", "2.5.1", "/venv/lib64/python3.11/site-packages")
      .add(Lib("libtorch_cuda.so").needs("libcudnn.so.9").rpath("$ORIGIN/../../nvidia/cudnn/lib"));
  expect_mended(machine, "missing-library", {"libtorch_cuda.so", cudnn.path});
}

TEST_F(Doctor, NamesWheelsThatEachHaveARootOfTheirOwn) {
  Library nvjitlink = machine.wheel("nvjitlink", "12.4.127", "/deps/a").add("libnvJitLink.so.12");
  machine.wheel("cusparse", "12.3.1.170", "/deps/b")
      .add(Lib("libcusparse.so.12").needs("libnvJitLink.so.12"));
  expect_mended(machine.set_env("PYTHONPATH", "/deps/a:/deps/b"), "missing-library",
                {nvjitlink.path});
}

TEST_F(Doctor, WarnsOfWheelsThatNothingLeadsTo) {
  machine.wheel("cuda_nvrtc", "11.8.89", kSite, 11).add("libnvrtc.so.11.2");
  EXPECT_THAT(diagnose(machine), HasFinding("unseen-wheel", true, Words{"libnvrtc.so.11.2"}));
}

TEST_F(Doctor, NamesAShadowedLibraryAndTheSymbolThatItLacks) {
  const std::string symbol = "__nvJitLinkComplete_12_4@libnvJitLink.so.12";
  machine.wheel("nvjitlink", "12.4.127").add(Lib("libnvJitLink.so.12").exports({symbol}));
  machine.wheel("cusparse", "12.3.1.170")
      .add(Lib("libcusparse.so.12")
               .needs("libnvJitLink.so.12", {symbol})
               .runpath("$ORIGIN/../../nvjitlink/lib"));
  machine.set_env(kLlp, machine.toolkit("12.1")
                            .add(Lib("libnvJitLink.so.12").exports({"old@libnvJitLink.so.12"}))
                            .directory());
  expect_mended(
      machine, "shadowed-family",
      {"LD_LIBRARY_PATH", "12.4.127", "undefined-symbol", "__nvJitLinkComplete_12_4", "12.1.105"});
}

TEST_F(Doctor, NamesAWheelThatADebShadows) {
  machine.wheel("nvshmem", "3.3.20").add("libnvshmem_host.so.3");
  machine.ldconfig({machine.folder(kSystemLib + "/nvshmem/12", "3.2.5")
                        .add("libnvshmem_host.so.3")
                        .directory()});
  machine.package("ext").add(Lib("libext.so").needs("libnvshmem_host.so.3"));
  expect_mended(machine, "shadowed-family", {"ld.so.cache", "3.2.5"});
}

TEST_F(Doctor, NamesCudnnPartsFromAnotherRelease) {
  Install wheel = machine.wheel("cudnn", "9.19.0.56");
  wheel.add(Lib("libcudnn.so.9").runpath("$ORIGIN"));
  wheel.add("libcudnn_ops.so.9");
  Library old = machine.folder("/opt/cudnn", "9.10.2").add("libcudnn_ops.so.9");
  expect_mended(machine.with_env(kLlp, old.directory()), "split-family", {"9.19.0.56", "9.10.2"});

  machine.folder(kSystemLib, "9.20.0").add("libcudnn_engines_tensor_ir.so.9");
  expect_mended(machine, "split-family", {"libcudnn_engines_tensor_ir"});
}

TEST_F(Doctor, NamesAMissingLibraryAndTheWheelThatHasIt) {
  machine.toolkit("13.0").add("libcublas.so.13");
  machine.package("ext").add(Lib("libext.so").needs("libcublas.so.12"));
  expect_problem(machine, "missing-library",
                 {"libcublas.so.13", "python -m pip install nvidia-cublas-cu12"});
}

TEST_F(Doctor, TakesAMissingAddOnForOptional) {
  machine.package("onnxruntime").add(Lib("libproviders_tensorrt.so").needs("libnvinfer.so.10"));
  expect_healthy(machine);
}

TEST_F(Doctor, NamesAnUndefinedSymbolAnywhereInTheGraphDemangled) {
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  machine.package("torch").add(
      Lib("libc10.so").needs("libcudart.so.12").rpath("$ORIGIN/../../nvidia/cuda_runtime/lib"));
  machine.package("flash").add(Lib("_C" + kModuleSuffix)
                                   .needs("libcudart.so.12")
                                   .needs("libc10.so", {"_ZN3c104cuda9SetDeviceEi"}));
  expect_problem(machine, "undefined-symbol", {"c10::cuda::SetDevice(int)", "flash/lib/_C"});
}

TEST_F(Doctor, NamesAMissingSymbolVersion) {
  machine.wheel("cuda_runtime", "12.4.127")
      .add(Lib("libcudart.so.12").needs("libc.so.6", {"future@GLIBC_2.99"}));
  expect_problem(machine, "missing-version", {"GLIBC_2.99"});
}

TEST_F(Doctor, SaysWhichOfTwoWheelsOwnsTheFileAndHowToRepairIt) {
  Library nccl = machine.wheel("nccl", "2.28.9", kSite, 13).add("libnccl.so.2");
  machine.write(kSite + "/nvidia_nccl_cu12-2.27.5.dist-info/RECORD",
                "nvidia/nccl/lib/libnccl.so.2,sha256=a,1\n");
  machine.write(kSite + "/nvidia_nccl_cu13-2.28.9.dist-info/RECORD",
                "nvidia/nccl/lib/libnccl.so.2,sha256=b," +
                    std::to_string(fs::file_size(machine.outside(nccl.path))) + "\n");
  machine.package("torch", "2.9.0+cu128")
      .add(Lib("libtorch_cuda.so").needs("libnccl.so.2").rpath("$ORIGIN/../../nvidia/nccl/lib"));
  expect_problem(
      machine, "overwritten-wheel",
      {"on disk is that of nvidia-nccl-cu13 2.28.9",
       "uninstall -y nvidia-nccl-cu12 nvidia-nccl-cu13", "--no-deps nvidia-nccl-cu12==2.27.5"});
}

TEST_F(Doctor, WarnsThatASitesNcclIsOverridden) {
  machine.wheel("nccl", "2.20.5").add("libnccl.so.2");
  machine.package("torch").add(
      Lib("libtorch_cuda.so").needs("libnccl.so.2").runpath("$ORIGIN/../../nvidia/nccl/lib"));
  machine.set_env(kLlp, machine.folder("/site", "2.22.3").add("libnccl.so.2").directory());
  nlohmann::json finding = only_finding(machine, "site-library-overridden", {"nccl.prefer=loader"});
  expect_fix_works(machine, finding, {"open", kSite + "/torch/lib/libtorch_cuda.so"});
}

TEST_F(Doctor, NamesADriverThatNeitherTheLoaderNorLdconfigKnows) {
  Library driver = machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.package("triton").add("libtriton.so");
  // Without a GPU it does no harm.
  EXPECT_EQ(diagnose(machine.without_gpuaudit())["status"], 0);
  machine.kernel_module("535.104.05");
  expect_mended(machine, "driver-not-found", {driver.directory()});
  expect_mended(machine, "driver-not-in-ldconfig", {"libcuda.so cannot found"});
}

TEST_F(Doctor, NamesAStubAnEmptyOrAMismatchedDriver) {
  machine.kernel_module("535.104.05", "NVIDIA GeForce RTX 4090");
  machine.library("/stubs/" + kDriverName, Lib(kDriverName));
  expect_problem(machine.with_env(kLlp, "/stubs"), "stub-driver",
                 {"/stubs/libcuda.so.1", "No copy that fits"});
  expect_problem(machine, "driver-not-found", {});

  machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.write("/empty/" + kDriverName, "");
  machine.driver("/other", "525.147.05");
  machine.driver("/old/compat", "530.30.02");
  machine.driver("/new/compat", "550.54.15");
  expect_mended(machine.with_env(kLlp, "/stubs"), "stub-driver", {"a stub"});
  expect_mended(machine.with_env(kLlp, "/empty"), "damaged-driver", {"an empty file"});
  expect_mended(machine.with_env(kLlp, "/other"), "mismatched-driver",
                {"does not match the kernel module, 535.104.05"});
  expect_mended(machine.with_env(kLlp, "/old/compat"), "mismatched-driver", {"error 803"});
  expect_mended(machine.with_env(kLlp, "/new/compat"), "mismatched-driver", {"error 804"});
}

TEST_F(Doctor, NamesAWrongDriverThatACommandLoaded) {
  machine.library("/stubs/" + kDriverName, Lib(kDriverName));
  machine.driver("/other", "525.147.05");
  machine.driver("/usr/lib64-nvidia", "535.104.05");
  machine.driver("/compat", "550.54.15");
  auto load_from = [&](const std::string& directory, const Words& options) {
    return diagnose(machine.with_env(kLlp, directory),
                    options + Words{"--", kPython, "open", kDriverName});
  };
  // An image build has nothing but the stub to run on.
  EXPECT_EQ(load_from("/stubs", {"--observe"})["status"], 0);

  machine.kernel_module("535.104.05", "NVIDIA RTX 6000 Ada Generation");
  for (const auto& [directory, id] : std::map<std::string, std::string>{
           {"/stubs", "stub-driver"}, {"/other", "mismatched-driver"}}) {
    nlohmann::json observed = load_from(directory, {"--observe"});
    EXPECT_THAT(observed, HasFinding(id, false, Words{directory})) << observed.dump(1);
    EXPECT_EQ(observed["status"], 1);
    EXPECT_EQ(load_from(directory, {})["status"], 0);
  }
  for (const char* directory : {"/usr/lib64-nvidia", "/compat"})
    EXPECT_EQ(load_from(directory, {"--observe"})["status"], 0) << directory;
}

TEST_F(Doctor, NamesALinuxDriverOnWsl) {
  machine.library("/usr/lib/wsl/lib/" + kDriverName, Lib(kDriverName));
  machine.driver(kSystemLib, "535.104.05");
  expect_mended(machine, "mismatched-driver", {"/usr/lib/wsl/lib"});
}

TEST_F(Doctor, NamesADriverTooOldForTheWheels) {
  machine.kernel_module("535.104.05");
  machine.driver(kSystemLib, "535.104.05");
  machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");
  expect_problem(machine, "driver-too-old", {"knows CUDA up to 12.2"});
  machine.driver("/usr/local/cuda-13.0/compat", "580.82.07");
  expect_mended(machine, "driver-too-old", {"/usr/local/cuda-13.0/compat"});
}

struct RocmDoctor : Rocm {};

TEST_F(RocmDoctor, NotesAnUpgradeAsNoProblem) {
  bundle("6.0");
  system("6.3.0");
  expect_healthy(machine);
  EXPECT_THAT(diagnose(machine), HasFinding("system-preferred", true, Words{"6.3.0"}));
}

TEST_F(RocmDoctor, NamesTwoMajors) {
  bundle("5.6");
  system("6.0.0");
  Library ext = machine.package("ext").add(
      Lib("libext.so").needs("libamdhip64.so.6").runpath("/opt/rocm/lib"));
  nlohmann::json finding = only_finding(
      machine, "two-rocm-majors",
      {"5.6", "6.0.0", "cross-major=yes", "torch 2.3.0+rocm5.6 needs ROCm 5, and ext 1.0 needs 6"});
  expect_fix_works(machine, finding, {"open", torch.path, "open", ext.path});
}

TEST_F(RocmDoctor, NamesAnOlderHsaOnTheLibraryPath) {
  bundle("5.6", &Lib::runpath);
  machine.set_env(kLlp, machine.rocm("5.4.3").add("libhsa-runtime64.so.1").directory());
  expect_mended(machine, "split-family", {"5.4.3"});
}

TEST_F(RocmDoctor, NamesTheBundledHsaOnWsl) {
  bundle("6.1");
  system("6.1.3");
  machine.write("/usr/lib/wsl/lib/libdxcore.so", "");
  expect_mended(machine, "shadowed-family", {"cannot reach the GPU"});
}

TEST_F(RocmDoctor, NamesAnOldLibstdcxx) {
  machine.rocm("6.3.0").add(
      Lib("libamdhip64.so.6").needs("libstdc++.so.6", {"newer@GLIBCXX_3.4.30"}));
  machine.program("/usr/bin/python3.11", Lib("python").rpath("/conda/lib"));
  machine.folder("/conda/lib").add(Lib("libstdc++.so.6").exports({"older@GLIBCXX_3.4.29"}));
  expect_problem(machine, "old-libstdcxx", {"GLIBCXX_3.4.30", "libstdcxx-ng"});
  machine.folder(kSystemLib)
      .add(Lib("libstdc++.so.6").exports({"older@GLIBCXX_3.4.29", "newer@GLIBCXX_3.4.30"}));
  expect_mended(machine, "old-libstdcxx", {"/conda/lib/libstdc++.so.6"});
}

}  // namespace
}  // namespace test
