#include "policy/files/trust.h"

#include <sys/stat.h>

#include "policy/base/paths.h"

namespace gpuaudit {
namespace {

// In a user namespace, as in a container without root, every other user has this id. So has the
// machine's real root.
constexpr uint32_t kUnknownId = 65534;

// "/a/b" gives "/", "/a" and "/a/b".
Vector<Text> steps_to(Text path) {
  Vector<Text> steps{"/"};
  for (Text name : Split(path, "/")) {
    if (!name.empty()) steps.emplace_back(path.data(), name.data() + name.size());
  }
  return steps;
}

bool leads_to(Text step, Text path) {
  return !path.empty() && (step == "/" || step == path || is_inside(path, step));
}

// In a sticky directory, such as /tmp, everybody may add names but change only their own.
bool lets_replace(const Permissions& file, uint32_t write_bit) {
  return (file.mode & write_bit) != 0 &&
         (S_ISREG(file.mode) || (S_ISDIR(file.mode) && (file.mode & S_ISVTX) == 0));
}

class TrustedParties {
 public:
  void add_owners_of(Disk& disk, Text code) {
    for (Text step : steps_to(code)) {
      const Permissions& file = disk.permissions(step);
      if (!file.exists()) break;
      add_user(file.user);
      if (lets_replace(file, S_IWGRP)) add_once(teams_, file.group);
    }
    has_unknown_code_ |= disk.permissions(code).user == kUnknownId;
  }

  void add_user(uint32_t user) { add_once(users_, user); }

  // Whether a trusted party has put an entry with this owner into this directory.
  bool has_put(uint32_t owner, const Permissions& directory, bool is_named) const {
    if (owner != kUnknownId && has(users_, owner)) return true;
    if ((directory.mode & S_IWOTH) != 0) return false;
    if ((directory.mode & S_IWGRP) != 0) return has(teams_, directory.group);
    // Only the directory's owner could have. An unknown owner passes where it may well be root or
    // the code's owner.
    return owner == kUnknownId && (is_named || directory.user == kUnknownId || has_unknown_code_);
  }

  // Many systems give each user a group of their own, and make new files writable for it.
  bool has_group(uint32_t group) const { return has(teams_, group) || group == own_group_; }

 private:
  Vector<uint32_t> users_{0, static_cast<uint32_t>(sys(SYS_geteuid))}, teams_;
  bool has_unknown_code_ = false;
  uint32_t own_group_ = static_cast<uint32_t>(sys(SYS_getegid));
};

std::optional<SkippedPlace> find_fault(Disk& disk, const Guess& guess) {
  TrustedParties trusted;
  for (Text code : guess.code) {
    if (!is_absolute(code)) continue;
    // After `chmod -R 777`, as in many images, there is nothing left to protect.
    if (uint32_t mode = disk.permissions(code).mode; S_ISREG(mode) && (mode & S_IWOTH) != 0)
      return {};
    trusted.add_owners_of(disk, code);
  }
  const Permissions* directory = nullptr;
  for (Text step : steps_to(guess.place)) {
    const Permissions& file = disk.permissions(step);
    auto fault = [&](SkippedPlace::Fault kind, uint32_t id) {
      return SkippedPlace{guess.place, step, kind, id};
    };
    // Somebody has removed it a moment ago, and could put anything in its place.
    if (!file.exists()) return fault(SkippedPlace::other_owner, kUnknownId);
    bool is_the_codes =
        std::ranges::any_of(guess.code, [&](Text code) { return leads_to(step, code); });
    bool is_named = leads_to(step, guess.named_directory);
    // A link is its owner's choice of another place, so the way to its target is not looked at.
    uint32_t owner = file.link_owner.value_or(file.user);
    if (directory != nullptr && !is_the_codes && !trusted.has_put(owner, *directory, is_named))
      return fault(SkippedPlace::other_owner, owner);
    trusted.add_user(file.user);
    if (!is_the_codes && !is_named && directory != nullptr) {
      if (lets_replace(file, S_IWOTH)) return fault(SkippedPlace::anyone_may_write, 0);
      if (lets_replace(file, S_IWGRP) && !trusted.has_group(file.group))
        return fault(SkippedPlace::group_may_write, file.group);
    }
    directory = &file;
  }
  return {};
}

}  // namespace

bool is_trusted(Disk& disk, const Guess& guess) {
  if (!is_absolute(guess.place) || !disk.permissions(guess.place).exists()) return false;
  std::optional fault = find_fault(disk, guess);
  if (fault) add_once(disk.skipped_places, *fault);
  return !fault;
}

String why_skipped(const SkippedPlace& skipped) {
  Text culprit = skipped.culprit == skipped.place ? "it" : skipped.culprit.view();
  switch (skipped.fault) {
    case SkippedPlace::anyone_may_write: return concat("anyone may write to ", culprit);
    case SkippedPlace::group_may_write:
      return concat("the group ", decimal(skipped.id), " may write to ", culprit);
    default:
      return concat(
          culprit, " belongs to ",
          skipped.id == kUnknownId ? "another user" : concat("user ", decimal(skipped.id)));
  }
}

String skipped_message(const SkippedPlace& skipped) {
  return concat("skipped ", skipped.place, ", because ", why_skipped(skipped));
}

String trust_command(const SkippedPlace& skipped) {
  if (skipped.fault == SkippedPlace::other_owner) return {};
  return concat(skipped.fault == SkippedPlace::group_may_write ? "chmod g-w " : "chmod o-w ",
                shell_quoted(skipped.culprit));
}

}  // namespace gpuaudit
