// ldd prints a redirected library as it prints any other.
#include "tests/loaders/everywhere.h"

namespace test {
namespace {

TEST_P(EveryNative, LddPrintsTheNameOfARedirectedLibrary) {
  Library runtime = machine.toolkit("12.1").add("libcudart.so.12");
  machine.program("/app", Lib("app").needs("libcudart.so.12"));
  Machine tracing = machine.with_env("LD_TRACE_LOADED_OBJECTS", "1");
  EXPECT_THAT(tracing.without_gpuaudit().run({"/app"}).out,
              HasSubstr("\tlibcudart.so.12 => not found"));
  auto has_line = HasSubstr("\tlibcudart.so.12 => " + runtime.directory() + "/libcudart.so.12");
  EXPECT_THAT(tracing.run({"/app"}).out, has_line);
  EXPECT_THAT(tracing.run({machine.libc().loader, "/app"}).out, has_line);
  EXPECT_THAT(machine.run({machine.libc().loader, "--list", "/app"}).out, has_line);
}

}  // namespace
}  // namespace test
