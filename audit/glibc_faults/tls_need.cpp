#include "audit/glibc_faults/tls_need.h"

#include "policy/base/install.h"
#include "policy/decide/simulation.h"

namespace gpuaudit {

TlsPlace TlsSurvey::add(const Object& object, const Elf& program, bool is_program) {
  Text name = base_name(object.path);
  if (is_glibc_library(name)) return TlsPlace::anywhere;
  const Elf& elf = object.elf;
  bool has_fixed_offsets = is_program || elf.uses_static_tls();
  bool is_imported = std::any_of(imported_.begin(), imported_.begin() + imported_count_,
                                 [&](Text symbol) { return elf.definition(symbol).has_value(); });
  if (has_fixed_offsets) {
    elf.any_thread_local_import([&](Text symbol) {
      if (imported_count_ < imported_.size()) imported_[imported_count_++] = symbol.data();
      return false;
    });
  }
  // ld.so has made room for the program's own variables.
  if (is_program || name == kShimName) return TlsPlace::anywhere;
  is_past_preloads_ = is_past_preloads_ || program.needs(name);
  if (has_fixed_offsets || is_imported) return TlsPlace::static_block;
  return !is_past_preloads_ || elf.definition("malloc") ? TlsPlace::better_static
                                                        : TlsPlace::anywhere;
}

TlsBlock tls_block_of(const Elf& file) {
  // No real library comes near this, and the sum of many must fit 32 bits.
  constexpr uint64_t kLargest = 1U << 28;
  std::optional tls = file.segment(PT_TLS);
  if (!tls || tls->p_memsz > kLargest) return {};
  return {tls->p_memsz + tls->p_align, tls->p_align};
}

uint64_t expected_static_tls(Engine& engine, Text program) {
  Simulation simulation(engine, {engine.disk.map(program).object}, std::nullopt);
  const Objects& loaded = simulation.loaded;
  for (Text name : list_entries(engine.process.environment.get("LD_PRELOAD"), ": ")) {
    Decision unused;
    if (!name.empty()) simulation.open(0, name, unused);
  }
  simulation.any_edge(0, [](const Edge&) { return false; });

  TlsSurvey survey;
  uint64_t bytes = 0;
  for (const Object& object : loaded) {
    if (survey.add(object, loaded[0].elf, &object == loaded.data()) != TlsPlace::anywhere)
      bytes += tls_block_of(object.elf).bytes;
  }
  return bytes;
}

}  // namespace gpuaudit
