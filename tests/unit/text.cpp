#include "policy/base/text.h"

#include <fnmatch.h>

#include <random>

#include "policy/base/version.h"
#include "tests/support/machine.h"

namespace gpuaudit {
namespace {

TEST(Glob, AgreesWithFnmatchOnRandomPatterns) {
  std::mt19937 random(1);
  auto draw = [&](const test::Words& pieces) {
    std::string text;
    for (size_t n = random() % 7; n > 0; n--) text += pieces[random() % pieces.size()];
    return text;
  };
  int matches = 0;
  for (int i = 0; i < 20000; i++) {
    std::string glob = draw({"a", "b", "/", "*", "*", "?", "[ab]", "[!a]", "[0-9]"});
    std::string text = draw({"a", "b", "/", "7"});
    bool expected = fnmatch(glob.c_str(), text.c_str(), 0) == 0;
    matches += expected ? 1 : 0;
    ASSERT_EQ(matches_glob(glob, text), expected) << glob << " on " << text;
  }
  EXPECT_GT(matches, 1000);
}

TEST(Text, SplitKeepsEmptyPieces) { EXPECT_EQ(join(Split(":a;;b:", ":;"), "|").view(), "|a||b|"); }

TEST(Text, ShellQuotingSurvivesARealShell) {
  for (Text word : {"plain", "", "a b", "it's", "$(id)", "`id`", "a\nb", "~", "*", "\xff\\"}) {
    EXPECT_EQ(
        test::execute({"sh", "-c", "printf %s " + std::string(shell_quoted(word).view())}).out,
        word);
  }
}

TEST(Text, ControlCharactersAreEscaped) {
  EXPECT_EQ(printable("\u009b\x9b\u202e\u00a0\u200b\U000e0041").view(),
            "<U+009b>\\x9b<U+202e><U+00a0><U+200b><U+e0041>");
  // Too long a form, half of a surrogate pair, and a character that is cut short.
  EXPECT_EQ(printable("\xc0\x9b\xed\xa0\x80\xe2\x80").view(), R"(\xc0\x9b\xed\xa0\x80\xe2\x80)");
  EXPECT_EQ(printable("/データ/😀").view(), "/データ/😀");
  EXPECT_EQ(printable("a\n\x1b[31mé").view(), "a\\x0a\\x1b[31mé");
}

TEST(Version, ComparesOnlyTheFieldsThatBothHave) {
  auto order = [](Text a, Text b) { return compare(Version::parse(a), Version::parse(b)); };
  EXPECT_EQ(order("9.20.0", "9.20.0.48"), 0);
  EXPECT_EQ(order("12.10", "12.9.86"), 1);
  EXPECT_EQ(order("580.82.07", "580.82.7"), 0);
  EXPECT_EQ(order("", "1"), 0);
}

TEST(Version, StopsAtWhatIsNoField) {
  EXPECT_EQ(Version::parse("6.0.32831-577c12a").text().view(), "6.0.32831");
  EXPECT_EQ(Version::parse("0.8.1.post1").text().view(), "0.8.1");
  EXPECT_FALSE(Version::parse("99999999999").known());
}

TEST(LibraryName, SplitsAtTheSuffix) {
  EXPECT_EQ(LibraryName::parse("libnvrtc-builtins.alt.so.12.4").stem, "libnvrtc-builtins.alt");
  EXPECT_EQ(LibraryName::parse("libcudart.so.11.0").suffix, "11.0");
  for (Text name : {"libcuda.so", "a", "", "algorithm.sort_heap.h"})
    EXPECT_EQ(LibraryName::parse(name).suffix, "");
  EXPECT_TRUE(is_hashed_name("libcusparseLt-f80c68d1.so.0"));
  EXPECT_FALSE(is_hashed_name("libnvrtc-builtins.so.12.4"));
}

}  // namespace
}  // namespace gpuaudit
