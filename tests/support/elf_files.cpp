#include "tests/support/elf_files.h"

#include <unistd.h>

#include <map>

namespace test {
namespace {

// Returns the cached result of compiling `source`; the flags come after it.
fs::path compile(const Words& compiler, const std::string& source, Words flags,
                 const std::string& version_script) {
  std::string key = source + '\0' + version_script;
  for (const std::string& word : compiler + flags) key += '\0' + word;
  fs::path result = kBuild / "tests/elf" / std::to_string(std::hash<std::string>()(key));
  if (fs::exists(result)) return result;
  // Tests run side by side.
  std::string partial = result.string() + "." + std::to_string(getpid());
  write_file(partial + ".map", version_script);
  if (!version_script.empty()) flags.push_back("-Wl,--version-script=" + partial + ".map");
  must(compiler + Words{"-w", "-fno-builtin", "-o", partial, "-x", "c", "-", "-x", "none"} + flags,
       source);
  fs::remove(partial + ".map");
  fs::rename(partial, result);
  return result;
}

fs::path link(const Words& compiler, const Lib& lib, std::string source, Words flags) {
  source += lib.source;
  std::map<std::string, std::string> nodes;
  for (const std::string& symbol : lib.exported) {
    Words parts = split(symbol, '@');
    source += "int " + parts[0] + "(void) { return 0; }\n";
    if (parts.size() > 1) nodes[parts[1]] += parts[0] + ";";
  }
  std::string script;
  for (const auto& [node, symbols] : nodes)
    script.append(node).append(" { global: ").append(symbols).append(" };\n");
  flags.emplace_back("-Wl,--no-as-needed");
  for (const Lib::Need& need : lib.needed) {
    flags.push_back(build_library(compiler, Lib(need.name).exports(need.symbols)));
    for (const std::string& symbol : need.symbols) {
      // A pointer, so that even lazy loading has to find the symbol.
      std::string name = split(symbol, '@')[0];
      source.append("int ").append(name).append(
          "(void);\n__attribute__((used)) static void* uses_");
      source.append(name).append(" = ").append(name).append(";\n");
    }
  }
  return compile(compiler, source, flags + lib.flags, script);
}

}  // namespace

Lib& Lib::needs(std::string library, Words symbols) {
  needed.push_back({std::move(library), std::move(symbols)});
  return *this;
}

Lib& Lib::exports(const Words& symbols) {
  exported = exported + symbols;
  return *this;
}

Lib& Lib::opens() {
  return code(
      "void* dlopen(const char*, int);\n"
      "void* open_from_here(const char* name) { void* volatile handle = dlopen(name, 2); return "
      "handle; }\n");
}

Lib& Lib::talks_to_kernel() {
  return code("int ioctl(int, long); int ask_kernel(void) { return ioctl(-1, 0); }\n");
}

Lib& Lib::code(const std::string& c_source) {
  source += c_source + "\n";
  return *this;
}

Lib& Lib::flag(std::string compiler_flag) {
  flags.push_back(std::move(compiler_flag));
  return *this;
}

Lib with_static_tls(const std::string& name, int bytes, int alignment) {
  return Lib(name).code("static __thread char block[" + std::to_string(bytes) +
                        "] __attribute__((tls_model(\"initial-exec\"), aligned(" +
                        std::to_string(alignment) + "))); int touch(void) { return ++block[0]; }");
}

fs::path build_library(const Words& compiler, const Lib& lib) {
  return link(compiler, lib, "", {"-shared", "-fPIC", "-nostdlib", "-Wl,-soname," + lib.name});
}

fs::path build_probe(const Words& compiler, const Lib& lib) {
  static const std::string source = read_file(kSource / "tests/support/probe.c");
  Lib linked = lib;
  return link(compiler, linked.flag("-ldl").flag("-lpthread"), source, {});
}

fs::path build_program(const Words& compiler, const std::string& c_source, const Words& flags) {
  return compile(compiler, c_source, flags, "");
}

}  // namespace test
