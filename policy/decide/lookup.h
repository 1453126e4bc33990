// One request on its way to a decision, with what has been worked out about it so far.
#pragma once

#include "policy/machine/loader.h"

namespace gpuaudit {

struct Request {
  Text name;  // a file name or a path, as ld.so was given it
  Object requester;
  const Objects& loaded;
  // Until the program's own libraries are all loaded.
  bool at_start = false;
};

struct Copy {
  const MappedFile* file = nullptr;
  Source source = Source::loader;
  bool is_loaded = false;

  Text path() const { return file->object.path; }
  const Elf& elf() const { return file->elf(); }
};

// Judging a copy means deciding further requests: for its dependencies and the rest of its family.
// Those are judged less deeply, which ends the recursion.
enum class Depth : uint8_t { whole, member, shallow };

struct Lookup {
  Lookup(Engine& engine, const Request& request, Depth depth);
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup();

  const Prediction& unaided();
  // The copy that a candidate would take the place of, if there is one that loads.
  const MappedFile* replaced();
  // The libraries beside the requester, which are likely to be loaded next.
  const Objects& neighbours();
  // The requester's own RPATH or RUNPATH.
  const Vector<SearchEntry>& own_path();
  // Whether the request is for this copy's path, or the requester's own search path leads to it.
  bool is_own(const Copy& copy);

  Engine& engine;
  Request request;
  Depth depth;
  Text name;  // without any directory
  // For an unversioned request, `version` becomes the major that it means.
  LibraryName wanted;
  // Only if a path was asked for.
  String path;
  // That path's directory, or else the requester's.
  String home;
  bool is_needed;  // by DT_NEEDED, not by dlopen
  Rule rule;
  bool any_major = false;
  // The loaded library that binds the family.
  std::optional<Object> bound_to;
  // While newer-system is tried, the copy that it would replace.
  const MappedFile* upgrade_of = nullptr;

 private:
  std::optional<Prediction> unaided_;
  std::optional<Objects> neighbours_;
  std::optional<Vector<SearchEntry>> own_path_;
};

inline bool is_same_file(const MappedFile* a, const MappedFile* b) {
  return a != nullptr && b != nullptr &&
         (a == b || (a->error == 0 && b->error == 0 && a->id == b->id));
}

}  // namespace gpuaudit
