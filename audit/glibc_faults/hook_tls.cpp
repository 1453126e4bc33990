#include "audit/glibc_faults/hook_tls.h"

#include "audit/glibc_faults/dynamic_entries.h"
#include "runtime/freestanding/runtime.h"
#include "runtime/link_maps.h"

namespace gpuaudit {
namespace {

// The library's relocations follow it, and then the new one.
struct Relocations {
  Elf64_Dyn table, size;
  uint64_t result;
};

}  // namespace

void make_tls_static(link_map* map) {
  const Elf64_Dyn** entries = entries_of(map);
  if (entries == nullptr) return;
  auto value = [&](int tag) { return entries[tag] != nullptr ? entries[tag]->d_un.d_val : 0; };
  uint64_t size = value(DT_RELASZ);
  // Old linkers count the PLT's relocations in both tables.
  if (size != 0 && value(DT_RELA) + size == value(DT_JMPREL) + value(DT_PLTRELSZ))
    size -= value(DT_PLTRELSZ);
  auto* added = reinterpret_cast<Relocations*>(
      runtime::map_memory(sizeof(Relocations) + size + sizeof(Elf64_Rela)));
  if (added == nullptr) return;
  auto* table = reinterpret_cast<Elf64_Rela*>(added + 1);
  std::copy_n(reinterpret_cast<const Elf64_Rela*>(value(DT_RELA)), size / sizeof(Elf64_Rela),
              table);
  // Symbol 0 stands for the library's own block.
  table[size / sizeof(Elf64_Rela)] = {reinterpret_cast<uintptr_t>(&added->result) - map->l_addr,
                                      ELF64_R_INFO(0, kFixedTlsRelocation), 0};
  added->table = {DT_RELA, {reinterpret_cast<uintptr_t>(table)}};
  added->size = {DT_RELASZ, {size + sizeof(Elf64_Rela)}};
  entries[DT_RELA] = &added->table;
  entries[DT_RELASZ] = &added->size;
}

}  // namespace gpuaudit
