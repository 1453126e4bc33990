// Libraries that are found through something other than ld.so's search, or that are only probed
// for: the drivers behind OpenCL, EGL and Vulkan, and NCCL's network plug-in. Without them a
// program does not fail to load. It finds no device, or runs slowly.
#include "cli/doctor/checks.h"

namespace gpuaudit {
namespace {

// A loader finds each vendor's driver by a small file, its ICD, that names the driver's library.
struct Interface {
  Text title, loader, driver;
  Text
      capability;  // the word of NVIDIA_DRIVER_CAPABILITIES that brings the driver into a container
  Text folders;    // of ICD files; a new one goes into the first
  Text variables;  // each of which tells the loader to look elsewhere
  Text file, content;
};

constexpr std::array<Interface, 3> kInterfaces{{
    {"OpenCL", "libOpenCL.so.1", "libnvidia-opencl.so.1", "compute", "/etc/OpenCL/vendors",
     "OCL_ICD_VENDORS:OCL_ICD_FILENAMES", "nvidia.icd", "libnvidia-opencl.so.1"},
    {"EGL", "libEGL.so.1", "libEGL_nvidia.so.0", "graphics",
     "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d",
     "__EGL_VENDOR_LIBRARY_FILENAMES:__EGL_VENDOR_LIBRARY_DIRS", "10_nvidia.json",
     R"({"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}})"},
    {"Vulkan", "libvulkan.so.1", "libGLX_nvidia.so.0", "graphics",
     "/etc/vulkan/icd.d:/usr/share/vulkan/icd.d:/usr/local/share/vulkan/icd.d",
     "VK_DRIVER_FILES:VK_ICD_FILENAMES:VK_ADD_DRIVER_FILES", "nvidia_icd.json",
     R"({"file_format_version": "1.0.0", "ICD": {"library_path": "libGLX_nvidia.so.0", "api_version": "1.3.0"}})"},
}};

const MappedFile* found_by_name(Subject& subject, Text name) {
  Objects loaded = subject.start(false).loaded;
  const MappedFile* file = predict(subject.engine, name, loaded[0], loaded).file;
  return file != nullptr && file->elf().is_shared_object() ? file : nullptr;
}

bool has_icd(Subject& subject, const Interface& interface) {
  for (Text variable : Split(interface.variables, ":")) {
    if (!subject.process.environment.get(variable).empty()) return true;
  }
  for (Text folder : Split(interface.folders, ":")) {
    for (const Directory::Entry& entry : subject.disk.list(folder).entries) {
      if (contains(subject.disk.read(under(folder, entry.name)).text, "nvidia")) return true;
    }
  }
  return false;
}

void check_interface(Subject& subject, const Interface& interface, Severity severity,
                     Report& report) {
  if (const MappedFile* driver = found_by_name(subject, interface.driver)) {
    if (has_icd(subject, interface)) return;
    return report.add({.kind = Finding::missing_icd,
                       .subject = interface.title,
                       .severity = severity,
                       .file = {driver->object.path},
                       .remedy = {.kind = Remedy::write_file,
                                  .name = under(before(interface.folders, ":"), interface.file),
                                  .value = interface.content}});
  }
  // NVIDIA's container runtime reads these two, and the container sees them too.
  const Environment& environment = subject.process.environment;
  Text granted = environment.find("NVIDIA_DRIVER_CAPABILITIES").value_or("compute,utility");
  Vector<Text> words = list_entries(granted, ",");
  if ((!environment.find("NVIDIA_VISIBLE_DEVICES") &&
       !environment.find("NVIDIA_DRIVER_CAPABILITIES")) ||
      has(words, "all") || has(words, interface.capability))
    return;
  report.add({.kind = Finding::missing_capability,
              .subject = interface.title,
              .severity = severity,
              .name = with_entry(granted, interface.capability, ","),
              .file = {interface.driver}});
}

void check_plug_in(Subject& subject, const Rule& host, Text name, Report& report) {
  const Environment& environment = subject.process.environment;
  if (environment.find(host.word(Key::plug_in_variable)) || found_by_name(subject, name) != nullptr)
    return;
  for (const String& pattern : host.paths(Key::plug_in_folders, environment)) {
    for (const String& folder : subject.disk.expand(pattern)) {
      if (!subject.disk.holds(folder, name) ||
          !subject.disk.map(under(folder, name)).elf().is_shared_object())
        continue;
      return report.add(
          {.kind = Finding::unseen_plugin,
           .subject = name,
           .severity = Severity::warning,
           .name = host.family,
           .file = {under(folder, name)},
           .remedy = {.kind = Remedy::variable,
                      .name = kLibraryPath,
                      .value = with_entry(environment.get(kLibraryPath), folder, ":")}});
    }
  }
}

}  // namespace

void check_extras(Subject& subject, const Vector<String>& wanted, Severity severity,
                  Report& report) {
  auto is_wanted = [&](Text name) {
    return std::ranges::any_of(wanted, [&](const String& other) {
      return LibraryName::parse(base_name(other)).stem == LibraryName::parse(name).stem;
    });
  };
  for (const Interface& interface : kInterfaces) {
    if (!has_nvidia_device(subject.engine)) break;
    if (is_wanted(interface.loader)) {
      check_interface(subject, interface, severity, report);
    } else if (found_by_name(subject, interface.loader) != nullptr) {
      // Many packages open these through ctypes, which no file shows.
      check_interface(subject, interface, Severity::note, report);
    }
  }
  Vector<Text> checked;
  for (const String& library : wanted) {
    if (!may_have_rule(subject.engine.policy, base_name(library))) continue;
    Rule host = subject.engine.rule_for(base_name(library), {});
    for (Text name : host.all(Key::plug_ins)) {
      if (!has(checked, name)) check_plug_in(subject, host, name, report);
      checked.push_back(name);
    }
  }
}

}  // namespace gpuaudit
