// cuDNN opens its sub-libraries itself, and crashes on one from another release.
#include "tests/support/machine.h"

namespace test {
namespace {

// It probes for each under three names.
Words cudnn_opening(const std::string& part) {
  std::string name = "libcudnn_" + part + ".so.9";
  return {"open", "libcudnn.so.9", "try", name + ".19.0", "try", name + ".19", "try", name};
}

struct Cudnn : testing::Test {
  Machine machine;
  Install wheel = machine.wheel("cudnn", "9.19.0.56");
  Library cudnn = wheel.add(Lib("libcudnn.so.9").opens().runpath("$ORIGIN"));
  Library ops = wheel.add("libcudnn_ops.so.9");
};

TEST_F(Cudnn, TakesEverySubLibraryFromTheWheel) {
  Install system = machine.folder("/opt/cudnn/lib", "9.10.2");
  system.add(Lib("libcudnn.so.9").opens());
  Library old_ops = system.add("libcudnn_ops.so.9");
  machine.set_env(kLlp, system.directory());
  Words steps = Words{"open", cudnn.path} + cudnn_opening("ops");

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(cudnn, old_ops));
  EXPECT_THAT(machine.probe(steps), AllOf(Loads(cudnn, ops), IsQuiet()));
  EXPECT_THAT(machine.probe(cudnn_opening("ops")), Loads(cudnn, ops));
}

TEST_F(Cudnn, DoesNotFindAnOptionalSubLibraryOfAnotherRelease) {
  Install system = machine.folder(kSystemLib, "9.20.0");
  system.add("libcudnn.so.9");
  Library newer = system.add("libcudnn_engines_tensor_ir.so.9");
  Words steps = Words{"open", cudnn.path} + cudnn_opening("engines_tensor_ir");

  EXPECT_THAT(machine.without_gpuaudit().probe(steps), Loads(cudnn, newer));
  Output output = machine.probe(steps);
  EXPECT_THAT(output, AllOf(Loads(cudnn), IsQuiet()));
  EXPECT_THAT(output.out, HasSubstr("missed libcudnn_engines_tensor_ir.so.9:"));
}

TEST_F(Cudnn, TakesASubLibraryOfItsOwnReleaseFromElsewhere) {
  Library adv = machine.folder(kSystemLib, "9.19.0").add("libcudnn_adv.so.9");
  EXPECT_THAT(machine.probe(cudnn_opening("adv")), AllOf(Loads(cudnn, adv), IsQuiet()));
}

TEST_F(Cudnn, NeverAnswersAProbeWithAnotherVersion) {
  Output output = machine.probe(
      {"open", "libcudnn.so.9", "try", "libcudnn_ops.so.9.10.2", "try", "libcudnn_ops.so.9.1"});
  EXPECT_THAT(loaded_files(output),
              AllOf(testing::Contains(cudnn.path), Not(testing::Contains(ops.path))));
}

TEST_F(Cudnn, TwoMajorsAreBoundSeparately) {
  Install eight = machine.folder("/opt/cudnn8/lib", "8.9.7");
  Library old = eight.add(Lib("libcudnn.so.8").opens());
  Library infer = eight.add("libcudnn_ops_infer.so.8");
  Words steps = cudnn_opening("ops") + Words{"open", old.path, "via", "libcudnn_ops_infer.so.8"};

  EXPECT_THAT(machine.probe(steps), AllOf(Loads(cudnn, ops, old, infer), IsQuiet()));
}

}  // namespace
}  // namespace test
