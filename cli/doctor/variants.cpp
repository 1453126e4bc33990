#include "cli/doctor/checks.h"

namespace gpuaudit {
namespace {

// A path that names a back end and its release, such as ".../libfoo_cuda124.so" or ".../cu12/x.so".
struct Variant {
  Package* package;
  String path;
  Text tag;  // "cuda124"
};

// The last such word of a path; empty if it has none.
Text back_end_in(Text path) {
  Text found;
  for (Text word : Split(path, "/_-.")) {
    for (Text glob : {"cu[0-9]*", "cuda[0-9]*", "rocm[0-9]*", "hip[0-9]*"}) {
      if (matches_glob(glob, word)) found = word;
    }
  }
  return found;
}

uint32_t major_of_users(Subject& subject, const Package& package) {
  Vector<uint32_t> majors;
  for (const String& path : package.users) {
    if (uint32_t major = cuda_major_of_user(subject.engine, subject.disk.map(path).object))
      add_once(majors, major);
  }
  return majors.size() == 1 ? majors[0] : 0;
}

// How many of a file's own needs for GPU libraries nothing would answer.
size_t count_missing(Subject& subject, const Simulation& start, Text path) {
  Simulation simulation = start;
  size_t index = simulation.add(subject.disk.map(path).object, {}), missing = 0;
  subject.disk.map(path).elf().any_needed([&](Text name) {
    Decision decision;
    if (is_gpu_library(subject.engine, name) &&
        !subject.engine.rule_for(name, {}).flag(Key::part_of_driver) &&
        !simulation.open(index, name, decision).provider)
      missing++;
    return false;
  });
  return missing;
}

void keep_one(Subject& subject, const Vector<Variant>& variants, Text plain_name,
              const Vector<uint32_t>& majors) {
  Simulation start(subject.engine, subject.start(true).loaded, Depth::file_only);
  // A package picks the variant for its framework's CUDA. Without a framework, any that loads will
  // do. Of equals, the last is the newest.
  const Variant* best = nullptr;
  std::pair<bool, size_t> best_rank;
  for (const Variant& variant : variants) {
    uint32_t major = cuda_major_of_user(subject.engine, subject.disk.map(variant.path).object);
    std::pair rank{!has(majors, major), count_missing(subject, start, variant.path)};
    if (best != nullptr && rank > best_rank) continue;
    best = &variant;
    best_rank = rank;
  }
  for (const Variant& variant : variants) {
    Package& package = *variant.package;
    if (variant.tag == best->tag) {
      if (best_rank.first && has(package.libraries, plain_name))
        package.optional.push_back(variant.path);
      continue;
    }
    for (Vector<String>* list : {&package.libraries, &package.users})
      list->erase(std::remove(list->begin(), list->end(), variant.path), list->end());
  }
}

}  // namespace

bool is_one_of_a_series(const Vector<Package>& packages, Text path) {
  auto without_numbers = [](Text text) {
    String rest;
    for (char letter : text) {
      if (!is_digit(letter) && letter != '_' && letter != '.') rest += letter;
    }
    return rest;
  };
  String pattern = without_numbers(path);
  return std::ranges::any_of(packages, [&](const Package& package) {
    return std::ranges::any_of(package.libraries, [&](const String& other) {
      return without_numbers(other) == pattern && Disk::identify(other) != Disk::identify(path);
    });
  });
}

void choose_variants(Subject& subject, Vector<Package>& packages) {
  // The variants of one file, by the name that the one for the processor alone would have.
  Map<Vector<Variant>> groups;
  Vector<uint32_t> majors;
  for (Package& package : packages) {
    bool has_variants = false;
    for (const String& user : package.is_wheel ? Vector<String>() : package.users) {
      Text path = subject.disk.map(user).object.path;
      Text tag = back_end_in(path.substr(package.root.size()));
      if (tag.empty()) continue;
      size_t at = tag.data() - path.data();
      groups[concat(path.substr(0, at), "cpu", path.substr(at + tag.size()))].push_back(
          {&package, path, tag});
      has_variants = true;
    }
    if (uint32_t major = package.is_wheel || has_variants ? 0 : major_of_users(subject, package))
      add_once(majors, major);
  }
  for (const auto& [plain_name, variants] : groups) {
    if (variants.size() > 1) keep_one(subject, variants, plain_name, majors);
  }
  for (Package& package : packages)
    package.cuda_major = package.is_wheel ? 0 : major_of_users(subject, package);
}

}  // namespace gpuaudit
