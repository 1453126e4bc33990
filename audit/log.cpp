#include "audit/log.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/utsname.h>

#include <cerrno>

#include "policy/base/paths.h"
#include "policy/words/messages.h"
#include "runtime/start.h"

namespace gpuaudit {

String host_name() {
  utsname names{};
  sys(SYS_uname, &names);
  return names.nodename;
}

namespace {

// Of Open MPI, torchrun, Slurm, MPICH, MVAPICH, Cray PALS and Flux. Launchers nest, so all count.
constexpr Text kLocalRanks =
    "OMPI_COMM_WORLD_LOCAL_RANK LOCAL_RANK SLURM_LOCALID MPI_LOCALRANKID "
    "MV2_COMM_WORLD_LOCAL_RANK PALS_LOCAL_RANKID FLUX_TASK_LOCAL_ID";

// Nothing outside a parallel job.
std::optional<uint32_t> local_rank(const Environment& environment) {
  std::optional<uint32_t> highest;
  for (Text name : Split(kLocalRanks, " "))
    highest = std::max(highest, leading_number(environment.get(name)));
  return highest;
}

String log_path(const Process& process) {
  Text pattern = process.environment.get("GPUAUDIT_LOG_FILE");
  String path;
  for (size_t i = 0; i < pattern.size(); i++) {
    Text pair = pattern.substr(i, 2);
    if (pair == "%p" || pair == "%h" || pair == "%%") {
      path += pair == "%p" ? decimal(sys(SYS_getpid)) : pair == "%h" ? host_name() : String("%");
      i++;
    } else {
      path += pattern[i];
    }
  }
  return path.empty() ? path : under(process.working_directory, path);
}

// A reader that has gone, or a limit on file sizes, must not kill the program with a signal.
long write_harmlessly(long descriptor, Text text) {
  auto bit = [](int signal) { return uint64_t{1} << (signal - 1); };
  uint64_t fatal = bit(SIGPIPE) | bit(SIGXFSZ), mask = 0, pending = 0;
  sys(SYS_rt_sigprocmask, SIG_BLOCK, &fatal, &mask, sizeof mask);
  sys(SYS_rt_sigpending, &pending, sizeof pending);
  long result = sys(SYS_write, descriptor, text.data(), text.size());
  uint64_t raised = (result == -EPIPE   ? bit(SIGPIPE)
                     : result == -EFBIG ? bit(SIGXFSZ)
                                        : 0) &
                    ~pending;
  timespec at_once{};
  if (raised != 0) sys(SYS_rt_sigtimedwait, &raised, nullptr, &at_once, sizeof raised);
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  return result;
}

}  // namespace

int append_to_file(Text path, Text text) {
  constexpr int kFlags =
      O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  long descriptor = sys(SYS_openat, AT_FDCWD, String(path).c_str(), kFlags, 0644);
  if (descriptor < 0) return static_cast<int>(-descriptor);
  long written = write_harmlessly(descriptor, text);
  // A network file system may report a full disk only now.
  long closed = sys(SYS_close, descriptor);
  if (written < 0 || closed < 0) return static_cast<int>(-std::min(written, closed));
  return static_cast<size_t>(written) == text.size() ? 0 : ENOSPC;
}

void log(const Session& session, LogLevel level, Text message) {
  if (level > session.engine.options.log) return;
  std::optional rank = local_rank(session.process.environment);
  if (level == LogLevel::warn && rank > 0U) return;
  String line =
      concat("gpuaudit: ", rank ? concat(host_name(), ": ") : String(), printable(message), "\n");
  String path = log_path(session.process);
  // If descriptor 2 was closed at the start, it is now one of the program's files.
  if ((path.empty() || append_to_file(path, line) != 0) && start.standard_error_is_open)
    write_harmlessly(2, line);
}

void warn(Session& session, const Decision& decision) {
  Warning::Kind kind = decision.warning.kind;
  Text subject = kind == Warning::conflict ? decision.family.view() : base_name(decision.name);
  if (kind == Warning::none || has(session.warned_of, subject)) return;
  session.warned_of.push_back(subject);
  log(session, LogLevel::warn, warning_text(decision, session.process.environment));
}

void log_giving_up(Text why) {
  if (trim(kept_variable("GPUAUDIT_LOG")) != "debug" || !start.standard_error_is_open) return;
  char line[256];
  char* end =
      fmt::format_to(line, FMT_COMPILE("gpuaudit: gave up, and left this lookup to ld.so: {}\n"),
                     why.substr(0, 128));
  write_harmlessly(2, {line, end});
}

void tell_policy_errors(Session& session) {
  // Outside the session, which a lack of memory or descriptors may replace.
  static bool told = false;
  if (std::exchange(told, true)) return;
  const Engine& engine = session.engine;
  for (const Vector<String>* errors : {&engine.options.errors, &engine.policy.errors}) {
    for (const String& error : *errors) log(session, LogLevel::warn, concat(error, " (ignored)"));
  }
  for (const String& warning : engine.policy.warnings) log(session, LogLevel::warn, warning);
}

}  // namespace gpuaudit
