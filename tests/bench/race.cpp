// Times commands against each other: race ROUNDS [-- VARIABLE=VALUE... PROGRAM ARGUMENT...]...
// Each round runs every command once, in a fresh order. Prints, for each command, the quartiles of
// its time in microseconds, and the median of its ratio to the first command within a round, which
// a machine's drifting speed does not disturb. A command that prints a number has timed itself, and
// that is taken. It is linked statically, to run on any test machine, and must itself run without
// gpuaudit.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

namespace {

struct Runner {
  std::vector<char*> environment, words;
  std::vector<double> times;
};

double run(const Runner& runner) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return -1;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
  pid_t child = 0;
  int status = 1;
  auto begin = std::chrono::steady_clock::now();
  if (posix_spawn(&child, runner.words[0], &actions, nullptr, runner.words.data(),
                  runner.environment.data()) == 0) {
    waitpid(child, &status, 0);
  }
  std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - begin;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::array<char, 64> text{};
  bool timed_itself = read(ends[0], text.data(), text.size() - 1) > 0 && std::isdigit(text[0]) != 0;
  close(ends[0]);
  return status != 0 ? -1 : timed_itself ? std::strtod(text.data(), nullptr) : elapsed.count();
}

}  // namespace

int main(int count, char** words) {
  std::vector<Runner> runners;
  for (int i = 2; i < count; i++) {
    if (std::strcmp(words[i], "--") == 0) {
      runners.emplace_back();
    } else {
      bool is_variable = runners.back().words.empty() && std::strchr(words[i], '=') != nullptr;
      (is_variable ? runners.back().environment : runners.back().words).push_back(words[i]);
    }
  }
  std::vector<Runner*> order;
  for (Runner& runner : runners) {
    for (char** entry = environ; *entry != nullptr; entry++) runner.environment.push_back(*entry);
    runner.environment.push_back(nullptr);
    runner.words.push_back(nullptr);
    order.push_back(&runner);
  }
  std::mt19937 random(1);
  // The first round only warms the caches.
  for (long round = -1; round < std::strtol(words[1], nullptr, 10); round++) {
    std::shuffle(order.begin(), order.end(), random);
    for (Runner* runner : order) {
      double time = run(*runner);
      if (time < 0) return std::fprintf(stderr, "race: %s failed\n", runner->words[0]) != 0 ? 1 : 2;
      if (round >= 0) runner->times.push_back(time);
    }
  }
  for (const Runner& runner : runners) {
    std::vector<double> times = runner.times, ratios;
    for (size_t i = 0; i < times.size(); i++) ratios.push_back(times[i] / runners[0].times[i]);
    std::sort(times.begin(), times.end());
    std::sort(ratios.begin(), ratios.end());
    size_t size = times.size();
    std::printf("%f %f %f %f\n", times[size / 4], times[size / 2], times[size * 3 / 4],
                ratios[size / 2]);
  }
}
