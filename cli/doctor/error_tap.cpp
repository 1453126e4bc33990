#include "cli/doctor/error_tap.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace gpuaudit {

// A ring, in memory that the two processes share.
struct ErrorTap::Tail {
  size_t written;
  std::array<char, 1 << 18> ring;

  [[noreturn]] void relay(int from) {
    // The command's last words come after the signal that ends it.
    for (int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(signal, SIG_IGN);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = read(from, buffer.data(), buffer.size())) > 0;) {
      for (char letter : Text(buffer.data(), size)) ring.at(written++ % ring.size()) = letter;
      std::fwrite(buffer.data(), 1, size, stderr);
    }
    _exit(0);
  }
};

ErrorTap::ErrorTap() : original_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)) {
  if (original_ < 0) return;
  void* memory =
      mmap(nullptr, sizeof(Tail), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::array<int, 2> ends{};
  if (memory == MAP_FAILED || pipe2(ends.data(), O_CLOEXEC) != 0 || (relay_ = fork()) < 0)
    throw UsageError("cannot start a process to read the command's errors");
  tail_ = static_cast<Tail*>(memory);
  if (relay_ == 0) {
    close(ends[1]);
    close(original_);
    tail_->relay(ends[0]);
  }
  dup2(ends[1], STDERR_FILENO);
  close(ends[0]);
  close(ends[1]);
}

ErrorTap::~ErrorTap() {
  finish();
  if (tail_ != nullptr) munmap(tail_, sizeof(Tail));
}

String ErrorTap::finish() {
  if (original_ < 0) return {};
  dup2(original_, STDERR_FILENO);
  close(std::exchange(original_, -1));
  // A daemon that the command left behind keeps the pipe open, and is not waited for.
  for (int tries = 0; tries < 200 && waitpid(relay_, nullptr, WNOHANG) == 0; tries++) usleep(5000);
  Text ring(tail_->ring.data(), tail_->ring.size());
  size_t written = tail_->written, end = written % ring.size();
  return concat(written > end ? ring.substr(end) : Text(), ring.substr(0, end));
}

}  // namespace gpuaudit
