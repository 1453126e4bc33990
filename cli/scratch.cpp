#include "cli/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "cli/refusal.h"
#include "policy/base/paths.h"

namespace gpuaudit {
namespace {

constexpr Text kScratchPattern = ".gpuaudit-XXXXXX", kInUse = "in-use";

void remove_tree(Text path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

// Only this user's own folders, and only those whose lock nobody holds.
void sweep_abandoned_folders(Text directory) {
  Disk disk;
  for (const Directory::Entry& entry :
       disk.list(directory).starting_with(before(kScratchPattern, "X"))) {
    String path = under(directory, entry.name);
    struct stat status {};
    if (entry.name.size() != kScratchPattern.size() || lstat(path.c_str(), &status) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
      continue;
    int in_use = open(under(path, kInUse).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (in_use < 0) continue;
    bool is_abandoned = flock(in_use, LOCK_EX | LOCK_NB) == 0;
    close(in_use);
    if (is_abandoned) remove_tree(path);
  }
}

}  // namespace

ScratchFolder::ScratchFolder(Text directory) : path_(under(directory, kScratchPattern)) {
  sweep_abandoned_folders(directory);
  if (mkdtemp(path_.data()) == nullptr)
    throw refusal("cannot write in {}: {}", directory, std::strerror(errno));
  // The file gets its name only once it is locked, so that no other run takes it for abandoned.
  // Where the file system has no locks, the others cannot take one either.
  String unnamed = under(path_, "starting");
  in_use_ = open(unnamed.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (in_use_ >= 0) flock(in_use_, LOCK_EX);
  if (in_use_ >= 0 && std::rename(unnamed.c_str(), under(path_, kInUse).c_str()) == 0) return;
  int error = errno;
  remove();
  throw refusal("cannot write in {}: {}", directory, std::strerror(error));
}

ScratchFolder::~ScratchFolder() { remove(); }

// NFS does not remove a file that is still open.
void ScratchFolder::remove() {
  if (in_use_ >= 0) close(in_use_);
  remove_tree(path_);
}

void replace_file(Text path, Text text) {
  ScratchFolder folder(parent(path));
  String target = path, partial = under(folder.path(), "partial");
  std::FILE* file = std::fopen(partial.c_str(), "wx");
  bool written = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                 std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  if (struct stat old{}; written && stat(target.c_str(), &old) == 0) {
    // Only root may give a file away, and others only to a group of their own.
    std::ignore = fchown(fileno(file), geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
    written = fchmod(fileno(file), old.st_mode & ACCESSPERMS) == 0;
  }
  if (file != nullptr) written &= std::fclose(file) == 0;
  if (!written || std::rename(partial.c_str(), target.c_str()) != 0)
    throw refusal("cannot write {}: {}", path, std::strerror(errno));
}

}  // namespace gpuaudit
