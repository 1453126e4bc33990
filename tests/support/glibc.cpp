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

static Glibc aarch64() {
  if (!fs::exists(kBuild / "aarch64/libgpuaudit.so") || !fs::exists(TEST_QEMU)) {
    skip("needs g++-aarch64-linux-gnu and qemu-user-static, which scripts/setup --tests gets");
  }
  fs::path libc = fs::canonical(must({TEST_CROSS_CC, "-print-file-name=libc.so.6"}));
  return {libc.parent_path(),
          "/usr/lib/aarch64-linux-gnu",
          "/lib/ld-linux-aarch64.so.1",
          {TEST_CROSS_CC},
          {"/host" + fs::canonical(TEST_QEMU).string()},
          kBuild / "aarch64"};
}

Glibc glibc(const std::string& version) {
  if (!kTriplet.starts_with("x86")) skip("the other C libraries are for an x86-64 machine");
  if (version == "aarch64") return aarch64();
  auto sysroot = [](const std::string& release) {
    return download("conda:sysroot_linux-64=" + release) / "x86_64-conda-linux-gnu/sysroot";
  };
  // Programs that are built against the oldest run on all.
  Glibc result = host_glibc();
  std::string oldest = sysroot("2.17");
  result.compiler = {TEST_CC,
                     "-std=gnu99",
                     "--sysroot=" + oldest,
                     "-B" + oldest + "/usr/lib64",
                     "-L" + oldest + "/usr/lib64",
                     "-L" + oldest + "/lib64"};
  const std::map<std::string, std::string> debian = {
      {"2.31", "bullseye"}, {"2.36", "bookworm"}, {"2.41", "trixie"}};
  if (debian.contains(version)) {
    fs::path root = download("deb:" + debian.at(version) + "/libc6");
    result.libraries = root / (version == "2.41" ? "usr/lib" : "lib") / kTriplet;
    result.directory = kSystemLib;
  } else {
    result.libraries = sysroot(version) / "lib64";
    result.directory = "/usr/lib64";
  }
  return result;
}

}  // namespace test
