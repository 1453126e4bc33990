// `gpuaudit check` warns of lines that are valid and do nothing.
#include "tests/support/machine.h"

namespace test {
namespace {

struct CheckWarns : testing::Test {
  Machine machine = Machine().without_gpuaudit();
  Library runtime = machine.folder("/a").add("libcudart.so.12");
  Library mpi = machine.folder("/b").add("libmpi.so.40");

  Output check(const std::string& text) const {
    machine.write("/my.conf", text);
    Output output = machine.run({kCommand, "check", "/my.conf"});
    EXPECT_EQ(output.status, 0) << text << output;
    EXPECT_EQ(output.out, "/my.conf: ok\n");
    return output;
  }
};

TEST_F(CheckWarns, OfADirectoryThatIsNotThere) {
  for (const auto& [value, part] : std::map<std::string, std::string>{
           {"/a:/b", "with commas"},
           {"/a system", "with commas"},
           {"/a;/b", "with commas"},
           {"[\"/a\"]", "with commas"},
           {"/a, /c", "no directory \"/c\""},
           {"/c*/lib", "no directory"},
           {runtime.path, "is a file"},
           {"/a\u200b", "\"/a<U+200b>\"; it has a typographic quote or an invisible character"},
           {"/a\u00a0b", "<U+00a0>"},
           {"/a\u201d", "typographic quote"}})
    EXPECT_THAT(check("[cuda]\n\nprefer = " + value + "\n"),
                WarnsOnce({"/my.conf:3: warning: ", part}));
  EXPECT_THAT(check("[cuda]\nroots = /c\n"), WarnsOnce({"/my.conf:2: "}));
  EXPECT_THAT(check("[libcudart.so.12]\nuse = /c/libcudart.so.12\n"), WarnsOnce({"no file"}));
  EXPECT_THAT(machine.with_env("GPUAUDIT_PREFER", "/a:/b").run({kCommand, "check"}),
              WarnsOnce({"GPUAUDIT_PREFER: warning: "}));
}

TEST_F(CheckWarns, OfANameThatMatchesNothing) {
  for (const auto& [name, part] :
       std::map<std::string, std::string>{{"LibCudart.so.12", "did you mean \"libcudart.so.12\"?"},
                                          {"libcudrt.so*", "matches no library"},
                                          {"libcudart.so.12\u200b", "<U+200b>"},
                                          {"\u201clibcudart.so.12\u201d", "typographic quote"}})
    EXPECT_THAT(check("\n[" + name + "]\nprefer = /a\n"),
                WarnsOnce({"/my.conf:2: warning: ", part}));
  EXPECT_THAT(check("[mpi]\nlibraries = libMPI.so*\nprefer = /b\n"), WarnsOnce({"/my.conf:2: "}));
  EXPECT_THAT(check("[cuda]\nprogram = python\u200b\nprefer = /a\n"),
              WarnsOnce({"python<U+200b>"}));
}

TEST_F(CheckWarns, OfNothingThatWorksOrIsSwitchedOffOnPurpose) {
  machine.folder("/with space:and colon").add("libcudart.so.12");
  EXPECT_THAT(check(R"(
    [cuda]
    prefer = /a, /with space:and colon, /w*, ${UNSET}/lib, system
    [libcufft.so.11]
    if-exists = /c
    deny = yes
    [libcu*]
    prefer = pypi
    [libm.so*]
    prefer = loader
    [mpi]
    libraries = libmpi.so*
    prefer = /b
    [libmpi.so.12]
    use = )" + mpi.path),
              IsQuiet());
}

}  // namespace
}  // namespace test
