// The dynamic symbol table, its hash tables and symbol versions.
#include "policy/files/elf.h"

namespace gpuaudit {
namespace {

// Far beyond any real file, and small enough that a damaged one cannot stall a lookup.
constexpr size_t kMostVersions = 2048;
constexpr size_t kLongestChain = 65536;
constexpr uint16_t kHiddenVersion = 0x8000;

uint32_t word(Text table, size_t index) { return read_at<uint32_t>(table, index * 4).value_or(0); }

struct GnuHash {
  explicit GnuHash(Text bytes)
      : table(bytes),
        bucket_count(word(bytes, 0)),
        first_symbol(word(bytes, 1)),
        buckets(4 + size_t{2} * word(bytes, 2)) {
    if (buckets + bucket_count > bytes.size() / 4) bucket_count = 0;
  }

  uint32_t bucket(size_t index) const { return word(table, buckets + index); }
  // The low bit ends a chain, and so does the end of the table.
  uint32_t chain(size_t symbol) const {
    return read_at<uint32_t>(table, (buckets + bucket_count + symbol - first_symbol) * 4)
        .value_or(1);
  }

  Text table;
  size_t bucket_count, first_symbol, buckets;
};

uint32_t gnu_hash(Text name) {
  uint32_t hash = 5381;
  for (unsigned char letter : name) hash = hash * 33 + letter;
  return hash;
}

uint32_t sysv_hash(Text name) {
  uint32_t hash = 0;
  for (unsigned char letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

struct Definition {
  Text name;
  Elf64_Verdef entry;
};

bool any_definition(Text table, Text strings, Visitor<Definition> visit) {
  size_t at = 0;
  for (size_t i = 0; i < kMostVersions; i++) {
    std::optional entry = read_at<Elf64_Verdef>(table, at);
    std::optional name = entry ? read_at<Elf64_Verdaux>(table, at + entry->vd_aux) : std::nullopt;
    if (!name) break;
    if (visit({string_at(strings, name->vda_name), *entry})) return true;
    if (entry->vd_next == 0) break;
    at += entry->vd_next;
  }
  return false;
}

}  // namespace

bool Elf::any_version_need(Visitor<VersionNeed> visit) const {
  size_t budget = kMostVersions;
  for (size_t at = 0;;) {
    std::optional file = read_at<Elf64_Verneed>(version_needs_, at);
    if (!file) break;
    for (size_t aux = at + file->vn_aux;;) {
      std::optional need = read_at<Elf64_Vernaux>(version_needs_, aux);
      if (!need || budget-- == 0) return false;
      if (visit({string_at(strings_, file->vn_file), string_at(strings_, need->vna_name),
                 static_cast<uint16_t>(need->vna_other & ~kHiddenVersion),
                 (need->vna_flags & VER_FLG_WEAK) != 0})) {
        return true;
      }
      if (need->vna_next == 0) break;
      aux += need->vna_next;
    }
    if (file->vn_next == 0) break;
    at += file->vn_next;
  }
  return false;
}

bool Elf::any_version_definition(Visitor<Text> visit) const {
  return any_definition(version_definitions_, strings_,
                        [&](const Definition& definition) { return visit(definition.name); });
}

bool Elf::defines_version(Text version) const {
  return any_version_definition([&](Text name) { return name == version; });
}

// Empty for the base entry, under which unversioned symbols stand.
Text Elf::version_name(uint16_t index) const {
  Text name;
  any_definition(version_definitions_, strings_, [&](const Definition& definition) {
    if (definition.entry.vd_ndx != index) return false;
    if ((definition.entry.vd_flags & VER_FLG_BASE) == 0) name = definition.name;
    return true;
  });
  return name;
}

size_t Elf::highest_relocated_symbol() const {
  size_t highest = 0;
  for (Text table : {relocations_, plt_relocations_}) {
    for (size_t at = 0; std::optional entry = read_at<Elf64_Rela>(table, at);
         at += sizeof(*entry)) {
      highest = std::max<size_t>(highest, ELF64_R_SYM(entry->r_info));
    }
  }
  return highest;
}

// ELF does not record this number: it follows from the hash table, or, in an object that exports
// nothing, from the relocations.
size_t Elf::symbol_count() const {
  if (!sysv_hash_.empty()) return word(sysv_hash_, 1);
  GnuHash hash(gnu_hash_);
  size_t last = 0;
  for (size_t i = hash.bucket_count; i > 0 && last == 0; i--) last = hash.bucket(i - 1);
  if (last == 0 || last < hash.first_symbol) return highest_relocated_symbol() + 1;
  while ((hash.chain(last) & 1) == 0) last++;
  return last + 1;
}

bool Elf::any_import(Visitor<Import> visit) const {
  // A library's imports all come before its hashed symbols, which spares reading those. A
  // program's may stand among them, and a table that hashes nothing says 1.
  size_t unhashed = word(gnu_hash_, 1);
  size_t count = !soname_.empty() && unhashed > 1 ? unhashed : symbol_count();
  for (size_t i = 1; i < count; i++) {
    std::optional symbol = read_at<Elf64_Sym>(symbols_, i * sizeof(Elf64_Sym));
    if (!symbol) break;
    if (symbol->st_shndx != SHN_UNDEF || symbol->st_name == 0) continue;
    uint16_t index = read_at<uint16_t>(version_indices_, i * 2).value_or(0) & ~kHiddenVersion;
    if (visit({string_at(strings_, symbol->st_name), index,
               ELF64_ST_BIND(symbol->st_info) == STB_WEAK})) {
      return true;
    }
  }
  return false;
}

bool Elf::imports(Text symbol) const {
  return any_import([&](const Import& import) { return import.name == symbol; });
}

static bool is_export(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
}

bool Elf::any_export(Visitor<Text> visit) const {
  for (size_t i = 1, count = symbol_count(); i < count; i++) {
    std::optional symbol = read_at<Elf64_Sym>(symbols_, i * sizeof(Elf64_Sym));
    if (!symbol) break;
    if (is_export(*symbol) && visit(string_at(strings_, symbol->st_name))) return true;
  }
  return false;
}

std::optional<Elf64_Sym> Elf::accept(size_t index, Text symbol, Text version) const {
  std::optional entry = read_at<Elf64_Sym>(symbols_, index * sizeof(Elf64_Sym));
  if (!entry || !is_export(*entry) || string_at(strings_, entry->st_name) != symbol) return {};
  uint16_t tag = read_at<uint16_t>(version_indices_, index * 2).value_or(0);
  bool hidden = (tag & kHiddenVersion) != 0;
  Text defined = version.empty() ? Text() : version_name(tag & ~kHiddenVersion);
  return (defined.empty() ? !hidden : defined == version) ? entry : std::nullopt;
}

std::optional<Elf64_Sym> Elf::definition(Text symbol, Text version) const {
  if (GnuHash table(gnu_hash_); table.bucket_count > 0) {
    uint32_t hash = gnu_hash(symbol);
    size_t index = table.bucket(hash % table.bucket_count);
    if (index == 0 || index < table.first_symbol) return {};
    for (size_t end = index + kLongestChain; index < end; index++) {
      uint32_t chain = table.chain(index);
      if ((chain | 1) == (hash | 1)) {
        if (std::optional found = accept(index, symbol, version)) return found;
      }
      if ((chain & 1) != 0) break;
    }
  } else if (size_t buckets = word(sysv_hash_, 0)) {
    size_t index = word(sysv_hash_, 2 + sysv_hash(symbol) % buckets);
    for (size_t step = 0; index != 0 && step < kLongestChain; step++) {
      if (std::optional found = accept(index, symbol, version)) return found;
      index = word(sysv_hash_, 2 + buckets + index);
    }
  }
  return {};
}

}  // namespace gpuaudit
