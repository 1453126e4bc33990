// The few functions of libc that the compiler and the header-only libraries call. This file is
// built so that the compiler does not turn these loops back into calls of themselves.
#include <cstddef>
#include <cstdint>

namespace {

using Byte = unsigned char;
using Word [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;

constexpr uint64_t kLowBits = 0x0101010101010101;

// The lowest bit that is set marks the first zero byte.
uint64_t zero_bytes(uint64_t word) { return (word - kLowBits) & ~word & (kLowBits << 7); }

}  // namespace

extern "C" {

void* memmove(void* target, const void* source, size_t size) {
  auto* to = static_cast<Byte*>(target);
  const auto* from = static_cast<const Byte*>(source);
  if (reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from) < size) {
    while (size-- > 0) to[size] = from[size];
  } else if (size < 8) {
    while (size-- > 0) *to++ = *from++;
  } else {
    // The last word overlaps the one before it, and is read before anything can overwrite it.
    uint64_t last = *reinterpret_cast<const Word*>(from + size - 8);
    for (size_t at = 0; at + 8 < size; at += 8)
      *reinterpret_cast<Word*>(to + at) = *reinterpret_cast<const Word*>(from + at);
    *reinterpret_cast<Word*>(to + size - 8) = last;
  }
  return target;
}

void* memcpy(void* target, const void* source, size_t size) {
  return memmove(target, source, size);
}

void* memset(void* target, int value, size_t size) {
  auto* to = static_cast<Byte*>(target);
  for (; size >= 8; size -= 8, to += 8)
    *reinterpret_cast<Word*>(to) = kLowBits * static_cast<Byte>(value);
  while (size-- > 0) *to++ = static_cast<Byte>(value);
  return target;
}

int memcmp(const void* first, const void* second, size_t size) {
  const auto* a = static_cast<const Byte*>(first);
  const auto* b = static_cast<const Byte*>(second);
  for (; size >= 8 && *reinterpret_cast<const Word*>(a) == *reinterpret_cast<const Word*>(b);
       size -= 8) {
    a += 8;
    b += 8;
  }
  for (; size > 0; size--, a++, b++) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

// Tables of loaded objects are searched with a size that overstates them, so a read must never
// cross into a page beyond the match. An aligned word cannot, even if it begins before `start`.
void* memchr(const void* start, int value, size_t size) {
  if (size == 0) return nullptr;
  auto first = reinterpret_cast<uintptr_t>(start);
  uint64_t pattern = kLowBits * static_cast<Byte>(value);
  uint64_t before_start = (uint64_t{1} << (first % 8 * 8)) - 1;
  for (uintptr_t at = first - first % 8;; at += 8, before_start = 0) {
    uint64_t word = (*reinterpret_cast<const Word*>(at) ^ pattern) | before_start;
    uintptr_t reach = at + 8 - first;
    // The bytes after the end may never have been written, and valgrind would report their use.
    if (reach > size) word |= ~uint64_t{0} << (8 - (reach - size)) * 8;
    if (uint64_t zeros = zero_bytes(word))
      return reinterpret_cast<void*>(at + __builtin_ctzll(zeros) / 8);
    if (reach >= size) return nullptr;
  }
}

size_t strlen(const char* text) {
  return static_cast<const char*>(memchr(text, 0, SIZE_MAX)) - text;
}

}  // extern "C"
