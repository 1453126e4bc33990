// Free lists by size. The program's malloc is out of reach: it may not be loaded yet, and it may be
// what is calling. ld.so serialises its callbacks, so there is no lock.
#include <sys/mman.h>

#include <bit>
#include <cstdint>

#include "policy/base/host.h"
#include "runtime/freestanding/runtime.h"

namespace gpuaudit::runtime {
namespace {

constexpr size_t kChunkSize = size_t{128} << 10;
constexpr size_t kLargestSmall = size_t{16} << 10;
// Each block has its size in front, and starts at a multiple of 16.
constexpr size_t kHeader = 8;

struct Mapping {
  Mapping* next;
  Mapping* previous;
  size_t size;
};

struct FreeBlock {
  FreeBlock* next;
};

struct Heap {
  Mapping* mappings;
  char* unused;
  size_t unused_size;
  FreeBlock* free_lists[24];
} heap;

size_t round_up(size_t size) {
  return size <= 256 ? (size + 15) & ~size_t{15} : std::bit_ceil(size);
}

FreeBlock*& free_list(size_t size) {
  return heap.free_lists[size <= 256 ? size / 16 : 8 + std::countr_zero(size)];
}

char* add_mapping(size_t size) {
  auto* mapping = reinterpret_cast<Mapping*>(map_memory(size));
  if (mapping == nullptr) give_up("out of memory");
  // Every session uses this much, and one call is cheaper than its faults. Old kernels decline.
  constexpr int kPopulateForWriting = 23;
  if (heap.mappings == nullptr) sys(SYS_madvise, mapping, 16 << 10, kPopulateForWriting);
  *mapping = {heap.mappings, nullptr, size};
  if (heap.mappings != nullptr) heap.mappings->previous = mapping;
  heap.mappings = mapping;
  return reinterpret_cast<char*>(mapping + 1);
}

void remove_mapping(Mapping* mapping) {
  (mapping->previous != nullptr ? mapping->previous->next : heap.mappings) = mapping->next;
  if (mapping->next != nullptr) mapping->next->previous = mapping->previous;
  sys(SYS_munmap, mapping, mapping->size);
}

char* take_block(size_t size) {
  if (size > kLargestSmall) return add_mapping(sizeof(Mapping) + size);
  if (FreeBlock* block = free_list(size)) {
    free_list(size) = block->next;
    return reinterpret_cast<char*>(block);
  }
  if (heap.unused_size < size) {
    heap.unused = add_mapping(kChunkSize);
    heap.unused_size = kChunkSize - sizeof(Mapping);
  }
  heap.unused_size -= size;
  heap.unused += size;
  return heap.unused - size;
}

void* allocate(size_t wanted) {
  if (wanted > SIZE_MAX / 4) give_up("out of memory");
  size_t size = round_up(wanted + kHeader);
  char* block = take_block(size);
  *reinterpret_cast<size_t*>(block) = size;
  return block + kHeader;
}

void deallocate(void* pointer) {
  if (pointer == nullptr) return;
  char* block = static_cast<char*>(pointer) - kHeader;
  size_t size = *reinterpret_cast<size_t*>(block);
  if (size > kLargestSmall) return remove_mapping(reinterpret_cast<Mapping*>(block) - 1);
  auto* freed = reinterpret_cast<FreeBlock*>(block);
  freed->next = free_list(size);
  free_list(size) = freed;
}

}  // namespace

char* map_memory(size_t size) {
  long address =
      sys(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return address < 0 ? nullptr : reinterpret_cast<char*>(address);
}

void release_heap() {
  while (heap.mappings != nullptr) remove_mapping(heap.mappings);
  abandon_heap();
}

void abandon_heap() { heap = {}; }

}  // namespace gpuaudit::runtime

void* operator new(size_t size) { return gpuaudit::runtime::allocate(size); }
void operator delete(void* pointer) noexcept { gpuaudit::runtime::deallocate(pointer); }
void operator delete(void* pointer, size_t /*size*/) noexcept {
  gpuaudit::runtime::deallocate(pointer);
}
