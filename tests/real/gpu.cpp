// scripts/gpu-check. One test runs it on the real machine's GPU. The others give it a stand-in for
// a driver that has a GPU, or let the real frameworks work on the CPU.
#include <regex>

#include "tests/real/large_downloads.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

// As the wheel has it: a prefix with the Python package's files in it.
struct Package {
  TemporaryDirectory folder;
  fs::path prefix = folder.path() / "prefix", package = folder.path() / "site/gpuaudit";

  Package() {
    must({"cmake", "--install", kBuild, "--prefix", prefix});
    fs::create_directories(package);
    for (const fs::path& part : {prefix, kSource / "python/gpuaudit"})
      fs::copy(part, package, fs::copy_options::recursive);
    must({TEST_PYTHON, "-m", "zipfile", "-c", folder.path() / "gpuaudit.whl", package});
  }
};

// The table's rows, as "machine|work|without|with|libraries|verdict" less the empty cells.
Words table_rows(const Output& output) {
  Words lines = split(output.out, '\n'), rows;
  auto line = std::ranges::find_if(lines, [](auto& each) { return each.starts_with("machine  "); });
  while (line != lines.end() && ++line != lines.end() && !line->empty())
    rows.push_back(std::regex_replace(*line, std::regex("  +"), "|"));
  return rows;
}

MATCHER_P2(HasStatusAndRows, status, rows, "") {
  *result_listener << "whose rows are " << testing::PrintToString(table_rows(arg));
  return arg.status == status && testing::Value(table_rows(arg), testing::IsSupersetOf(rows));
}

TEST(Gpu, PassesTheGpuCheck) {
  Package installed;
  Output output = execute({"python3", kSource / "scripts/gpu-check", installed.package});
  if (output.status == 77) skip(output.out);
  EXPECT_EQ(output.status, 0) << output;
}

// Does on the CPU what the check's kernel would, if it is called as NVIDIA's driver must be.
Lib driver_with_a_gpu() {
  return Lib("libcuda.so.1").talks_to_kernel().code(R"c(
    #include <stdlib.h>
    #include <string.h>
    static int context, module, kernel, is_current;
    int cuInit(unsigned flags) { return flags; }
    int cuDeviceGet(int* device, int ordinal) { *device = 7; return ordinal; }
    int cuDevicePrimaryCtxRetain(int** out, int device) { *out = &context; return device != 7; }
    int cuCtxSetCurrent(int* given) { is_current = given == &context; return 0; }
    int cuModuleLoadData(int** out, char* ptx) { *out = &module; return !is_current || !strstr(ptx, ".entry squares"); }
    int cuModuleGetFunction(int** out, int* in, char* name) { *out = &kernel; return in != &module || strcmp(name, "squares"); }
    int cuMemAlloc_v2(void** out, size_t size) { return !(*out = malloc(size)); }
    int cuMemcpyDtoH_v2(void* to, void* from, size_t size) { return !memcpy(to, from, size); }
    int cuLaunchKernel(int* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                       unsigned bz, unsigned shared, void* stream, unsigned*** parameters, void* extra) {
      for (unsigned i = 0; i < bx; i++) (*parameters[0])[i] = i * i;
      return function != &kernel || gx * gy * gz * by * bz != 1 || shared || stream || extra;
    })c");
}

struct GpuCheck : testing::Test {
  Package installed;
  Machine machine = Machine::with_real_programs().without_gpuaudit();

  GpuCheck() {
    machine.mount("/installed", installed.folder.path());
    // Alone, as it is when somebody copies it to a GPU machine.
    machine.place("/gpu-check", kSource / "scripts/gpu-check");
    machine.set_env("HOME", "/tmp");
  }

  void add_device(const std::string& path = "/dev/nvidiactl") {
    machine.sandbox_options = machine.sandbox_options + Words{"--symlink", "null", path};
  }

  void add_gpu(const std::string& driver_directory) {
    add_device();
    machine.kernel_module("535.104.05");
    machine.folder(driver_directory, "535.104.05").add(driver_with_a_gpu());
    machine.link(driver_directory + "/libcuda.so", "libcuda.so.1");
    machine.ldconfig({});
  }

  void add_toolkit() { install_toolkit(machine, "12.4", {"cuda-driver-dev_linux-64=12.4.127"}); }

  void add_framework(const std::string& name) {
    machine.mount(kSite, download("pypi-all:triton==2.1.0,setuptools,numpy"));
    machine.place("/stand_ins/" + name + ".py", kSource / "tests/real/stand_ins" / (name + ".py"));
    machine.set_env("PYTHONPATH", "/stand_ins");
  }

  void forbid_namespaces() { machine.sandbox_options.emplace_back("--disable-userns"); }

  Output check(const Words& arguments = {"/installed/gpuaudit.whl"}) const {
    return machine.run(Words{kPython, "/gpu-check"} + arguments);
  }
};

TEST_F(GpuCheck, WithoutAGpuSaysSo) {
  Output output = check({});
  EXPECT_EQ(output.status, 77);
  EXPECT_THAT(output.out, testing::StartsWith("There is no GPU here"));
}

TEST_F(GpuCheck, StagesEveryFaultOnAServer) {
  add_gpu(kSystemLib);
  add_toolkit();
  add_framework("torch");
  add_framework("cupy");
  Output output = check();
  EXPECT_EQ(output.status, 0) << output;
  // The real Triton cannot launch its kernel on the stand-ins.
  EXPECT_THAT(table_rows(output),
              testing::ElementsAreArray(split(R"(as it is|driver|works|works|same 1|ok
as it is|torch|works|works|same 1|ok
as it is|torch.compile|works|works|same 1|ok
as it is|Triton|fails|fails|broken
as it is|JAX|skipped
as it is|CuPy|works|works|same 1|ok
stubs first|driver|fails|works|fixed
stubs first|torch|fails|works|fixed
stubs first|torch.compile|fails|works|fixed
stubs first|CuPy|fails|works|fixed
driver hidden|driver|fails|works|fixed
driver hidden|torch|fails|works|fixed
driver hidden|torch.compile|fails|works|fixed
driver hidden|CuPy|fails|works|fixed
activate()|driver|fails|works|fixed
activate()|torch.compile|fails|works|fixed)",
                                              '\n')))
      << output;
  for (const char* part :
       {"### GPU check: passed\n",
        "stubs first, driver: without: RuntimeError: cuInit returned CUDA error 34",
        "driver hidden, driver: without: OSError: libcuda.so.1: cannot open shared object file",
        "activate(), torch.compile: without: AssertionError: libcuda.so cannot found",
        "### gpuaudit doctor\n", "/proc/driver/nvidia/version:\nNVRM version"}) {
    EXPECT_THAT(output.out, HasSubstr(part));
  }
}

TEST_F(GpuCheck, HidesColabsDriverWithoutANamespace) {
  add_gpu("/usr/lib64-nvidia");
  add_framework("torch");
  forbid_namespaces();
  machine.set_env(kLlp, "/usr/lib64-nvidia");
  EXPECT_THAT(check(), HasStatusAndRows(0, Words{"as it is|torch.compile|fails|works|fixed",
                                                 "driver hidden|torch|fails|works|fixed",
                                                 "activate()|torch.compile|fails|works|fixed"}));
}

TEST_F(GpuCheck, HidesADriverThatLinksLeadTo) {
  add_gpu(kSystemLib + "/nvidia/current");
  machine.link(kSystemLib + "/libcuda.so.1", kSystemLib + "/nvidia/current/libcuda.so.1");
  machine.ldconfig({});
  EXPECT_THAT(check(), HasStatusAndRows(0, Words{"driver hidden|driver|fails|works|fixed"}));
}

TEST_F(GpuCheck, SaysWhyAFaultIsNotStaged) {
  add_gpu(kSystemLib);
  Output from_prefix = machine.run({kPython, "/installed/prefix/bin/gpuaudit-gpu-check"});
  EXPECT_THAT(from_prefix,
              HasStatusAndRows(0, Words{"stubs first|not staged", "activate()|not staged"}));
  EXPECT_THAT(from_prefix.out,
              AllOf(HasSubstr("no CUDA toolkit"), HasSubstr("only the wheel has")));

  forbid_namespaces();
  Output confined = check();
  EXPECT_THAT(confined, HasStatusAndRows(0, Words{"driver hidden|not staged"}));
  EXPECT_THAT(confined.out, HasSubstr("takes a user namespace"));
}

TEST_F(GpuCheck, RunsWithoutGpuauditEvenWhereItIsSwitchedOn) {
  add_gpu("/usr/lib64-nvidia");
  machine.set_env("PYTHONPATH", "/installed/site");
  machine.is_writable = true;
  ASSERT_EQ(machine.run({kPython, "-m", "gpuaudit", "enable"}).status, 0);
  EXPECT_THAT(machine.run({kPython, "-m", "gpuaudit", "run", "--", kPython, "/gpu-check"}),
              HasStatusAndRows(0, Words{"as it is|driver|fails|works|fixed",
                                        "driver hidden|driver|fails|works|fixed",
                                        "activate()|driver|fails|works|fixed"}));
}

TEST_F(GpuCheck, FailsWhenGpuauditMakesWorkWorse) {
  add_gpu(kSystemLib);
  add_framework("cupy");
  forbid_namespaces();
  for (auto [misbehaviour, note] :
       {std::pair{"convolve = lambda a, b: a", "the results differ"},
        {"real = array; array = lambda *a, **b: real(*a, **b) * float('nan')",
         "the results differ"},
        {"os.abort()", "with: killed by 'Aborted'"},
        {"os._exit(0)", "with: it ended without a result"},
        {"import atexit; atexit.register(os._exit, 3)", "with: exit status 3"},
        {"raise OSError('``` \\x1b[2J')", "with: OSError: ``` \\x1b[2J\n"}}) {
    machine.set_env("MISBEHAVE", misbehaviour);
    Output output = check();
    EXPECT_EQ(output.status, 1) << misbehaviour;
    EXPECT_THAT(output.out, AllOf(testing::StartsWith("### GPU check: FAILED\n"), HasSubstr(note)));
  }
  EXPECT_THAT(check().out, HasSubstr("\n````\n"));
}

TEST_F(GpuCheck, FailsWhenAFaultIsNotFixed) {
  add_gpu(kSystemLib);
  add_framework("cupy");
  machine.set_env("MISBEHAVE", "assert not os.path.exists('/usr/lib64-nvidia')");
  EXPECT_THAT(check(), HasStatusAndRows(1, Words{"driver hidden|CuPy|fails|fails|FAILED"}));
}

TEST_F(GpuCheck, StopsWorkThatHangs) {
  add_device();
  machine.write("/stand_ins/cupy.py", "import time; time.sleep(3600)");
  machine.set_env("PYTHONPATH", "/stand_ins");
  EXPECT_THAT(check({"/installed/prefix", "--timeout", "0.3"}).out,
              HasSubstr("CuPy: with: no answer in 0.3 seconds"));
}

TEST_F(GpuCheck, ListsTheLibrariesThatGpuauditChanges) {
  add_gpu(kSystemLib);
  Library fresh = machine.wheel("nvjitlink", "12.4.127", "/stand_ins").add("libnvJitLink.so.12");
  Library stale = machine.toolkit("12.1").add("libnvJitLink.so.12");
  add_framework("cupy");
  machine.write(
      "/stand_ins/cupy.py",
      "from numpy import array, convolve; import ctypes; ctypes.CDLL('libnvJitLink.so.12')");
  machine.set_env(kLlp, stale.directory());
  Output output = check();
  EXPECT_THAT(output, HasStatusAndRows(0, Words{"as it is|CuPy|works|works|changed|ok",
                                                "driver hidden|CuPy|works|works|not staged"}));
  EXPECT_THAT(output.out, AllOf(HasSubstr("only without: " + stale.path),
                                HasSubstr("only with: " + fresh.path)));
}

TEST_F(GpuCheck, DoesNotPassWhenTheRealDriverFindsNoGpu) {
  add_device();
  install_driver(machine, kSystemLib);
  machine.write("/.kernel/nvidia/gpus/0/information", "Model: T4\nGPU UUID: GPU-1234\nIRQ: 11\n");
  // Python 3.8 is the oldest that the wheel claims.
  machine.mount("/conda", download("conda-all:python=3.8"));
  Output output = machine.run({"/conda/bin/python3.8", "/gpu-check", "/installed/gpuaudit.whl"});
  EXPECT_THAT(output, HasStatusAndRows(1, Words{"as it is|driver|fails|fails|broken"}));
  EXPECT_THAT(output.out,
              AllOf(HasSubstr("no work could be run"), HasSubstr("cuInit returned CUDA error"),
                    HasSubstr("information:\nModel: T4\nIRQ: 11\n")));
}

TEST_F(GpuCheck, LeavesOutNvidiasDriverOnAnAmdGpu) {
  add_device("/dev/kfd");
  EXPECT_THAT(check(),
              HasStatusAndRows(1, Words{"as it is|driver|skipped", "every fault|not staged"}));
}

TEST_F(GpuCheck, NamesABadInstall) {
  add_device();
  EXPECT_THAT(check({}), Fails("name its prefix or its wheel"));
  for (const char* given : {"/nowhere", "/gpu-check", "/usr"})
    EXPECT_THAT(check({given}), Fails(given + std::string(" is neither gpuaudit's wheel nor")));
}

struct FullGpuCheck : GpuCheck {
  void expect_rows_on_the_cpu(const std::string& requirements, const Words& works) {
    LargeDownloads downloads;
    machine.mount(kSite, downloads.get("pypi-all:" + requirements));
    Output output = check({"/installed/gpuaudit.whl", "--cpu"});
    EXPECT_EQ(output.status, 0) << output;
    for (const std::string& work : works) {
      EXPECT_THAT(
          table_rows(output),
          testing::Contains(AllOf(testing::StartsWith("as it is|" + work + "|works|works|same"),
                                  testing::EndsWith("|ok"))))
          << output;
    }
  }
};

TEST_F(FullGpuCheck, RunsTorchAndTritonOnTheCpu) {
  expect_rows_on_the_cpu("torch==2.16.0,numpy", {"torch", "torch.compile", "Triton"});
}

TEST_F(FullGpuCheck, RunsJaxOnTheCpu) { expect_rows_on_the_cpu("jax==0.10.2", {"JAX"}); }

}  // namespace
}  // namespace test
