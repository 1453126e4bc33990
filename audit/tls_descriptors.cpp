#include "audit/tls_descriptors.h"

#include <algorithm>
#include <span>

#include "audit/runtime/runtime.h"

namespace gpuaudit {
namespace {

// Those loaders' link_map goes on with three pointers, and then one to each entry of the dynamic
// section, by its tag.
constexpr size_t kPointersBeforeEntries = 3;

const Elf64_Dyn* find_entry(const link_map* map, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = map->l_ld;
  while (entry != nullptr && entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry != nullptr && entry->d_tag == tag ? entry : nullptr;
}

bool would_crash(const link_map* map) {
  const Elf64_Dyn *flags = find_entry(map, DT_FLAGS), *table = find_entry(map, DT_JMPREL),
                  *size = find_entry(map, DT_PLTRELSZ);
  bool binds_now = find_entry(map, DT_BIND_NOW) != nullptr ||
                   (flags != nullptr && (flags->d_un.d_val & DF_BIND_NOW) != 0);
  // ld.so has added the load address to the table's, in every object that has one.
  if (!binds_now || table == nullptr || size == nullptr || table->d_un.d_ptr < map->l_addr ||
      find_entry(map, DT_TLSDESC_PLT) != nullptr) {
    return false;
  }
  return std::ranges::any_of(
      std::span(reinterpret_cast<const Elf64_Rela*>(table->d_un.d_ptr),
                size->d_un.d_val / sizeof(Elf64_Rela)),
      [](const Elf64_Rela& entry) { return ELF64_R_TYPE(entry.r_info) == R_X86_64_TLSDESC; });
}

// ld.so reads them only until the load in progress is relocated, so a ring of them is enough.
Elf64_Dyn* two_spare_entries() {
  constexpr size_t kCount = 1024;
  static Elf64_Dyn* ring = nullptr;
  static size_t used = 0;
  if (ring == nullptr)
    ring = reinterpret_cast<Elf64_Dyn*>(runtime::map_memory(kCount * sizeof(Elf64_Dyn)));
  return ring != nullptr ? ring + (used += 2) % kCount : nullptr;
}

}  // namespace

// The lazy relocations follow the others, so ld.so is told that those reach to the end. The
// library's own dynamic section stays as it is, for programs that hook calls by reading it.
void bind_tls_descriptors_now(link_map* map) {
  if (!would_crash(map)) return;
  auto** entries = reinterpret_cast<const Elf64_Dyn**>(map + 1) + kPointersBeforeEntries;
  for (int tag : {DT_RELA, DT_RELASZ, DT_JMPREL, DT_PLTRELSZ}) {
    if (entries[tag] != find_entry(map, tag)) return;
  }
  bool has_others = entries[DT_RELA] != nullptr && entries[DT_RELASZ] != nullptr;
  const Elf64_Dyn* first = entries[has_others ? DT_RELA : DT_JMPREL];
  uint64_t gap = entries[DT_JMPREL]->d_un.d_ptr - first->d_un.d_ptr;
  if (has_others && gap > entries[DT_RELASZ]->d_un.d_val) return;
  Elf64_Dyn* sizes = two_spare_entries();
  if (sizes == nullptr) return;
  sizes[0] = {DT_RELASZ, {gap + entries[DT_PLTRELSZ]->d_un.d_val}};
  sizes[1] = {DT_PLTRELSZ, {0}};
  entries[DT_RELA] = first;
  entries[DT_RELASZ] = &sizes[0];
  entries[DT_PLTRELSZ] = &sizes[1];
}

}  // namespace gpuaudit
