// What the Python layer asks of the engine, through ctypes. The interface is private to one
// release.
#include "policy/base/install.h"
#include "policy/launch/launch.h"
#include "policy/vendors/driver.h"
#include "policy/words/names.h"
#include "runtime/freestanding/runtime.h"
#include "runtime/link_maps.h"
#include "shim/preloads.h"
#include "shim/shim.h"

namespace gpuaudit {
namespace {

// TAG:VALUE fields, each ended by a NUL.
struct Answer {
  String text;

  void add(Text tag, Text value) { text += concat(tag, ":", value, Text("\0", 1)); }
};

void answer_open(Engine& engine, const Objects& loaded, Text name, Answer& answer) {
  // ld.so takes the requester of a ctypes load to be _ctypes.
  auto opener = std::ranges::find_if(
      loaded, [](const Object& object) { return base_name(object.path).starts_with("_ctypes."); });
  OpenPlan plan =
      plan_open(engine, loaded, opener != loaded.end() ? opener - loaded.begin() : 0, name);
  for (const String& path : plan.preloads) answer.add("preload", path);
  for (const String& warning : plan.warnings) answer.add("warning", printable(warning));
  answer.add("open", plan.name);
}

void answer_activate(Engine& engine, const Objects& loaded, Answer& answer) {
  const Process& process = engine.process;
  for (const Vector<String>* errors :
       {&engine.options.errors, &engine.policy.errors, &engine.policy.warnings}) {
    for (const String& error : *errors)
      answer.add("warning", printable(concat(error, " (ignored)")));
  }
  if (engine.options.disabled) return answer.add("disabled", {});
  for (const WrongLibrary& wrong : wrongly_loaded(engine, loaded)) {
    answer.add("wrong",
               printable(concat(wrong.loaded, " is already loaded, in place of ", wrong.right)));
  }
  Environment environment = process.environment;
  if (std::optional fault = why_not_auditable(process.module)) {
    answer.add("warning", printable(concat("child processes will run without gpuaudit: ",
                                           process.module, ": ", audit_fault_text(*fault))));
  } else {
    environment.set("LD_AUDIT", auditors_with_module(environment.get("LD_AUDIT"), process.module));
  }
  remove_driver_variables(environment, process.module);
  if (String driver = chosen_driver(engine, loaded); !driver.empty()) {
    const MappedFile* unaided = predict(engine, kDriverName, loaded.front(), loaded).file;
    answer.add(is_same_file(unaided, &engine.disk.map(driver)) ? "driver" : "hidden-driver",
               printable(driver));
    if (!ldconfig_leads_to(engine.disk, driver) && has_linker_script(engine.disk, process.module)) {
      add_driver_variables(engine.disk, environment, driver, process.module);
      answer.add("ldconfig-script", kLdconfigScript);
      answer.add("ldconfig-lines",
                 ldconfig_lines({parent(driver), link_directory(process.module)}));
    }
  }
  for (const String& entry : environment.entries) {
    if (!has(process.environment.entries, entry)) answer.add("set", entry);
  }
  for (const String& entry : process.environment.entries) {
    if (!environment.find(before(entry, "="))) answer.add("unset", before(entry, "="));
  }
}

struct Question {
  const char* name;  // of a library to open; null to activate
  const char* interpreter;
  const char* const* environment;
  std::span<char> room;
  // Of the whole answer, even if it did not fit.
  long size = -1;
};

void answer(Disk& disk, Question& question) {
  Process process;
  process.environment = Environment(question.environment);
  process.launched_as = question.interpreter;
  process.arguments = {process.launched_as};
  process.working_directory = current_directory();
  process.executable = disk.real_path(process.launched_as);
  process.module = module_beside_shim(disk);
  Engine engine(process, disk);
  Objects loaded = loaded_objects(_r_debug.r_map, _r_debug.r_map, process);
  Answer result;
  if (question.name != nullptr) {
    answer_open(engine, loaded, question.name, result);
  } else {
    answer_activate(engine, loaded, result);
  }
  result.text.view().copy(question.room.data(), question.room.size());
  question.size = static_cast<long>(result.text.size());
}

// dl_iterate_phdr holds a lock, which keeps other threads out of ld.so's list and out of here.
int answer_under_lock(dl_phdr_info* /*first*/, size_t /*size*/, void* question) {
  constexpr runtime::Stack kStack = runtime::Stack::own_without_signals;
  // On the heap, to be released even if the engine gives up.
  Disk* disk = nullptr;
  runtime::run_apart([&] { answer(*(disk = new Disk), *static_cast<Question*>(question)); },
                     kStack);
  runtime::run_apart([&] { delete disk; }, kStack);
  return 1;
}

}  // namespace
}  // namespace gpuaudit

// Returns the size of the answer, which may exceed `room`, or -1 if the engine gave up.
extern "C" [[gnu::visibility("default")]] long gpuaudit_ask(const char* name,
                                                            const char* interpreter,
                                                            const char* const* environment,
                                                            char* answer, size_t room) {
  using namespace gpuaudit;
  Question question{name, interpreter, environment, {answer, room}};
  auto* iterate =
      reinterpret_cast<decltype(&dl_iterate_phdr)>(find_symbol(_r_debug.r_map, "dl_iterate_phdr"));
  if (iterate != nullptr) iterate(answer_under_lock, &question);
  return question.size;
}
