// The only test that needs a GPU. It uses the real machine as it is, with the `python3` on PATH.
#include "tests/support/machine.h"

namespace test {
namespace {

TEST(Gpu, TorchCompileWorksWithTheDriverHiddenFromLdconfig) {
  if (!fs::exists("/dev/nvidiactl")) skip("there is no NVIDIA GPU: /dev/nvidiactl is missing");
  if (execute({"python3", "-c", "import torch, triton; assert torch.cuda.is_available()"}).status !=
      0) {
    skip("the python3 on PATH has no torch and Triton that can use the GPU");
  }
  // A cache without libcuda, as Colab and Singularity have. Everything else stays in it.
  TemporaryDirectory folder;
  std::string cache = read_file("/etc/ld.so.cache");
  for (size_t at = 0; (at = cache.find("libcuda.so", at)) != std::string::npos;)
    cache.replace(at, 10, "libcuda.sn");
  write_file(folder.path() / "ld.so.cache", cache);
  const std::string script =
      "import torch; x = torch.arange(8.0, device='cuda'); print(torch.compile(lambda x: x * 2 + "
      "1)(x).sum().item())";
  auto compile = [&](const Words& launcher) {
    std::string empty = folder.path() / std::to_string(launcher.size());
    return execute(Words{TEST_BWRAP, "--dev-bind", "/", "/", "--ro-bind",
                         folder.path() / "ld.so.cache", "/etc/ld.so.cache", "env", "-u", kLlp, "-u",
                         "TRITON_LIBCUDA_PATH", "TRITON_CACHE_DIR=" + empty,
                         "TORCHINDUCTOR_CACHE_DIR=" + empty} +
                   launcher + Words{"python3", "-c", script});
  };

  EXPECT_NE(compile({}).status, 0);
  Output aided = compile({kBuild / "gpuaudit", "run", "--"});
  EXPECT_EQ(aided.out, "64.0\n") << aided;
}

}  // namespace
}  // namespace test
