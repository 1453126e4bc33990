// A framework's environment takes gigabytes, so a test that is done with one removes it, unless
// KEEP_DOWNLOADS is set.
#pragma once

#include "tests/support/vendors.h"

namespace test {

class LargeDownloads {
 public:
  LargeDownloads() = default;
  LargeDownloads(const LargeDownloads&) = delete;
  LargeDownloads& operator=(const LargeDownloads&) = delete;

  ~LargeDownloads() {
    if (std::getenv("KEEP_DOWNLOADS") != nullptr) return;
    for (const fs::path& folder : folders_) fs::remove_all(folder);
  }

  fs::path get(const std::string& spec) { return remove_later(download(spec)); }
  fs::path remove_later(const fs::path& folder) { return folders_.emplace_back(folder); }

 private:
  std::vector<fs::path> folders_;
};

}  // namespace test
