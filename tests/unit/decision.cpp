// Whole decisions within this process, where the sanitizers can see them. The family is made up, so
// that the real machine's libraries have no part.
#include "policy/decide/decision.h"

#include "policy/words/messages.h"
#include "tests/support/machine.h"

namespace gpuaudit {
namespace {

using test::Lib;

struct Decisions : testing::Test {
  test::Machine machine;
  Process process;
  test::Install wheel = machine.wheel("fake", "12.4.5");
  test::Install toolkit = machine.toolkit("12.6");
  test::Install bundle = machine.package("ext");
  test::Library requester =
      bundle.add(Lib("libext.so").needs("libfake.so.12", {"f@V1"}).rpath("$ORIGIN"));
  test::Words loaded_paths;

  Decision decide_for(Text name) {
    process.executable = process.launched_as = machine.outside("/usr/bin/python3.11").c_str();
    process.arguments = {machine.outside(test::kPython).c_str()};
    process.environment.set("CUDA_HOME", machine.outside("/usr/local/cuda-12.6").c_str());
    Disk disk;
    Engine engine(process, disk);
    engine.policy.add_text(
        "[fake]\ngroup = cuda\nlibraries = libfake*.so*\nwheels = nvidia/fake/lib\n"
        "package = nvidia-fake-cuXX\ncuda-majors = same\n",
        "p", "/");
    Objects loaded{disk.map(process.executable).object};
    for (const std::string& path : loaded_paths)
      loaded.push_back(disk.map(machine.outside(path).c_str()).object);
    loaded.push_back(disk.map(machine.outside(requester.path).c_str()).object);
    Decision brief = decide(engine, {name, loaded.back(), loaded});
    Decision whole = decide(engine, {name, loaded.back(), loaded}, Detail::all_copies);
    EXPECT_EQ(brief.answer, whole.answer);
    return whole;
  }

  std::string verdicts(Text name) {
    String text;
    for (const Candidate& candidate : decide_for(name).candidates) {
      text += concat(standing_name(candidate.standing), " ", source_name(candidate.source), " ",
                     release_text(candidate.release), ": ", reason_text(candidate.reason), "\n");
    }
    return std::string(text.view());
  }
};

TEST_F(Decisions, HoldWhyEachOtherCopyLost) {
  bundle.add(Lib("libfake.so.12").exports({"f@V1"}), "12.1.0");
  wheel.add(Lib("libfake.so.12").exports({"f@V1"}));
  toolkit.add(Lib("libfake.so.12").exports({"g@V1"}));
  EXPECT_EQ(verdicts("libfake.so.12"),
            "unfit newer-system 12.6.105: lacks f, which libext.so imports\n"
            "chosen bundled 12.1.0: \n"
            "passed pypi 12.4.5: bundled is preferred\n");
}

TEST_F(Decisions, RejectACopyWhoseDependencyIsMissing) {
  wheel.add(Lib("libfake.so.12").exports({"f@V1"}).needs("libabsent.so.1"));
  toolkit.add(Lib("libfake.so.12").exports({"f@V1"}));
  EXPECT_EQ(verdicts("libfake.so.12"),
            "unfit pypi 12.4.5: libfake.so.12 needs libabsent.so.1, which cannot be loaded\n"
            "chosen system 12.6.105: \n");
}

TEST_F(Decisions, JudgeAFamilyWholeAtItsFirstMember) {
  toolkit.add(Lib("libfake.so.12").exports({"f@V1"}));
  bundle.add(Lib("libfake.so.12").exports({"f@V1"}), "12.1.0");
  bundle.add("libfakeLt.so.12", "12.1.0");
  EXPECT_THAT(
      verdicts("libfake.so.12"),
      testing::StartsWith("unfit newer-system 12.6.105: its install has no libfakeLt.so.12"));
}

TEST_F(Decisions, CallAMemberOfAnotherReleaseAConflict) {
  loaded_paths = {wheel.add("libfakeLt.so.12").path};
  toolkit.add(Lib("libfake.so.12").exports({"f@V1"}));
  Decision decision = decide_for("libfake.so.12");
  EXPECT_EQ(decision.outcome, Outcome::pass);
  EXPECT_EQ(decision.warning.kind, Warning::conflict);
}

TEST_F(Decisions, TellTwoWheelsThatClaimAFileApartByItsSize) {
  size_t size =
      test::fs::file_size(machine.outside(wheel.add(Lib("libfake.so.12").exports({"f@V1"})).path));
  machine.write(test::kSite + "/nvidia_fake_cu11-11.8.0.dist-info/RECORD",
                "nvidia/fake/lib/libfake.so.12,sha256=x,1\n");
  machine.write(test::kSite + "/nvidia_fake_cu12-12.4.5.dist-info/RECORD",
                "nvidia/fake/lib/libfake.so.12,sha256=x," + std::to_string(size));
  EXPECT_EQ(verdicts("libfake.so.12"), "chosen pypi 12.4.5: \n");
}

TEST(Reasons, EachKindHasASentence) {
  for (int kind = Reason::none + 1; kind <= Reason::loaded_at_start; kind++)
    EXPECT_FALSE(reason_text({static_cast<Reason::Kind>(kind)}).empty()) << kind;
}

TEST_F(Decisions, HaveNoRuleForOtherLibraries) { EXPECT_TRUE(!decide_for("libz.so.1").has_rule); }

}  // namespace
}  // namespace gpuaudit
