#include "runtime/relaunch.h"

#include <sys/prctl.h>

#include "policy/base/install.h"
#include "policy/base/version.h"
#include "policy/files/trust.h"
#include "policy/machine/python.h"
#include "runtime/start.h"
#include "runtime/tunables.h"

namespace gpuaudit {

constinit Relaunch relaunched;

namespace {

// cli/pth_hook.py sets these four too.
constexpr Text kMarker = "GPUAUDIT_RELAUNCH";
constexpr Text kName = "GPUAUDIT_RELAUNCH_NAME";
constexpr Text kAddressee = "GPUAUDIT_RELAUNCH_FOR";
constexpr Text kPadding = "GPUAUDIT_RELAUNCH_PADDING";
// In front of a variable of the user's that a temporary one stands in for.
constexpr Text kSaved = "GPUAUDIT_SAVED_";

bool saw_marker = false;

// The first `gpuaudit enable` wrote a hook that does not say which process it means. It restarts
// only Python, and puts its three variables last.
bool is_marker_of_an_old_hook(char* const* marker) {
  return marker != start.environment && Text(marker[-1]) == "GPUAUDIT_RESTARTED=1" &&
         marker[1] != nullptr && marker[2] == nullptr &&
         is_python_name(base_name(start.launched_as()));
}

bool is_for_this_process(char* const* marker) {
  char** variable = start.find_variable(kAddressee);
  if (variable == nullptr) return is_marker_of_an_old_hook(marker);
  Text addressee = after(*variable, "=");
  // Another container has the same process ids, so the program counts too. When ld.so is run as a
  // command, it changes AT_EXECFN.
  return leading_number(addressee) == static_cast<uint32_t>(sys(SYS_getpid)) &&
         (after(addressee, ":") == start.launched_as() || start.is_loader_run_directly());
}

bool is_for_the_loader(Text entry) {
  return (relaunched.preload_shim && entry.starts_with("LD_PRELOAD=")) ||
         (relaunched.static_tls != 0 && entry.starts_with("GLIBC_TUNABLES="));
}

// ld.so has the variable's value by now. With another name, it does no harm to whoever copies
// /proc/PID/environ, which shows this very memory. `last` is the entry after the temporary ones.
void rename_spent_variable(char* entry, char* last) {
  Text text = entry, name = before(text, "=");
  // Older loaders put a copy of GLIBC_TUNABLES into the list, and leave the original where it was.
  if (name == "GLIBC_TUNABLES") entry = last - text.size() - 1;
  if (Text(entry).starts_with(name)) Text("GPUAUDIT_SPENT").copy(entry, name.size());
}

// Splits the entry in two, so that /proc/PID/environ shows the user's variable too.
char* restore_saved_variable(char* entry) {
  constexpr char kFiller[kSaved.size()] = "GPUAUDIT_USED=";
  std::memcpy(entry, kFiller, sizeof kFiller);
  return entry + kSaved.size();
}

// The path to execute; empty if there is none. Under an emulator /proc/self/exe itself leads to the
// emulator, and executing it renames the process "exe". So the link serves only for a program that
// has no path: one in a memfd, or one that has been deleted.
String own_program(Disk& disk) {
  constexpr Text kSelf = "/proc/self/exe";
  String path = kernel_executable(disk);
  if (path.view().ends_with(" (deleted)")) return kSelf;
  return Disk::identify(path) == Disk::identify(kSelf) ? path : String();
}

void execute_again(Disk& disk, const String& program, Environment& environment) {
  // When ld.so is run as a command, it has removed its own options from the arguments.
  Vector<String> whole =
      start.is_loader_run_directly() ? kernel_command_line(disk) : Vector<String>();
  if (program.empty() || (start.is_loader_run_directly() && whole.empty())) return;
  sys(SYS_execve, program.c_str(), whole.empty() ? start.arguments : c_strings(whole).data(),
      c_strings(environment.entries).data());
}

}  // namespace

bool is_under_valgrind(const Environment& environment) {
  return contains(environment.get("LD_PRELOAD"), "vgpreload");
}

bool may_relaunch(const Environment& environment) {
  return !environment.find("LD_TRACE_LOADED_OBJECTS") && !is_under_valgrind(environment);
}

bool was_relaunched() { return saw_marker; }

void hide_relaunch() {
  char** marker = start.find_variable(kMarker);
  char** name = marker != nullptr ? start.find_variable(kName) : nullptr;
  if (name == nullptr || !is_for_this_process(marker)) return;
  saw_marker = true;
  char* value = *marker + kMarker.size() + 1;
  Version state = Version::parse(value);
  relaunched = {state.fields[0] != 0, state.fields[1], state.fields[2] != 0};
  uint64_t* launched_as = start.auxiliary_value(AT_EXECFN);
  if (size_t colon = Text(value).find(':'); launched_as != nullptr && colon != Text::npos) {
    *launched_as = reinterpret_cast<uintptr_t>(value + colon + 1);
  }
  char* name_entry = *name;
  sys(SYS_prctl, PR_SET_NAME, name_entry + kName.size() + 1);

  char** kept = start.environment;
  char** entry = start.environment;
  for (; *entry != nullptr; entry++) {
    Text text = *entry;
    if (is_for_the_loader(text)) {
      rename_spent_variable(*entry, name_entry);
    } else if (text.starts_with(kSaved) && is_for_the_loader(text.substr(kSaved.size()))) {
      *kept++ = restore_saved_variable(*entry);
    } else if (!text.starts_with(kMarker)) {
      *kept++ = *entry;
    }
  }
  // Go and others find the auxiliary vector by walking past the environment's end, so the freed
  // slots become entries of it that mean nothing.
  *kept++ = nullptr;
  for (; kept <= entry; kept++)
    *kept = (entry - kept) % 2 == 1 ? reinterpret_cast<char*>(AT_IGNORE) : nullptr;
}

void relaunch(Disk& disk, Environment environment, const Relaunch& wanted, Text shim) {
  if (!may_relaunch(environment)) return;
  // Any that are here were meant for another process.
  Vector<String>& entries = environment.entries;
  auto is_stale = [](Text entry) {
    return entry.starts_with(kMarker) || entry.starts_with(kSaved);
  };
  entries.erase(std::remove_if(entries.begin(), entries.end(), is_stale), entries.end());
  size_t visible = entries.size();

  auto set_for_loader = [&](Text name, const String& value) {
    for (String& entry : entries) {
      if (before(entry, "=") == name) entry = concat(kSaved, entry);
    }
    environment.set(name, value);
  };
  if (wanted.preload_shim) {
    // Last, because a sanitizer's runtime insists on being first.
    Text others = environment.get("LD_PRELOAD");
    set_for_loader("LD_PRELOAD", concat(others, others.empty() ? "" : ":", shim));
  }
  if (wanted.static_tls != 0)
    set_for_loader("GLIBC_TUNABLES", tunables_with_more_tls(disk, environment, wanted.static_tls));
  char name[16] = {};
  sys(SYS_prctl, PR_GET_NAME, name);
  environment.set(kName, name);
  environment.set(kMarker,
                  format(FMT_COMPILE("{}.{}.{}:{}"), int{wanted.preload_shim}, wanted.static_tls,
                         int{wanted.driver_is_set}, start.launched_as()));
  String program = own_program(disk);
  String addressee = format(FMT_COMPILE("{}:{}"), sys(SYS_getpid), program.view());
  environment.set(kAddressee, addressee);
  // Entries of the auxiliary vector take two slots each.
  if ((entries.size() - visible) % 2 == 1) environment.set(kPadding, "");

  // If the kernel passed this process a marker that this instance never saw, another copy of the
  // module took it. Relaunching from here would then never end.
  String own_marker = concat(kAddressee, "=", addressee, Text("\0", 1));
  if (!saw_marker && contains(disk.read("/proc/self/environ").text, own_marker)) return;
  execute_again(disk, program, environment);
}

void relaunch_plainly(Disk& disk, Environment environment) {
  if (may_relaunch(environment)) execute_again(disk, own_program(disk), environment);
}

String shim_path(Disk& disk, Text module) {
  String path = under(parent(module), kShimName);
  bool can_be_listed = path.view().find_first_of(": ") == Text::npos && !has_loader_token(path);
  return can_be_listed && is_trusted(disk, {path, {module}}) ? path : String();
}

}  // namespace gpuaudit
