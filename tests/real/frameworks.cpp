// Frameworks from PyPI, each as far as it goes without a GPU.
#include "tests/real/large_downloads.h"
#include "tests/support/doctor.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

enum class Unaided : uint8_t { right, other_copy, fails };

struct Framework {
  std::string name, requirements;
  // Whether it finds its wheels only if they are on LD_LIBRARY_PATH.
  bool needs_library_path;
  Unaided with_an_older_toolkit;
  int cuda = 12;
};

std::ostream& operator<<(std::ostream& stream, const Framework& framework) {
  return stream << framework.requirements;
}

struct FullFramework : testing::TestWithParam<Framework> {
  Machine machine = machine_with(GetParam().requirements);
  LargeDownloads downloads;
  fs::path folder = downloads.get("pypi-all:" + GetParam().requirements);

  FullFramework() {
    machine.place("/frameworks.py", kSource / "tests/real/frameworks.py");
    machine.set_env("HOME", "/tmp");
    install_driver(machine, kSystemLib);
    machine.link(kSystemLib + "/libcuda.so", "libcuda.so.1");
    machine.ldconfig({});
  }

  // Without the frameworks' own messages, which have times in them.
  static Output run(const Machine& where) {
    Output output = where.run({kPython, "-W", "ignore", "/frameworks.py",
                               GetParam().name.substr(0, GetParam().name.find('_'))});
    std::string kept;
    for (const std::string& line : split(output.out, '\n')) {
      if (line.starts_with("result ") ||
          (line.starts_with("mapped ") && line.find("/libcuda.so") == std::string::npos))
        kept += line + "\n";
    }
    return {output.status, kept, output.err};
  }

  static Unaided judge(const Output& output) {
    if (output.status != 0 || output.out.find("mapped ") == std::string::npos)
      return Unaided::fails;
    return output.out.find("mapped /usr") == std::string::npos ? Unaided::right
                                                               : Unaided::other_copy;
  }
};

TEST_P(FullFramework, IsUnchangedWhenHealthyAndMendedWhenNot) {
  Machine healthy = machine;
  if (GetParam().needs_library_path) {
    std::string path;
    for (const auto& entry : fs::directory_iterator(folder / "nvidia"))
      path += kSite + "/nvidia/" + entry.path().filename().string() + "/lib:";
    healthy.set_env(kLlp, path + "/nowhere");
  }
  Output plain = run(healthy.without_gpuaudit()), aided = run(healthy);
  ASSERT_EQ(judge(plain), Unaided::right) << plain;
  EXPECT_EQ(aided.out, plain.out);
  EXPECT_EQ(split(aided.err, '\n').size(), split(plain.err, '\n').size()) << aided << plain;
  expect_healthy(healthy);

  if (GetParam().needs_library_path) {
    EXPECT_EQ(judge(run(machine.without_gpuaudit())), Unaided::fails);
    EXPECT_EQ(run(machine).out, plain.out);
  }

  bool is_13 = GetParam().cuda == 13;
  machine.set_env(
      kLlp,
      install_toolkit(machine, is_13 ? "13.0" : "12.1",
                      is_13 ? Words{"cuda-cudart_linux-64=13.0.96", "libnvjitlink=13.0.88"}
                            : Words{"cuda-cudart_linux-64=12.1.105", "libnvjitlink=12.1.105"}));
  Output shadowed = run(machine.without_gpuaudit());
  EXPECT_EQ(judge(shadowed), GetParam().with_an_older_toolkit) << shadowed;
  EXPECT_EQ(run(machine).out, plain.out);
}

INSTANTIATE_TEST_SUITE_P(
    Full, FullFramework,
    testing::Values(
        Framework{"torch_cuda11", "torch==2.0.1", false, Unaided::right},
        Framework{"torch_newest", "torch==2.16.0", false, Unaided::right, 13},
        Framework{"jax", "jax[cuda12]==0.10.2", false, Unaided::fails},
        Framework{"tensorflow", "tensorflow[and-cuda]==2.22.0", false, Unaided::other_copy},
        Framework{"cupy", "cupy-cuda12x[ctk]==14.3.0", false, Unaided::right},
        Framework{"numba", "numba-cuda[cu12]==0.30.4", false, Unaided::right},
        Framework{"ctranslate2", "ctranslate2==4.9.4,nvidia-cublas-cu12", true, Unaided::fails},
        Framework{"onnxruntime", "onnxruntime-gpu[cuda,cudnn]==1.32.0", true, Unaided::fails, 13},
        Framework{"pathfinder",
                  "cuda-pathfinder==1.10.2,nvidia-cublas-cu12,nvidia-cuda-runtime-cu12", false,
                  Unaided::right}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace test
