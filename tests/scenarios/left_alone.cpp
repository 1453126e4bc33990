// Programs that work, and choices that somebody made on purpose.
#include "tests/support/machine.h"

namespace test {
namespace {

TEST(LeftAlone, APreloadedNccl) {
  Machine machine;
  Library tuned = machine.folder("/opt/tuned", "2.18.3").add("libnccl.so.2");
  Library wheel = machine.wheel("nccl", "2.20.5").add(Lib("libnccl.so.2").exports({"ncclNewer"}));
  Library torch = machine.package("torch").add(
      Lib("libtorch_cuda.so").needs("libnccl.so.2").rpath("$ORIGIN/../../nvidia/nccl/lib"));
  machine.set_env("LD_PRELOAD", tuned.path);

  EXPECT_THAT(machine.without_gpuaudit().dlopen(torch), Loads(tuned));
  EXPECT_THAT(machine.probe({"open", wheel.path, "open", torch.path}),
              AllOf(Loads(tuned), IsQuiet()));
  machine.set_env("LD_PRELOAD", "libnccl.so.2").set_env(kLlp, "/opt/tuned");
  EXPECT_THAT(machine.dlopen(torch), AllOf(Loads(tuned), IsQuiet()));
}

TEST(LeftAlone, APreloadedMemberBindsItsFamily) {
  Machine machine;
  Install toolkit = machine.toolkit("12.1");
  Library lt = toolkit.add("libcublasLt.so.12");
  Library blas = toolkit.add("libcublas.so.12");
  machine.wheel("cublas", "12.4.5.8").add("libcublas.so.12");

  EXPECT_THAT(machine.with_env("LD_PRELOAD", lt.path).dlopen("libcublas.so.12"), Loads(lt, blas));
  EXPECT_THAT(machine.probe({"open", lt.path, "open", "libcublas.so.12"}), Loads(lt, blas));
}

TEST(LeftAlone, AProgramThatFindsItsToolkit) {
  Machine machine;
  Library own = machine.toolkit("12.1").add("libcudart.so.12");
  machine.toolkit("12.9").add("libcudart.so.12");
  machine.link("/usr/local/cuda", "cuda-12.9");
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  machine.set_env("VIRTUAL_ENV", "/venv").set_env("PYTHONPATH", kSite);

  machine.program("/app/by-path", Lib("app").needs("libcudart.so.12"));
  EXPECT_THAT(machine.with_env(kLlp, own.directory()).without_gpuaudit().probe({}), Loads(own));
  EXPECT_THAT(machine.with_env(kLlp, own.directory()).probe({}), AllOf(Loads(own), IsQuiet()));
  machine.program("/app/by-rpath", Lib("app").needs("libcudart.so.12").rpath(own.directory()));
  EXPECT_THAT(machine.probe({}), AllOf(Loads(own), IsQuiet()));
  machine.program("/usr/local/cuda-12.1/bin/tool",
                  Lib("app").needs("libcudart.so.12").rpath("$ORIGIN/../lib64"));
  EXPECT_THAT(machine.probe({}), Loads(own));
}

TEST(LeftAlone, ARequesterThatWasBuiltAgainstANewerToolkit) {
  Machine machine;
  Library newer = machine.toolkit("12.9").add("libcudart.so.12");
  Library older = machine.toolkit("12.1").add("libcudart.so.12");
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  auto built_against = [&](const Library& runtime) {
    return machine.package("ext").add(
        Lib("libext.so").needs("libcudart.so.12").runpath(runtime.directory()));
  };

  EXPECT_THAT(machine.dlopen(built_against(newer)), Loads(newer));
  EXPECT_THAT(machine.dlopen(built_against(older)), Loads(wheel));
}

TEST(LeftAlone, TheSystemsNcclWhenANeighbourOfTheRequesterNeedsIt) {
  Machine machine;
  Library system = machine.folder(kSystemLib, "2.27.3")
                       .add(Lib("libnccl.so.2").exports({"ncclInit", "ncclCommShrink"}));
  machine.wheel("nccl", "2.20.5").add(Lib("libnccl.so.2").exports({"ncclInit"}));
  Install torch = machine.package("torch");
  Library first = torch.add(Lib("libtorch_global_deps.so").needs("libnccl.so.2"));
  Library second =
      torch.add(Lib("libtorch_cuda.so").needs("libnccl.so.2", {"ncclInit", "ncclCommShrink"}));
  Words steps{"open", first.path, "open", second.path};

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(system));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(system), IsQuiet()));
}

TEST(LeftAlone, ANewerNvJitLinkThatASystemLibraryFurtherDownNeeds) {
  Machine machine;
  const std::string symbol = "__nvJitLinkComplete_12_9@libnvJitLink.so.12";
  Install toolkit = machine.toolkit("12.9");
  Library newer = toolkit.add(Lib("libnvJitLink.so.12").exports({symbol}));
  Library cusparse =
      toolkit.add(Lib("libcusparse.so.12").needs("libnvJitLink.so.12", {symbol}), "12.5.10");
  machine.wheel("nvjitlink", "12.1.105")
      .add(Lib("libnvJitLink.so.12").exports({"old@libnvJitLink.so.12"}));
  Library extension = machine.package("ext").add(
      Lib("libext.so").needs("libnvJitLink.so.12").needs("libcusparse.so.12"));
  machine.set_env(kLlp, toolkit.directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen(extension), Loads(newer, cusparse));
  EXPECT_THAT(machine.dlopen(extension), Loads(newer, cusparse));
  EXPECT_THAT(machine.probe({"open", "libnvJitLink.so.12", "open", "libcusparse.so.12"}),
              Loads(newer, cusparse));
}

TEST(LeftAlone, ANewerRuntimeThatAnUnrelatedPackageWillNeed) {
  Machine machine;
  const std::string symbol = "cudaNewer@libcudart.so.12";
  Library newer = machine.toolkit("12.9").add(Lib("libcudart.so.12").exports({symbol}));
  Library wheel = machine.wheel("cuda_runtime", "12.1.105")
                      .add(Lib("libcudart.so.12").exports({"cudaOlder@libcudart.so.12"}));
  machine.set_env(kLlp, newer.directory());
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Loads(wheel));

  Library later =
      machine.package("compiled_here").add(Lib("libext.so").needs("libcudart.so.12", {symbol}));
  Words steps{"open", "libcudart.so.12", "open", later.path};
  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(newer));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(newer), IsQuiet()));
}

TEST(LeftAlone, ASitesNcclIsOverriddenOnlyWithAWarningThatSaysHowToKeepIt) {
  Machine machine;
  Library site = machine.folder("/site/nccl/lib", "2.18.3").add("libnccl.so.2");
  Library wheel = machine.wheel("nccl", "2.20.5").add("libnccl.so.2");
  machine.set_env(kLlp, site.directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen("libnccl.so.2"), Loads(site));
  EXPECT_THAT(machine.dlopen("libnccl.so.2"),
              AllOf(Loads(wheel), WarnsOnce({site.path.substr(0, 27), wheel.path,
                                             "export GPUAUDIT_SET=nccl.prefer=loader"})));
  EXPECT_THAT(machine.with_env("GPUAUDIT_SET", "nccl.prefer=loader").dlopen("libnccl.so.2"),
              AllOf(Loads(site), IsQuiet()));
  EXPECT_THAT(machine.probe({"peek", "libnccl.so.2"}), IsQuiet());
}

TEST(LeftAlone, APathOutsideAnyPackage) {
  Machine machine;
  Library named = machine.toolkit("12.1").add("libcudart.so.12");
  machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");

  EXPECT_THAT(machine.dlopen(named), Loads(named));
  EXPECT_THAT(machine.dlopen("/usr/local/cuda-11.8/lib64/libcudart.so.12"), Fails("cannot open"));
}

TEST(LeftAlone, APathThatBringsASecondReleaseEarnsAWarning) {
  Machine machine;
  Library wheel = machine.wheel("cublas", "12.4.5.8").add("libcublasLt.so.12");
  Library named = machine.toolkit("12.1").add("libcublas.so.12");
  EXPECT_THAT(machine.probe({"open", wheel.path, "open", named.path}),
              AllOf(Loads(wheel, named), WarnsOnce({wheel.path, named.path})));
}

TEST(LeftAlone, APreloadByPathStillSucceedsOnceItsFamilyIsBoundToAnOlderRelease) {
  Machine machine;
  auto add_cublas = [](const Install& install, const Words& symbols) {
    install.add(Lib("libcublasLt.so.12").exports(symbols));
    return install.add(Lib("libcublas.so.12")
                           .exports({"blas_" + symbols.back()})
                           .needs("libcublasLt.so.12", {symbols.back()})
                           .runpath("$ORIGIN"));
  };
  Library own = add_cublas(machine.toolkit("12.1"), {"older@V"});
  Library wheel = add_cublas(machine.wheel("cublas", "12.4.5.8"), {"older@V", "newer@V"});
  machine.program("/app", Lib("app").needs("libcublas.so.12").rpath(own.directory()));
  machine.set_env(kLlp, wheel.directory());

  EXPECT_THAT(machine.without_gpuaudit().dlopen(wheel), Loads(own, wheel));
  EXPECT_THAT(machine.dlopen(wheel), Loads(own));
}

TEST(LeftAlone, ANameThatSomebodyLinkedToAnotherMajor) {
  Machine machine;
  Library thirteen = machine.toolkit("13.0").add("libcublas.so.13");
  machine.link("/home/user/hack/libcublas.so.12", thirteen.path);

  EXPECT_THAT(machine.with_env(kLlp, "/home/user/hack").dlopen("libcublas.so.12"),
              AllOf(Loads(thirteen), IsQuiet()));
}

TEST(LeftAlone, AFileThatWasRenamedToBeRidOfIt) {
  Machine machine;
  machine.library(machine.toolkit("12.4").directory() + "/libcudart.so.12.bak", "libcudart.so.12");
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Fails("cannot open"));
}

TEST(LeftAlone, TheMajorThatAnUnversionedNameLeadsToToday) {
  Machine machine;
  Library eight = machine.folder(kSystemLib, "8.9.7").add("libcudnn.so.8");
  machine.link(kSystemLib + "/libcudnn.so", "libcudnn.so.8");
  machine.wheel("cudnn", "9.19.0.56").add("libcudnn.so.9");

  EXPECT_THAT(machine.dlopen("libcudnn.so"), Loads(eight));
}

TEST(LeftAlone, ASecondCuptiThatAPackageLoadsOnPurpose) {
  Machine machine;
  Library wheel = machine.wheel("cuda_cupti", "13.2.86", kSite, 13).add("libcupti.so.13");
  Library own = machine.package("triton").add("libcupti.so.13", "2026.2.0");

  EXPECT_THAT(machine.probe({"open", wheel.path, "open", own.directory() + "/libcupti.so.13"}),
              AllOf(Loads(wheel, own), IsQuiet()));
}

TEST(LeftAlone, TheWorkingDirectoryChoosesNothing) {
  Machine machine;
  Library own = machine.folder("/app/lib", "12.1.105").add("libcudart.so.12");
  machine.program("/app/bin/app", Lib("app").needs("libcudart.so.12").rpath("$ORIGIN/../lib"));
  Library planted = machine.folder("/home/user", "12.9.79").add("libcudart.so.12");
  for (const char* name : {"policy.conf", "gpuaudit/policy.conf", "etc/gpuaudit/policy.conf"}) {
    machine.write("/home/user/" + std::string(name), "[cudart]\nuse = " + planted.path);
  }
  machine.set_env(kLlp, ":/nowhere:.").set_env("CUDA_HOME", ".").set_env("XDG_CONFIG_HOME", ".");

  EXPECT_THAT(machine.without_gpuaudit().probe({}), Loads(own));
  EXPECT_THAT(machine.probe({}), AllOf(Loads(own), IsQuiet()));
}

}  // namespace
}  // namespace test
