// ld.so relocates an object by its own pointers to the entries of the dynamic section. Pointing
// those elsewhere changes how it does that, and leaves the section as it is for programs that hook
// calls by reading it.
#pragma once

#include <link.h>

#include <initializer_list>

namespace gpuaudit {

inline const Elf64_Dyn* find_entry(const Elf64_Dyn* entry, Elf64_Sxword tag) {
  while (entry != nullptr && entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry != nullptr && entry->d_tag == tag ? entry : nullptr;
}

// By tag. They follow link_map's public part and three more pointers. Null if this loader has them
// elsewhere, or has not added the load address to their addresses.
inline const Elf64_Dyn** entries_of(link_map* map) {
  auto** entries = reinterpret_cast<const Elf64_Dyn**>(map + 1) + 3;
  for (int tag : {DT_STRTAB, DT_SYMTAB}) {
    if (entries[tag] == nullptr || entries[tag] != find_entry(map->l_ld, tag)) return nullptr;
  }
  return entries[DT_SYMTAB]->d_un.d_ptr >= map->l_addr ? entries : nullptr;
}

}  // namespace gpuaudit
