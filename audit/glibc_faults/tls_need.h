// Which of a program's start-up libraries need room in the static TLS block, and how much.
// static_tls.h says what that block is.
#pragma once

#include "policy/machine/engine.h"

namespace gpuaudit {

enum class TlsPlace : uint8_t {
  anywhere,
  // Some code reaches the library's variables at a fixed distance from the thread pointer.
  static_block,
  // The library would load either way, but hook_tls.h tells how it can then crash.
  better_static,
};

// Follows the objects of one program, in the order in which ld.so loads them. Allocates nothing.
class TlsSurvey {
 public:
  // Takes note of the next object, and returns where its TLS belongs, if it has any.
  TlsPlace add(const Object& object, const Elf& program, bool is_program);

 private:
  // Variables of other objects that are reached at a fixed distance. That puts whichever library
  // defines one of them into the static block too.
  std::array<const char*, 64> imported_{};
  size_t imported_count_ = 0;
  // Preloaded libraries come before the first one that the program links to.
  bool is_past_preloads_ = false;
};

struct TlsBlock {
  // With room to align it.
  uint64_t bytes = 0, alignment = 0;
};
TlsBlock tls_block_of(const Elf& file);

// The bytes that all the start-up libraries of a program are expected to need.
uint64_t expected_static_tls(Engine& engine, Text program);

}  // namespace gpuaudit
