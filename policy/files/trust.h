// Whether a place that gpuaudit has only guessed can be trusted.
//
// gpuaudit loads code and reads policy from places where ld.so would never look. Some were chosen
// by the user or the administrator: they are in a policy or a variable, on PATH, or on Python's
// import path. Those are trusted as they are. The others are guesses, and each goes through
// is_trusted().
//
// For example, /tmp/proj/pkg/ext.so needs libcudart.so.12, and /tmp/proj has an __init__.py. That
// makes /tmp look like a folder of Python packages, so NVIDIA's wheel would be in /tmp/nvidia. But
// anybody can make /tmp/nvidia. It counts only if it belongs to the user, to root, or to somebody
// who could have changed ext.so anyway.
//
// That last part keeps a team's environment working. Whoever may replace the code that asks for a
// library gains nothing by supplying the library too.
#pragma once

#include "policy/files/disk.h"

namespace gpuaudit {

struct Guess {
  // An absolute path. It and every directory on the way to it are looked at.
  Text place;
  // The programs or libraries that the place was guessed from. Their owners are trusted, and so are
  // the groups that may write to them or to the directories above them.
  Vector<Text> code;
  // A directory on the way that the user has named, such as HOME. Others may be able to write to
  // it, as long as what lies in it has a trusted owner.
  Text named_directory;
};

// If the answer is no, it is added to `disk.skipped_places`. A place that does not exist is not
// trusted, since anybody might still make it, and is not added.
bool is_trusted(Disk& disk, const Guess& guess);

// Such as "/tmp/nvidia belongs to user 1007".
String why_skipped(const SkippedPlace& skipped);
// A whole sentence, with the place.
String skipped_message(const SkippedPlace& skipped);
// The command that makes the place count, if there is one.
String trust_command(const SkippedPlace& skipped);

}  // namespace gpuaudit
