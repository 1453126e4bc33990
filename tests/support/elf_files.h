// Small real ELF files, made by the real compiler and linker and cached by their description.
#pragma once

#include "tests/support/process.h"

namespace test {

// A symbol is "name", or "name@VERSION".
class Lib {
 public:
  struct Need {
    std::string name;
    Words symbols;
  };

  // The name is its SONAME, and its file's unless a test places it under another.
  Lib(std::string name) : name(std::move(name)) {}
  Lib(const char* name) : name(name) {}

  Lib& needs(std::string library, Words symbols = {});
  Lib& exports(const Words& symbols);
  Lib& rpath(const std::string& path) { return flag("-Wl,--disable-new-dtags,-rpath," + path); }
  Lib& runpath(const std::string& path) { return flag("-Wl,--enable-new-dtags,-rpath," + path); }
  // The probe's `via` then calls dlopen from inside it.
  Lib& opens();
  // As NVIDIA's real driver does, and its stubs do not.
  Lib& talks_to_kernel();
  Lib& code(const std::string& c_source);
  Lib& flag(std::string compiler_flag);

  std::string name;
  std::vector<Need> needed;
  Words exported, flags;
  std::string source;
};

// Its `touch` uses a thread-local block in the initial-exec model.
Lib with_static_tls(const std::string& name, int bytes, int alignment = 16);

// `compiler` is a command, with any flags that pick a target.
fs::path build_library(const Words& compiler, const Lib& lib);
// The probe, linked as `lib` says.
fs::path build_probe(const Words& compiler, const Lib& lib);
fs::path build_program(const Words& compiler, const std::string& c_source, const Words& flags = {});

}  // namespace test
