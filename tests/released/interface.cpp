// What the release 940f9cf offered keeps working. Add to these lists; never take from them.
#include "tests/support/doctor.h"
#include "tests/support/vendors.h"

namespace test {
namespace {

using nlohmann::json;

struct Released : testing::Test {
  Machine machine = Machine::with_real_programs().without_gpuaudit();
  Library wheel = machine.wheel("cuda_runtime", "12.4.127").add("libcudart.so.12");
  Library system = machine.toolkit("12.1").add("libcudart.so.12");
  std::string load = kAsk + "ctypes.CDLL('libcudart.so.12'); print(*mapped('libcudart'))";

  Output gpuaudit(const Words& words) const { return machine.run(Words{kCommand} + words); }
};

TEST_F(Released, CommandsTakeTheirFlagsAndEndWithTheirStatuses) {
  machine.is_writable = true;
  machine.write("/good.conf", "[cuda]\nprefer = pypi\n");
  machine.write("/bad.conf", "[cuda]\nprefre = pypi\n");
  const Words launch{"--policy", "/good.conf",           "--prefer", "system",
                     "--set",    "rocm.cross-major=yes", "--log",    "off"};
  const std::vector<std::pair<Words, int>> rows = {
      {{"--help"}, 0},
      {{"--version"}, 0},
      {{}, 2},
      {{"path"}, 0},
      {Words{"env"} + launch, 0},
      {Words{"run"} + launch + Words{"--", "sh", "-c", "exit 7"}, 7},
      {{"run", "--", "/good.conf"}, 126},
      {{"run", "--", "absent"}, 127},
      {{"run", "--policy", "/bad.conf", "--", "true"}, 2},
      {{"check"}, 0},
      {{"check", "/good.conf", "/bad.conf"}, 2},
      {{"explain", "cudart", "--python", kPython, "--needed-by", wheel.path, "--json"}, 0},
      {{"explain", "libcufft.so.11"}, 1},
      {{"explain", "no-such-family"}, 2},
      {{"doctor", "--python", kPython, "--json"}, 0},
      {{"doctor", "--pid", "2"}, 0},
      {{"doctor", "--observe", "--", "true"}, 0},
      {{"doctor", "--", "false"}, 1},
      {{"doctor", "--pid", "99999"}, 2},
      {Words{"lock", "-o", "/tmp/a.lock"} + launch + Words{"--", "python", "-c", load}, 0},
      {{"lock", "--output", "/tmp/a.lock", "--", "sh", "-c", "exit 7"}, 7},
      {{"enable", "--python", kPython}, 0},
      {{"disable", "--python", kPython}, 0},
  };
  for (const auto& [words, status] : rows) {
    Output output = gpuaudit(words);
    EXPECT_EQ(output.status, status) << testing::PrintToString(words) << output;
  }
}

TEST_F(Released, VariablesHaveTheirEffect) {
  machine.set_env("LD_AUDIT", kModule).write("/system.conf", "[cuda]\nprefer = system\n");
  EXPECT_THAT(machine.python(load), Prints(wheel.path + "\n"));
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{"GPUAUDIT_POLICY", "/system.conf"},
                                          {"GPUAUDIT_PREFER", "system"},
                                          {"GPUAUDIT_SET", "cudart.prefer=system"}}) {
    EXPECT_THAT(machine.with_env(name, value).python(load), Prints(system.path + "\n")) << name;
  }
  EXPECT_THAT(machine.with_env("GPUAUDIT_DISABLE", "1").python(load), Fails("cannot open"));
  machine.set_env("GPUAUDIT_LOG", "info").set_env("GPUAUDIT_LOG_FILE", "/tmp/%h.log").python(load);
  EXPECT_THAT(read_file(machine.outside("/tmp/node1.log")),
              HasSubstr("libcudart.so.12 -> " + wheel.path));
}

// Each field is given by its JSON pointer, with the type of its value in this scenario.
void expect_fields(const json& report, const std::map<std::string, Words>& fields_by_type) {
  for (const auto& [type, pointers] : fields_by_type) {
    for (const std::string& pointer : pointers)
      EXPECT_EQ(report.at(json::json_pointer(pointer)).type_name(), type) << pointer;
  }
  EXPECT_EQ(report["version"], 1);
}

TEST_F(Released, ExplainHasItsJsonFields) {
  machine.set_env(kLlp, system.directory());
  json report = json::parse(gpuaudit({"explain", "cudart", "--json"}).out);
  expect_fields(report, {{"string", {"/program"}}, {"array", {"/libraries"}}});
  json expected = {{"name", "libcudart.so.12"}, {"rule", "[cuda] in the built-in policy"},
                   {"family", "cudart"},        {"outcome", "redirect"},
                   {"loads", wheel.path},       {"remark", nullptr},
                   {"warning", nullptr},        {"install", nullptr}};
  expected["unaided"] = {
      {"path", system.directory() + "/libcudart.so.12"}, {"through", kLlp}, {"certain", true}};
  expected["copies"] = {{{"standing", "chosen"},
                         {"source", "pypi"},
                         {"path", wheel.path},
                         {"version", "12.4.127"},
                         {"version_from", "the wheel's dist-info"},
                         {"reason", nullptr}},
                        {{"standing", "passed"}, {"reason", "pypi is preferred"}}};
  json flat = expected.flatten();
  for (const auto& [pointer, value] : flat.items())
    EXPECT_EQ(report["libraries"].at(0).at(json::json_pointer(pointer)), value) << pointer;
}

TEST_F(Released, DoctorHasItsJsonFields) {
  machine.package("ext").add(Lib("libext.so").needs("libcublas.so.12"));
  expect_fields(diagnose(machine),
                {{"string",
                  {"/gpuaudit", "/inventory/1/kind", "/inventory/1/name", "/inventory/1/version",
                   "/inventory/1/path", "/findings/0/id", "/findings/0/severity",
                   "/findings/0/title", "/findings/0/cause", "/findings/0/fix"}},
                 {"boolean", {"/active", "/findings/0/mended"}},
                 {"number", {"/status"}}});
  expect_fields(diagnose(machine, {"--", "python", "-c", load}),
                {{"string",
                  {"/processes/0/program", "/processes/0/ids/0", "/processes/0/libraries/0/name",
                   "/processes/0/libraries/0/version", "/processes/0/libraries/0/path"}}});
}

TEST_F(Released, PythonHasItsCalls) {
  install_package(machine);
  machine.is_writable = true;
  EXPECT_THAT(machine.python(R"(
import contextlib, io, gpuaudit
with contextlib.redirect_stdout(io.StringIO()):
    gpuaudit.enable(), gpuaudit.disable(), gpuaudit.activate(), gpuaudit.load_ipython_extension(None)
for report in gpuaudit.doctor(), gpuaudit.explain("cudart"), gpuaudit.explain(library="cudart", needed_by=gpuaudit.module_path()):
    print(report.ok, report.data["version"], "cudart" in repr(report) or "runtime" in repr(report), "<table>" in report._repr_html_())
print(issubclass(gpuaudit.Error, RuntimeError), gpuaudit.module_path()))"),
              Prints("True 1 True True\nTrue 1 True True\nTrue 1 True True\nTrue " + kSite +
                     "/gpuaudit/lib/libgpuaudit.so\n"));
  EXPECT_EQ(machine.run({kPython, "-m", "gpuaudit", "path"}).status, 0);
}

TEST(ReleasedInstall, HasEachFileAtItsPath) {
  TemporaryDirectory prefix;
  must({"cmake", "--install", kBuild, "--prefix", prefix.path()});
  for (const std::string& path :
       Words{"bin/gpuaudit", "bin/gpuaudit-entrypoint", "lib/libgpuaudit.so",
             "lib/libgpuaudit_shim.so", "lib/gpuaudit/link/libcuda.so", "share/man/man1/gpuaudit.1",
             "share/bash-completion/completions/gpuaudit", "share/gpuaudit/policy.conf.sample",
             "share/gpuaudit/default.conf",
             "share/gpuaudit/modulefiles/gpuaudit/" + std::string(GPUAUDIT_VERSION),
             "share/doc/gpuaudit/LICENSE", "share/doc/gpuaudit/THIRD-PARTY.md"}) {
    EXPECT_TRUE(fs::is_regular_file(prefix.path() / path)) << path;
  }
}

}  // namespace
}  // namespace test
