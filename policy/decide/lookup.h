// One request, and the terms on which a copy is judged for it. A Lookup never changes. To judge on
// other terms, such as "as an upgrade of this bundled file", code makes a second Lookup from the
// first, and the two share what has been read from the disk.
#pragma once

#include "policy/base/reason.h"
#include "policy/machine/loader.h"

namespace gpuaudit {

struct Request {
  Text name;  // a file name or a path, as ld.so was given it
  Object requester;
  const Objects& loaded;
  // Until the program's own libraries are all loaded.
  bool at_start = false;
};

// The rule that names the library, or else that of the vendor in whose wheels it lies.
Rule rule_for_request(Engine& engine, const Request& request);

struct Copy {
  const MappedFile* file = nullptr;
  Source source = Source::loader;
  bool is_loaded = false;

  Text path() const { return file->object.path; }
  const Elf& elf() const { return file->elf(); }
};

// How much is judged along with a copy. Judging its family or its dependencies means deciding
// further requests. Those are judged less deeply, which ends the recursion; simulation.h has an
// example.
enum class Depth : uint8_t { with_family, with_dependencies, file_only };

struct Terms {
  // What a copy must answer to: the version in the name or, for a name that has none, the major
  // that it was found to mean.
  Version version;
  // Whether a newer major will do as well.
  bool any_major = false;
  // The loaded library whose release the rest of its family has to follow.
  std::optional<Object> bound_to;
  // If the copy is judged as an upgrade, the file that it would replace.
  const MappedFile* upgrade_of = nullptr;
};

class Lookup {
 public:
  Lookup(Engine& engine, const Request& request, Depth depth);
  // The same request on other terms. `base` must outlive it.
  Lookup(const Lookup& base, Terms terms);
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup();

  Lookup for_version(const Version& version) const;
  Lookup following(const std::optional<Object>& bound_to) const;
  Lookup as_upgrade_of(const MappedFile* file) const;

  // What ld.so would take without gpuaudit.
  const Prediction& unaided() const;
  // The copy that a candidate would take the place of, if there is one that loads.
  const MappedFile* replaced() const;
  // The libraries beside the requester, which are likely to be loaded next.
  const Objects& neighbours() const;
  // The requester's own RPATH or RUNPATH.
  const Vector<SearchEntry>& own_path() const;
  // Whether the request is for this copy's path, or the requester's own search path leads to it.
  bool is_own(const Copy& copy) const;
  // The release of a copy of this library.
  const Release& release(const MappedFile& file) const;

  Engine& engine;
  const Request request;
  const Depth depth;
  const Text name;       // without any directory
  const Text stem;       // "libcudart" for "libcudart.so.12"
  const bool is_needed;  // by DT_NEEDED, not by dlopen
  const Rule rule;
  // Only if a path was asked for.
  const String path;
  // That path's directory, or else the requester's.
  const String home;
  const Terms terms;

 private:
  // Each of these is worked out when it is first asked for, and none depends on the terms.
  struct Facts {
    std::optional<Prediction> unaided;
    std::optional<Objects> neighbours;
    std::optional<Vector<SearchEntry>> own_path;
  } own_facts_;
  Facts* facts_ = &own_facts_;
};

inline bool is_same_file(const MappedFile* a, const MappedFile* b) {
  return a != nullptr && b != nullptr &&
         (a == b || (a->error == 0 && b->error == 0 && a->id == b->id));
}

}  // namespace gpuaudit
