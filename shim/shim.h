// What the shim's files share.
#pragma once

#include <link.h>

#include "policy/files/disk.h"

namespace gpuaudit {

// The shim's own entry in ld.so's list.
const link_map* own_map();
String module_beside_shim(Disk& disk);

// The lines that `ldconfig -p` is to print first; null if it is to be left alone.
extern const char* extra_ldconfig_lines;

// Run as `sh -c SCRIPT ldconfig PATH LINES`.
// It uses only the shell's built-in commands, as the environment may be empty. The heading stays
// first, for those who skip it.
inline constexpr char kLdconfigScript[] = R"(
real=$1 lines=$2 all= newline='
'
case $real in */*) ;; *) real= ;; esac
[ -x "$real" ] || real=$(PATH=$PATH:/sbin:/usr/sbin; command -v ldconfig)
[ -z "$real" ] || all=$("$real" -p 2>/dev/null)
count=${all%% *}
case $count in '' | *[!0-9]*) count=0 ;; esac
printf '%s libs found in cache `/etc/ld.so.cache'\''\n%s' $((count + 2)) "$lines"
case $all in *"$newline"*) printf '%s\n' "${all#*"$newline"}" ;; esac
)";

}  // namespace gpuaudit
