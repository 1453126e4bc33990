#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "policy/base/host.h"

namespace gpuaudit {

long system_call(long number, long a, long b, long c, long d, long e, long f) {
  long result = ::syscall(number, a, b, c, d, e, f);
  return result == -1 ? -errno : result;
}

void give_up(const char* why) { throw std::runtime_error(why); }

}  // namespace gpuaudit
