// Every way to install gpuaudit, outside the checkout, followed by its main job on real libraries.
#include "tests/support/vendors.h"

namespace test {
namespace {

const std::string kRuntimeVersion =
    kAsk + "print(number('libcudart.so.12', 'cudaRuntimeGetVersion'))";

struct Installed : testing::Test {
  TemporaryDirectory folder;
  std::string root = folder.path(), python = root + "/venv/bin/python";
  // The wheel's runtime is 12.4, and the toolkit's 12.1.
  Words shadowed{
      "env", "-C", root,
      "PYTHONPATH=" + download("pypi:nvidia-cuda-runtime-cu12==12.4.127").string(),
      kLlp + "=" +
          (download("conda:cuda-cudart_linux-64=12.1.105") / "targets/x86_64-linux/lib").string()};
  // Where scripts/setup has put the build packages of a user without root.
  Words pip{"env",  "CMAKE_PREFIX_PATH=" + (kBuild / "packages/root/usr").string(),
            python, "-m",
            "pip",  "--quiet"};

  Installed() { must({TEST_PYTHON, "-m", "venv", root + "/venv"}); }

  void expect_main_job(const Words& command) const {
    EXPECT_EQ(must(shadowed + Words{python, "-c", kRuntimeVersion}), "12010");
    EXPECT_EQ(must(shadowed + command + Words{python, "-c", kRuntimeVersion}), "12040");
  }

  void expect_package_works() const {
    expect_main_job({root + "/venv/bin/gpuaudit", "run", "--"});
    expect_main_job({python, "-m", "gpuaudit", "run", "--"});
    EXPECT_THAT(must(shadowed + Words{python, "-c",
                                      "import gpuaudit; gpuaudit.activate()\n" + kRuntimeVersion}),
                testing::EndsWith("\n12040"));
  }

  fs::path pack(const std::string& generator, const std::string& prefix) const {
    must({"cpack", "--config", kBuild / "CPackConfig.cmake", "-G", generator, "-B",
          root + "/packed"});
    fs::remove_all(root + "/packed/_CPack_Packages");
    return find_file(root + "/packed", prefix);
  }
};

TEST_F(Installed, FromTheWheelWhichIsManylinux2014) {
  must(pip + Words{"wheel", "--wheel-dir", root + "/dist", kSource});
  fs::path wheel =
      find_file(root + "/dist", "gpuaudit-" GPUAUDIT_VERSION "-py3-none-manylinux2014_");
  // auditwheel names the oldest tag that the files allow.
  EXPECT_THAT(must({"env", "PYTHONPATH=" + download("pypi-all:auditwheel==6.8.2").string(),
                    TEST_PYTHON, "-m", "auditwheel", "show", wheel}),
              testing::ContainsRegex("platform.tag:.\"manylinux_2_(5|12|17)_"));
  must(pip + Words{"install", "--no-index", wheel});
  expect_package_works();

  // Python 3.8 on glibc 2.17 is the oldest that the wheel claims.
  Machine old = Machine(glibc("2.17")).without_gpuaudit();
  old.mount("/conda", download("conda-all:python=3.8"));
  old.mount("/extra/gpuaudit", root + "/venv/lib/python3.11/site-packages/gpuaudit");
  install_wheel(old, "nvidia-cuda-runtime-cu12==12.4.127", "/extra");
  old.set_env("PYTHONPATH", "/extra");
  EXPECT_THAT(old.run({"/conda/bin/python3.8", "-m", "gpuaudit", "run", "/conda/bin/python3.8",
                       "-c", kRuntimeVersion}),
              Prints("12040\n"));
  EXPECT_THAT(old.run({"/conda/bin/python3.8", "-c",
                       "import gpuaudit; gpuaudit.activate(); assert gpuaudit.doctor().ok\n" +
                           kRuntimeVersion})
                  .out,
              testing::EndsWith("\n12040\n"));

  must({root + "/venv/bin/gpuaudit", "enable"});
  EXPECT_THAT(execute(shadowed + Words{python, "-c", kRuntimeVersion}), Prints("12040\n"));
  must(pip + Words{"uninstall", "--yes", "gpuaudit"});
  EXPECT_THAT(execute(shadowed + Words{python, "-c", kRuntimeVersion}), Prints("12010\n"));
}

TEST_F(Installed, FromTheSdist) {
  must(pip + Words{"install", "build"});
  must({python, "-m", "build", "--sdist", "--outdir", root + "/dist", kSource});
  must(pip + Words{"install", find_file(root + "/dist", "gpuaudit-")});
  expect_package_works();
}

TEST_F(Installed, FromAGitUrl) {
  if (!fs::exists(kSource / ".git")) skip("the source is not a git checkout");
  must(pip + Words{"install", "git+file://" + kSource.string()});
  expect_package_works();
}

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

TEST_F(Installed, WithoutABuildPackageTheMessageNamesIt) {
  Output output = execute({"cmake", "-S", kSource, "-B", root + "/build",
                           "-DCMAKE_IGNORE_PATH=/usr/include;/usr/local/include"});
  EXPECT_THAT(output, Fails("libboost-dev"));
}

}  // namespace
}  // namespace test
