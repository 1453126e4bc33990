// What the tests of installing share: the job that an installed gpuaudit must then do.
#pragma once

#include "tests/support/vendors.h"

namespace test {

// Python that prints 12040 if it gets the wheel's CUDA runtime, and 12010 if the toolkit's.
inline const std::string kRuntimeVersion =
    kAsk + "print(number('libcudart.so.12', 'cudaRuntimeGetVersion'))";

inline fs::path runtime_wheel() { return download("pypi:nvidia-cuda-runtime-cu12==12.4.127"); }

inline fs::path older_toolkit() {
  return download("conda:cuda-cudart_linux-64=12.1.105") / "targets/x86_64-linux/lib";
}

// The start of a command in which the toolkit shadows the wheel.
inline Words shadowed() {
  return {"env", "-C", "/", "PYTHONPATH=" + runtime_wheel().string(),
          kLlp + "=" + older_toolkit().string()};
}

// `launcher` is the start of a command that runs the rest under gpuaudit.
inline void expect_main_job(const Words& launcher, const std::string& python = TEST_PYTHON) {
  EXPECT_EQ(must(shadowed() + Words{python, "-c", kRuntimeVersion}), "12010");
  EXPECT_EQ(must(shadowed() + launcher + Words{python, "-c", kRuntimeVersion}), "12040");
}

}  // namespace test
