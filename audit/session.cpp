#include "audit/session.h"

#include <atomic>
#include <cerrno>
#include <ctime>

#include "audit/log.h"
#include "audit/record.h"
#include "audit/self.h"
#include "policy/files/trust.h"
#include "runtime/relaunch.h"
#include "runtime/start.h"

namespace gpuaudit {

constinit bool at_start = true;

namespace {

// A burst of lookups shares its listings. After a pause, packages may have come or gone.
constexpr long kSecondsUntilStale = 2;

Disk* disk = nullptr;
Session* session = nullptr;
// Still set in a child that was forked while another thread was in here.
std::atomic<bool> busy = false;

Process describe_audited_process(Disk& files) {
  Process process = describe_process(files);
  process.module = own_path(files, process);
  return process;
}

void tell_skipped_places(Session& current) {
  const Vector<SkippedPlace>& places = current.engine.disk.skipped_places;
  while (current.told_places < places.size()) {
    const SkippedPlace& place = places[current.told_places++];
    log(current, LogLevel::debug, skipped_message(place));
    if (is_recording(current)) record_skipped_place(current, place);
  }
}

long now() {
  timespec time{};
  sys(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return time.tv_sec;
}

void drop_what_may_be_stale(Session& current) {
  bool has_only_started = std::exchange(current.has_only_started, false);
  if (now() - current.last_used > kSecondsUntilStale) {
    current.engine.refresh();
  } else if (has_only_started) {
    current.engine.refresh(Disk::Afresh::unsearched);
  }
}

}  // namespace

Session::Session(Disk& disk)
    : process(describe_audited_process(disk)),
      engine(process, disk, Policy::Loading::deferred),
      locked_searches(engine) {
  records_searches = is_recording(*this) &&
                     Disk::exists(under(process.environment.get(kRecordVariable), kWantsSearches));
  disk.hides_mappings = is_under_valgrind(process.environment);
}

const Session* current_session() { return busy ? nullptr : session; }

bool with_session(Visitor<Session*> work, runtime::Stack stack_at_start) {
  runtime::Stack stack = at_start ? stack_at_start : runtime::Stack::own_without_signals;
  if (busy) {
    disk = nullptr;
    session = nullptr;
    runtime::abandon_heap();
  }
  busy = true;
  auto run = [&] {
    if (disk == nullptr) disk = new Disk;
    if (session == nullptr) {
      session = new Session(*disk);
    } else if (!at_start) {
      drop_what_may_be_stale(*session);
    }
    work(session);
    tell_skipped_places(*session);
    disk->release();
    session->last_used = now();
  };
  bool finished = runtime::run_apart(run, stack) == runtime::Ending::finished;
  if (!finished) {
    log_giving_up(runtime::why_it_gave_up());
    report_lost_load(ENOMEM);
    if (disk != nullptr) runtime::run_apart([] { disk->unmap_all(); }, stack);
    disk = nullptr;
    session = nullptr;
    runtime::release_heap();
  }
  busy = false;
  return finished;
}

}  // namespace gpuaudit
