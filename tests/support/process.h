// Files and child processes on the real machine, for tests.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

inline const fs::path kSource = SOURCE_DIR;
inline const fs::path kBuild = BUILD_DIR;

struct Output {
  int status = 0;  // 128 + N for signal N
  std::string out, err;

  bool operator==(const Output&) const = default;
};
std::ostream& operator<<(std::ostream& stream, const Output& output);

Output execute(const Words& command, const std::string& input = "");
// Throws unless it succeeds; returns its standard output without the last newline.
std::string must(const Words& command, const std::string& input = "");

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view text);

Words split(std::string_view text, char separator);
Words operator+(Words first, const Words& second);

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Ends the test as skipped, with the reason.
[[noreturn]] void skip(const std::string& reason);

// The folder of a package from scripts/fetch, such as "deb:bookworm/libcuda1".
fs::path download(const std::string& spec);
// The one regular file under a folder whose name starts with `prefix`.
fs::path find_file(const fs::path& folder, const std::string& prefix);

// A number that a longer run sets in the environment.
unsigned number_from(const char* variable, unsigned usual);

}  // namespace test
