// CUDA libraries that a package or a program ships itself, against a newer system.
#include "tests/support/machine.h"

namespace test {
namespace {

struct BundledCublas : testing::Test {
  Machine machine;
  Install bundle = machine.package("ctranslate2");
  Library bundled_lt = bundle.add("libcublasLt.so.12", "12.1.3.1");
  Library bundled =
      bundle.add(Lib("libcublas.so.12").needs("libcublasLt.so.12").runpath("$ORIGIN"), "12.1.3.1");
  Library extension = bundle.add(Lib("libext.so").needs("libcublas.so.12").rpath("$ORIGIN"));
  Install toolkit = machine.toolkit("12.4");
  Library system_lt = toolkit.add("libcublasLt.so.12", "12.4.5.8");
  Library system = toolkit.add(Lib("libcublas.so.12").needs("libcublasLt.so.12"), "12.4.5.8");
};

TEST_F(BundledCublas, GivesWayToANewerSystemWhenNoDriverIsKnown) {
  EXPECT_THAT(machine.without_gpuaudit().dlopen(extension), Loads(bundled, bundled_lt));
  EXPECT_THAT(machine.dlopen(extension), AllOf(Loads(system, system_lt), IsQuiet()));
}

TEST_F(BundledCublas, GivesWayWhenTheDriverKnowsTheNewerRelease) {
  machine.kernel_module("550.54.15");
  EXPECT_THAT(machine.dlopen(extension), Loads(system, system_lt));
}

TEST_F(BundledCublas, StaysWhenTheDriverIsTooOldForTheNewerRelease) {
  machine.kernel_module("535.104.05");
  EXPECT_THAT(machine.dlopen(extension), AllOf(Loads(bundled, bundled_lt), IsQuiet()));
}

TEST_F(BundledCublas, GivesWayToTheNewestReleaseThatTheDriverKnows) {
  machine.toolkit("12.9").add("libcublasLt.so.12");
  machine.toolkit("12.9").add("libcublas.so.12");
  machine.kernel_module("550.54.15");
  EXPECT_THAT(machine.dlopen(extension), Loads(system, system_lt));
}

TEST_F(BundledCublas, StaysWhenTheSystemLacksAMemberOfTheFamily) {
  fs::remove(machine.outside(system_lt.path));
  EXPECT_THAT(machine.dlopen(extension), Loads(bundled, bundled_lt));
}

TEST_F(BundledCublas, StaysWhenItsVersionIsUnknown) {
  Install other = machine.package("other");
  Library unknown = other.add("libcublas.so.12");
  EXPECT_THAT(machine.dlopen(other.add(Lib("libext.so").needs("libcublas.so.12").rpath("$ORIGIN"))),
              Loads(unknown));
}

TEST_F(BundledCublas, GivesWayWhenThePackagesVersionNamesItsCuda) {
  Install torch = machine.package("torch", "2.1.0+cu121");
  torch.add("libcublas.so.12");
  EXPECT_THAT(machine.dlopen(torch.add(Lib("libext.so").needs("libcublas.so.12").rpath("$ORIGIN"))),
              Loads(system));
}

TEST_F(BundledCublas, IsReplacedAlsoWhenPreloadedByPath) {
  EXPECT_THAT(
      machine.probe({"open", bundle.directory() + "/libcublas.so.12", "open", extension.path}),
      Loads(system, system_lt));
}

TEST(Bundles, StayWhenTheNewerCopyIsForAnotherCudaMajor) {
  Machine machine;
  Install bundle = machine.package("ext");
  bundle.add("libnvJitLink.so.12");
  Library bundled = bundle.add(
      Lib("libcusparse.so.12").needs("libnvJitLink.so.12").runpath("$ORIGIN"), "12.1.0.106");
  Library extension = bundle.add(Lib("libext.so").needs("libcusparse.so.12").rpath("$ORIGIN"));
  Install toolkit = machine.toolkit("13.0");
  toolkit.add("libnvJitLink.so.13");
  toolkit.add(Lib("libcusparse.so.12").needs("libnvJitLink.so.13"), "12.6.3.3");

  EXPECT_THAT(machine.without_gpuaudit().dlopen(extension), Loads(bundled));
  EXPECT_THAT(machine.dlopen(extension), AllOf(Loads(bundled), IsQuiet()));
}

TEST(Bundles, InCondasOwnLibStayWhereItsSolverPutThem) {
  Machine machine;
  machine.write("/conda/conda-meta/history", "");
  machine.program("/conda/bin/python3.11");
  Library conda = machine.folder("/conda/lib", "12.1.105").add("libcudart.so.12");
  std::string site = "/conda/lib/python3.11/site-packages";
  Library extension =
      machine.package("ext", "1.0", site)
          .add(Lib("libext.so").needs("libcudart.so.12").rpath("$ORIGIN/../../../.."));
  machine.toolkit("12.4").add("libcudart.so.12");

  EXPECT_THAT(machine.dlopen(extension), Loads(conda));
  EXPECT_THAT(machine.without_gpuaudit().dlopen("libcudart.so.12"), Fails("cannot open"));
  EXPECT_THAT(machine.dlopen("libcudart.so.12"), Loads(conda));
}

TEST(Bundles, WithNamesHashedByAuditwheelAreLeftAloneAndBindNothing) {
  Machine machine;
  Install bundle = machine.package("ext");
  Library hashed = bundle.add("libcudnn_ops-1a2b3c4d.so.9", "9.1.0");
  Library extension =
      bundle.add(Lib("libext.so").needs("libcudnn_ops-1a2b3c4d.so.9").rpath("$ORIGIN"));
  machine.folder(kSystemLib, "9.9.0").add("libcudnn_ops-1a2b3c4d.so.9");
  Library wheel = machine.wheel("cudnn", "9.19.0.56").add("libcudnn_ops.so.9");

  EXPECT_THAT(machine.probe({"open", extension.path, "open", "libcudnn_ops.so.9"}),
              AllOf(Loads(hashed, wheel), IsQuiet()));
}

}  // namespace
}  // namespace test
