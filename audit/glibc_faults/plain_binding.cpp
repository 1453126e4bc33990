#include "audit/glibc_faults/plain_binding.h"

#include "audit/glibc_faults/dynamic_entries.h"
#include "policy/base/install.h"
#include "runtime/freestanding/runtime.h"
#include "runtime/link_maps.h"
#include "runtime/start.h"

namespace gpuaudit {
namespace {

// The front of a PLT's table of addresses. An unbound call jumps to the resolver.
struct GotHeader {
  uintptr_t dynamic_section;
  link_map* map;  // before relocation, null unless the file is prelinked
  uintptr_t resolver;
};

// What ld.so is shown in place of a library's own.
struct StandIn {
  Elf64_Dyn first, second;
  GotHeader got;
};

constexpr size_t kMostPerLoad = 4096;

uintptr_t plain_resolver = 0;
StandIn* stand_ins = nullptr;
size_t used = 0;

// The lazy relocations follow the others, so ld.so is told that those reach to the end.
void bind_at_once(const Elf64_Dyn** entries, StandIn& stand_in) {
  bool has_others = entries[DT_RELA] != nullptr && entries[DT_RELASZ] != nullptr;
  const Elf64_Dyn* table = entries[has_others ? DT_RELA : DT_JMPREL];
  uint64_t gap = entries[DT_JMPREL]->d_un.d_ptr - table->d_un.d_ptr;
  if (has_others && gap > entries[DT_RELASZ]->d_un.d_val) return;
  stand_in.first = {DT_RELASZ, {gap + entries[DT_PLTRELSZ]->d_un.d_val}};
  stand_in.second = {DT_PLTRELSZ, {0}};
  entries[DT_RELA] = table;
  entries[DT_RELASZ] = &stand_in.first;
  entries[DT_PLTRELSZ] = &stand_in.second;
}

// The real header gets the plain resolver, and ld.so a spare one to put its profiler in.
void bind_lazily(link_map* map, const Elf64_Dyn** entries, StandIn& stand_in) {
  auto* got = reinterpret_cast<GotHeader*>(entries[DT_PLTGOT]->d_un.d_ptr);
  if (got->map != nullptr) return;
  got->map = map;
  got->resolver = plain_resolver;
  stand_in.got = {};
  stand_in.first = {DT_PLTGOT, {reinterpret_cast<uintptr_t>(&stand_in.got)}};
  entries[DT_PLTGOT] = &stand_in.first;
}

bool has_company(const link_map* program) {
  char** variable = start.find_variable("LD_AUDIT");
  Text list = variable != nullptr ? after(*variable, "=") : Text();
  // A lone entry is this module, whatever it has been named.
  return (contains(list, ":") && lists_another_auditor(list)) ||
         start.find_variable("LD_PROFILE") != nullptr ||
         find_entry(program->l_ld, DT_AUDIT) != nullptr ||
         find_entry(program->l_ld, DT_DEPAUDIT) != nullptr;
}

}  // namespace

// ld.so does not export its resolver. But it relocated this module before it had any auditor, and
// so wrote the address into the module's own table, which exists only because of the call below.
void begin_plain_binding(const link_map* program) {
  if (volatile bool never = false; never) la_version(0);
  const Elf64_Dyn* own = find_entry(_DYNAMIC, DT_PLTGOT);
  if (own == nullptr || has_company(program)) return;
  // Still null under LD_BIND_NOW, when nothing is bound lazily anyway.
  plain_resolver = reinterpret_cast<const GotHeader*>(own->d_un.d_ptr)->resolver;
  if (plain_resolver != 0)
    stand_ins = reinterpret_cast<StandIn*>(runtime::map_memory(kMostPerLoad * sizeof(StandIn)));
}

void bind_plainly(link_map* map) {
  if (stand_ins == nullptr || used == kMostPerLoad) return;
  const Elf64_Dyn** entries = entries_of(map);
  if (entries == nullptr || is_loader(map)) return;
  for (int tag : {DT_JMPREL, DT_PLTRELSZ, DT_PLTGOT}) {
    if (entries[tag] == nullptr) return;
  }
  // ld.so fills in this one for the newer flags of that meaning too.
  if (entries[DT_BIND_NOW] != nullptr) {
    bind_at_once(entries, stand_ins[used++]);
  } else {
    bind_lazily(map, entries, stand_ins[used++]);
  }
}

void end_of_load() { used = 0; }

}  // namespace gpuaudit
