// The engine's ELF and ld.so.cache readers against libelf and ldconfig.
#include "policy/files/elf.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <unistd.h>

#include <set>

#include "policy/files/disk.h"
#include "policy/files/ld_cache.h"
#include "tests/support/machine.h"

namespace {

using gpuaudit::Text;
using test::Words;

struct Facts {
  std::string soname, search_path;
  Words needed, version_needs, version_definitions, imports, exports;
  bool operator==(const Facts&) const = default;
};

void read_versions(Elf* elf, const GElf_Shdr& header, Elf_Data* data, Facts& facts) {
  auto string = [&](size_t offset) { return std::string(elf_strptr(elf, header.sh_link, offset)); };
  for (int i = 0, at = 0; i < static_cast<int>(header.sh_info); i++) {
    if (header.sh_type == SHT_GNU_verdef) {
      GElf_Verdef entry;
      GElf_Verdaux name;
      gelf_getverdef(data, at, &entry);
      facts.version_definitions.push_back(
          string(gelf_getverdaux(data, at + static_cast<int>(entry.vd_aux), &name)->vda_name));
      at += static_cast<int>(entry.vd_next);
      continue;
    }
    GElf_Verneed file;
    GElf_Vernaux need;
    gelf_getverneed(data, at, &file);
    for (int j = 0, aux = at + static_cast<int>(file.vn_aux); j < file.vn_cnt;
         j++, aux += static_cast<int>(need.vna_next)) {
      facts.version_needs.push_back(string(file.vn_file) + " " +
                                    string(gelf_getvernaux(data, aux, &need)->vna_name));
    }
    at += static_cast<int>(file.vn_next);
  }
}

// By section headers, which the engine does not use.
Facts by_libelf(const std::string& path) {
  elf_version(EV_CURRENT);
  int descriptor = open(path.c_str(), O_RDONLY);
  Elf* elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  Facts facts;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    gelf_getshdr(section, &header);
    auto data = [&] { return elf_getdata(section, nullptr); };
    auto string = [&](size_t offset) {
      return std::string(elf_strptr(elf, header.sh_link, offset));
    };
    if (header.sh_type == SHT_GNU_verdef || header.sh_type == SHT_GNU_verneed)
      read_versions(elf, header, data(), facts);
    GElf_Dyn entry;
    for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data(), i, &entry) != nullptr &&
                    entry.d_tag != DT_NULL;
         i++) {
      if (entry.d_tag == DT_NEEDED) facts.needed.push_back(string(entry.d_un.d_val));
      if (entry.d_tag == DT_SONAME) facts.soname = string(entry.d_un.d_val);
      if (entry.d_tag == DT_RUNPATH || (entry.d_tag == DT_RPATH && facts.search_path.empty()))
        facts.search_path = string(entry.d_un.d_val);
    }
    GElf_Sym symbol;
    for (int i = 1; header.sh_type == SHT_DYNSYM && gelf_getsym(data(), i, &symbol) != nullptr;
         i++) {
      if (symbol.st_name == 0 || GELF_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
      (symbol.st_shndx == SHN_UNDEF ? facts.imports : facts.exports)
          .push_back(string(symbol.st_name));
    }
  }
  elf_end(elf);
  close(descriptor);
  return facts;
}

Facts by_engine(const gpuaudit::Elf& elf) {
  Facts facts;
  facts.soname = elf.soname();
  facts.search_path = elf.has_runpath() ? elf.runpath() : elf.rpath();
  auto add = [](Words& words, Text word) {
    words.emplace_back(word);
    return false;
  };
  elf.any_needed([&](Text name) { return add(facts.needed, name); });
  elf.any_version_definition([&](Text name) { return add(facts.version_definitions, name); });
  elf.any_version_need([&](const auto& need) {
    return add(facts.version_needs, gpuaudit::concat(need.file, " ", need.version));
  });
  elf.any_import([&](const auto& import) { return add(facts.imports, import.name); });
  elf.any_export([&](Text name) { return add(facts.exports, name); });
  return facts;
}

// Name and path, for this architecture.
std::vector<std::pair<std::string, std::string>> by_ldconfig() {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const std::string& line : test::split(test::must({"/sbin/ldconfig", "-p"}), '\n')) {
    if (!gpuaudit::contains(line, "(libc6,x86-64") && !gpuaudit::contains(line, "(libc6,AArch64"))
      continue;
    entries.emplace_back(gpuaudit::trim(gpuaudit::before(line, " (")),
                         gpuaudit::after(line, " => "));
  }
  return entries;
}

TEST(ElfReader, AgreesWithLibelfOnEveryLibraryInTheCache) {
  std::set<test::fs::path> files;
  for (const auto& [name, path] : by_ldconfig()) {
    if (test::fs::exists(path)) files.insert(test::fs::canonical(path));
  }
  ASSERT_GT(files.size(), 20U);
  gpuaudit::Disk disk;
  for (const std::string path : files) {
    const gpuaudit::Elf& elf = disk.map(path).elf();
    Facts expected = by_libelf(path);
    ASSERT_EQ(elf.problem(), gpuaudit::ElfProblem::none) << path;
    ASSERT_TRUE(by_engine(elf) == expected) << path;
    for (size_t i = 0; i < expected.exports.size(); i += 1 + expected.exports.size() / 50) {
      auto defined_in = [&](Text version) {
        return elf.definition(expected.exports[i], version).has_value();
      };
      ASSERT_TRUE(defined_in("") || elf.any_version_definition(defined_in))
          << expected.exports[i] << " in " << path;
    }
    ASSERT_FALSE(elf.definition("no_such_symbol"));
    disk.release();
  }
  RecordProperty("libraries", static_cast<int>(files.size()));
}

TEST(ElfReader, SeesInMemoryWhatIsInTheFile) {
  link_map* map = nullptr;
  dlinfo(dlopen("libm.so.6", RTLD_NOW), RTLD_DI_LINKMAP, &map);
  EXPECT_TRUE(by_engine(gpuaudit::Elf::from_memory(map->l_addr, map->l_ld)) ==
              by_libelf(map->l_name));
}

TEST(ElfReader, TellsVersionsOfASymbolApartInEitherHashTable) {
  for (const char* style : {"-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv"}) {
    std::string bytes = test::read_file(test::build_library(
        {TEST_CC}, test::Lib("libx.so").exports({"f@V1", "plain"}).flag(style)));
    gpuaudit::Elf elf = gpuaudit::Elf::from_file(bytes);
    EXPECT_TRUE(elf.definition("f") && elf.definition("f", "V1") && elf.definition("plain", "V2"));
    EXPECT_FALSE(elf.definition("f", "V2"));
  }
}

TEST(ElfReader, FindsTheImportsOfALibraryThatExportsNothing) {
  std::string bytes = test::read_file(
      test::build_library({TEST_CC}, test::Lib("libx.so").needs("liby.so", {"f", "g"})));
  EXPECT_THAT(by_engine(gpuaudit::Elf::from_file(bytes)).imports,
              testing::UnorderedElementsAre("f", "g"));
}

TEST(ElfReader, RejectsEveryTruncationThatLosesASegment) {
  std::string bytes =
      test::read_file(test::build_library({TEST_CC}, test::Lib("libx.so").exports({"f@V1"})));
  Elf64_Phdr dynamic = gpuaudit::Elf::from_file(bytes).segment(PT_DYNAMIC).value();
  for (size_t size = 0; size < dynamic.p_offset + dynamic.p_filesz; size += 7) {
    std::vector<char> part(bytes.data(), bytes.data() + size);
    ASSERT_FALSE(gpuaudit::Elf::from_file({part.data(), size}).is_shared_object()) << size;
  }
}

TEST(LdCache, FindsEveryEntryThatLdconfigLists) {
  std::string cache = test::read_file("/etc/ld.so.cache");
  auto entries = by_ldconfig();
  EXPECT_EQ(gpuaudit::cache_entries(cache, "").size(), entries.size());
  for (const auto& [name, path] : entries) {
    auto found = gpuaudit::cache_entries(cache, name);
    ASSERT_NE(std::ranges::find(found, path, &gpuaudit::CacheEntry::path), found.end()) << name;
  }
}

TEST(Module, NeedsNothingAndExportsOnlyTheAuditInterface) {
  Facts module = by_libelf(test::kBuild / "libgpuaudit.so");
  EXPECT_THAT(module.needed, testing::IsEmpty());
  EXPECT_THAT(module.imports, testing::IsEmpty());
  EXPECT_THAT(module.exports, testing::AllOf(testing::Contains("la_objsearch"),
                                             testing::Each(testing::StartsWith("la_"))));
}

TEST(Shim, NeedsOnlyWhatEveryLoaderHas) {
  Facts shim = by_libelf(test::kBuild / "libgpuaudit_shim.so");
  EXPECT_THAT(shim.needed, testing::IsEmpty());
  EXPECT_THAT(shim.version_needs, testing::IsEmpty());
  EXPECT_THAT(shim.imports, testing::ElementsAre("_r_debug"));
}

}  // namespace
