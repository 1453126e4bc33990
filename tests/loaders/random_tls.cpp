// Seeded random mixes of libraries with TLS: linked, preloaded or opened later, in every model.
// Whatever runs without gpuaudit runs with it. PROGRAMS=N runs more of them on each glibc.
#include <random>

#include "tests/loaders/everywhere.h"

namespace test {
namespace {

// Opens each library, and has it check its TLS in this thread and in a new one.
const std::string kProgram = R"(
  #include <dlfcn.h>
  #include <pthread.h>
  #include <stdio.h>
  int main(int count, char** names) {
    for (int i = 1; i < count; i++) {
      void* library = dlopen(names[i], RTLD_LAZY);
      if (!library) return puts(dlerror()), 1;
      void* (*check)(void*) = dlsym(library, "check");
      pthread_t thread;
      void* result = 0;
      if (!check(0) || pthread_create(&thread, 0, check, 0) || pthread_join(thread, &result) || !result)
        return puts(names[i]), 2;
    }
  })";

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }
  std::string among(const Words& choices) { return choices[below(choices.size())]; }

  // It has no SONAME, so that one build serves under any name.
  Lib library(bool is_opened_later, bool may_have_descriptors) {
    std::string model = among({"global-dynamic", "global-dynamic", "initial-exec"});
    std::string size = among({"8", "120", "700", "3000", "30000"});
    std::string alignment = below(40) == 0 ? "256" : among({"8", "64"});
    if (is_opened_later && model == "initial-exec") {
      size_t room = std::stoul(size) + 64;
      bool is_promised = room <= room_for_later_ && alignment != "256";
      room_for_later_ -= is_promised ? room : 0;
      if (!is_promised) model = "global-dynamic";
    }
    return Lib("")
        .code("static __thread volatile char block[" + size + "] __attribute__((tls_model(\"" +
              model + "\"), aligned(" + alignment +
              "))) = {7}; int getpid(void); void* check(void* unused) {"
              "return (void*)(long)(getpid() && block[0]++ == 7 && (long)block % " +
              alignment + " == 0); }")
        .flag(among({"-Wl,-z,lazy", "-Wl,-z,now"}))
        .flag(below(2) == 0 && may_have_descriptors ? "-mtls-dialect=gnu2" : "-mtls-dialect=gnu");
  }

 private:
  std::mt19937 random_;
  // What glibc promises the initial-exec model in dlopen. More than that loads only by luck.
  size_t room_for_later_ = 1152;
};

TEST_P(EveryNative, RandomLibrariesWithTlsWorkIfTheyDid) {
  unsigned worked = 0, programs = number_from("PROGRAMS", 12);
  std::string directory = machine.libc().directory;
  for (unsigned seed = 0; seed < programs; seed++) {
    Draw draw(seed);
    Words names, flags{"-ldl", "-lpthread", "-Wl,--no-as-needed",
                       "-L" + machine.outside(directory).string()};
    std::string preloads;
    for (size_t i = 0, count = 1 + draw.below(draw.below(4) == 0 ? 24 : 6); i < count; i++) {
      std::string name = "libtls" + std::to_string(i) + ".so";
      std::string way = draw.among({"linked", "linked", "preloaded", "opened", "opened"});
      // 2.17 lets descriptors take all of the room, which docs/limits.md lists.
      machine.library(directory + "/" + name, draw.library(way == "opened", !is({"2.17"})));
      if (way == "linked") flags.push_back("-l:" + name);
      if (way == "preloaded") preloads += name + " ";
      names.push_back(name);
    }
    machine.c_program("/app", kProgram, flags);
    machine.set_env("LD_PRELOAD", preloads);

    if (machine.without_gpuaudit().run(Words{"/app"} + names).status != 0) continue;
    worked++;
    EXPECT_THAT(machine.run(Words{"/app"} + names), Prints("")) << "seed " << seed;
  }
  EXPECT_GT(worked, programs / 2);
}

}  // namespace
}  // namespace test
