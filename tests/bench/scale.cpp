// How the cost of loading twelve wheel libraries grows with each kind of input.
#include "tests/bench/bench.h"

namespace test {
namespace {

// The probe's steps are timed, and then its peak memory is read.
void grow(const std::string& what, int usual,
          const std::function<Words(Machine&, const std::string& root, int count)>& make) {
  Machine machine;
  machine.c_program("/usr/bin/python3.11", R"(
    #include <dlfcn.h>
    #include <stdio.h>
    int main(int count, char** words) {
      long peak = 0;
      for (int i = 2; i < count; i++) if (!dlopen(words[i], RTLD_NOW)) return 1;
      if (words[1][0] != 'm') return 0;
      FILE* status = fopen("/proc/self/status", "r");
      for (char line[256]; fgets(line, sizeof line, status);) sscanf(line, "VmHWM: %ld", &peak);
      printf("%ld\n", peak);
    })",
                    {"-ldl"});
  std::vector<Entrant> entrants;
  std::vector<Words> weighed;
  for (int times : {1, 10, 100}) {
    std::string root = "/x" + std::to_string(times);
    machine.link(root + "/bin/python", "/usr/bin/python3.11");
    machine.write(root + "/pyvenv.cfg", "include-system-site-packages = false\n");
    Words names = twelve_wheels(machine, root + "/lib/python3.11/site-packages");
    Words start = make(machine, root, usual * times) + Words{kAudit, root + "/bin/python"};
    entrants.push_back({std::to_string(usual * times) + " " + what, start + Words{"time"} + names});
    weighed.push_back(Words{"/opt/gpuaudit/tests/race", "1", "--"} + start + Words{"memory"} +
                      names);
  }
  race(machine, "Load 12 wheel libraries", 51, entrants);
  double first = 0;
  for (size_t i = 0; i < weighed.size(); i++) {
    double peak = std::stod(machine.without_gpuaudit().run(weighed[i]).out);
    first = i == 0 ? peak : first;
    report("", entrants[i].label, peak, "KiB at most", first);
  }
}

TEST(Scale, SearchFolders) {
  grow("folders", 30, [](Machine& machine, const std::string& root, int count) {
    return Words{kLlp + "=" + busy_library_path(machine, root, count)};
  });
}

TEST(Scale, InstalledPackages) {
  grow("packages", 500, [](Machine& machine, const std::string& root, int count) {
    for (int i = 0; i < count; i++) {
      for (const char* suffix : {"", "-1.0.dist-info"}) {
        fs::create_directory(machine.outside(root + "/lib/python3.11/site-packages/package_" +
                                             std::to_string(i) + suffix));
      }
    }
    return Words{};
  });
}

TEST(Scale, PolicySections) {
  grow("sections", 100, [](Machine& machine, const std::string& root, int count) {
    std::string text;
    for (int i = 0; i < count; i++) {
      std::string name = "own" + std::to_string(i);
      text += i % 2 == 0 ? "[lib" + name + ".so*]\nprefer = system\n"
                         : "[" + name + "]\nlibraries = lib" + name + ".so*\nprefer = /opt\n";
    }
    machine.write(root + "/etc/gpuaudit/policy.conf", text);
    return Words{};
  });
}

}  // namespace
}  // namespace test
