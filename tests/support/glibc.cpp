#include "tests/support/glibc.h"

#include <dlfcn.h>
#include <link.h>

#include <map>

namespace test {

Glibc host_glibc() {
  link_map* libc = nullptr;
  dlinfo(dlopen("libc.so.6", RTLD_NOW), RTLD_DI_LINKMAP, &libc);
  fs::path libraries = fs::canonical(libc->l_name).parent_path();
  return {
      libraries,
      libraries,
      kTriplet.starts_with("x86") ? "/lib64/ld-linux-x86-64.so.2" : "/lib/ld-linux-aarch64.so.1",
      {TEST_CC},
      {}};
}

static fs::path sysroot(const std::string& processor, const std::string& release) {
  std::string platform = processor == "x86_64" ? "64" : processor;
  return download("conda:sysroot_linux-" + platform + "=" + release) /
         (processor + "-conda-linux-gnu/sysroot");
}

// Programs that are built against the oldest glibc run on all.
static Words for_the_oldest(const std::string& compiler, const std::string& processor) {
  std::string root = sysroot(processor, "2.17");
  return {compiler,
          "-std=gnu99",
          "--sysroot=" + root,
          "-B" + root + "/usr/lib64",
          "-L" + root + "/usr/lib64",
          "-L" + root + "/lib64"};
}

static Glibc aarch64(const std::string& version) {
  if (!fs::exists(kBuild / "aarch64/libgpuaudit.so") || !fs::exists(TEST_QEMU)) {
    skip("needs g++-aarch64-linux-gnu and qemu-user-static, which scripts/setup --tests gets");
  }
  std::string suite = version == "2.31" ? "bullseye" : "bookworm";
  return {version == "2.17"
              ? sysroot("aarch64", version) / "lib64"
              : download("deb:" + suite + "/libc6-arm64-cross") / "usr/aarch64-linux-gnu/lib",
          version == "2.17" ? "/usr/lib64" : "/usr/lib/aarch64-linux-gnu",
          "/lib/ld-linux-aarch64.so.1",
          for_the_oldest(TEST_CROSS_CC, "aarch64"),
          {"/host" + fs::canonical(TEST_QEMU).string()},
          kBuild / "aarch64"};
}

Glibc glibc(const std::string& version) {
  if (!kTriplet.starts_with("x86")) skip("the other C libraries are for an x86-64 machine");
  if (version.starts_with("aarch64-")) return aarch64(split(version, '-').at(1));
  Glibc result = host_glibc();
  result.compiler = for_the_oldest(TEST_CC, "x86_64");
  const std::map<std::string, std::string> debian = {
      {"2.31", "bullseye"}, {"2.36", "bookworm"}, {"2.41", "trixie"}};
  if (debian.contains(version)) {
    fs::path root = download("deb:" + debian.at(version) + "/libc6");
    result.libraries = root / (version == "2.41" ? "usr/lib" : "lib") / kTriplet;
    result.directory = kSystemLib;
  } else {
    result.libraries = sysroot("x86_64", version) / "lib64";
    result.directory = "/usr/lib64";
  }
  return result;
}

}  // namespace test
