// The shim gets into a process in two ways. The module's relaunch preloads it, to answer
// `ldconfig -p`. Or a launcher that can set only LD_PRELOAD does, and it hands over to the module.
#include "policy/base/install.h"
#include "policy/files/trust.h"
#include "policy/launch/launch.h"
#include "runtime/freestanding/runtime.h"
#include "runtime/link_maps.h"
#include "runtime/relaunch.h"
#include "runtime/start.h"
#include "shim/shim.h"

namespace gpuaudit {

constinit const char* extra_ldconfig_lines = nullptr;

const link_map* own_map() {
  const link_map* map = _r_debug.r_map;
  while (map != nullptr && map->l_ld != _DYNAMIC) map = map->l_next;
  return map;
}

static String shims_own_path(Disk& disk) {
  return disk.follow(under(current_directory(), name_of(own_map())));
}

String module_beside_shim(Disk& disk) { return under(parent(shims_own_path(disk)), kModuleName); }

namespace {

// The shim leaves LD_PRELOAD for good: children get the module, and a sanitizer would refuse it.
void hand_over(Disk& disk, Environment environment, Text module) {
  Vector<Text> preloads = list_entries(environment.get("LD_PRELOAD"), ": ");
  Vector<Text> auditors = list_entries(environment.get("LD_AUDIT"));
  auto is_shim = [](Text entry) {
    return base_name(entry) == kShimName || entry == name_of(own_map());
  };
  auto is_module = [](Text entry) { return base_name(entry) == kModuleName; };
  if (std::ranges::none_of(preloads, is_shim) || std::ranges::any_of(auditors, is_module) ||
      why_not_auditable(module) || !is_trusted(disk, {module, {shims_own_path(disk)}})) {
    return;
  }
  preloads.erase(std::remove_if(preloads.begin(), preloads.end(), is_shim), preloads.end());
  auditors.push_back(module);
  String preload = join(preloads, ":"), audit = join(auditors, ":");
  environment.set("LD_AUDIT", audit);
  environment.set("LD_PRELOAD", preload);
  if (preload.empty()) environment.unset("LD_PRELOAD");
  relaunch(disk, environment, {}, {});
}

void prepare() {
  Disk disk;
  Environment environment(start.environment);
  String module = module_beside_shim(disk);
  hand_over(disk, environment, module);
  String link = link_directory(module);
  DriverDirectories set = driver_directories_in(environment.get("LIBRARY_PATH"), link);
  // Made now and never freed, since nothing may allocate after a vfork.
  if (!set.driver.empty()) extra_ldconfig_lines = (new String(ldconfig_lines(set)))->c_str();
}

// Python also opens it with dlopen, in a program that is far too far along to be started again.
// Only a preload comes before libc.
bool is_preloaded_shim() {
  for (const link_map* map = own_map(); map != nullptr; map = map->l_next) {
    if (elf_of(map).soname() == "libc.so.6") return true;
  }
  return false;
}

// The shim is linked to run this before any other library's constructor.
[[gnu::constructor]] void begin(int /*count*/, char** arguments, char** environment) {
  if (!is_preloaded_shim()) return;
  find_start(arguments, environment);
  const uint64_t* secure = start.auxiliary_value(AT_SECURE);
  if (secure == nullptr || *secure == 0) runtime::run_apart([] { prepare(); }, runtime::Stack::own);
}

}  // namespace
}  // namespace gpuaudit
