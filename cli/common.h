// What every command needs: exit statuses, errors, and the way to gpuaudit's own files.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "policy/machine/engine.h"

namespace gpuaudit {

using Words = std::vector<std::string>;

inline constexpr int kFine = 0, kProblemFound = 1, kBadUsage = 2;

// Ends the command with its text on standard error, a line at a time, and status 2.
class UsageError : public std::runtime_error {
 public:
  explicit UsageError(Text text) : std::runtime_error(std::string(text)) {}
};

void tell(Text message);
void print(Text text);

// Throws if the module is not where it should be.
String module_path();

// This process, as the engine would see a program that it started.
Process this_process();

// Throws if the policy in effect or a GPUAUDIT_* variable has an error; prints its warnings.
void require_valid_policy(const Engine& engine);

// Returns only on failure, with 126 or 127 as a shell would.
int execute(const Words& command, Environment environment);

}  // namespace gpuaudit
