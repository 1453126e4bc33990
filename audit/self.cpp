#include "audit/self.h"

#include "policy/base/install.h"
#include "runtime/freestanding/runtime.h"
#include "runtime/start.h"

namespace gpuaudit {
namespace {

// Two instances share nothing but the environment. So the first points LD_AUDIT at a copy in its
// own memory, with this in front, and children see the same text.
constexpr Text kClaim = "gpuaudit";
constexpr Text kPrefix = "LD_AUDIT=";

bool is_claimed(const char* entry) {
  // The kernel's strings lie above the array that points at them.
  bool is_original =
      reinterpret_cast<uintptr_t>(entry) > reinterpret_cast<uintptr_t>(start.environment);
  return !is_original && reinterpret_cast<uintptr_t>(entry) % 4096 >= kClaim.size() &&
         Text(entry - kClaim.size(), kClaim.size()) == kClaim;
}

bool is_relative_module(Text entry) {
  return !is_absolute(entry) && !entry.starts_with('$') && entry != base_name(entry) &&
         base_name(entry) == kModuleName;
}

String mapped_path(Disk& disk) {
  auto here = reinterpret_cast<uintptr_t>(&mapped_path);
  auto hexadecimal = [](Text digits) { return leading_number<uintptr_t>(digits, 16); };
  TextFile maps = disk.read("/proc/self/maps");
  for (Text line : Split(maps.text, "\n")) {
    Text range = before(line, " ");
    if (hexadecimal(before(range, "-")) <= here && here < hexadecimal(after(range, "-"))) {
      return concat("/", after(line, " /"));
    }
  }
  return {};
}

}  // namespace

bool claim_process() {
  char** variable = start.find_variable("LD_AUDIT");
  if (variable == nullptr) return true;
  if (is_claimed(*variable)) return false;
  Text list = *variable + kPrefix.size();
  if (list.find(':') == Text::npos && !is_relative_module(list)) return true;

  constexpr size_t kRoom = 8192;
  char* copy = runtime::map_memory(kRoom);
  if (copy == nullptr) return true;
  char directory[4096];
  size_t size = 0;
  auto append = [&](Text text) {
    if (size + text.size() < kRoom) std::memcpy(copy + size, text.data(), text.size());
    size += text.size();
  };
  append(kClaim);
  append(kPrefix);
  for (Text entry : Split(list, ":")) {
    if (entry.data() != list.data()) append(":");
    if (is_relative_module(entry) && sys(SYS_getcwd, directory, sizeof directory) > 0 &&
        directory[0] == '/' && Text(directory).find_first_of(":$") == Text::npos &&
        Text(directory).size() + entry.size() < kLongestAuditEntry) {
      append(directory);
      append("/");
    }
    append(entry);
  }
  if (size < kRoom) *variable = copy + kClaim.size();
  return true;
}

String own_path(Disk& disk, const Process& process) {
  Text list = process.environment.get("LD_AUDIT");
  if (is_absolute(list) && list.find_first_of(":$") == Text::npos) return disk.follow(list);
  if (String path = mapped_path(disk); !path.empty()) return path;
  for (Text entry : Split(list, ":")) {
    if (is_absolute(entry) && base_name(entry) == kModuleName && Disk::exists(entry))
      return disk.follow(entry);
  }
  return {};
}

}  // namespace gpuaudit
