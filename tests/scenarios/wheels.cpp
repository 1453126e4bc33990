// NVIDIA's wheels against toolkits, and against each other.
#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kSite64 = "/venv/lib64/python3.11/site-packages";
const std::string kWheelRpath =
    "$ORIGIN/../../nvidia/cuda_runtime/lib:$ORIGIN/../../nvidia/cudnn/lib:$ORIGIN/../../nvidia/"
    "nccl/lib";
const std::string kComplete12_4 = "__nvJitLinkComplete_12_4@libnvJitLink.so.12";
const std::string kComplete12_1 = "__nvJitLinkComplete_12_1@libnvJitLink.so.12";

Lib torch_cuda() {
  return Lib("libtorch_cuda.so")
      .needs("libcudart.so.12")
      .needs("libcudnn.so.9")
      .needs("libnccl.so.2")
      .rpath(kWheelRpath);
}

TEST(Wheels, AreFoundWhenTorchIsInLib64AndTheyAreInLib) {
  Machine machine;
  Library torch = machine.package("torch", "2.4.1", kSite64).add(torch_cuda());
  Library cudart = machine.wheel("cuda_runtime", "12.1.105").add("libcudart.so.12");
  Library cudnn = machine.wheel("cudnn", "9.1.0.70").add("libcudnn.so.9");
  Library nccl = machine.wheel("nccl", "2.20.5").add("libnccl.so.2");
  Install toolkit = machine.toolkit("12.4");
  toolkit.add("libcudart.so.12");
  toolkit.add("libcudnn.so.8", "8.9.7");
  toolkit.add("libnccl.so.2", "2.18.3");
  machine.ldconfig({toolkit.directory()});

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), Fails("libcudnn.so.9: cannot open"));
  EXPECT_THAT(machine.dlopen(torch), AllOf(Loads(cudart, cudnn, nccl), IsQuiet()));
}

TEST(Wheels, APartialSetSuppliesWhatItHas) {
  Machine machine;
  Library torch = machine.package("torch", "2.4.1", kSite64).add(torch_cuda());
  Library cudnn = machine.wheel("cudnn", "9.1.0.70").add("libcudnn.so.9");
  Install toolkit = machine.toolkit("12.4");
  Library cudart = toolkit.add("libcudart.so.12");
  Library nccl = toolkit.add("libnccl.so.2", "2.18.3");
  machine.ldconfig({toolkit.directory()});

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), Fails("libcudnn.so.9"));
  EXPECT_THAT(machine.dlopen(torch), Loads(cudart, cudnn, nccl));
}

TEST(Wheels, GiveCudnnTheNvrtcOfItsOwnMajorAndThenItsBuiltins) {
  Machine machine;
  Library cudnn = machine.wheel("cudnn", "8.7.0.84", kSite, 11).add(Lib("libcudnn.so.8").opens());
  Install wheel = machine.wheel("cuda_nvrtc", "11.8.89", kSite, 11);
  Library nvrtc = wheel.add(Lib("libnvrtc.so.11.2").opens());
  Library builtins = wheel.add("libnvrtc-builtins.so.11.8");
  machine.wheel("cuda_nvrtc", "12.1.105").add("libnvrtc.so.12");
  wheel.add("libnvrtc-builtins.so.12.1");
  Words steps{"open", cudnn.path,         "via", "libnvrtc.so.11.2",
              "open", "libnvrtc.so.11.2", "via", "libnvrtc-builtins.so.11.8"};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Fails("libnvrtc.so.11.2: cannot open"));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(nvrtc, builtins), IsQuiet()));
  EXPECT_THAT(machine.dlopen(cudnn).out, Not(HasSubstr("nvrtc")));
}

TEST(Wheels, NvshmemWinsOverTheDeb) {
  Machine machine;
  Library wheel = machine.wheel("nvshmem", "3.3.20").add("libnvshmem_host.so.3");
  Library deb = machine.folder(kSystemLib + "/nvshmem/12", "3.4.5").add("libnvshmem_host.so.3");
  machine.ldconfig({deb.directory()});

  EXPECT_THAT(machine.without_gpuaudit().dlopen("libnvshmem_host.so.3"), Loads(deb));
  EXPECT_THAT(machine.dlopen("libnvshmem_host.so.3"), Loads(wheel));
}

TEST(Wheels, WithoutOneTheNvshmemDebOfTheRequestersCudaMajorIsFound) {
  Machine machine;
  Library deb = machine.folder(kSystemLib + "/nvshmem/12", "3.4.5").add("libnvshmem_host.so.3");
  machine.folder(kSystemLib + "/nvshmem/13", "3.4.5").add("libnvshmem_host.so.3");
  Library torch = machine.package("torch", "2.9.0+cu128")
                      .add(Lib("libtorch_nvshmem.so").needs("libnvshmem_host.so.3"));

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), Fails("libnvshmem_host.so.3"));
  EXPECT_THAT(machine.dlopen(torch), Loads(deb));
}

TEST(Wheels, WinOverAnOlderNvJitLinkOnTheLibraryPath) {
  Machine machine;
  Library fresh = machine.wheel("nvjitlink", "12.4.127")
                      .add(Lib("libnvJitLink.so.12").exports({kComplete12_1, kComplete12_4}));
  Library cusparse = machine.wheel("cusparse", "12.3.1.170")
                         .add(Lib("libcusparse.so.12")
                                  .needs("libnvJitLink.so.12", {kComplete12_4})
                                  .runpath("$ORIGIN/../../nvjitlink/lib"));
  machine.set_env(
      kLlp,
      machine.toolkit("12.1").add(Lib("libnvJitLink.so.12").exports({kComplete12_1})).directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen(cusparse),
              Fails("undefined symbol: __nvJitLinkComplete_12_4"));
  EXPECT_THAT(machine.dlopen(cusparse), AllOf(Loads(cusparse, fresh), IsQuiet()));
}

TEST(Wheels, AreFoundByNameInEitherLayout) {
  Machine machine;
  Library cublas = machine.wheel("cublas", "12.4.5.8").add("libcublas.so.12");
  Library nvjitlink = machine.wheel("nvjitlink", "13.0.88", kSite, 13).add("libnvJitLink.so.13");
  Words steps{"open", "libcublas.so.12", "open", "libnvJitLink.so.13"};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps),
              AllOf(Fails("libcublas.so.12"), Fails("libnvJitLink.so.13")));
  EXPECT_THAT(machine.probe(steps), Loads(cublas, nvjitlink));
}

TEST(Wheels, AreEachFoundInAnImportRootOfTheirOwn) {
  Machine machine;
  Library nvjitlink = machine.wheel("nvjitlink", "12.4.127", "/deps/a").add("libnvJitLink.so.12");
  Library cusparse = machine.wheel("cusparse", "12.3.1.170", "/deps/b")
                         .add(Lib("libcusparse.so.12").needs("libnvJitLink.so.12"));
  machine.set_env("PYTHONPATH", "/deps/a:/deps/b");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(cusparse), Fails("libnvJitLink.so.12"));
  EXPECT_THAT(machine.dlopen("libcusparse.so.12"), Loads(cusparse, nvjitlink));
}

TEST(Wheels, GiveWayToTheSystemWhenPreferredEvenIfPreloadedByPath) {
  Machine machine;
  Install wheel = machine.wheel("cublas", "12.4.5.8");
  Library wheel_lt = wheel.add("libcublasLt.so.12");
  Library wheel_blas =
      wheel.add(Lib("libcublas.so.12").needs("libcublasLt.so.12").runpath("$ORIGIN"));
  Install toolkit = machine.toolkit("12.1");
  Library lt = toolkit.add("libcublasLt.so.12");
  Library blas = toolkit.add(Lib("libcublas.so.12").needs("libcublasLt.so.12"));
  machine.policy("[cuda]\nprefer = system\n");
  Words steps{"open", wheel_blas.path,   "open", wheel_lt.path,
              "open", "libcublas.so.12", "open", wheel_blas.path};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(wheel_blas, wheel_lt));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(blas, lt), IsQuiet()));
}

TEST(Wheels, AreNamedWhenOnlyAnotherMajorIsInstalled) {
  Machine machine;
  Library thirteen = machine.toolkit("13.0").add("libcublas.so.13");
  machine.link(thirteen.directory() + "/libcublas.so", "libcublas.so.13");
  Library extension = machine.package("ext").add(Lib("libext.so").needs("libcublas.so.12"));
  Output unaided = machine.without_gpuaudit().dlopen(extension);
  Output aided = machine.dlopen(extension);

  EXPECT_THAT(unaided, Fails("libcublas.so.12: cannot open"));
  EXPECT_EQ(aided.out, unaided.out);
  EXPECT_THAT(aided,
              WarnsOnce({extension.path, "libcublas.so.13", "pip install nvidia-cublas-cu12"}));
  EXPECT_THAT(machine.dlopen("libcublas.so.12"),
              AllOf(Fails("libcublas.so.12: cannot open"), IsQuiet()));
}

TEST(Wheels, AnUnversionedNameMeansTheOnlyMajorOrTheLoadedOne) {
  Machine machine;
  Library twelve = machine.wheel("cuda_nvrtc", "12.1.105").add("libnvrtc.so.12");
  EXPECT_THAT(machine.without_gpuaudit().dlopen("libnvrtc.so"), Fails("cannot open"));
  EXPECT_THAT(machine.dlopen("libnvrtc.so"), Loads(twelve));

  Library eleven = machine.wheel("cuda_nvrtc", "11.8.89", kSite, 11).add("libnvrtc.so.11.2");
  EXPECT_THAT(machine.dlopen("libnvrtc.so"), Fails("libnvrtc.so: cannot open"));
  EXPECT_THAT(machine.probe({"open", "libnvrtc.so.11.2", "open", "libnvrtc.so"}), Loads(eleven));
}

TEST(Wheels, InstalledWhileTheProgramRunsAreFound) {
  Machine machine = Machine::with_real_programs();
  machine.wheel("cublas", "12.4.5.8", "/staged").add("libcublas.so.12");
  machine.set_env("PYTHONPATH", "/tmp/site");

  EXPECT_THAT(machine.python(R"(
import ctypes, shutil
try: ctypes.CDLL("libcublas.so.12")
except OSError: print("absent")
shutil.copytree("/staged", "/tmp/site")
ctypes.CDLL("libcublas.so.12"))"),
              Prints("absent\n"));
}

TEST(Wheels, OnlyTheChosenCopyStaysMapped) {
  Machine machine = Machine::with_real_programs();
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  machine.set_env(kLlp, machine.toolkit("12.1").add("libcudart.so.12").directory());

  EXPECT_THAT(machine.python(R"(
import ctypes
ctypes.CDLL("libcudart.so.12")
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libcudart" in line}))"),
              Prints(wheel.path + "\n"));
}

}  // namespace
}  // namespace test
