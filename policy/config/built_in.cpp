#include "policy/config/built_in.h"

#include <array>

#include "policy/base/host.h"

namespace gpuaudit {
namespace {

struct Part {
  Text names, text;
};

constexpr Part kParts[] = {
#include "default_conf.inc"
};

// The two letters after "lib" rule most names out, and no glob has a wildcard there.
constexpr size_t hash_of(Text name) { return (name[3] & 31) * 32 + (name[4] & 31); }

constexpr auto kHashesInUse = [] {
  std::array<bool, 1024> in_use{};
  for (const Part& part : kParts) {
    for (size_t i = 0; i < part.names.size(); i++) {
      if (i == 0 || part.names[i - 1] == ' ') in_use[hash_of(part.names.substr(i))] = true;
    }
  }
  return in_use;
}();

// From `a, b, "c, d"`.
void read_list(Text list, Vector<String>& values) {
  constexpr Text kSeparator = ", ";
  values.reserve(std::ranges::count(list, ',') + 1);
  while (!list.empty()) {
    size_t quote = list[0] == '"' ? 1 : 0;
    size_t end = std::min(list.find(quote == 1 ? '"' : ',', 1), list.size());
    values.emplace_back(list.substr(quote, end - quote));
    list.remove_prefix(std::min(end + quote + kSeparator.size(), list.size()));
  }
}

}  // namespace

Text built_in_part_for(Text library) {
  if (library.size() < 5 || !kHashesInUse[hash_of(library)]) return {};
  for (const Part& part : kParts) {
    for (Text glob : Split(part.names, " ")) {
      if (matches_glob(glob, library)) return part.text;
    }
  }
  return {};
}

void read_built_in_part(Text part, Vector<Section>& sections) {
  for (Text line : Split(part, "\n")) {
    if (line.empty()) continue;
    if (line[0] == '[') {
      Text name = line.substr(1, line.size() - 2);
      sections.push_back({name, contains(name, "."), 0, {}});
      continue;
    }
    Text name = line.substr(0, line.find(' '));
    std::optional key = key_named(name);
    if (!key || sections.empty()) give_up("default.conf is not in its plain form");
    Setting& setting = sections.back().settings.emplace_back(Setting{*key, 0, {}, {kBuiltIn, "/"}});
    read_list(line.substr(name.size() + Text(" = ").size()), setting.values);
  }
}

void read_built_in_policy(Vector<Section>& sections) {
  for (const Part& part : kParts) read_built_in_part(part.text, sections);
}

}  // namespace gpuaudit
