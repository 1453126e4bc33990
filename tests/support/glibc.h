// The C libraries that a test machine can be built on.
#pragma once

#include "tests/support/process.h"

namespace test {

struct Glibc {
  fs::path libraries;     // on the real machine
  std::string directory;  // where its ld.so expects them
  std::string loader;     // the path in programs' PT_INTERP
  Words compiler;
  Words emulator;
  fs::path gpuaudit = kBuild;
};

#if defined(__x86_64__)
inline const std::string kTriplet = "x86_64-linux-gnu";
#else
inline const std::string kTriplet = "aarch64-linux-gnu";
#endif
inline const std::string kSystemLib = "/usr/lib/" + kTriplet;

Glibc host_glibc();
// "2.17", "2.28", "2.31", "2.34", "2.36", "2.39" or "2.41", downloaded; or, under qemu,
// "aarch64-2.17", "aarch64-2.31" or "aarch64-2.36".
Glibc glibc(const std::string& version);

}  // namespace test
