// gpuaudit run, env, path and check.
#include "tests/support/machine.h"

namespace test {
namespace {

const std::string kName = "libcudart.so.12";

struct Command : testing::Test {
  Machine machine = Machine().without_gpuaudit();
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add(Lib(kName));
  Library system = machine.toolkit("12.1").add(Lib(kName));

  Output gpuaudit(const Words& words) const { return machine.run(Words{kCommand} + words); }
  Output run(const Words& options) const {
    return gpuaudit(Words{"run"} + options + Words{"--", "python", "chdir", "/", "open", kName});
  }
};

auto Refuses(const std::string& text) {
  return AllOf(testing::Field(&Output::status, 2), Fails(text));
}

TEST_F(Command, RunAppliesThePolicyAndItsOptions) {
  machine.write("/home/user/my.conf", "[cuda]\nprefer = system\n");
  Library local = machine.folder("/home/user/libs").add(Lib(kName));

  EXPECT_THAT(machine.dlopen(kName), Fails("cannot open"));
  EXPECT_THAT(run({}), AllOf(Loads(wheel), IsQuiet()));
  EXPECT_THAT(run({"--policy", "my.conf"}), Loads(system));
  EXPECT_THAT(run({"--prefer", "./libs,system"}), Loads(local));
  EXPECT_THAT(run({"--set", "rocm.cross-major=yes", "--set", kName + ".use=libs/" + kName}),
              Loads(local));
  EXPECT_THAT(gpuaudit({"run", "--log", "info", "python", "open", kName}),
              WarnsOnce({"(pypi 12.4.127)"}));
}

TEST_F(Command, RunEndsAsAShellWould) {
  machine.write("/home/user/plain", "");
  EXPECT_EQ(gpuaudit({"run", "--", "python", "open", "libabsent.so"}).status, 1);
  EXPECT_EQ(gpuaudit({"run", "--", "./plain"}).status, 126);
  EXPECT_EQ(gpuaudit({"run", "--", "absent"}),
            (Output{127, "", "gpuaudit: absent: command not found\n"}));
}

TEST_F(Command, RunAndCheckRefuseABadPolicy) {
  machine.write("/bad.conf", "[cuda]\nprefre = system\n");
  const std::string error = "/bad.conf:2: unknown key \"prefre\"; did you mean \"prefer\"?";
  EXPECT_THAT(run({"--policy", "/bad.conf"}), Refuses(error));
  EXPECT_THAT(gpuaudit({"check", "/bad.conf"}), Refuses(error));
  EXPECT_THAT(gpuaudit({"check", "/gone.conf"}), Refuses("/gone.conf: no such file"));
  EXPECT_THAT(run({"--prefer", "sytem"}), Refuses("--prefer: unknown source \"sytem\""));
  EXPECT_THAT(run({"--set", "cuda"}), Refuses("--set: expected SECTION.KEY=VALUE"));
  EXPECT_THAT(run({"--log", "loud"}), Refuses("--log: unknown level \"loud\""));
  machine.set_env("GPUAUDIT_LOG", "loud");
  EXPECT_THAT(run({}), Refuses("GPUAUDIT_LOG"));
  EXPECT_THAT(gpuaudit({"check"}), Refuses("GPUAUDIT_LOG"));
}

TEST_F(Command, CheckListsTheFilesThatAreGood) {
  machine.policy("[mpi]\nlibraries = libmpi.so*\n");
  machine.write("/home/user/more.conf", "[MPI]\nprefer = system\n");
  EXPECT_THAT(gpuaudit({"check"}), Prints("/home/user/.config/gpuaudit/policy.conf: ok\n"));
  EXPECT_THAT(gpuaudit({"check", "more.conf"}), Prints("more.conf: ok\n"));
}

TEST_F(Command, FindsTheModuleThroughLinksAndInAPrefix) {
  machine.link("/usr/bin/gpuaudit", kCommand);
  EXPECT_THAT(machine.run({"gpuaudit", "path"}), Prints(kModule + "\n"));
  machine.place("/prefix/bin/gpuaudit", kBuild / "gpuaudit");
  EXPECT_THAT(machine.run({"/prefix/bin/gpuaudit", "path"}),
              Refuses("/prefix/lib/libgpuaudit.so is missing"));
  machine.place("/prefix/lib/libgpuaudit.so", kBuild / "libgpuaudit.so");
  machine.has_proc = false;
  EXPECT_THAT(machine.run({"/prefix/bin/gpuaudit", "path"}),
              Prints("/prefix/lib/libgpuaudit.so\n"));
}

TEST_F(Command, ExplainsItsUsage) {
  EXPECT_THAT(gpuaudit({"--version"}), Prints("gpuaudit " GPUAUDIT_VERSION "\n"));
  EXPECT_THAT(gpuaudit({"--help"}).out, AllOf(HasSubstr("run"), HasSubstr("check")));
  EXPECT_THAT(gpuaudit({"run", "--help"}).out, HasSubstr("--policy FILE"));
  EXPECT_THAT(gpuaudit({}), Refuses("Usage"));
  EXPECT_THAT(gpuaudit({"rnu"}), Refuses("rnu"));
  EXPECT_THAT(gpuaudit({"run"}), Refuses("needs a command"));
}

TEST(CommandInAShell, RunPassesEveryWordOnAsItIs) {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  EXPECT_THAT(
      machine.run({kCommand, "run", "env", "printf", "%s|", "[a,b]", "", "--help", "--", "--log"}),
      Prints("[a,b]||--help|--|--log|"));
}

TEST(CommandInAShell, EnvKeepsOddPathsAsText) {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  const std::string odd = "/it's a $(touch x) `id` dir";
  for (const char* file : {"gpuaudit", "libgpuaudit.so"})
    machine.place(odd + "/" + file, kBuild / file);
  machine.write(odd + "/my.conf", "");
  machine.working_directory = odd;

  EXPECT_THAT(
      machine.shell(
          R"sh(eval "$(./gpuaudit env --policy my.conf)"; printenv LD_AUDIT GPUAUDIT_POLICY)sh"),
      Prints(odd + "/libgpuaudit.so\n" + odd + "/my.conf\n"));
}

TEST(CommandInAShell, EnvAppliedTwiceChangesNothingAndKeepsAnotherAuditor) {
  Machine machine = Machine::with_real_programs();
  machine.library("/other.so",
                  Lib("other.so").code("unsigned la_version(unsigned v) { return v; }"));
  machine.write("/my.conf", "");
  machine.set_env("LD_AUDIT", "/other.so").set_env("APPTAINER_BIND", "/data");
  std::string apply = "eval \"$(" + kCommand +
                      " env --policy /my.conf --set rocm.cross-major=yes --prefer system)\"; ";

  Output once = machine.shell(apply + "env | sort");
  EXPECT_EQ(machine.shell(apply + apply + "env | sort"), once);
  EXPECT_THAT(once.out, AllOf(HasSubstr("\nLD_AUDIT=/other.so:" + kModule + "\n"),
                              HasSubstr("\nAPPTAINER_BIND=/data," + kModule)));
}

TEST_F(Command, EnvUsesSingularitysNamesOnlyWhereItIsAlone) {
  machine.write_script("/usr/bin/singularity", "");
  EXPECT_THAT(gpuaudit({"env"}).out,
              AllOf(HasSubstr("SINGULARITYENV_LD_AUDIT="), HasSubstr("SINGULARITY_BIND="),
                    Not(HasSubstr("APPTAINER"))));
  machine.write_script("/usr/bin/apptainer", "");
  EXPECT_THAT(gpuaudit({"env"}).out,
              AllOf(HasSubstr("APPTAINERENV_LD_AUDIT="), Not(HasSubstr("SINGULARITY"))));
}

TEST_F(Command, StepsOverWhatIsNoProgramOnThePathAsAShellDoes) {
  machine.write("/projects/python/notes.txt", "");
  machine.write("/notes/python", "");
  machine.set_env("PATH", "/projects:/notes:/venv/bin");
  EXPECT_THAT(run({}), Loads(wheel));
  Output explained = gpuaudit({"explain", kName});
  EXPECT_EQ(explained.status, 0) << explained;
  EXPECT_THAT(explained.out, testing::ContainsRegex("chosen +pypi"));
}

TEST_F(Command, NoFileNameSteersTheTerminal) {
  Library odd = machine.folder("/a\u009b31m\x9b\u202e\u00e9").add(Lib(kName));
  machine.set_env("GPUAUDIT_PREFER", odd.directory()).set_env(kLlp, odd.directory());
  const std::string shown = "/a<U+009b>31m\\x9b<U+202e>\u00e9/";
  EXPECT_THAT(gpuaudit({"explain", kName}).out, AllOf(HasSubstr(shown), Not(HasSubstr("\x9b"))));
  EXPECT_THAT(run({"--log", "info"}), WarnsOnce({shown}));
  EXPECT_THAT(gpuaudit({"check", odd.directory() + "/absent"}), Refuses(shown));
}

TEST_F(Command, AModuleThatTheUserCannotReadIsRefused) {
  for (const char* file : {"gpuaudit", "libgpuaudit.so"})
    machine.place("/private/" + std::string(file), kBuild / file);
  fs::permissions(machine.outside("/private/libgpuaudit.so"), fs::perms::none);
  for (const Words& words : {Words{"env"}, {"run", "python"}, {"inject", "cdi"}})
    EXPECT_THAT(machine.run(Words{"/private/gpuaudit"} + words), Refuses("cannot read it"));
}

TEST_F(Command, APathThatLdAuditCannotHoldIsRefusedWithTheReason) {
  for (const auto& [directory, reason] :
       std::map<std::string, std::string>{{"/a:b", "colon"},
                                          {"/$LIB", "would expand"},
                                          {"/" + std::string(250, 'x'), "254 bytes"}}) {
    for (const char* file : {"gpuaudit", "libgpuaudit.so"})
      machine.place(directory + "/" + file, kBuild / file);
    EXPECT_THAT(machine.run({directory + "/gpuaudit", "env"}), Refuses(reason));
  }
}

}  // namespace
}  // namespace test
