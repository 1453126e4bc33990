// Another user of the machine cannot put code or policy where gpuaudit guesses that it may lie.
#include "tests/support/doctor.h"

namespace test {
namespace {

const std::string kRuntime = "libcudart.so.12";
constexpr int kUser = 1000, kColleague = 1001, kStranger = 1002, kTeam = 2000;

// Each test runs as an ordinary user, as root, and in a user namespace. In the last, everybody else
// has one and the same id.
struct SharedMachine : testing::TestWithParam<std::string> {
  Machine machine;

  SharedMachine() {
    if (GetParam() != "in_a_namespace") machine.real_user = GetParam() == "as_root" ? 0 : kUser;
    set_mode("/tmp", 01777);
  }

  // The namespace's user is the one who runs the tests.
  int user() const { return machine.real_user.value_or(0); }

  void set_mode(const std::string& path, int mode) const {
    fs::permissions(machine.outside(path), fs::perms(mode));
  }

  // Makes it the colleague's, and lets the team write to it.
  void share(const std::string& path) const {
    machine.give(path, kColleague);
    must({"chgrp", "-R", std::to_string(kTeam), machine.outside(path)});
    must({"chmod", "-R", "g+w", machine.outside(path)});
  }

  // A source tree that makes `root` look like a folder of packages, and a wheel beside it.
  std::pair<Library, Library> project_in(const std::string& root) {
    machine.write(root + "/proj/__init__.py", "");
    return {machine.library(root + "/proj/lib/libext.so", Lib("libext.so").needs(kRuntime)),
            machine.folder(root + "/nvidia/cuda_runtime/lib").add(Lib(kRuntime))};
  }

  void expect_explained(const Words& steps, const std::string& place,
                        const std::string& why) const {
    EXPECT_THAT(machine.with_env("GPUAUDIT_LOG", "debug").probe(steps).err,
                HasSubstr("skipped " + place + ", because " + why));
    nlohmann::json report = diagnose(machine, Words{"--", kPython} + steps);
    EXPECT_THAT(report, HasFinding("untrusted-place", false, Words{place, why}));
  }
};

TEST_P(SharedMachine, AStrangersPolicyUnderHomeIsSkipped) {
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add(Lib(kRuntime));
  Library other = machine.folder("/other").add(Lib(kRuntime));
  const std::string file = "/tmp/.config/gpuaudit/policy.conf";
  machine.set_env("HOME", "/tmp").write(file, "[cudart]\nuse = " + other.path + "\n");
  machine.give("/tmp/.config", user());
  EXPECT_THAT(machine.dlopen(kRuntime), AllOf(Loads(other), IsQuiet()));

  for (const std::string& path : Words{file, "/tmp/.config"}) {
    machine.give(path, kStranger);
    EXPECT_THAT(machine.dlopen(kRuntime), AllOf(Loads(wheel), IsQuiet())) << path;
  }
  // The stranger could have moved a file of the user's there.
  machine.give(file, user());
  EXPECT_THAT(machine.dlopen(kRuntime), Loads(wheel));
  expect_explained({"open", kRuntime}, file, "/tmp/.config belongs to ");
  EXPECT_THAT(diagnose(machine), HasFinding("untrusted-place", false, Words{file}));
  EXPECT_THAT(machine.run({kCommand, "check"}), WarnsOnce({"skipped " + file}));
  EXPECT_THAT(machine.with_env("GPUAUDIT_POLICY", file).dlopen(kRuntime), Loads(other));
}

TEST_P(SharedMachine, TheUsersPolicyCountsUnlessOthersMayChangeIt) {
  Library other = machine.folder("/other").add(Lib(kRuntime));
  machine.write("/team/policy.conf", "[cudart]\nuse = " + other.path + "\n");
  machine.link("/home/user/.config/gpuaudit/policy.conf", "/team/policy.conf");
  // In a namespace, root's directories look like anybody else's.
  if (!machine.real_user) machine.give("/home", kColleague);
  machine.give("/home/user", user());
  machine.give("/team", kColleague);
  set_mode("/home/user/.config", 0775);
  EXPECT_THAT(machine.dlopen(kRuntime), AllOf(Loads(other), IsQuiet()));

  set_mode("/home/user/.config", 0777);
  EXPECT_THAT(machine.dlopen(kRuntime),
              AllOf(Fails("cannot open"), WarnsOnce({"chmod o-w /home/user/.config"})));
  set_mode("/home/user/.config", 0775);
  must({"chgrp", std::to_string(kTeam), machine.outside("/home/user/.config")});
  EXPECT_THAT(machine.dlopen(kRuntime),
              AllOf(Fails("cannot open"), WarnsOnce({"chmod g-w /home/user/.config"})));
}

TEST_P(SharedMachine, AStrangersWheelBesideAProjectIsSkipped) {
  auto [extension, wheel] = project_in("/tmp");
  machine.give("/tmp/proj", user());
  machine.give("/tmp/nvidia", user());
  EXPECT_THAT(machine.without_gpuaudit().dlopen(extension), Fails("cannot open"));
  EXPECT_THAT(machine.dlopen(extension), Loads(wheel));

  machine.give("/tmp/nvidia", kStranger);
  for (int mode : {01777, 0777}) {
    set_mode("/tmp", mode);
    EXPECT_THAT(machine.dlopen(extension), Fails("cannot open"));
  }
  // In a namespace, these two look like one user.
  machine.give("/tmp/proj", kColleague);
  EXPECT_THAT(machine.dlopen(extension), Fails("cannot open"));
  expect_explained({"open", extension.path}, wheel.path, "/tmp/nvidia belongs to ");
  EXPECT_THAT(machine.with_env("PYTHONPATH", "/tmp").dlopen(extension), Loads(wheel));
}

TEST_P(SharedMachine, ATeamsEnvironmentWorksWhoeverInstalledWhat) {
  auto [extension, wheel] = project_in("/tmp/team");
  machine.give("/tmp/team", kColleague);
  EXPECT_THAT(machine.dlopen(extension), AllOf(Loads(wheel), IsQuiet()));
  share("/tmp/team");
  must({"chown", "-R", std::to_string(kStranger), machine.outside("/tmp/team/nvidia")});
  EXPECT_THAT(machine.dlopen(extension), AllOf(Loads(wheel), IsQuiet()));
}

TEST_P(SharedMachine, AStrangerCannotMakeTmpACondaPrefixOrGiveItAPolicy) {
  Library planted = machine.folder("/tmp/lib").add(Lib(kRuntime));
  machine.write("/tmp/conda-meta/history", "");
  machine.write("/tmp/etc/gpuaudit/policy.conf", "[cudart]\nuse = " + planted.path + "\n");
  for (const char* program : {"/tmp/build/app", "/tmp/build/python"}) {
    machine.program(program);
    machine.give("/tmp", 0);
    EXPECT_THAT(machine.probe({"open", kRuntime}), Loads(planted));
    for (const char* path : {"/tmp/lib", "/tmp/conda-meta", "/tmp/etc"})
      machine.give(path, kStranger);
    EXPECT_THAT(machine.probe({"open", kRuntime}), AllOf(Fails("cannot open"), IsQuiet()));
  }
}

TEST_P(SharedMachine, AStrangerCannotGiveAPythonInTmpASitePackages) {
  Library planted = machine.wheel("cuda_runtime", "12.4.127", "/tmp/lib64/python3.11/site-packages")
                        .add(Lib(kRuntime));
  machine.program("/tmp/cpython/python3.11");
  EXPECT_THAT(machine.probe({"open", kRuntime}), Loads(planted));
  machine.give("/tmp/lib64", kStranger);
  EXPECT_THAT(machine.probe({"open", kRuntime}), Fails("cannot open"));
}

TEST_P(SharedMachine, AStrangersFileDoesNotJoinAFamilyInTmp) {
  Library first = machine.folder("/tmp").add("libcublas.so.12");
  Library second = machine.library("/tmp/libcublasLt.so.12", "libcublasLt.so.12");
  Words steps{"open", first.path, "open", "libcublasLt.so.12"};
  EXPECT_THAT(machine.probe(steps), Loads(first, second));
  machine.give(second.path, kStranger);
  EXPECT_THAT(machine.probe(steps), Fails("cannot open"));
}

TEST_P(SharedMachine, AStrangersFilesAreNotTakenForGpuauditsOwn) {
  machine.driver("/usr/lib64-nvidia", "535.104.05");
  for (std::string file : {"gpuaudit", "libgpuaudit.so", "libgpuaudit_shim.so", "link/libcuda.so"})
    machine.place("/tmp/" + file, kBuild / file);
  Machine audited = machine.with_env("LD_AUDIT", "/tmp/libgpuaudit.so");
  Machine preloaded = machine.without_gpuaudit().with_env("LD_PRELOAD", "/tmp/libgpuaudit_shim.so");
  auto has_shim = testing::Field(&Output::out, HasSubstr("libgpuaudit_shim.so"));
  EXPECT_THAT(audited.probe({}), has_shim);
  for (const char* file : {"/tmp/libgpuaudit_shim.so", "/tmp/link"}) {
    machine.give(file, kStranger);
    EXPECT_THAT(audited.probe({}), Not(has_shim)) << file;
    machine.give(file, 0);
  }

  EXPECT_EQ(preloaded.probe({"open", "libcuda.so.1"}).status, 0);
  machine.give("/tmp/libgpuaudit.so", kStranger);
  EXPECT_THAT(preloaded.probe({"open", "libcuda.so.1"}), Fails("cannot open"));
  EXPECT_THAT(machine.run({"/tmp/gpuaudit", "env"}), Fails("it belongs to "));
}

TEST_P(SharedMachine, APrefixInTmpDoesNotReadAStrangersPolicy) {
  machine.wheel("cuda_runtime", "12.4.127").add(Lib(kRuntime));
  machine.set_env("LD_AUDIT",
                  machine.place("/tmp/lib/libgpuaudit.so", kBuild / "libgpuaudit.so").path);
  machine.write("/tmp/etc/gpuaudit/policy.conf", "[cudart]\ndeny = yes\n");
  EXPECT_THAT(machine.dlopen(kRuntime), Fails("denied"));
  machine.give("/tmp/etc", kStranger);
  EXPECT_EQ(machine.dlopen(kRuntime).status, 0);
}

TEST_P(SharedMachine, NothingIsWrittenThroughWhatAStrangerLeftInTmp) {
  machine.wheel("cuda_runtime", "12.4.127").add(Lib(kRuntime));
  machine.write("/tmp/mine/keep", "");
  machine.link("/tmp/link", "/tmp/mine/new");
  machine.write("/tmp/empty", "");
  machine.write("/tmp/.gpuaudit-abcdef/in-use", "");
  machine.give("/tmp/mine", user());
  for (const char* path : {"/tmp/link", "/tmp/empty", "/tmp/.gpuaudit-abcdef"})
    machine.give(path, kStranger);

  auto lock = [&](const std::string& file) {
    return machine.run({kCommand, "lock", "-o", file, kPython, "open", kRuntime});
  };
  EXPECT_THAT(lock("/tmp/link"), Fails("it belongs to "));
  EXPECT_THAT(lock("/tmp/empty"), Fails("it belongs to "));
  EXPECT_EQ(lock("/tmp/job.lock").status, 0);
  machine.with_env("GPUAUDIT_LOG", "info")
      .with_env("GPUAUDIT_LOG_FILE", "/tmp/link")
      .dlopen(kRuntime);
  EXPECT_FALSE(fs::exists(machine.outside("/tmp/mine/new")));
  EXPECT_TRUE(fs::exists(machine.outside("/tmp/.gpuaudit-abcdef/in-use")));
}

INSTANTIATE_TEST_SUITE_P(Trust, SharedMachine,
                         testing::Values("as_a_user", "as_root", "in_a_namespace"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace test
