// How each kind of installer lays out its libraries.
#include "tests/support/machine.h"

namespace test {

Library Install::add(const Lib& lib, const std::string& release) const {
  std::string version = release.empty() ? release_ : release;
  std::string plain = lib.name.substr(0, lib.name.find(".so") + 3);
  std::string file = naming_ == Naming::unversioned ? plain : lib.name;
  if (naming_ == Naming::with_release && !version.empty()) file = plain + "." + version;
  if (naming_ == Naming::rocm) {
    Words fields = split(version, '.');
    int number =
        std::stoi(fields.at(0)) * 10000 + std::stoi(fields.at(1)) * 100 + std::stoi(fields.at(2));
    file = lib.name + "." + fields[1] + "." + std::to_string(number);
  }
  Library library = machine_->library(directory_ + "/" + file, lib);
  if (naming_ == Naming::unversioned || file == lib.name) return library;
  machine_->link(directory_ + "/" + lib.name, file);
  if (naming_ == Naming::rocm) machine_->link(directory_ + "/" + plain, lib.name);
  return library;
}

Install Machine::folder(const std::string& directory, const std::string& release) {
  return {*this, directory, Install::Naming::with_release, release};
}

Install Machine::wheel(const std::string& component, const std::string& version,
                       const std::string& site, int cuda) {
  bool in_shared_folder =
      cuda >= 13 && component != "cudnn" && component != "nccl" && component != "nvshmem";
  std::string suffix = "cu" + std::to_string(cuda);
  write(site + "/nvidia_" + component + (in_shared_folder ? "" : "_" + suffix) + "-" + version +
            ".dist-info/RECORD",
        "");
  return {*this, site + "/nvidia/" + (in_shared_folder ? suffix : component) + "/lib",
          Install::Naming::soname};
}

Install Machine::package(const std::string& name, const std::string& version,
                         const std::string& site) {
  write(site + "/" + name + "-" + version + ".dist-info/RECORD", "");
  write(site + "/" + name + "/__init__.py", "");
  return folder(site + "/" + name + "/lib");
}

void Machine::requires_dist(const std::string& name, const Words& lines,
                            const std::string& version) const {
  std::string text = "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n";
  for (const std::string& line : lines) text += "Requires-Dist: " + line + "\n";
  write(kSite + "/" + name + "-" + version + ".dist-info/METADATA", text);
}

Install Machine::toolkit(const std::string& release) {
  std::string root = "/usr/local/cuda-" + release;
  write(root + "/version.json",
        R"({"cuda": {"name": "CUDA SDK", "version": ")" + release + ".1\"}}");
  return folder(root + "/lib64", release + ".105");
}

Install Machine::rocm(const std::string& release, const std::string& root) {
  write(root + "/.info/version", release + "-39\n");
  return {*this, root + "/lib", Install::Naming::rocm, release};
}

Install Machine::rocm_bundle(const std::string& release) {
  return {*this, package("torch", "2.3.0+rocm" + release).directory(),
          Install::Naming::unversioned};
}

Library Machine::driver(const std::string& directory, const std::string& version,
                        const std::string& soname) {
  return folder(directory, version).add(Lib(soname).talks_to_kernel());
}

void Machine::kernel_module(const std::string& version, const std::string& gpu) const {
  write("/.kernel/nvidia/version",
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  " + version +
            "  Tue Mar  5 22:23:44 UTC 2024\nGCC version:  gcc version 12.2.0\n");
  write("/.kernel/nvidia/gpus/0000:00:04.0/information",
        "Model: \t\t " + gpu + "\nIRQ:   \t\t 11\n");
}

}  // namespace test
