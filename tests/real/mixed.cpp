// Environments as people have them: several frameworks at once, and libraries of their own on the
// path. Each program is compared with itself without gpuaudit, in status, output and mapped files.
#include "tests/real/large_downloads.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

class FullMixed : public testing::Test {
 protected:
  Machine environment(const std::string& requirements) {
    downloads_.get("pypi-all:" + requirements);
    Machine machine = machine_with(requirements);
    machine.place("/frameworks.py", kSource / "tests/real/frameworks.py");
    install_driver(machine, kSystemLib);
    machine.link(kSystemLib + "/libcuda.so", "libcuda.so.1");
    machine.ldconfig({});
    return machine.set_env("HOME", "/tmp");
  }

  // The frameworks' own messages have times in them, so only gpuaudit's are kept.
  static Output run(const Machine& machine, const std::string& program) {
    Output output = machine.run({kPython, "-W", "ignore", "/frameworks.py", program}),
           kept{output.status};
    for (const std::string& line : split(output.out + output.err, '\n')) {
      if (line.starts_with("result ") || line.starts_with("mapped ")) kept.out += line + "\n";
      if (output.status != 0 || line.starts_with("gpuaudit:")) kept.err += line + "\n";
    }
    return kept;
  }

  // Returns what it printed.
  static std::string expect_same(const Machine& machine, const std::string& program) {
    Output plain = run(machine.without_gpuaudit(), program);
    EXPECT_EQ(plain.status, 0) << plain;
    EXPECT_EQ(run(machine, program), plain) << program;
    return plain.out;
  }

 private:
  LargeDownloads downloads_;
};

TEST_F(FullMixed, TensorFlowAndJaxKeepTheNewerCudnnOnThePathAndTorchGetsItsOwn) {
  Machine machine = environment("torch==2.5.1,tensorflow==2.22.0,jax[cuda12-local]==0.10.2");
  machine.mount("/opt/cudnn/lib",
                download("pypi:nvidia-cudnn-cu12==9.10.2.21") / "nvidia/cudnn/lib");
  machine.set_env(kLlp, "/opt/cudnn/lib");
  EXPECT_THAT(expect_same(machine, "tensorflow_cudnn"), HasSubstr("result ({91002}"));
  EXPECT_THAT(expect_same(machine, "jax_cudnn"), HasSubstr("result 91002"));
  Output torch = run(machine, "torch_cudnn");
  EXPECT_THAT(torch.out, AllOf(HasSubstr("result ((9, 1, 0)"), Not(HasSubstr("/opt/cudnn"))));
  EXPECT_THAT(torch, IsQuiet());
}

TEST_F(FullMixed, VllmGetsItsWheelsWithAndWithoutAToolkitOnThePath) {
  Machine machine = environment("vllm==0.35.0");
  std::string healthy = expect_same(machine, "vllm");
  EXPECT_THAT(healthy, HasSubstr("mapped " + kSite + "/nvidia/"));
  machine.set_env(kLlp, install_toolkit(machine, "13.0",
                                        {"cuda-cudart_linux-64=13.0.96", "libnvjitlink=13.0.88"}));
  Output shadowed = run(machine.without_gpuaudit(), "vllm");
  EXPECT_EQ(split(shadowed.out, '\n').at(0), split(healthy, '\n').at(0)) << shadowed;
  EXPECT_THAT(run(machine, "vllm"), Prints(healthy));
}

TEST_F(FullMixed, CupyAndBitsandbytesBesideTorchAreUnchanged) {
  Machine machine = environment("torch==2.5.1,cupy-cuda12x==13.6.0,bitsandbytes==0.50.2");
  EXPECT_THAT(expect_same(machine, "cupy_and_bitsandbytes"), HasSubstr("'13.6.0', '12.4')"));
  EXPECT_THAT(run(machine.without_gpuaudit(), "cupy_alone"), Fails("libnvrtc.so.12"));
  // It also tries its part for cuTENSOR, which is not installed, and that is worth no warning.
  Output alone = run(machine, "cupy_alone");
  EXPECT_THAT(alone.out, HasSubstr("result (12, 4)"));
  EXPECT_THAT(alone, IsQuiet());
}

TEST_F(FullMixed, PathfinderKeepsToTheSelectedToolkitAndFindsItsPrograms) {
  Machine machine = environment("cuda-pathfinder==1.10.2,nvidia-cuda-runtime-cu12==12.4.127");
  std::string selected =
      install_toolkit(machine, "12.4", {"cuda-cudart_linux-64=12.4.127", "cuda-nvrtc=12.4.127"});
  install_toolkit(machine, "13.0", {"cuda-cudart_linux-64=13.0.96", "cuda-nvrtc=13.0.88"});
  machine.write_script("/usr/local/cuda-12.4/bin/nvdisasm", "");
  machine.write("/usr/local/cuda-12.4/include/cuda/std/version", "");
  machine.link(selected + "/libcudart.so.12", "libcudart.so.12.4.127");
  machine.link(selected + "/libnvrtc.so.12", "libnvrtc.so.12.4.127");
  machine.kernel_module("550.54.15");
  auto found = AllOf(HasSubstr(selected + "/libnvrtc.so.12"),
                     HasSubstr("/usr/local/cuda-12.4/bin/nvdisasm"));
  EXPECT_THAT(
      expect_same(machine.with_env("CUDA_HOME", "/usr/local/cuda-12.4").with_env(kLlp, selected),
                  "pathfinder_toolkit"),
      found);

  // With no variable, it learns where the toolkit is from the cudart that a child of its own gets.
  machine.ldconfig({selected});
  EXPECT_THAT(expect_same(machine, "pathfinder_toolkit"), found);
}

}  // namespace
}  // namespace test
