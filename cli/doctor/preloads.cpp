#include "cli/doctor/preloads.h"

#include "cli/doctor/checks.h"

namespace gpuaudit {

// The quoted words in a text that start with the name of a GPU library.
static Vector<Text> quoted_libraries(const Engine& engine, Text code) {
  Vector<Text> names;
  for (Text word : Split(code, "\"'")) {
    if (word.starts_with("lib") && !contains(word, " ") && is_gpu_library(engine, word))
      add_once(names, word);
  }
  return names;
}

Vector<String> opened_from_library_path(Engine& engine, Text package_directory) {
  TextFile code = engine.disk.read(under(package_directory, "__init__.py"));
  Vector<String> paths;
  auto walks_it = [](Text line) {
    return trim(line).starts_with("for ") && contains(line, kLibraryPath);
  };
  bool is_walked = false;
  for (Text line : Split(code.text, "\n")) is_walked |= walks_it(line);
  if (!is_walked) return paths;
  Vector<Text> stems;
  for (const SearchEntry& entry : library_path(engine)) {
    for (Text name : quoted_libraries(engine, code.text)) {
      if (has(stems, LibraryName::parse(name).stem) || !engine.disk.holds(entry.directory, name))
        continue;
      stems.push_back(LibraryName::parse(name).stem);
      paths.push_back(under(entry.directory, name));
    }
  }
  return paths;
}

Vector<String> opened_from_other_wheels(Engine& engine, Text package_directory, uint32_t major) {
  TextFile code = engine.disk.read(under(package_directory, "__init__.py"));
  Vector<String> paths;
  for (Text pattern : major != 0 ? quoted_libraries(engine, code.text) : Vector<Text>()) {
    if (!contains(pattern, "*")) continue;
    Rule rule = engine.rule_for(pattern, {});
    Vector<const MappedFile*> matches;
    for (const String& folder : wheel_directories(engine, rule, parent(package_directory))) {
      for (const Directory::Entry& entry : engine.disk.list(folder).entries) {
        if (matches_glob(pattern, entry.name))
          matches.push_back(&engine.disk.map(under(folder, entry.name)));
      }
    }
    if (matches.size() < 2) continue;
    uint32_t first = cuda_major_of(engine, rule, *matches[0]);
    auto is_own = [&](const MappedFile* file) {
      return own_name(file->object) == own_name(matches[0]->object) &&
             cuda_major_of(engine, rule, *file) == major;
    };
    if (first != 0 && first != major && std::ranges::any_of(matches, is_own))
      paths.push_back(matches[0]->object.path);
  }
  return paths;
}

}  // namespace gpuaudit
