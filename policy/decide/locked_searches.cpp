#include "policy/decide/locked_searches.h"

#include "policy/base/paths.h"

namespace gpuaudit {
namespace {

// The FNV-1a hash of a row of texts.
struct Fingerprint {
  uint64_t value = 0xcbf29ce484222325;

  void add(Text text) {
    constexpr uint64_t kPrime = 0x100000001b3;
    for (char letter : text) value = (value ^ static_cast<uint8_t>(letter)) * kPrime;
    value *= kPrime;
  }
};

constexpr Text kNoSoname = "/";

// ld.so takes a file from these folders only on a processor that can run it, and nodes differ.
bool is_for_some_processors(Text path) {
  for (Text folder : Split("tls haswell avx512_1 xeon_phi x86_64 aarch64 atomics", " ")) {
    if (base_name(parent(path)) == folder) return true;
  }
  return contains(path, "/glibc-hwcaps/");
}

// ld.so never asks for a SONAME that it has loaded. But a file with another SONAME may be loaded
// already, and naming such a file can end the process.
bool is_loaded_already(const SearchResult& found, const Objects& loaded) {
  Text soname = found.soname.view() == kNoSoname ? Text() : found.soname.view();
  return soname != found.name.view() && std::ranges::any_of(loaded, [&](const Object& object) {
           return object.elf.soname() == soname &&
                  Disk::identify(object.path) == Disk::identify(found.path);
         });
}

bool is_written_for(const Section& section, const SearchContext& context) {
  const Setting *loader = section.last(Key::for_loader),
                *path = section.last(Key::for_library_path);
  return loader != nullptr && loader->values.front() == context.loader &&
         loader->values.back() == context.loader_stamp &&
         (path != nullptr ? path->value() : Text()) == context.library_path.view();
}

}  // namespace

SearchResult SearchResult::from(const Setting& setting) {
  const Vector<String>& values = setting.values;
  if (setting.key == Key::not_found) return {values[0], values[1]};
  return {values[0], values[1], values[2], values[3], values[values.size() > 4 ? 4 : 0]};
}

std::optional<SearchContext> search_context(const Process& process) {
  if (process.executable.empty() || process.loader_is_unpredictable) return {};
  String stamp = Disk::stamp_of(process.loader);
  if (stamp.empty()) return {};
  return SearchContext{process.executable, process.loader, stamp, library_path_text(process)};
}

String search_fingerprint(Engine& engine, const Request& request) {
  const Process& process = engine.process;
  Fingerprint fingerprint;
  bool depends_on_processor = false, depends_on_directory = false;
  auto add = [&](Text list, Text separators, Text owner) {
    if (list.empty()) return;
    fingerprint.add(list);
    // A `use` line spells the owner's path without the `..` that an RPATH may have put into it.
    if (contains(list, "ORIGIN")) fingerprint.add(engine.absolute(parent(owner)));
    depends_on_processor |= contains(list, "$PLATFORM") || contains(list, "${PLATFORM}");
    for (Text entry : Split(list, separators)) {
      bool is_from_origin = entry.starts_with("$ORIGIN") || entry.starts_with("${ORIGIN}");
      depends_on_directory |= !is_absolute(is_from_origin ? owner : entry);
    }
  };
  const Object& requester = request.requester;
  if (!requester.elf.has_runpath()) {
    any_rpath_owner(requester, request.loaded, [&](const Object& owner) {
      add(owner.elf.rpath(), ":", owner.path);
      return false;
    });
  }
  fingerprint.add(kLibraryPath);
  add(library_path_text(process), ":;", process.executable);
  add(requester.elf.runpath(), ":", requester.path);
  if ((requester.elf.flags_1() & DF_1_NODEFLIB) != 0) fingerprint.add("no default directories");
  if (depends_on_directory) fingerprint.add(current_directory());
  return depends_on_processor ? String() : format(FMT_COMPILE("{:x}"), fingerprint.value);
}

void add_file(SearchResult& search, const Object& library) {
  search.path = library.path;
  search.soname = library.elf.soname().empty() ? kNoSoname : library.elf.soname();
  if (is_absolute(library.path) && !has_loader_token(library.path) &&
      !is_for_some_processors(library.path))
    search.stamp = Disk::stamp_of(library.path);
}

bool finds_no_file(Engine& engine, const Request& request) {
  Prediction unaided = predict(engine, request.name, request.requester, request.loaded);
  return unaided.certain && !unaided.is_assumed && unaided.file == nullptr;
}

LockedSearches::LockedSearches(Engine& engine) : engine_(engine) {
  if (engine.options.disabled) return;
  std::optional<SearchContext> context;
  for (const Section& section : engine.policy.sections) {
    const Setting* program = section.last(Key::for_program);
    if (program == nullptr || program->value() != engine.process.executable.view()) continue;
    if (!context) context = search_context(engine.process);
    if (!context || !is_written_for(section, *context)) continue;
    for (const Setting& setting : section.settings) {
      if (setting.key == Key::found || setting.key == Key::not_found) lines_.push_back(&setting);
    }
  }
}

bool LockedSearches::any_line(Key key, const Request& request, Visitor<SearchResult> visit) const {
  std::optional<String> fingerprint;
  return std::ranges::any_of(lines_, [&](const Setting* line) {
    return line->key == key && line->value() == request.name &&
           line->values[1] ==
               lazily(fingerprint, [&] { return search_fingerprint(engine_, request); }) &&
           visit(SearchResult::from(*line));
  });
}

String LockedSearches::file_for(const Request& request) const {
  String path;
  any_line(Key::found, request, [&](const SearchResult& found) {
    if (is_absolute(found.path) && Disk::stamp_of(found.path) == found.stamp &&
        !is_loaded_already(found, request.loaded))
      path = found.path;
    return !path.empty();
  });
  return path;
}

String LockedSearches::failure_for(const Request& request) const {
  // At the start a missing library ends the process, and ldd has its own words for that.
  if (request.at_start ||
      !any_line(Key::not_found, request, [](const SearchResult&) { return true; }) ||
      engine_.disk.has_looked_too_often())
    return {};
  engine_.disk.look_afresh(Disk::Afresh::searched);
  // ld.so puts the path into its error, which thus ends in the usual text. Nobody can make this
  // file.
  return finds_no_file(engine_, request) ? under("/proc/not-found", request.name) : String();
}

}  // namespace gpuaudit
