// The right file is on disk, in a place that only some installer, environment or loader knows.
#include "tests/support/doctor.h"
#include "tests/support/grounds.h"
#include "tests/support/rocm.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

void expect_found(const Machine& machine, const std::string& name, const Library& library) {
  EXPECT_THAT(machine.without_gpuaudit().dlopen(name), Fails("cannot open"));
  EXPECT_THAT(machine.dlopen(name), AllOf(Loads(library), IsQuiet()));
}

TEST(UnlistedWheel, AnswersForANameThatNoPolicyHas) {
  Machine machine;
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  Library helper =
      machine.library(kSite + "/nvidia/helper/lib64/libnvhelper.so.1", "libnvhelper.so.1");
  Library future = machine.library(kSite + "/nvidia/future/cu12/lib/libnvfuture.so.2",
                                   Lib("libnvfuture.so.2").needs("libnvhelper.so.1"));
  expect_found(machine, "libnvfuture.so.2", future);

  Library user = machine.package("user").add(Lib("_user.cpython-311-x86_64-linux-gnu.so")
                                                 .needs("libnvfuture.so.2")
                                                 .needs("libcudart.so.12"));
  EXPECT_THAT(machine.dlopen(user), AllOf(Loads(future, helper), IsQuiet()));
  EXPECT_EQ(diagnose(machine)["status"], 0);
}

TEST(UnlistedWheel, AnswersForAKnownLibraryInANewFolder) {
  Machine machine;
  Library next = machine.library(kSite + "/nvidia/cu14/lib/libcudart.so.14", "libcudart.so.14");
  expect_found(machine, "libcudart.so.14", next);
}

TEST(UnlistedWheel, NeverReplacesAFileThatLdSoFinds) {
  Machine machine;
  machine.library(kSite + "/nvidia/future/lib/libnvfuture.so.2", "libnvfuture.so.2");
  Library own = machine.folder("/opt/lib").add("libnvfuture.so.2");
  expect_unchanged(machine.with_env(kLlp, "/opt/lib"), {"open", "libnvfuture.so.2"}, own);
  machine.ldconfig({"/opt/lib"});
  expect_unchanged(machine, {"open", "libnvfuture.so.2"}, own);
}

TEST(UnlistedWheel, IsNoStubNoOtherPackagesAndNotForOtherPrograms) {
  Machine machine;
  machine.library(kSite + "/nvidia/future/lib/stubs/libnvstub.so.1", "libnvstub.so.1");
  machine.library(kSite + "/other/lib/libother.so.1", "libother.so.1");
  machine.library(kSite + "/nvidia/future/lib/libnvfuture.so.2", "libnvfuture.so.2");
  machine.link(kSite + "/nvidia/future/loop", "..");
  for (std::string name : {"libnvstub.so.1", "libother.so.1", "libnvfuture.so"})
    EXPECT_EQ(machine.probe({"open", name}), machine.without_gpuaudit().probe({"open", name}));
  machine.program("/usr/bin/solver");
  EXPECT_THAT(machine.probe({"open", "libnvfuture.so.2"}), Fails("cannot open"));
}

TEST(UnlistedWheel, IsFoundInAnInterpreterThatIsAlreadyRunning) {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  install_package(machine);
  Library future =
      machine.library(kSite + "/nvidia/future/lib/libnvfuture.so.2", "libnvfuture.so.2");
  std::string load = kAsk + "ctypes.CDLL('libnvfuture.so.2'); print(*mapped('libnvfuture'))";
  EXPECT_THAT(machine.python(load), Fails("cannot open"));
  EXPECT_THAT(machine.python("import gpuaudit; gpuaudit.activate()\n" + load).out,
              testing::EndsWith(future.path + "\n"));
}

TEST(AddedSiteDirectory, CountsWithItsOwnPthFilesUnlessItsPathIsComputed) {
  Machine machine;
  Library wheel = machine.wheel("cuda_runtime", "12.4.127", "/more").add("libcudart.so.12");
  machine.write("/it's \xc3\xa9/more.pth",
                "/more\nimport site; site.addsitedir('" + kSite + "')\n");
  machine.write(kSite + "/overlay.pth", "import site; site.addsitedir(base + '/more')\n");
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Fails("cannot open"));
  machine.write(
      kSite + "/overlay.pth",
      R"(import site; site.addsitedir("/absent"); site.addsitedir(os.fsdecode(b"/it\'s \xc3\xa9")))");
  expect_found(machine, "libcudart.so.12", wheel);
}

struct NativeProgram : testing::Test {
  Machine machine;
  Install wheels = machine.wheel("cublas", "13.0.2", kSite, 13);
  Library light = wheels.add("libcublasLt.so.13");
  Library cublas = wheels.add(Lib("libcublas.so.13").needs("libcublasLt.so.13"));

  NativeProgram() {
    machine.program("/opt/llama-server", Lib("llama-server").needs("libcublas.so.13"));
  }
};

TEST_F(NativeProgram, GetsTheWheelsOfThePythonOnPathAsALastResort) {
  EXPECT_THAT(machine.without_gpuaudit().probe({}), Fails("cannot open"));
  EXPECT_THAT(machine.probe({}), AllOf(Loads(cublas, light), IsQuiet()));

  Install toolkit = machine.toolkit("13.0");
  Library own = toolkit.add("libcublas.so.13");
  EXPECT_THAT(machine.probe({}), Loads(own));
  expect_unchanged(machine.with_env(kLlp, toolkit.directory()), {}, own);
}

TEST_F(NativeProgram, GetsNoneFromAnEnvironmentThatIsNotOnPathNorForAProbe) {
  EXPECT_THAT(machine.with_env("PATH", "/usr/bin").with_env("VIRTUAL_ENV", "/venv").probe({}),
              Fails("cannot open"));
  Machine inside = machine.with_env("PATH", "bin:/usr/bin");
  inside.working_directory = "/venv";
  EXPECT_THAT(inside.probe({}), Fails("cannot open"));
  machine.program("/opt/prober");
  EXPECT_THAT(machine.dlopen("libcublas.so.13"), Fails("cannot open"));
}

TEST(OtherToolkits, AreFoundWhenLdSoFindsNone) {
  const std::string sdk = "/opt/nvidia/hpc_sdk/Linux_x86_64/25.1";
  for (const auto& [directory, name] : std::map<std::string, std::string>{
           {"/opt/cuda/targets/x86_64-linux/lib", "libcudart.so.12"},
           {sdk + "/cuda/12.6/lib64", "libcudart.so.12"},
           {sdk + "/math_libs/12.6/lib64", "libcublas.so.12"},
           {sdk + "/comm_libs/12.6/nccl/lib", "libnccl.so.2"},
           {"/opt/rocm/core-10.0/lib", "libamdhip64.so.7"},
           {"/opt/rocm/core-10.0/lib/rocm_sysdeps/lib", "librocm_sysdeps_numa.so.1"},
           {"/opt/intel/oneapi/compiler/2025.0/lib", "libsycl.so.8"}}) {
    SCOPED_TRACE(directory);
    Machine machine;
    expect_found(machine, name, machine.folder(directory).add(name));
  }
}

TEST(OtherToolkits, OnTheLinkersPathAreALastResortAndNeverGiveAStub) {
  Machine machine;
  machine.folder("/apps/cuda/lib64/stubs").add("libcublas.so.12");
  machine.set_env("LIBRARY_PATH", "/apps/cuda/lib64/stubs/");
  EXPECT_THAT(machine.dlopen("libcublas.so.12"), Fails("cannot open"));

  Library real = machine.folder("/apps/cuda/lib64", "12.9.1").add("libcublas.so.12");
  expect_found(machine, "libcublas.so.12", real);
  expect_found(machine.with_env("LIBRARY_PATH", "/a:/apps/cuda/lib64"), "libcublas.so.12", real);

  Install package = machine.package("old");
  Library bundled = machine.folder(package.directory(), "12.1.3").add("libcublas.so.12");
  Library user = package.add(Lib("libold.so").needs("libcublas.so.12").rpath("$ORIGIN"));
  expect_unchanged(machine, {"open", user.path}, bundled);
}

// Nix, Guix and EESSI build an ld.so with their own prefix in these strings. Here they are changed
// in a real one. `cache` is as long as "/etc/ld.so.cache".
Machine with_another_loader(const std::string& cache) {
  Machine machine;
  std::string loader = read_file(machine.libc().loader);
  auto replace = [&](const std::string& from, const std::string& to) {
    size_t at = loader.find(from);
    ASSERT_NE(at, std::string::npos) << from;
    for (; at != std::string::npos; at = loader.find(from)) loader.replace(at, from.size(), to);
  };
  using namespace std::string_literals;
  replace("/etc/ld.so.cache\0"s, cache + '\0');
  replace("/lib/" + kTriplet + "/\0/usr/lib/"s + kTriplet + "/\0/lib/\0/usr/lib/"s,
          "/nix/" + kTriplet + "/\0/nix/lib/"s + kTriplet + "/\0/nix/\0/nix/lib/"s);
  machine.write_script("/nix/ld.so", loader);
  for (std::string name : {"libc.so.6", "libdl.so.2", "libpthread.so.0"})
    machine.link("/nix/lib/" + name, machine.libc().directory + "/" + name);
  machine.program("/nix/bin/solver", Lib("solver").flag("-Wl,--dynamic-linker=/nix/ld.so"));
  machine.kernel_module("550.54.15");
  return machine;
}

TEST(AnotherLoader, GetsTheHostsDriver) {
  for (const std::string& directory : {kSystemLib, std::string("/opt/known-to-ldconfig")}) {
    Machine machine = with_another_loader("/nix/ld.so.cache");
    Library driver = machine.driver(directory, "550.54.15");
    machine.ldconfig({directory});
    expect_found(machine, "libcuda.so.1", driver);
    expect_found(machine.with_env("GPUAUDIT_SET", "driver.prefer=" + directory), "libcuda.so.1",
                 driver);
  }
}

TEST(AnotherLoader, KeepsWhatItsOwnCacheOrDirectoriesHave) {
  Machine machine = with_another_loader("/nix/ld.so.cache");
  machine.folder(kSystemLib, "12.9.1").add("libcudart.so.12");
  Library in_directory = machine.folder("/nix/lib", "12.4.1").add("libcudart.so.12");
  expect_unchanged(machine, {"open", "libcudart.so.12"}, in_directory);

  Library in_cache = machine.folder("/nix/cuda", "12.1.1").add("libcudart.so.12");
  machine.ldconfig({"/nix/cuda"});
  fs::rename(machine.outside("/etc/ld.so.cache"), machine.outside("/nix/ld.so.cache"));
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Loads(in_cache));
}

TEST(AnotherLoader, ThatCannotBeReadIsToldTheFile) {
  Machine machine = with_another_loader("/nix/other-names");
  Library driver = machine.driver(kSystemLib, "550.54.15");
  machine.ldconfig({});
  expect_found(machine, "libcuda.so.1", driver);
}

TEST(InjectedByApptainer, AGraphicsLoaderThatNeedsANewerGlibcGivesWayToTheImages) {
  Machine machine;
  Install injected = machine.folder("/.singularity.d/libs");
  injected.add(Lib("libGLdispatch.so.0").needs("libc.so.6", {"strlcpy@GLIBC_2.99"}));
  Library hosts = injected.add(Lib("libEGL.so.1").needs("libGLdispatch.so.0"));
  Library images = machine.folder(kSystemLib).add("libGLdispatch.so.0");
  machine.set_env(kLlp, injected.directory());
  EXPECT_THAT(machine.without_gpuaudit().dlopen("libEGL.so.1"), Fails("GLIBC_2.99"));
  EXPECT_THAT(machine.dlopen("libEGL.so.1"), AllOf(Loads(hosts, images), IsQuiet()));

  expect_unchanged(machine, {"open", "libEGL.so.1"}, hosts, injected.add("libGLdispatch.so.0"));
}

struct InjectedRocm : Rocm {
  Stack image = system("6.2.0");
  Install injected = machine.folder("/.singularity.d/libs");
  Library rocblas = injected.add(
      Lib("librocblas.so.4").exports({"rocblas_sgemm"}).needs("libamdhip64.so.6", {kHip4}));

  InjectedRocm() {
    machine.ldconfig({"/opt/rocm/lib"});
    machine.set_env(kLlp, injected.directory());
  }
};

TEST_F(InjectedRocm, ARocblasWithoutKernelsGivesWayToTheImages) {
  expect_override(machine, {"open", "librocblas.so.4"}, image.rocblas, "unfit-file");
  EXPECT_THAT(machine.with_env("ROCBLAS_TENSILE_LIBPATH", "/kernels").dlopen("librocblas.so.4"),
              Loads(rocblas));
  add_kernels(injected, {"gfx1030"});
  EXPECT_THAT(machine.dlopen("librocblas.so.4"), Loads(rocblas));
}

TEST_F(InjectedRocm, TheHipBesideItGivesWayTooIfTheProgramNeedsRocblas) {
  Library hip = injected.add(Lib("libamdhip64.so.6").exports(hip_symbols("6")));
  machine.program("/solver", Lib("solver").needs("libamdhip64.so.6").needs("librocblas.so.4"));
  EXPECT_THAT(machine.without_gpuaudit().probe({}), Loads(hip, rocblas));
  EXPECT_THAT(machine.probe({}), AllOf(Loads(image.hip, image.rocblas), IsQuiet()));

  machine.program("/kernel", Lib("kernel").needs("libamdhip64.so.6"));
  expect_unchanged(machine, {}, hip);
}

TEST(Ucx, ComesFromOneInstallAndIsNotMissed) {
  Machine machine;
  Install hpcx = machine.folder("/opt/hpcx/ucx/lib", "0.0.0"),
          debian = machine.folder(kSystemLib, "0.0.0");
  Library ucs = hpcx.add(Lib("libucs.so.0").needs("libucm.so.0")), ucm = hpcx.add("libucm.so.0");
  Library stranger = debian.add("libucm.so.0");
  machine.program("/solver", Lib("solver").needs("libucs.so.0").runpath(hpcx.directory()));
  EXPECT_THAT(machine.without_gpuaudit().probe({}), Loads(ucs, stranger));
  EXPECT_THAT(machine.probe({}), AllOf(Loads(ucs, ucm), IsQuiet()));

  machine.package("mpi").add(Lib("mca_osc_ucx.so").needs("libucp.so.0"));
  machine.package("mpi").add("libmpi.so.40");
  expect_healthy(machine);
  machine.program("/mpi");
  Library plug_in = machine.folder("/opt/mpi").add(Lib("mca_pml_ucx.so").needs("libucp.so.0"));
  EXPECT_THAT(machine.dlopen(plug_in), AllOf(Fails("cannot open"), IsQuiet()));
}

TEST(GraphicsDriver, MatchesTheKernelModuleAsOneFamily) {
  Machine machine;
  auto add = [&](const std::string& directory, const std::string& version) {
    std::string core = "libnvidia-glcore.so." + version;
    return std::pair(machine.folder(directory, version).add(Lib("libGLX_nvidia.so.0").needs(core)),
                     machine.folder(directory).add(core));
  };
  auto [old, old_core] = add(kSystemLib, "535.104.05");
  auto [right, right_core] = add("/usr/lib64-nvidia", "550.54.15");
  machine.kernel_module("550.54.15");
  EXPECT_THAT(machine.without_gpuaudit().dlopen("libGLX_nvidia.so.0"), Loads(old, old_core));
  EXPECT_THAT(machine.dlopen("libGLX_nvidia.so.0"), AllOf(Loads(right, right_core), IsQuiet()));
}

}  // namespace
}  // namespace test
