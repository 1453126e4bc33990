// A library's release and CUDA major, learnt without loading it. A rule's `version-from` lists the
// methods to try, and the first that has an answer decides.
#pragma once

#include "policy/machine/engine.h"

namespace gpuaudit {

const Release& release_of(Engine& engine, const Rule& rule, const MappedFile& file);

// Both are false unless the evidence proves them.
bool is_newer(const Release& a, const Release& b);
bool is_same_release(const Release& a, const Release& b);

// The SONAME, or the file's name if it has none.
Text own_name(const Object& object);
// What the file's real name has beyond its SONAME.
Version version_in_name(Disk& disk, const Object& object);
// The highest number among the version nodes that start with `prefix`.
Version highest_node(const Elf& elf, Text prefix);

// Each of these gives 0 when it is unknown.
// The CUDA major that a name alone fixes, as "libcublas.so.12" does.
uint32_t cuda_major_of_name(const Rule& rule, Text name);
// That of any program or library, by its name, its DT_NEEDED or its package.
uint32_t cuda_major_of_user(Engine& engine, const Object& object);
// That of a copy of one of the rule's libraries.
uint32_t cuda_major_of(Engine& engine, const Rule& rule, const MappedFile& file);

// The CUDA release that a copy was part of.
Version cuda_release_of(Engine& engine, const Rule& rule, const MappedFile& file);

// The value that a list of KEY:VALUE pairs has for the greatest key up to `key`, if that key is
// `key` or `or_below` is set.
Version paired_value(std::span<const String> pairs, uint32_t key, bool or_below = false);

}  // namespace gpuaudit
