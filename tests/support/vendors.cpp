#include "tests/support/vendors.h"

namespace test {
namespace {

void place_tree(const Machine& machine, const fs::path& folder, const std::string& directory) {
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    std::string path = directory + "/" + entry.path().lexically_relative(folder).string();
    if (entry.is_symlink()) {
      machine.link(path, fs::read_symlink(entry));
    } else if (entry.is_regular_file()) {
      machine.place(path, entry);
    }
  }
}

}  // namespace

void install_wheel(const Machine& machine, const std::string& requirement,
                   const std::string& site) {
  place_tree(machine, download("pypi:" + requirement), site);
}

std::string install_toolkit(const Machine& machine, const std::string& release,
                            const Words& conda_packages) {
  std::string directory = "/usr/local/cuda-" + release + "/lib64";
  for (const std::string& package : conda_packages) {
    place_tree(machine, download("conda:" + package) / "targets/x86_64-linux/lib", directory);
  }
  return directory;
}

Library install_driver(const Machine& machine, const std::string& directory,
                       const std::string& package, const std::string& stem) {
  fs::path file = find_file(download("deb:bookworm/" + package), stem + ".so.");
  machine.link(directory + "/" + stem + ".so.1", file.filename());
  return machine.place(directory + "/" + file.filename().string(), file);
}

void install_package(const Machine& machine, const std::string& site) {
  place_tree(machine, kSource / "python/gpuaudit", site + "/gpuaudit");
  machine.place(site + "/gpuaudit/bin/gpuaudit", kBuild / "gpuaudit");
  for (std::string name : {"libgpuaudit.so", "libgpuaudit_shim.so"})
    machine.place(site + "/gpuaudit/lib/" + name, kBuild / name);
  machine.place(site + "/gpuaudit/lib/gpuaudit/link/libcuda.so", kBuild / "link/libcuda.so");
}

Machine machine_with(const std::string& requirements) {
  Machine machine = Machine::with_real_programs();
  machine.mount(kSite, download("pypi-all:" + requirements));
  return machine;
}

}  // namespace test
