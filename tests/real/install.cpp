// The tarball and the .deb of this build, outside the checkout. bare_install.cpp builds from source
// as a user does, and release.cpp has the wheels.
#include "tests/real/main_job.h"

namespace test {
namespace {

struct Installed : testing::Test {
  TemporaryDirectory folder;
  std::string root = folder.path();

  fs::path pack(const std::string& generator, const std::string& prefix) const {
    must({"cpack", "--config", kBuild / "CPackConfig.cmake", "-G", generator, "-B",
          root + "/packed"});
    fs::remove_all(root + "/packed/_CPack_Packages");
    return find_file(root + "/packed", prefix);
  }
};

TEST_F(Installed, FromTheTarballMovedAnywhere) {
  std::string prefix = root + "/some where";
  fs::create_directories(prefix);
  must({"tar", "-xf", pack("TGZ", "gpuaudit-"), "--strip-components=1", "-C", prefix});
  expect_main_job({prefix + "/bin/gpuaudit", "run", "--"});
  expect_main_job({prefix + "/bin/gpuaudit-entrypoint"});
  EXPECT_TRUE(fs::exists(prefix + "/share/man/man1/gpuaudit.1"));

  // With its settings uncommented, the sample is a valid policy of the prefix.
  write_file(prefix + "/etc/gpuaudit/policy.conf",
             must({"sed", "s/^#\\([^ ]\\)/\\1/", prefix + "/share/gpuaudit/policy.conf.sample"}));
  EXPECT_THAT(must({prefix + "/bin/gpuaudit", "check"}),
              HasSubstr(prefix + "/etc/gpuaudit/policy.conf: ok"));

  fs::path modules = find_file(download("deb:bookworm/environment-modules"), "modulecmd.tcl");
  const std::string load = R"sh(eval "$(tclsh "$0" sh load gpuaudit)" && exec "$@")sh";
  expect_main_job(
      {"MODULEPATH=" + prefix + "/share/gpuaudit/modulefiles", "sh", "-c", load, modules});
}

TEST_F(Installed, FromTheDeb) {
  must({"dpkg", "-x", pack("DEB", "gpuaudit_"), root + "/deb"});
  expect_main_job({root + "/deb/usr/bin/gpuaudit", "run", "--"});
}

}  // namespace
}  // namespace test
