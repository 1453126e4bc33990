// A vendor is data: what the built-in groups have, a user's own family or group can have too.
#include "tests/support/doctor.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

TEST(OwnGroup, GivesItsFamiliesItsSettingsAndTakesThePreferenceVariable) {
  Machine machine;
  Library wheel = machine.library(kSite + "/acme/lib/libacme.so.1", "libacme.so.1");
  Library system = machine.folder("/opt/acme/lib", "1.2.0").add("libacme.so.1");
  machine.policy(R"(
    [acme-runtime]
    group = acme
    libraries = libacme.so*
    [acme]
    is-group = yes
    takes-preference = yes
    prefer = pypi, system
    wheels = acme/lib
    roots = /opt/acme
    root-directories = lib)");
  EXPECT_THAT(machine.without_gpuaudit().dlopen("libacme.so.1"), Fails("cannot open"));
  EXPECT_THAT(machine.dlopen("libacme.so.1"), Loads(wheel));
  EXPECT_THAT(machine.with_env("GPUAUDIT_PREFER", "system").dlopen("libacme.so.1"), Loads(system));
}

TEST(OwnFamily, DoctorFindsAMissingMember) {
  Machine machine;
  machine.policy("[mpi]\nlibraries = libmpi.so*, libopen-pal.so*\nprefer = /opt/mpi/lib\n");
  machine.folder("/opt/mpi/lib").add(Lib("libmpi.so.40").needs("libopen-pal.so.40"));
  Library user = machine.package("solver").add(Lib("libsolver.so").needs("libmpi.so.40"));
  EXPECT_THAT(machine.probe({"open", user.path}), Fails("cannot open"));
  expect_problem(machine, "missing-library", {"libopen-pal.so.40"});

  machine.folder("/opt/mpi/lib").add("libopen-pal.so.40");
  expect_mended(machine, "missing-library", {"libmpi.so.40"});
}

// cuDNN opens its parts by name, and LD_LIBRARY_PATH leads to another release's.
TEST(PartsOfAFamily, AreKnownWhateverOnConflictSays) {
  Machine machine = Machine::with_real_programs();
  Install wheel = machine.wheel("cudnn", "9.5.1.17");
  Library cudnn = wheel.add(Lib("libcudnn.so.9").runpath("$ORIGIN").opens());
  Library part = wheel.add("libcudnn_ops.so.9");
  Library stranger = machine.folder("/opt/cudnn", "9.1.0").add("libcudnn_ops.so.9");
  machine.set_env(kLlp, stranger.directory()).set_env("GPUAUDIT_SET", "cudnn.on-conflict=warn");
  install_package(machine);
  std::string use = kAsk + R"(
ctypes.CDLL(')" + cudnn.path +
                    R"(').open_from_here(b'libcudnn_ops.so.9')
print(*mapped('libcudnn_ops')))";

  Machine plain = machine.without_gpuaudit();
  EXPECT_THAT(plain.python(use), Prints(stranger.path + "\n"));
  EXPECT_THAT(plain.python("import gpuaudit; gpuaudit.activate()\n" + use).out,
              testing::EndsWith("\n" + part.path + "\n"));
  expect_mended(machine, "split-family", {stranger.directory()});
}

}  // namespace
}  // namespace test
