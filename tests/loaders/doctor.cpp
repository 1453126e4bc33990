// What doctor says about the loader itself.
#include "tests/support/doctor.h"

namespace test {
namespace {

TEST(Doctor, WarnsOfAnOldLoaderButNotOfOneWithTheBackport) {
  Machine old(glibc("2.31"));
  EXPECT_THAT(diagnose(old), HasFinding("old-loader", false, Words{"note", "gpuaudit cures"}));
  EXPECT_THAT(diagnose(old.with_env("LD_AUDIT", "/other.so")),
              HasFinding("old-loader", false, Words{"warning", "export LD_BIND_NOW"}));
  EXPECT_THAT(diagnose(Machine(glibc("2.28"))), Not(HasFinding("old-loader", false, Words{})));
}

TEST(Doctor, NamesAnExecutableStackOnlyWhereGlibcRefusesIt) {
  auto add_to = [](Machine& machine) {
    machine.folder(kSystemLib).add("libcudart.so.12");
    return machine.package("ctranslate2", "4.5.0")
        .add(Lib("libct2.so").needs("libcudart.so.12").flag("-Wl,-z,execstack"));
  };
  Machine older(glibc("2.36")), newer(glibc("2.41"));
  EXPECT_EQ(older.probe({"open", add_to(older).path}).status, 0);
  expect_healthy(older);
  Library library = add_to(newer);
  nlohmann::json finding = only_finding(newer, "executable-stack", {"ctranslate2", "Upgrade"});
  expect_fix_works(newer, finding, {"open", library.path});
}

}  // namespace
}  // namespace test
