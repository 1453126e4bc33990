// Each fitness check by itself, on real files, with a made-up group so that the libraries of the
// real machine have no part.
#include "policy/decide/fitness.h"

#include "policy/decide/consequences.h"
#include "policy/decide/family.h"
#include "policy/decide/imports.h"
#include "policy/decide/vendor_checks.h"
#include "tests/support/machine.h"

namespace gpuaudit {
namespace {

using test::Lib;

constexpr Text kPolicy = R"(
[acme]
is-group = yes
checks = cuda-major, driver-knows-release
stub-directory = stubs
[fake]
group = acme
libraries = libfake*.so*
wheels = nvidia/fake/lib
package = nvidia-fake-cuXX
[fakert]
group = acme
libraries = librt_fake.so*
cuda-majors = same
[libfake_nodes.so*]
version-from = node:V
[libfake_data.so*]
data = kernels
[libcuda.so*]
compat-directories = /nowhere
)";

struct Fitness : testing::Test {
  test::Machine machine;
  Process process = [] {
    Process made;
    made.environment.entries = {"HSA_OVERRIDE_GFX_VERSION=10.3.0"};
    return made;
  }();
  Disk disk;
  Engine engine{process, disk};
  Objects loaded{{"/program", {}}};

  Fitness() {
    engine.policy.add_text(kPolicy, "p", "/");
    engine.learnt.kernel_driver = "535.104.05";
  }

  const MappedFile* at(const test::Library& library) {
    return &disk.map(machine.outside(library.path).c_str());
  }
  const MappedFile* file(const std::string& directory, const Lib& lib,
                         const std::string& release = "") {
    return at(machine.folder(directory, release).add(lib));
  }
  // What ld.so then finds in this directory is the copy that a candidate would replace.
  void put_on_library_path(const std::string& directory) {
    process.environment.set(kLibraryPath, machine.outside(directory).c_str());
  }
  Lookup request(Text name, const Lib& requester = "libuser.so") {
    loaded.push_back(file("/user", requester)->object);
    return {engine, {name, loaded.back(), loaded}, Depth::with_family};
  }
};

MATCHER_P2(IsReason, kind, name, "") { return arg.kind == kind && arg.name.view() == name; }

TEST_F(Fitness, AFileMustBeOneThatTheLoaderCanOpen) {
  machine.write("/empty/libfake.so.1", "");
  machine.write("/text/libfake.so.1", std::string(100, 'x'));
  const MappedFile *good = file("/good", "libfake.so.1"), *odd = file("/$LIB", "libfake.so.1"),
                   *closed = file("/closed", Lib("libfake.so.1").flag("-Wl,-z,nodlopen"));
  Lookup lookup = request("libfake.so.1");
  EXPECT_FALSE(check_file(lookup, {good}));
  EXPECT_EQ(check_file(lookup, {at({"/absent/libfake.so.1"})}).error, ENOENT);
  EXPECT_EQ(check_file(lookup, {at({"/empty/libfake.so.1"})}).kind, Reason::empty_file);
  EXPECT_EQ(check_file(lookup, {at({"/text/libfake.so.1"})}).kind, Reason::not_elf);
  EXPECT_EQ(check_file(lookup, {closed}).kind, Reason::refuses_dlopen);
  EXPECT_EQ(check_file(lookup, {odd, Source::system}).kind, Reason::loader_token_in_path);
  EXPECT_FALSE(check_file(lookup, {odd, Source::loader}));
}

TEST_F(Fitness, AVersionMustBeTheOneAskedForUnlessTheTermsAllowANewerMajor) {
  const MappedFile *one = file("/a", "libfake.so.1"), *two = file("/a", "libfake.so.2"),
                   *three = file("/a", "libfake.so.3");
  Lookup lookup = request("libfake.so.2");
  Lookup lenient(lookup, {.version = lookup.terms.version, .any_major = true});
  EXPECT_FALSE(check_version(lookup, {two}));
  EXPECT_FALSE(check_version(lenient, {three}));
  EXPECT_THAT(check_version(lookup, {three}), IsReason(Reason::other_version, "libfake.so.3"));
  EXPECT_THAT(check_version(lenient, {one}), IsReason(Reason::other_version, "libfake.so.1"));
}

TEST_F(Fitness, ACopyInTheGroupsStubDirectoryIsAStub) {
  const MappedFile *stub = file("/sdk/stubs", "libfake.so.1"), *real = file("/sdk", "libfake.so.1");
  Lookup lookup = request("libfake.so.1");
  EXPECT_EQ(check_stub(lookup, {stub}).kind, Reason::stub);
  EXPECT_FALSE(check_stub(lookup, {real}));
}

TEST_F(Fitness, ADriverMustMatchTheKernelModuleOrTheDriverThatIsLoaded) {
  const MappedFile *right = at(machine.driver("/right", "535.104.05")),
                   *wrong = at(machine.driver("/wrong", "525.60.13")),
                   *old_compat = at(machine.driver("/cuda/compat", "530.30.02"));
  Lookup lookup = request("libcuda.so.1");
  EXPECT_FALSE(check_driver(lookup, {right}));
  EXPECT_THAT(check_driver(lookup, {wrong}), IsReason(Reason::other_kernel_module, "535.104.05"));
  EXPECT_EQ(check_driver(lookup, {old_compat}).kind, Reason::compat_not_newer);
  EXPECT_THAT(check_driver(lookup.following(wrong->object), {right}),
              IsReason(Reason::other_loaded_driver, "525.60.13"));
}

TEST_F(Fitness, ACopyMustBeForTheRequestersCudaMajor) {
  const MappedFile *twelve = file("/12x", Lib("libfake.so.1").needs("librt_fake.so.12")),
                   *thirteen = file("/13x", Lib("libfake.so.1").needs("librt_fake.so.13"));
  Lookup lookup = request("libfake.so.1", Lib("libuser.so").needs("librt_fake.so.12"));
  EXPECT_FALSE(check_cuda_major(lookup, {twelve}));
  EXPECT_EQ(check_cuda_major(lookup, {thirteen}), (Reason{Reason::other_cuda_major,
                                                          {},
                                                          "libuser.so",
                                                          Version::of_major(13),
                                                          Version::of_major(12)}));
}

TEST_F(Fitness, AnUpgradeMustBeFromAReleaseThatTheDriverKnows) {
  const MappedFile *old = file("/old", "librt_fake.so.12", "12.0.1"),
                   *known = file("/known", "librt_fake.so.12", "12.2.1"),
                   *later = file("/later", "librt_fake.so.12", "12.6.1");
  Lookup lookup = request("librt_fake.so.12");
  EXPECT_FALSE(check_upgrade_runs(lookup, {later}));
  EXPECT_FALSE(check_upgrade_runs(lookup.as_upgrade_of(old), {known}));
  Reason reason = check_upgrade_runs(lookup.as_upgrade_of(old), {later});
  EXPECT_EQ(reason.kind, Reason::newer_than_driver);
  EXPECT_EQ(reason.wanted, Version::parse("12.2"));
}

TEST_F(Fitness, AWheelMustNotBeOlderThanTheToolkitThatTheRequesterNames) {
  file("/sdk", "libfake.so.1", "1.5.0");
  const MappedFile *older = at(machine.wheel("fake", "1.4.0").add("libfake.so.1")),
                   *newer =
                       at(machine.wheel("fake", "1.6.0", "/b/site-packages").add("libfake.so.1"));
  Lookup lookup = request("libfake.so.1", Lib("libuser.so").runpath(machine.outside("/sdk")));
  EXPECT_EQ(check_built_against(lookup, {older, Source::pypi}).kind,
            Reason::older_than_built_against);
  EXPECT_FALSE(check_built_against(lookup, {newer, Source::pypi}));
}

TEST_F(Fitness, ALibraryThatIsVersionedByNodesMustHaveAllThoseOfTheOneItReplaces) {
  file("/old", Lib("libfake_nodes.so.1").exports({"a@V1", "b@EXTRA"}));
  put_on_library_path("/old");
  const MappedFile *poorer = file("/a", Lib("libfake_nodes.so.1").exports({"a@V1", "c@V2"})),
                   *richer =
                       file("/b", Lib("libfake_nodes.so.1").exports({"a@V1", "b@EXTRA", "c@V2"}));
  Lookup lookup = request("libfake_nodes.so.1");
  EXPECT_THAT(check_covers_replaced(lookup, {poorer}),
              IsReason(Reason::lacks_what_other_has, "EXTRA"));
  EXPECT_FALSE(check_covers_replaced(lookup, {richer}));
}

TEST_F(Fitness, AStandInForAPathMustHaveEverySymbolOfThatFile) {
  const MappedFile *asked = file("/asked", Lib("libfake.so.1").exports({"a", "b"})),
                   *poorer = file("/a", Lib("libfake.so.1").exports({"a"})),
                   *equal = file("/b", Lib("libfake.so.1").exports({"a", "b"})),
                   *member = file("/a", "libfake_other.so.1");
  Lookup plain = request(asked->object.path);
  Lookup lookup = plain.following(member->object);
  EXPECT_THAT(check_serves_path(lookup, {poorer}), IsReason(Reason::lacks_what_path_has, "b"));
  EXPECT_FALSE(check_serves_path(lookup, {equal}));
}

TEST_F(Fitness, ACopyMustHaveItsDataWithKernelsForThisGpu) {
  auto with_kernels = [&](const std::string& directory, const std::string& target) {
    if (!target.empty()) machine.write(directory + "/kernels/library_" + target + ".dat", "");
    return file(directory, "libfake_data.so.1");
  };
  with_kernels("/old", "gfx1030");
  put_on_library_path("/old");
  const MappedFile *bare = with_kernels("/a", ""), *other = with_kernels("/b", "gfx906"),
                   *whole = with_kernels("/c", "gfx1030");
  Lookup lookup = request("libfake_data.so.1");
  EXPECT_THAT(check_data(lookup, {bare}), IsReason(Reason::lacks_data, "kernels"));
  EXPECT_THAT(check_data(lookup, {other}), IsReason(Reason::lacks_kernels, "gfx1030"));
  EXPECT_FALSE(check_data(lookup, {whole}));
}

TEST_F(Fitness, ACopyMustHaveWhatTheRequesterImports) {
  const MappedFile *whole = file("/a", Lib("libfake.so.1").exports({"f@V1"})),
                   *no_symbol = file("/b", Lib("libfake.so.1").exports({"g@V1"})),
                   *no_version = file("/c", Lib("libfake.so.1").exports({"f@V0"}));
  Lookup lookup = request("libfake.so.1", Lib("libuser.so").needs("libfake.so.1", {"f@V1"}));
  EXPECT_FALSE(check_imports(lookup, {whole}));
  EXPECT_EQ(check_imports(lookup, {no_symbol}), (Reason{Reason::lacks_import, "f", "libuser.so"}));
  EXPECT_THAT(check_imports(lookup, {no_version}), IsReason(Reason::lacks_import, "V1"));
}

TEST_F(Fitness, AnInstallMustHaveEveryMemberOfTheFamilyThatIsNeeded) {
  for (const char* directory : {"/old", "/whole"})
    file(directory, Lib("libfake_lt.so.1").exports({"f@V1"}));
  file("/poor", Lib("libfake_lt.so.1").exports({"g@V1"}));
  file("/old", "libfake.so.1");
  put_on_library_path("/old");
  const MappedFile *whole = file("/whole", "libfake.so.1"), *part = file("/part", "libfake.so.1"),
                   *poor = file("/poor", "libfake.so.1");
  Lookup lookup = request(
      "libfake.so.1", Lib("libuser.so").needs("libfake.so.1").needs("libfake_lt.so.1", {"f@V1"}));
  EXPECT_FALSE(check_whole_family(lookup, {whole}));
  EXPECT_THAT(check_whole_family(lookup, {part}),
              IsReason(Reason::lacks_member, "libfake_lt.so.1"));
  Reason reason = check_whole_family(lookup, {poor});
  EXPECT_THAT(reason, IsReason(Reason::lacks_import, "f"));
  EXPECT_EQ(reason.member.view(), "libfake_lt.so.1");
}

TEST_F(Fitness, NothingMayFailWithACopyThatWouldHaveLoadedWithoutIt) {
  file("/old", Lib("libfake.so.1").exports({"f@V1", "g@V2"}), "1.1.0");
  file("/old", Lib("libnext.so").needs("libfake.so.1", {"g@V2"}));
  put_on_library_path("/old");
  const MappedFile *whole = file("/a", Lib("libfake.so.1").exports({"f@V1", "g@V2"}), "1.2.0"),
                   *poorer = file("/b", Lib("libfake.so.1").exports({"f@V1"}), "1.2.0"),
                   *needy = file("/c", Lib("libfake.so.1").needs("libabsent.so.1"), "1.2.0");
  Lookup lookup =
      request("libfake.so.1",
              Lib("libuser.so").needs("libfake.so.1").needs("libnext.so").needs("libgone.so"));
  EXPECT_FALSE(check_consequences(lookup, {whole}));
  EXPECT_THAT(check_consequences(lookup, {needy}),
              IsReason(Reason::dependency_missing, "libabsent.so.1"));
  Reason reason = check_consequences(lookup, {poorer});
  EXPECT_THAT(reason, IsReason(Reason::dependency_lacks, "V2"));
  EXPECT_TRUE(reason.is_consequence);
}

}  // namespace
}  // namespace gpuaudit
