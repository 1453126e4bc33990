// Software that has nothing to do with GPUs behaves the same under the module. A driver that
// ldconfig does not know is present, so that every Python is relaunched with the shim.
#include "tests/support/vendors.h"

namespace test {
namespace {

struct Ordinary : testing::Test {
  Machine machine = Machine::with_real_programs();
  Library driver = machine.driver("/usr/lib64-nvidia", "535.104.05");

  void expect_no_difference(const std::string& script, const std::string& evidence) const {
    std::string in_empty_folder =
        "set -e; rm -rf /tmp/work; mkdir /tmp/work; cd /tmp/work\n" + script;
    Output plain = machine.without_gpuaudit().shell(in_empty_folder);
    EXPECT_EQ(plain.status, 0) << plain;
    EXPECT_THAT(plain.out, HasSubstr(evidence));
    EXPECT_EQ(machine.shell(in_empty_folder), plain);
  }

  void expect_cure(
      const std::string& script, const std::string& evidence,
      const std::string& failure = "cannot allocate memory in static TLS block") const {
    EXPECT_THAT(machine.under_an_empty_module().shell(script), Fails(failure));
    expect_no_difference(script, evidence);
  }
};

TEST_F(Ordinary, AShellScriptOverCoreutilsGitAndPerl) {
  for (const char* role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
    machine.set_env(std::string(role) + "NAME", "test")
        .set_env(std::string(role) + "EMAIL", "test@localhost")
        .set_env(std::string(role) + "DATE", "2020-01-01T00:00:00Z");
  }
  expect_no_difference(R"(
    seq 1000 | sort -r | tee numbers | uniq | sha256sum
    cp numbers copy; split -l 300 copy; gzip -n copy; ls | xargs wc -c; find . -type f | sort | tar cf - -T - --mtime=@0 | cksum
    git init -q -b main; git add .; git commit -qm first; sed -i 's/7/x/' numbers; git commit -qam second; git gc -q; git log --stat
    perl -MPOSIX -MList::Util=sum -MDigest::MD5=md5_hex -e 'print md5_hex(sum(1..100)), floor(2.5), `echo child`'
    env | grep -v LD_AUDIT | sort; bash -c 'ls /proc/self/fd; trap -p; ulimit -a'; awk 'END { print NR }' numbers
  )",
                       "second");
}

TEST_F(Ordinary, ACMakeBuildWithGcc) {
  machine.write(
      "/project/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nadd_library(l SHARED l.cpp)\n"
      "add_executable(m m.cpp)\ntarget_link_libraries(m l)\n");
  machine.write("/project/l.cpp", "#include <string>\nstd::string word() { return \"built\"; }");
  machine.write("/project/m.cpp",
                "#include <iostream>\nstd::string word();\nint main() { std::cout << word(); }");
  expect_no_difference(
      "cmake -G Ninja /project | sed 's/([0-9.]*s)//'; ninja -j1; ./m; sha256sum m libl.so; ldd m "
      "| cut -d'(' -f1",
      "built");
}

TEST_F(Ordinary, CPythonsOwnTests) {
  if (!fs::exists("/usr/lib/python3.11/test/test_venv.py"))
    skip("needs libpython3.11-testsuite, which scripts/setup --tests gets");
  auto verdicts = [](const Machine& where) {
    Output output = where.shell(
        "cd /tmp; /usr/bin/python3.11 -m test -j2 --junit-xml /tmp/results.xml test_ctypes "
        "test_subprocess test_os test_venv >/dev/null;"
        R"sh(/usr/bin/python3.11 -c "
import xml.etree.ElementTree as tree
for case in tree.parse('/tmp/results.xml').iter('testcase'):
    print(case.get('name'), [part.tag for part in case if not part.tag.startswith('system')])" | sort)sh");
    return split(output.out, '\n');
  };
  Words plain = verdicts(machine.without_gpuaudit()), aided = verdicts(machine), different;
  std::ranges::set_symmetric_difference(plain, aided, std::back_inserter(different));
  EXPECT_GT(
      std::ranges::count_if(plain, [](const std::string& line) { return line.ends_with("[]"); }),
      900);
  EXPECT_THAT(different, testing::IsEmpty());
  std::cout << plain.size() << " test cases\n";
}

TEST_F(Ordinary, JemallocLinkedOrPreloaded) {
  Library jemalloc = machine.place(
      "/opt/libjemalloc.so.2", find_file(download("deb:bookworm/libjemalloc2"), "libjemalloc.so"));
  machine.write("/j.c", "int main() { return puts(\"linked\") < 0; }");
  expect_cure(
      "cd /tmp; gcc -w /j.c -Wl,--no-as-needed,-rpath,/opt " + jemalloc.path + " && ./a.out",
      "linked");
  expect_cure(
      "LD_PRELOAD=" + jemalloc.path +
          " python -c 'import os; print(os.getenv(\"LD_PRELOAD\"), os.getenv(\"GLIBC_TUNABLES\"))'",
      "jemalloc");
}

TEST_F(Ordinary, Heaptrack) {
  machine.place("/opt/libheaptrack.so",
                find_file(download("deb:bookworm/libheaptrack"), "libheaptrack_preload.so"));
  machine.place(kSystemLib + "/libunwind.so.8",
                find_file(download("deb:bookworm/libunwind8"), "libunwind.so.8"));
  expect_cure(
      "DUMP_HEAPTRACK_OUTPUT=/tmp/trace LD_PRELOAD=/opt/libheaptrack.so python -c 'print(6 * 7)' "
      "&& "
      "test -s /tmp/trace",
      "42", "Segmentation fault");
}

TEST_F(Ordinary, LeakAndThreadSanitizers) {
  machine.write("/s.c",
                "#include <pthread.h>\nvoid* work(void* p) { return p; }\n"
                "int main() { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); "
                "return puts(\"sane\") < 0; }");
  // ThreadSanitizer cannot cope with as much address randomisation as new kernels have.
  for (std::string sanitizer : {"leak", "thread"})
    expect_cure("cd /tmp; gcc -w -fsanitize=" + sanitizer + " /s.c && setarch -R ./a.out", "sane");
}

struct FullOrdinary : Ordinary {};

TEST_F(FullOrdinary, Rustc) {
  // Debian's and conda-forge's builds do not use static TLS.
  Output sysroot = execute({"sh", "-c", "rustc --print sysroot"});
  if (sysroot.out.find("/toolchains/") == std::string::npos) skip("needs a rustc from rustup");
  machine.mount("/rust", split(sysroot.out, '\n').at(0));
  expect_cure("/rust/bin/rustc --version", "rustc 1.");
}

}  // namespace
}  // namespace test
