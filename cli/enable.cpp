// Puts every interpreter of an environment under the module, through a .pth file that starts the
// interpreter again. The file needs nothing else in the environment.
#include <filesystem>

#include "cli/child.h"
#include "cli/commands.h"
#include "cli/subject.h"
#include "policy/base/install.h"

namespace gpuaudit {
namespace {

constexpr char kHook[] =
#include "pth_hook.inc"
    ;

// Python source for a value, whatever bytes it holds, on one line.
String bytes_literal(Text bytes) {
  String text = "b'";
  for (char byte : bytes) {
    bool plain = byte >= ' ' && byte < 0x7f && byte != '\\' && byte != '\'';
    text += plain          ? String(Text(&byte, 1))
            : byte == '\n' ? "\\n"
                           : format(FMT_COMPILE("\\x{:02x}"), static_cast<unsigned char>(byte));
  }
  return text += "'";
}

struct Hook {
  explicit Hook(Text given) : python(find_python(given)) {
    if (python.empty()) throw UsageError("there is no python on PATH; name one with --python");
    path = under(ask_python(python, "import sysconfig; print(sysconfig.get_path('purelib'))"),
                 kHookName);
  }

  String python, path;
};

}  // namespace

int enable_command(const std::string& python) {
  Hook hook(python);
  String module = module_path();
  if (Text reason = why_not_auditable(module); !reason.empty())
    throw UsageError(concat(printable(module), ": ", reason));
  // Once the module has gone, or where it was inherited, nothing more is even compiled.
  String line =
      concat("import os; os.path.exists(", bytes_literal(module), ") and ('", kModuleName,
             "' not in os.getenv('LD_AUDIT', '') or os.getenv('GPUAUDIT_RESTARTED')) and exec(",
             bytes_literal(kHook), ", {'MODULE': ", bytes_literal(module), "})\n");
  std::error_code ignored;
  std::filesystem::create_directories(parent(hook.path), ignored);
  try {
    replace_file(hook.path,
                 concat("# Written by `gpuaudit enable`. `gpuaudit disable` removes it.\n", line));
  } catch (const UsageError& error) {
    throw UsageError(concat(
        error.what(), "\nthe environment of ", printable(hook.python),
        " cannot be changed; use `gpuaudit run -- COMMAND` or a virtual environment instead"));
  }
  print(printable(concat("Enabled for ", hook.python, ", from its next start, by ", hook.path)) +=
        "\n");
  return kFine;
}

int disable_command(const std::string& python) {
  Hook hook(python);
  std::error_code error;
  bool removed = Disk::exists(hook.path) && std::filesystem::remove(hook.path.view(), error);
  if (error)
    throw UsageError(concat("cannot remove ", printable(hook.path), ": ", error.message()));
  print(printable(removed ? concat("Disabled for ", hook.python, ", from its next start")
                          : concat("Not enabled for ", hook.python)) += "\n");
  return kFine;
}

}  // namespace gpuaudit
