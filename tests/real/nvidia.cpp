// NVIDIA's own libraries, each asked for its version. None of this needs a GPU.
#include "tests/support/vendors.h"

namespace test {
namespace {

const std::string kDriverVersion = kAsk + "print(number('libcuda.so.1', 'cuDriverGetVersion'))";

struct RealNvidia : testing::Test {
  Machine machine = Machine::with_real_programs();
};

TEST_F(RealNvidia, TheDriverWinsOverNvidiasStub) {
  std::string stubs =
      install_toolkit(machine, "12.4", {"cuda-driver-dev_linux-64=12.4.127"}) + "/stubs";
  machine.link(stubs + "/libcuda.so.1", "libcuda.so");
  machine.set_env(kLlp, stubs);
  // 34 is CUDA_ERROR_STUB_LIBRARY, and 100 is CUDA_ERROR_NO_DEVICE.
  const std::string script = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))";
  EXPECT_THAT(machine.python(script), Prints("34\n"));

  install_driver(machine, "/usr/lib64-nvidia");
  EXPECT_THAT(machine.without_gpuaudit().python(script), Prints("34\n"));
  EXPECT_THAT(machine.python(script), Prints("100\n"));
  EXPECT_THAT(machine.python(kDriverVersion), Prints("12020\n"));
}

TEST_F(RealNvidia, TheCudartWheelWinsOverAnOlderOrANewerToolkitUnlessTheSystemIsPreferred) {
  install_wheel(machine, "nvidia-cuda-runtime-cu12==12.4.127");
  const std::string script = kAsk + "print(number('libcudart.so.12', 'cudaRuntimeGetVersion'))";
  for (const auto& [release, number] :
       std::map<std::string, std::string>{{"12.1.105", "12010\n"}, {"12.9.79", "12090\n"}}) {
    machine.set_env(
        kLlp, install_toolkit(machine, release.substr(0, 4), {"cuda-cudart_linux-64=" + release}));
    EXPECT_THAT(machine.without_gpuaudit().python(script), Prints(number));
    EXPECT_THAT(machine.python(script), Prints("12040\n"));
    EXPECT_THAT(machine.with_env("GPUAUDIT_PREFER", "system").python(script), Prints(number));
  }
  EXPECT_THAT(
      machine.unset_env(kLlp).with_env("GPUAUDIT_PREFER", "newer-system, pypi").python(script),
      Prints("12090\n"));
}

TEST_F(RealNvidia, CusparseGetsTheWheelsNvJitLink) {
  install_wheel(machine, "nvidia-cusparse-cu12==12.3.1.170");
  install_wheel(machine, "nvidia-nvjitlink-cu12==12.4.127");
  machine.set_env(kLlp, install_toolkit(machine, "12.1", {"libnvjitlink=12.1.105"}));
  const std::string script = kAsk + "print(number('" + kSite +
                             "/nvidia/cusparse/lib/libcusparse.so.12', 'cusparseGetProperty', 1))";

  EXPECT_THAT(machine.without_gpuaudit().python(script), Fails("__nvJitLinkComplete_12_4"));
  EXPECT_THAT(machine.python(script), Prints("3\n"));
  EXPECT_THAT(machine.with_env("GPUAUDIT_PREFER", "system").python(script), Prints("3\n"));
}

TEST_F(RealNvidia, NvrtcCompilesFromTheWheelOfEitherMajor) {
  install_wheel(machine, "nvidia-cuda-nvrtc-cu11==11.8.89");
  install_wheel(machine, "nvidia-cuda-nvrtc-cu12==12.4.127");
  const std::string compile = R"(
import ctypes, re
def compile(name):
    nvrtc, program, ptx = ctypes.CDLL(name), ctypes.c_void_p(), ctypes.create_string_buffer(65536)
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k(float* x) { *x = sinf(*x); }", b"k.cu", 0, None, None)
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0, "no builtins"
    nvrtc.nvrtcGetPTX(program, ptx)
    print(re.search("V[0-9.]+", ptx.value.decode())[0])
)";

  EXPECT_THAT(machine.without_gpuaudit().python(compile + "compile('libnvrtc.so.11.2')"),
              Fails("cannot open"));
  EXPECT_THAT(machine.python(compile + "compile('libnvrtc.so.11.2'); compile('libnvrtc.so.12')"),
              Prints("V11.8.89\nV12.4.127\n"));
}

TEST_F(RealNvidia, VersionsAreReadFromFilesThatHaveNoneInTheirNames) {
  machine.place("/a/libnvrtc.so.12",
                find_file(download("pypi:nvidia-cuda-nvrtc-cu12==12.4.127"), "libnvrtc.so"));
  machine.place("/a/libnvJitLink.so.12",
                find_file(download("pypi:nvidia-nvjitlink-cu12==12.4.127"), "libnvJitLink.so"));
  machine.place("/a/libcuda.so.1", find_file(download("deb:bookworm/libcuda1"), "libcuda.so."));
  machine.set_env(kLlp, "/a").set_env("GPUAUDIT_LOG", "info");
  EXPECT_THAT(
      machine
          .python("import ctypes; [*map(ctypes.CDLL, ['libnvrtc.so.12', 'libnvJitLink.so.12', "
                  "'libcuda.so.1'])]")
          .err,
      AllOf(HasSubstr("(loader 12.4.127)"), HasSubstr("(loader 12.4)"), HasSubstr("(loader 535.")));
}

TEST_F(RealNvidia, OfDrivers470And535TheKernelModulesIsLoaded) {
  Library old = install_driver(machine, kSystemLib, "libnvidia-tesla-470-cuda1");
  install_driver(machine, kSystemLib);
  // Without its NVML, the newer one could be a forward-compatibility driver.
  install_driver(machine, kSystemLib, "libnvidia-ml1", "libnvidia-ml");
  machine.ldconfig({});
  machine.kernel_module(old.path.substr(old.path.find(".so.") + 4));

  EXPECT_THAT(machine.without_gpuaudit().python(kDriverVersion), Prints("12020\n"));
  EXPECT_THAT(machine.python(kDriverVersion), Prints("11040\n"));

  // Linking to the wrong one does no harm, so it is worth no relaunch.
  machine.link(kSystemLib + "/libcuda.so", "libcuda.so.1");
  machine.write(
      "/k.c", "int main() { int version; cuDriverGetVersion(&version); printf(\"%d\", version); }");
  EXPECT_THAT(
      machine.python(
          "import os; os.system('printenv LIBRARY_PATH; gcc -w /k.c -lcuda -o /tmp/k && /tmp/k')"),
      Prints("11040"));
}

TEST_F(RealNvidia, ACompatDriverIsTakenWhereItsNoteAndTheGpuAllow) {
  std::string host = install_driver(machine, kSystemLib).path;
  std::string version = host.substr(host.find(".so.") + 4);
  machine.mount("/usr/local/cuda-13.2/compat",
                download("conda:cuda-compat-impl=595.45.04") / "cuda-compat");
  machine.wheel("cuda_runtime", "13.0.96", kSite, 13).add("libcudart.so.13");

  machine.kernel_module(version, "NVIDIA L4");
  EXPECT_THAT(machine.without_gpuaudit().python(kDriverVersion), Prints("12020\n"));
  EXPECT_THAT(machine.python(kDriverVersion), Prints("13020\n"));

  machine.ldconfig({"/usr/local/cuda-13.2/compat"});
  machine.kernel_module(version, "NVIDIA GeForce RTX 3090");
  EXPECT_THAT(machine.without_gpuaudit().python(kDriverVersion), Prints("13020\n"));
  EXPECT_THAT(machine.python(kDriverVersion), Prints("12020\n"));

  // The note lists 535 and 570, but not 470.
  std::string old = install_driver(machine, kSystemLib, "libnvidia-tesla-470-cuda1").path;
  machine.kernel_module(old.substr(old.find(".so.") + 4), "Tesla T4");
  EXPECT_THAT(machine.python(kDriverVersion), Prints("11040\n"));
}

TEST(FullCudnn, KeepsToOneOfTwoRealReleases) {
  Machine machine = Machine::with_real_programs();
  install_wheel(machine, "nvidia-cudnn-cu12==9.19.0.56");
  machine.mount("/opt/cudnn/lib",
                download("pypi:nvidia-cudnn-cu12==9.10.2.21") / "nvidia/cudnn/lib");
  machine.set_env(kLlp, "/opt/cudnn/lib");
  const std::string script =
      kAsk + "cudnn = ctypes.CDLL('" + kSite + R"(/nvidia/cudnn/lib/libcudnn.so.9')
print(cudnn.cudnnGetVersion(), *{path.rsplit("/", 1)[0] for path in mapped("libcudnn_")}))";

  EXPECT_THAT(machine.without_gpuaudit().python(script), Prints("91002 /opt/cudnn/lib\n"));
  EXPECT_THAT(machine.python(script), Prints("91900 " + kSite + "/nvidia/cudnn/lib\n"));
}

}  // namespace
}  // namespace test
