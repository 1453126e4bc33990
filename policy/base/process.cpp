#include "policy/base/process.h"

namespace gpuaudit {

static bool sets(Text entry, Text name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

Environment::Environment(const char* const* entries) {
  for (; *entries != nullptr; entries++) this->entries.emplace_back(*entries);
}

std::optional<Text> Environment::find(Text name) const {
  for (const String& entry : entries) {
    if (sets(entry, name)) return entry.view().substr(name.size() + 1);
  }
  return {};
}

void Environment::set(Text name, Text value) {
  String entry = concat(name, "=", value);
  bool found = false;
  for (String& old : entries) {
    if (!sets(old, name)) continue;
    old = entry;
    found = true;
  }
  if (!found) entries.push_back(entry);
}

void Environment::unset(Text name) {
  auto named = [&](const String& entry) { return sets(entry, name); };
  entries.erase(std::remove_if(entries.begin(), entries.end(), named), entries.end());
}

Vector<Text> list_entries(Text list, Text separators) {
  Vector<Text> entries;
  if (list.empty()) return entries;
  for (Text entry : Split(list, separators)) entries.push_back(entry);
  return entries;
}

Vector<char*> c_strings(Vector<String>& strings) {
  Vector<char*> pointers;
  for (String& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace gpuaudit
