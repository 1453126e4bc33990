#include "tests/support/clusters.h"

namespace test {

Words twelve_wheels(Machine& machine, const std::string& site) {
  Words names;
  auto add = [&](const std::string& component, Lib lib, const Words& needs = {}) {
    for (const std::string& name : needs)
      lib.needs(name, {name.substr(0, name.find('.')) + "@" + name});
    lib.needs("libc.so.6").exports({lib.name.substr(0, lib.name.find('.')) + "@" + lib.name});
    machine.wheel(component, "12.4.5", site).add(lib);
    names.push_back(lib.name);
  };
  add("cuda_runtime", "libcudart.so.12");
  add("cublas", "libcublasLt.so.12");
  add("cublas", "libcublas.so.12", {"libcublasLt.so.12"});
  add("nvjitlink", "libnvJitLink.so.12");
  add("cusparse", "libcusparse.so.12", {"libnvJitLink.so.12"});
  add("cusolver", "libcusolver.so.11", {"libcublas.so.12", "libcusparse.so.12"});
  add("cufft", "libcufft.so.11");
  add("curand", "libcurand.so.10");
  add("cuda_nvrtc", "libnvrtc.so.12");
  add("cuda_cupti", "libcupti.so.12");
  add("cudnn", "libcudnn.so.9");
  add("nccl", "libnccl.so.2");
  return names;
}

std::string wheel_path(const Machine& machine, const std::string& site) {
  Words components;
  for (const auto& entry : fs::directory_iterator(machine.outside(site + "/nvidia")))
    components.push_back(entry.path().filename());
  std::ranges::sort(components);
  std::string path;
  for (const std::string& component : components)
    path += (path.empty() ? "" : ":") + site + "/nvidia/" + component + "/lib";
  return path;
}

std::string busy_library_path(const Machine& machine, const std::string& root, int count) {
  std::string path;
  for (int i = 0; i < count; i++) {
    std::string directory = root + "/m" + std::to_string(i) + "/lib";
    for (const char* name : {"/liba.so", "/libb.so.1", "/libc.a"})
      machine.write(directory + name, "");
    path += (path.empty() ? "" : ":") + directory;
  }
  return path;
}

PathCalls count_path_calls(const std::string& trace) {
  PathCalls calls;
  auto has = [](const std::string& line, const char* part) {
    return line.find(part) != std::string::npos;
  };
  for (const std::string& line : split(trace, '\n')) {
    // An empty path means a descriptor.
    if (!has(line, "\"") || has(line, ", \"\", ") || line.starts_with("getcwd")) continue;
    calls.all++;
    if (!has(line, " = -1 ")) continue;
    calls.failed++;
    if (line.starts_with("open") && (has(line, ".so\"") || has(line, ".so.")))
      calls.failed_libraries++;
  }
  return calls;
}

Job::Job() {
  script = "import ctypes, os\nos.access('/begin', 0)\n";
  for (const std::string& name : twelve_wheels(machine)) script += "ctypes.CDLL('" + name + "')\n";
  script += "os.access('/end', 0)\n";
  machine.set_env(kLlp, busy_library_path(machine, "/modules", 30) + ":" + wheel_path(machine));
}

PathCalls Job::count(const Words& variables, bool whole) const {
  Words command{"strace", "-e", "trace=%file"};
  for (const std::string& variable : variables) command = command + Words{"-E", variable};
  Output output = machine.run(command + Words{kPython, "-c", script});
  if (output.status != 0) throw std::runtime_error(output.err);
  std::string trace = output.err;
  if (!whole)
    trace = trace.substr(0, trace.find("access(\"/end\""))
                .substr(trace.find('\n', trace.find("access(\"/begin\"")));
  return count_path_calls(trace);
}

PathCalls Job::count_locked(bool whole, const Words& options) const {
  Output output = machine.run(Words{kCommand, "lock", "-o", "/tmp/job.lock"} + options +
                              Words{"--", kPython, "-c", script});
  if (output.status != 0) throw std::runtime_error(output.err);
  return count({"LD_AUDIT=" + kModule, "GPUAUDIT_POLICY=/tmp/job.lock"}, whole);
}

}  // namespace test
