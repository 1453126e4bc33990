#include "policy/launch/launch.h"

#include "policy/base/install.h"
#include "policy/decide/decision.h"
#include "policy/decide/vendor_checks.h"
#include "policy/files/ld_cache.h"
#include "policy/files/trust.h"
#include "policy/vendors/driver.h"

namespace gpuaudit {

constexpr Text kTritonVariable = "TRITON_LIBCUDA_PATH";
constexpr Text kLinkerVariable = "LIBRARY_PATH";

String auditors_without_module(Text auditors, Text module) {
  Vector<Text> others;
  for (Text entry : list_entries(auditors)) {
    bool is_module = base_name(entry) == kModuleName ||
                     (Disk::exists(entry) && Disk::identify(entry) == Disk::identify(module));
    if (!entry.empty() && !is_module) others.push_back(entry);
  }
  return join(others, ":");
}

String auditors_with_module(Text auditors, Text module) {
  Vector<Text> entries;
  for (Text entry : list_entries(auditors)) {
    if (!entry.empty()) add_once(entries, base_name(entry) == kModuleName ? module : entry);
  }
  add_once(entries, module);
  return join(entries, ":");
}

String chosen_driver(Engine& engine, const Objects& loaded) {
  Request request{kDriverName, loaded.front(), loaded};
  // Whether a forward-compatibility driver is needed is the one question that takes other rules.
  engine.policy.load_rule_of(kDriverName);
  if (!kernel_driver(engine).empty()) {
    if (Lookup lookup(engine, request, Depth::file_only); has_compat_driver(lookup))
      engine.policy.load_all();
  }
  Decision decision = decide_at(engine, request, Depth::file_only);
  return decision.chosen() != nullptr ? decision.chosen()->path : String();
}

// The driver that ldconfig lists, if -lcuda would find it too.
static Text linkable_driver(Disk& disk) {
  for (const CacheEntry& entry : cache_entries(disk.map_data(kLdCachePath), kDriverName)) {
    if (entry.name != kDriverName) continue;
    bool is_usable =
        Disk::exists(under(parent(entry.path), "libcuda.so")) && Disk::exists("/sbin/ldconfig");
    return is_usable ? entry.path : Text();
  }
  return {};
}

bool ldconfig_leads_to(Disk& disk, Text driver) {
  std::optional listed = Disk::identify(linkable_driver(disk));
  return listed && listed == Disk::identify(driver);
}

bool ldconfig_leads_to_a_real_driver(Disk& disk) {
  // Stubs are under 100 KiB, and drivers over 10 MiB.
  constexpr uint64_t kLargerThanAnyStub = 4 << 20;
  Text driver = linkable_driver(disk);
  return !driver.empty() && Disk::size_of(driver) > kLargerThanAnyStub;
}

DriverDirectories driver_directories_in(Text library_path, Text own_link_directory) {
  Text previous;
  for (Text entry : Split(library_path, ":")) {
    // Another machine's gpuaudit may be installed elsewhere.
    bool is_ours = entry == own_link_directory || entry.ends_with("/gpuaudit/link");
    if (is_ours && !entry.empty() && !previous.empty()) {
      Text driver = is_inside(previous, entry) ? parent(previous.substr(entry.size())) : previous;
      return {driver, entry, {previous.begin(), entry.end()}};
    }
    previous = entry;
  }
  return {};
}

void remove_driver_variables(Environment& environment, Text module) {
  String list = environment.get(kLinkerVariable);
  DriverDirectories set = driver_directories_in(list, link_directory(module));
  if (set.driver.empty()) return;
  if (environment.get(kTritonVariable) == set.driver) environment.unset(kTritonVariable);
  Text head = list.view().substr(0, set.whole.data() - list.data());
  Text tail = list.view().substr(set.link.data() + set.link.size() - list.data());
  if (head.empty() && tail.empty()) return environment.unset(kLinkerVariable);
  environment.set(kLinkerVariable, head.empty() ? String(tail.substr(1))
                                                : concat(head.substr(0, head.size() - 1), tail));
}

bool has_linker_script(Disk& disk, Text module) {
  return is_trusted(disk, {under(link_directory(module), "libcuda.so"), {module}});
}

// gcc searches ENTRY/../lib or ENTRY/../lib64 too, and those even earlier.
static bool leads_to_a_c_library(Text directory) {
  return std::ranges::any_of(std::array{"/", "/../lib/", "/../lib64/"}, [&](Text way) {
    return Disk::exists(concat(directory, way, "libc.so"));
  });
}

void add_driver_variables(Disk& disk, Environment& environment, Text driver, Text module) {
  bool needs_stand_in = leads_to_a_c_library(parent(driver));
  String directory = needs_stand_in ? disk.real_path(parent(driver)) : String(parent(driver));
  String link = link_directory(module);
  if (module.empty() || contains(directory, ":") || contains(link, ":")) return;
  if (environment.get(kTritonVariable).empty()) environment.set(kTritonVariable, directory);
  String first = needs_stand_in ? concat(link, directory, "/driver") : directory;
  // Last, so that the user's own entries win.
  Text own = environment.get(kLinkerVariable);
  environment.set(kLinkerVariable, concat(own, own.empty() ? "" : ":", first, ":", link));
}

String ldconfig_lines(const DriverDirectories& directories) {
  Text kind = Text(kTriplet).starts_with("x86") ? " (libc6,x86-64) => " : " (libc6,AArch64) => ";
  return concat("\t", kDriverName, kind, under(directories.driver, kDriverName), "\n",
                "\tlibcuda.so", kind, under(directories.link, "libcuda.so"), "\n");
}

}  // namespace gpuaudit
