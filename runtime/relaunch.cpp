#include "runtime/relaunch.h"

#include <sys/prctl.h>

#include "policy/base/install.h"
#include "policy/base/version.h"
#include "runtime/start.h"

namespace gpuaudit {

constinit Relaunch relaunched;

namespace {

// GPUAUDIT_RELAUNCH=SHIM.STATIC_TLS.DRIVER:AT_EXECFN
constexpr Text kMarker = "GPUAUDIT_RELAUNCH";
constexpr Text kName = "GPUAUDIT_RELAUNCH_NAME";
constexpr Text kPadding = "GPUAUDIT_RELAUNCH_PADDING";
// In front of a variable that a temporary one stands in for.
constexpr Text kSaved = "GPUAUDIT_SAVED_";

constexpr Text kTunable = "glibc.rtld.optional_static_tls=";
constexpr uint32_t kUsualOptionalTls = 512;

bool saw_marker = false;

bool is_temporary(Text entry) {
  return entry.starts_with(kMarker) ||
         (relaunched.preload_shim && entry.starts_with("LD_PRELOAD=")) ||
         (relaunched.static_tls != 0 && entry.starts_with("GLIBC_TUNABLES="));
}

// valgrind would lose the program at the exec, and ldd is only listing.
bool may_relaunch(const Environment& environment) {
  return !environment.find("LD_TRACE_LOADED_OBJECTS") &&
         !contains(environment.get("LD_PRELOAD"), "vgpreload");
}

// Under an emulator the link itself leads to the emulator, and executing it renames the process
// "exe". So it serves only for a program that has no path: one in a memfd, or since deleted.
void execute_again(Disk& disk, Environment& environment) {
  constexpr Text kSelf = "/proc/self/exe";
  String executable = kernel_executable(disk);
  if (executable.view().ends_with(" (deleted)")) executable = kSelf;
  if (executable.empty() || Disk::identify(executable) != Disk::identify(kSelf)) return;
  // ld.so has removed its own options from the arguments.
  Vector<String> whole =
      start.is_loader_run_directly() ? kernel_command_line(disk) : Vector<String>();
  if (start.is_loader_run_directly() && whole.empty()) return;
  sys(SYS_execve, executable.c_str(), whole.empty() ? start.arguments : c_strings(whole).data(),
      c_strings(environment.entries).data());
}

}  // namespace

uint32_t optional_static_tls(const Environment& environment) {
  uint32_t bytes = kUsualOptionalTls;
  for (Text tunable : Split(environment.get("GLIBC_TUNABLES"), ":")) {
    if (tunable.starts_with(kTunable)) bytes = leading_number(after(tunable, "=")).value_or(bytes);
  }
  return bytes;
}

void hide_relaunch() {
  char** marker = start.find_variable(kMarker);
  if (marker == nullptr) return;
  saw_marker = true;
  char* value = *marker + kMarker.size() + 1;
  Version state = Version::parse(value);
  relaunched = {state.fields[0] != 0, state.fields[1], state.fields[2] != 0};
  uint64_t* launched_as = start.auxiliary_value(AT_EXECFN);
  if (size_t colon = Text(value).find(':'); launched_as != nullptr && colon != Text::npos) {
    *launched_as = reinterpret_cast<uintptr_t>(value + colon + 1);
  }
  if (char** name = start.find_variable(kName))
    sys(SYS_prctl, PR_SET_NAME, *name + kName.size() + 1);

  char** kept = start.environment;
  char** entry = start.environment;
  for (; *entry != nullptr; entry++) {
    if (!is_temporary(*entry))
      *kept++ = *entry + (Text(*entry).starts_with(kSaved) ? kSaved.size() : 0);
  }
  // Go and others find the auxiliary vector by walking past the environment's end, so the freed
  // slots become entries of it that mean nothing.
  *kept++ = nullptr;
  for (; kept <= entry; kept++)
    *kept = (entry - kept) % 2 == 1 ? reinterpret_cast<char*>(AT_IGNORE) : nullptr;
}

void relaunch(Disk& disk, Environment environment, const Relaunch& wanted, Text shim) {
  if (!may_relaunch(environment)) return;
  size_t visible = environment.entries.size();
  auto set_for_loader = [&](Text name, const String& value) {
    for (String& entry : environment.entries) {
      if (before(entry, "=") == name) entry = concat(kSaved, entry);
    }
    environment.set(name, value);
  };
  if (wanted.preload_shim) {
    // Last, because a sanitizer's runtime insists on being first.
    Text others = environment.get("LD_PRELOAD");
    set_for_loader("LD_PRELOAD", concat(others, others.empty() ? "" : ":", shim));
  }
  if (wanted.static_tls != 0) {
    Text others = environment.get("GLIBC_TUNABLES");
    uint64_t bytes = uint64_t{optional_static_tls(environment)} + wanted.static_tls;
    set_for_loader("GLIBC_TUNABLES",
                   concat(others, others.empty() ? "" : ":", kTunable, decimal(bytes)));
  }
  char name[16] = {};
  sys(SYS_prctl, PR_GET_NAME, name);
  environment.set(kName, name);
  environment.set(kMarker,
                  format(FMT_COMPILE("{}.{}.{}:{}"), int{wanted.preload_shim}, wanted.static_tls,
                         int{wanted.driver_is_set}, start.launched_as()));
  // Entries of the auxiliary vector take two slots each.
  if ((environment.entries.size() - visible) % 2 == 1) environment.set(kPadding, "");

  // A marker that the kernel passed and this instance never saw was taken by another copy of the
  // module. Relaunching from here would never end.
  if (!saw_marker && contains(disk.read("/proc/self/environ").text, concat(kMarker, "="))) return;
  execute_again(disk, environment);
}

void relaunch_plainly(Disk& disk, Environment environment) {
  if (may_relaunch(environment)) execute_again(disk, environment);
}

String shim_path(Text module) {
  String path = under(parent(module), kShimName);
  bool can_be_listed = path.view().find_first_of(": ") == Text::npos && !has_loader_token(path);
  return !module.empty() && can_be_listed && Disk::exists(path) ? path : String();
}

}  // namespace gpuaudit
