#include "tests/support/clusters.h"

namespace test {

Words twelve_wheels(Machine& machine, const std::string& site) {
  Words names;
  auto add = [&](const std::string& component, Lib lib, const Words& needs = {}) {
    for (const std::string& name : needs) lib.needs(name, {name.substr(0, name.find('.')) + "@" + name});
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
  for (const auto& entry : fs::directory_iterator(machine.outside(site + "/nvidia"))) components.push_back(entry.path().filename());
  std::ranges::sort(components);
  std::string path;
  for (const std::string& component : components) path += (path.empty() ? "" : ":") + site + "/nvidia/" + component + "/lib";
  return path;
}

std::string busy_library_path(const Machine& machine, const std::string& root, int count) {
  std::string path;
  for (int i = 0; i < count; i++) {
    std::string directory = root + "/m" + std::to_string(i) + "/lib";
    for (const char* name : {"/liba.so", "/libb.so.1", "/libc.a"}) machine.write(directory + name, "");
    path += (path.empty() ? "" : ":") + directory;
  }
  return path;
}

}  // namespace test
