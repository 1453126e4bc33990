// Tests that run once on each glibc. everywhere.cpp has the list.
#pragma once

#include "tests/support/machine.h"

namespace test {

struct Everywhere : testing::TestWithParam<std::string> {
  Machine machine{glibc(GetParam())};

  static bool is(const Words& versions) { return std::ranges::count(versions, GetParam()) > 0; }
};

// qemu cannot start a program that its guest executes, so nothing is relaunched there.
struct EveryNative : Everywhere {};

}  // namespace test
