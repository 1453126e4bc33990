#include <algorithm>

#include "tests/support/machine.h"

namespace test {
namespace {

// "libcudnn" for every release of it.
std::string stem(const std::string& path) {
  std::string name = fs::path(path).filename();
  return name.substr(0, name.find(".so"));
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

MATCHER_P(LoadsExactly, paths, "loads " + testing::PrintToString(paths)) {
  Words found;
  for (const std::string& file : loaded_files(arg)) {
    if (std::ranges::any_of(paths,
                            [&](const std::string& path) { return stem(path) == stem(file); }))
      found.push_back(file);
  }
  return arg.status == 0 && std::ranges::is_permutation(found, paths);
}

MATCHER_P(FailsSaying, text, "fails with \"" + text + "\"") {
  return arg.status != 0 && contains(arg.out + arg.err, text);
}

MATCHER_P(HasOneWarningWith, parts, "has one warning, with " + testing::PrintToString(parts)) {
  return arg.err.starts_with("gpuaudit: ") && std::ranges::count(arg.err, '\n') == 1 &&
         std::ranges::all_of(parts,
                             [&](const std::string& part) { return contains(arg.err, part); });
}

}  // namespace

Words loaded_files(const Output& output) {
  Words files;
  for (const std::string& line : split(output.out, '\n')) {
    if (line.starts_with("loaded ")) files.push_back(line.substr(line.find(' ') + 1));
  }
  return files;
}

testing::Matcher<const Output&> LoadsFiles(const std::vector<Library>& libraries) {
  Words paths;
  for (const Library& library : libraries) paths.push_back(library.path);
  return LoadsExactly(paths);
}

testing::Matcher<const Output&> Fails(const std::string& text) { return FailsSaying(text); }
testing::Matcher<const Output&> Prints(const std::string& text) {
  return testing::Eq(Output{0, text, ""});
}
testing::Matcher<const Output&> IsQuiet() {
  return testing::Field("standard error", &Output::err, "");
}
testing::Matcher<const Output&> WarnsOnce(const Words& parts) { return HasOneWarningWith(parts); }

}  // namespace test
