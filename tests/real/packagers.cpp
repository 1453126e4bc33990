// Tools that build programs under gpuaudit: PyInstaller, and conda's compiler.
#include "tests/support/vendors.h"

namespace test {
namespace {

TEST(RealPyInstaller, CollectsARedirectedLibrary) {
  Machine machine = Machine::with_real_programs();
  machine.mount("/tools", download("pypi-all:pyinstaller==6.10.0"));
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  std::string toolkit = machine.toolkit("12.1").add("libcudart.so.12").directory();
  Library extension = machine.package("ext").add(Lib("libext.so").needs("libcudart.so.12"));
  machine.set_env("PYTHONPATH", "/tools").set_env(kLlp, toolkit);
  const std::string script =
      "from PyInstaller.depend.bindepend import get_imports\n"
      "print(*[path for name, path in get_imports('" +
      extension.path + "') if 'cudart' in name])";
  EXPECT_THAT(machine.without_gpuaudit().python(script), Prints(toolkit + "/libcudart.so.12\n"));
  EXPECT_THAT(machine.python(script), Prints(wheel.path + "\n"));
}

TEST(FullCondaCompiler, LinksToItsOwnGlibcAndToADriverBesideTheMachines) {
  Machine machine = Machine::with_real_programs();
  machine.mount("/conda", download("conda-all:gcc_impl_linux-64=12,sysroot_linux-64=2.17"));
  // As on Arch, where the driver and the C library lie in one directory.
  machine.write("/usr/lib/libc.so", "GROUP(" + kSystemLib + "/libc.so.6)\n");
  machine.driver("/usr/lib64", "535.104.05");
  machine.write("/k.c", "int main(void) { return 0; }");
  auto link = [](const std::string& flags) {
    return "import os; os.system('/conda/bin/x86_64-conda-linux-gnu-gcc /k.c -o /tmp/k " + flags +
           " && readelf -V /tmp/k | grep -o GLIBC_[0-9.]* | sort -u')";
  };
  EXPECT_THAT(machine.without_gpuaudit().python(link("")), Prints("GLIBC_2.2.5\n"));
  EXPECT_THAT(
      machine.without_gpuaudit().with_env("LIBRARY_PATH", "/usr/lib64").python(link("")).out,
      Not("GLIBC_2.2.5\n"));
  EXPECT_THAT(machine.python(link("")), Prints("GLIBC_2.2.5\n"));
  EXPECT_THAT(machine.python(link("-lcuda")), Prints("GLIBC_2.2.5\n"));
}

}  // namespace
}  // namespace test
