#include "audit/glibc_faults/ldd_format.h"

#include "audit/glibc_faults/dynamic_entries.h"
#include "runtime/link_maps.h"

namespace gpuaudit {
namespace {

// The start of ld.so's own struct libname_list.
struct LibraryNames {
  const char* name;
  LibraryNames* next;
};

}  // namespace

void show_requested_name(link_map* map) {
  // ld.so's pointer to the names lies just before its pointers to the dynamic entries.
  const Elf64_Dyn** entries = entries_of(map);
  if (entries == nullptr) return;
  LibraryNames* names = static_cast<LibraryNames**>(static_cast<void*>(entries))[-1];
  if (names != nullptr && names->next != nullptr && names->name == name_of(map))
    std::swap(names->name, names->next->name);
}

}  // namespace gpuaudit
