#include "cli/idle_rules.h"

#include <filesystem>

#include "policy/base/paths.h"
#include "policy/config/policy_values.h"
#include "policy/files/ld_cache.h"
#include "policy/machine/loader.h"
#include "policy/machine/packages.h"

namespace gpuaudit {
namespace {

bool has_odd_characters(Text text) {
  return printable(text).view() != text ||
         std::ranges::any_of(std::array{"\u201c", "\u201d", "\u2018", "\u2019"},
                             [&](Text quote) { return contains(text, quote); });
}

// What the writer may have meant by a value that names nothing.
Text likely_slip(Text value) {
  if (has_odd_characters(value))
    return "; it has a typographic quote or an invisible character, as pasted text often does";
  if (value.find_first_of(":; [\"'") != Text::npos)
    return "; write a list with commas only, as in /a, /b";
  return "";
}

std::string path_warning(Engine& engine, const Setting& setting, Text value) {
  String path = expand_path(value, setting.layer.directory, engine.process.environment);
  // A variable that is not set switches the entry off on purpose, and so does `if-exists`.
  if (path.empty() || (setting.key == Key::if_exists && !has_odd_characters(value))) return {};
  if (setting.key == Key::use || setting.key == Key::if_exists) {
    if (Disk::exists(path)) return {};
    return fmt::format("there is no file \"{}\"{}", value,
                       has_odd_characters(value) ? likely_slip(value) : "");
  }
  Vector<String> found = engine.disk.expand(engine.disk.tidy(path));
  std::error_code unreadable;
  auto is_directory = [&](Text each) { return std::filesystem::is_directory(each, unreadable); };
  if (std::ranges::any_of(found, is_directory)) return {};
  if (Disk::exists(path))
    return fmt::format("\"{}\" is a file, and not a directory; `use` takes a file", value);
  return fmt::format("there is no directory \"{}\"{}", value, likely_slip(value));
}

// The names of the libraries that the built-in policy knows, or that lie where the policy looks.
class KnownLibraries {
 public:
  explicit KnownLibraries(Engine& engine) : engine_(engine) {
    for (const Section& section : engine.policy.sections) {
      for (const Setting& setting : section.settings) {
        if (!setting.is_built_in()) add_paths_of(setting);
        if (setting.is_built_in() && setting.key == Key::libraries)
          globs_.insert(globs_.end(), setting.values.begin(), setting.values.end());
      }
      if (section.is_glob && !section.settings.empty() && section.settings[0].is_built_in())
        globs_.push_back(section.name);
    }
    for (const CacheEntry& entry : cache_entries(engine.disk.map_data(kLdCachePath), ""))
      files_.push_back(entry.name);
    for (const SearchEntry& entry : library_path(engine)) add_directory(entry.directory);
    for (const String& directory : system_directories(engine)) add_directory(directory);
  }

  bool has_match(Text glob) const {
    // Of two globs, either may be the narrower one: libcudart.so.12, or libcu*.
    auto overlaps = [&](Text known) {
      return matches_glob(known, glob) || matches_glob(glob, known);
    };
    Text stem = LibraryName::parse(glob).stem;
    return std::ranges::any_of(globs_, overlaps) || std::ranges::any_of(files_, [&](Text file) {
             return matches_glob(glob, file) || stem == LibraryName::parse(file).stem;
           });
  }

 private:
  void add_directory(Text directory) {
    for (const Directory::Entry& entry : engine_.disk.list(directory).entries) {
      if (is_library_name(entry.name)) files_.push_back(entry.name);
    }
  }

  void add_paths_of(const Setting& setting) {
    for (const String& value : setting.values) {
      if (setting.key == Key::wheels) {
        for (const String& root : engine_.roots()) {
          for (const String& directory : engine_.disk.expand(root, value)) add_directory(directory);
        }
      }
      if (!is_path(setting.key, value)) continue;
      String path = expand_path(value, setting.layer.directory, engine_.process.environment);
      if (setting.key == Key::use) files_.push_back(base_name(path));
      for (const String& directory : engine_.disk.expand(path)) {
        for (Text below : {".", "lib", "lib64"}) add_directory(under(directory, below));
      }
    }
  }

  Engine& engine_;
  Vector<String> globs_, files_;
};

std::string name_warning(const KnownLibraries& known, Text glob, bool only_with_a_hint) {
  bool is_odd = has_odd_characters(glob);
  if (!is_odd && known.has_match(glob)) return {};
  String lower = glob;
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  std::string hint(is_odd ? likely_slip(glob) : "");
  if (!is_odd && known.has_match(lower)) hint = fmt::format("; did you mean \"{}\"?", lower);
  if (only_with_a_hint && hint.empty()) return {};
  return fmt::format("\"{}\" matches no library that gpuaudit knows or finds here{}", glob, hint);
}

}  // namespace

Vector<String> idle_rule_warnings(Engine& engine, const Vector<String>& layers) {
  Vector<String> warnings;
  std::optional<KnownLibraries> known;
  auto libraries = [&]() -> const KnownLibraries& {
    return known ? *known : known.emplace(engine);
  };
  auto add = [&](const Setting& where, const std::string& warning) {
    if (!warning.empty()) add_once(warnings, concat(where.origin(), ": warning: ", warning));
  };
  for (const Section& section : engine.policy.sections) {
    // A locked file that has gone is an error.
    if (section.settings.empty() || !has(layers, section.settings[0].layer.name) ||
        is_locked(section))
      continue;
    if (section.is_glob) {
      add({.line = section.line, .layer = section.settings[0].layer},
          name_warning(libraries(), section.name, false));
    }
    for (const Setting& setting : section.settings) {
      for (const String& value : setting.values) {
        if (is_path(setting.key, value)) {
          add(setting, path_warning(engine, setting, value));
        } else if (setting.key == Key::libraries) {
          // A new family is how a policy makes libraries known, installed or not.
          add(setting, name_warning(libraries(), value, true));
        } else if (has_odd_characters(value)) {
          add(setting, fmt::format("\"{}\" may match nothing{}", value, likely_slip(value)));
        }
      }
    }
  }
  return warnings;
}

}  // namespace gpuaudit
