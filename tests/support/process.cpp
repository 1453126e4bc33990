#include "tests/support/process.h"

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

namespace test {

std::ostream& operator<<(std::ostream& stream, const Output& output) {
  return stream << "status " << output.status << "\n--- out\n"
                << output.out << "--- err\n"
                << output.err;
}

Output execute(const Words& command, const std::string& input) {
  std::array<int, 3> files{};
  auto path = [&](int stream) { return "/proc/self/fd/" + std::to_string(files.at(stream)); };
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; stream++) {
    files.at(stream) = memfd_create("stream", MFD_CLOEXEC);
    posix_spawn_file_actions_adddup2(&actions, files.at(stream), stream);
  }
  std::ofstream(path(0)) << input;
  Words words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error == 0) waitpid(child, &status, 0);
  Output output{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                read_file(path(1)), read_file(path(2))};
  for (int file : files) close(file);
  if (error != 0) throw std::runtime_error(command[0] + ": " + std::strerror(error));
  return output;
}

std::string must(const Words& command, const std::string& input) {
  Output output = execute(command, input);
  if (output.status != 0) {
    throw std::runtime_error(testing::PrintToString(command) +
                             " failed: " + testing::PrintToString(output));
  }
  if (output.out.ends_with('\n')) output.out.pop_back();
  return output.out;
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_file(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  // It may be a hard link into a cache.
  fs::remove(path);
  if (!(std::ofstream(path, std::ios::binary) << text))
    throw std::runtime_error("cannot write " + path.string());
}

Words split(std::string_view text, char separator) {
  Words words;
  std::istringstream stream{std::string(text)};
  for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
  return words;
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TemporaryDirectory::TemporaryDirectory() {
  std::string name = fs::temp_directory_path() / "gpuaudit-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = fs::canonical(name);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code error;
  fs::remove_all(path_, error);
  if (!error) return;
  execute({"chmod", "-R", "u+rwX", path_});
  fs::remove_all(path_, error);
}

void skip(const std::string& reason) {
  [&] { GTEST_SKIP() << reason; }();
  throw testing::AssertionException({testing::TestPartResult::kSkip, "", 0, reason.c_str()});
}

fs::path download(const std::string& spec) {
  Output output = execute({TEST_PYTHON, kSource / "scripts/fetch", spec});
  if (output.status == 3) skip(output.err);
  if (output.status != 0) throw std::runtime_error(output.err);
  return split(output.out, '\n').at(0);
}

fs::path find_file(const fs::path& folder, const std::string& prefix) {
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink() && entry.is_regular_file() &&
        entry.path().filename().string().starts_with(prefix)) {
      return entry.path();
    }
  }
  throw std::runtime_error("no " + prefix + "* under " + folder.string());
}

unsigned number_from(const char* variable, unsigned usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoul(text) : usual;
}

}  // namespace test
