// Writing files so that a crash loses nothing and leaves nothing lying around for long.
#pragma once

#include "cli/common.h"

namespace gpuaudit {

// A private folder named .gpuaudit-XXXXXX, which is removed with all that is in it. If the process
// is killed first, the next such folder in the same directory sweeps it away.
class ScratchFolder {
 public:
  // Throws if the folder cannot be made.
  explicit ScratchFolder(Text directory);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const String& path() const { return path_; }

 private:
  void remove();

  String path_;
  // Holds a lock, which the kernel drops however the process ends.
  int in_use_ = -1;
};

// Afterwards the file is either whole or as it was. It keeps its mode, and its owner and group
// where this user may set those. Throws on failure.
void replace_file(Text path, Text text);

}  // namespace gpuaudit
