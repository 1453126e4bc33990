// Policy files and variables, as the module applies them.
#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kRuledName = "libcudart.so.12";
const std::string kUserPolicy = "/home/user/.config/gpuaudit/policy.conf";

struct PolicyInEffect : testing::Test {
  Machine machine;
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add(Lib(kRuledName));
  Library system = machine.toolkit("12.1").add(Lib(kRuledName));
};

TEST_F(PolicyInEffect, EachLayerOverridesThoseBelow) {
  machine.place("/prefix/lib/libgpuaudit.so", kBuild / "libgpuaudit.so");
  machine.link("/links/libgpuaudit.so", "/prefix/lib/libgpuaudit.so");
  machine.set_env("LD_AUDIT", "/links/libgpuaudit.so")
      .set_env("GPUAUDIT_POLICY", "/named/1.conf:/named/2.conf")
      .set_env("GPUAUDIT_LOG", "off");
  int layer = 0;
  auto next_copy = [&] {
    return machine.folder("/copies/" + std::to_string(layer++)).add(Lib(kRuledName));
  };
  for (const std::string& file :
       Words{"/etc/gpuaudit/policy.conf", "/prefix/etc/gpuaudit/policy.conf", kUserPolicy,
             "/venv/etc/gpuaudit/policy.conf", "/named/1.conf", "/named/2.conf"}) {
    Library copy = next_copy();
    machine.write(file, "[cuda]\nprefer = " + copy.directory());
    EXPECT_THAT(machine.dlopen(kRuledName), Loads(copy)) << file;
  }
  Library preferred = next_copy(), set = next_copy();
  EXPECT_THAT(machine.set_env("GPUAUDIT_PREFER", preferred.directory()).dlopen(kRuledName),
              Loads(preferred));
  EXPECT_THAT(
      machine.set_env("GPUAUDIT_SET", "cudart.prefer=" + set.directory()).dlopen(kRuledName),
      Loads(set));
}

TEST_F(PolicyInEffect, PreferInAVariableFallsBackAndLeavesUseAlone) {
  EXPECT_THAT(machine.with_env("GPUAUDIT_PREFER", "conda").dlopen(kRuledName), Loads(wheel));
  EXPECT_THAT(machine.set_env("GPUAUDIT_PREFER", "system").dlopen(kRuledName), Loads(system));
  machine.policy("[" + kRuledName + "]\nuse = " + wheel.path);
  EXPECT_THAT(machine.dlopen(kRuledName), Loads(wheel));
}

TEST_F(PolicyInEffect, UseTakesAFileWhateverItsVersionAndOverrulesAPath) {
  Library other =
      machine.library("/home/user/.config/gpuaudit/my libs/runtime.so", "libcudart.so.13");
  machine.policy("[libcudart.so.12*]\nuse = my libs/runtime.so\n");
  EXPECT_THAT(machine.dlopen(kRuledName), Loads(other));
  EXPECT_THAT(machine.dlopen(system), Loads(other));
}

TEST_F(PolicyInEffect, UseOfAMissingFileFailsAndNamesTheLine) {
  machine.policy("\n[" + kRuledName + "]\nuse = /gone/libcudart.so.12\n");
  EXPECT_THAT(machine.dlopen(kRuledName),
              AllOf(Fails(kUserPolicy + ":3: cannot use /gone/libcudart.so.12"),
                    WarnsOnce({"no such file"})));
}

TEST_F(PolicyInEffect, DenyCanBeLimitedToARequesterOrAProgram) {
  Library extension = machine.package("ext").add(Lib("libext.so").needs(kRuledName));
  machine.policy("[" + kRuledName + "]\nneeded-by = */ext/*\ndeny = yes\n");
  EXPECT_THAT(machine.dlopen(extension),
              AllOf(Fails(kRuledName + " is denied by " + kUserPolicy + ":3"), IsQuiet()));
  EXPECT_THAT(machine.dlopen(kRuledName), Loads(wheel));

  machine.policy("[cuda]\nprogram = app*\ndeny = yes\n");
  EXPECT_THAT(machine.dlopen(kRuledName), Loads(wheel));
  machine.program("/bin/app2", Lib("app").needs(kRuledName));
  EXPECT_THAT(machine.probe({}), Fails("is denied by"));
  EXPECT_THAT(machine.with_env("GPUAUDIT_SET", "cudart.deny=no").probe({}), Loads(system));
}

TEST_F(PolicyInEffect, AUserCanDefineAFamily) {
  Install site = machine.folder("/opt/site-mpi/lib");
  Library pal = site.add("libopen-pal.so.80");
  Library mpi = site.add(Lib("libmpi.so.40").needs("libopen-pal.so.80"));
  Library usual = machine.folder(kSystemLib).add("libopen-pal.so.80");
  machine.policy("[mpi]\nlibraries = libmpi.so*, libopen-pal.so*\nprefer = /opt/site-mpi/lib\n");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(mpi), Loads(mpi, usual));
  EXPECT_THAT(machine.dlopen("libmpi.so.40"), Loads(mpi, pal));
}

TEST_F(PolicyInEffect, ANewNvidiaLibraryTakesOnlyPolicy) {
  Library fresh = machine.wheel("cufuture", "1.0.0").add("libcufuture.so.1");
  machine.policy(
      "[cufuture]\ngroup = cuda\nlibraries = libcufuture.so*\nwheels = nvidia/cufuture/lib\n");
  EXPECT_THAT(machine.dlopen("libcufuture.so.1"), Loads(fresh));
}

TEST_F(PolicyInEffect, DirectoriesExpandAndAnUnsetVariableDropsItsEntry) {
  machine.folder("/home/user/sdk-9/lib").add(Lib(kRuledName));
  Library newest = machine.folder("/home/user/sdk-10/lib").add(Lib(kRuledName));
  machine.folder("/lib").add(Lib(kRuledName));
  machine.policy("[cuda]\nprefer = ${UNSET}/lib, ~/sdk-*/${SUB}\n");
  EXPECT_THAT(machine.with_env("SUB", "lib").dlopen(kRuledName), Loads(newest));
}

TEST_F(PolicyInEffect, NewestTakesTheHighestVersionOfAnySource) {
  Library newest = machine.toolkit("12.9").add(Lib(kRuledName));
  EXPECT_THAT(machine.with_env("GPUAUDIT_SET", "cuda.prefer=newest").dlopen(kRuledName),
              Loads(newest));
}

TEST_F(PolicyInEffect, GlibcsOwnLibrariesAreNeverRedirected) {
  machine.policy("[*]\ndeny = yes\n");
  EXPECT_EQ(machine.dlopen("libm.so.6").status, 0);
}

TEST_F(PolicyInEffect, ABrokenFileIsIgnoredWholeWithOneMessage) {
  machine.policy("[cuda]\nprefer = system\n[rocm]\nprefer = pipy\n");
  EXPECT_THAT(
      machine.probe({"open", kRuledName, "peek", "libcublas.so.12"}),
      AllOf(Loads(wheel),
            WarnsOnce({kUserPolicy + ":4: unknown source \"pipy\"; did you mean \"pypi\"?"})));
  EXPECT_THAT(machine.dlopen(machine.library("/lib/libplain.so", "libplain.so")), IsQuiet());
}

TEST_F(PolicyInEffect, AFileThatCannotBeReadGetsOneMessage) {
  machine.write("/big.conf", std::string((1 << 20) + 1, '#'));
  must({"mkfifo", machine.outside("/fifo.conf")});
  for (const auto& [path, cause] :
       std::map<std::string, std::string>{{"/big.conf", "larger than 1 MiB"},
                                          {"/gone.conf", "no such file"},
                                          {"/fifo.conf", "not a regular file"},
                                          {"/etc", "not a regular file"},
                                          {"/dev/zero", "not a regular file"}}) {
    EXPECT_THAT(machine.with_env("GPUAUDIT_POLICY", path).dlopen(kRuledName),
                AllOf(Loads(wheel), WarnsOnce({path + ": " + cause})));
  }
}

TEST_F(PolicyInEffect, AnUnknownValueInAVariableGetsOneMessage) {
  for (const char* variable :
       {"GPUAUDIT_LOG", "GPUAUDIT_DISABLE", "GPUAUDIT_PREFER", "GPUAUDIT_SET"}) {
    EXPECT_THAT(machine.with_env(variable, "bogus").dlopen(kRuledName),
                AllOf(Loads(wheel), WarnsOnce({variable, "bogus"})));
  }
}

TEST_F(PolicyInEffect, AWorldWritableFileCountsOnlyIfItIsNamed) {
  machine.policy("[cuda]\nprefer = system\n");
  fs::permissions(machine.outside(kUserPolicy), fs::perms::others_write, fs::perm_options::add);
  EXPECT_THAT(machine.dlopen(kRuledName), AllOf(Loads(wheel), WarnsOnce({"anyone may write"})));
  EXPECT_THAT(machine.with_env("GPUAUDIT_POLICY", kUserPolicy).dlopen(kRuledName),
              AllOf(Loads(system), IsQuiet()));
}

TEST_F(PolicyInEffect, DisablePassesEverythingThrough) {
  EXPECT_EQ(machine.with_env("GPUAUDIT_DISABLE", "1").dlopen(kRuledName),
            machine.without_gpuaudit().dlopen(kRuledName));
}

struct Log : PolicyInEffect {};

TEST_F(Log, AtInfoHasALineForEachLibraryLoadedUnderARule) {
  machine.set_env("GPUAUDIT_LOG", "INFO");
  EXPECT_EQ(machine.probe({"peek", kRuledName, "open", "libm.so.6", "open", kRuledName}).err,
            "gpuaudit: " + kRuledName + " -> " + wheel.path + " (pypi 12.4.127), ground: probe\n");
}

TEST_F(Log, AtDebugHasEveryCandidate) {
  EXPECT_THAT(machine.with_env("GPUAUDIT_LOG", "debug").dlopen(kRuledName).err,
              AllOf(HasSubstr("by [cuda] in the built-in policy"),
                    HasSubstr("chosen pypi 12.4.127"), HasSubstr("passed system 12.1.105")));
}

TEST_F(Log, GoesToAFileNamedForTheHostAndProcessButNeverThroughALink) {
  machine.set_env("GPUAUDIT_LOG", "info");
  EXPECT_THAT(machine.with_env("GPUAUDIT_LOG_FILE", "/tmp/%h-%p.log").dlopen(kRuledName),
              IsQuiet());
  EXPECT_THAT(read_file(machine.outside("/tmp/node1-2.log")), HasSubstr(wheel.path));

  machine.link("/tmp/link.log", "victim");
  EXPECT_THAT(machine.with_env("GPUAUDIT_LOG_FILE", "/tmp/link.log").dlopen(kRuledName),
              WarnsOnce({wheel.path}));
  EXPECT_FALSE(fs::exists(machine.outside("/tmp/victim")));
}

TEST_F(Log, InAParallelJobOnlyLocalRankZeroWarnsAndNamesItsHost) {
  machine.set_env("GPUAUDIT_POLICY", "/gone.conf").set_env("SLURM_LOCALID", "0");
  EXPECT_THAT(machine.dlopen(kRuledName), WarnsOnce({"gpuaudit: node1: /gone.conf"}));
  EXPECT_THAT(machine.with_env("LOCAL_RANK", "3").dlopen(kRuledName), IsQuiet());
}

}  // namespace
}  // namespace test
