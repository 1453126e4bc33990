#include <random>

#include "policy/config/policy_values.h"
#include "policy/config/rule.h"
#include "tests/support/machine.h"

namespace gpuaudit {
namespace {

using testing::HasSubstr;

// The errors, and the settings from a section on.
std::string plain_form(const Policy& policy, size_t first) {
  String result = join(policy.errors, "\n");
  for (size_t i = first; i < policy.sections.size(); i++) {
    for (const Setting& setting : policy.sections[i].settings) {
      result += concat(policy.sections[i].name, ".", key_name(setting.key), "=",
                       join(setting.values, "|"), " ");
    }
  }
  return std::string(result.view());
}

std::string read(Text text) {
  Policy policy;
  size_t built_in = policy.sections.size();
  policy.add_text(text, "p.conf", "/dir");
  return plain_form(policy, built_in);
}

TEST(PolicyFile, ReadsAlikeHoweverItWasSaved) {
  for (Text text : {
           "[cuda]\nprefer = newer-system, /My Libs\ncross-major = yes\n",
           "\xef\xbb\xbf[cuda]\r\nprefer = newer-system, /My Libs\r\ncross-major = yes",
           "[cuda]\rprefer = newer-system, /My Libs\rcross-major = yes\r",
           "\t[ CUDA ]\t# why\n\n\tPREFER\t=\tNewer_System,/My Libs,\n;x\nCross_Major=TRUE;yes\n",
           "[cuda]\nprefer = \"newer-system\", '/My Libs' # \"\ncross-major = 'On',\n",
           "[cuda]\nprefer = \"newer-system, /My Libs\"\ncross-major = 1 ; a = b\n",
           "[cuda]\nprefer = newer-system, # first\n  # then\n  /My Libs,\ncross-major = yes\n",
       }) {
    EXPECT_EQ(read(text), "cuda.prefer=newer-system|/My Libs cuda.cross-major=yes ") << text;
  }
}

TEST(PolicyFile, KeepsWhatBelongsToAPath) {
  EXPECT_EQ(read("[libx.so]\nuse = /a#b;c,d=e/libx.so # why"), "libx.so.use=/a#b;c,d=e/libx.so ");
  EXPECT_EQ(read("[cuda]\nprefer = \"/one, two/lib\""), "cuda.prefer=/one, two/lib ");
  EXPECT_EQ(read("[libx[0-9].so]\ndeny = no"), "libx[0-9].so.deny=no ");
}

TEST(PolicyFile, AnErrorNamesItsLineAndCauseAndLeavesNothing) {
  using namespace std::string_view_literals;
  for (auto [text, error] : std::initializer_list<std::pair<Text, Text>>{
           {"[cuda]\r\n\r\nprefer = pipy",
            "p.conf:3: unknown source \"pipy\"; did you mean \"pypi\"?"},
           {"[cuda]\nprefer = pypi,\n  sytsem",
            "p.conf:3: unknown source \"sytsem\"; did you mean \"system\"?"},
           {"[cuda]\ndeny = yes\n[cudn]\ndeny = yes",
            "p.conf:3: unknown group or family \"cudn\"; did you mean \"cudnn\"?"},
           {"[cuda]\non-conflict = refuze",
            "p.conf:2: unknown value \"refuze\"; did you mean \"refuse\"?"},
           {"[cuda]\ndeny = perhaps",
            "p.conf:2: unknown value \"perhaps\"; expected one of yes, no"},
           {"[mine]\nprefer = pypi",
            "p.conf:1: unknown group or family \"mine\"; a new family needs \"libraries\""},
           {"[mine]\nlibraries = a.so\ngroup = cdua",
            "p.conf:3: unknown group \"cdua\"; did you mean \"cuda\"?"},
           {"[cuda]\nchecks = cuda-majr",
            "p.conf:2: unknown check \"cuda-majr\"; did you mean \"cuda-major\"?"},
           {"prefer = pypi", "p.conf:1: a setting needs a [SECTION] above it"},
           {"[cuda]\nprefer: pypi",
            "p.conf:2: expected KEY = VALUE or [SECTION], found \"prefer: pypi\""},
           {"[cuda]\nprefer = # none", "p.conf:2: \"prefer\" has no value"},
           {"[cuda]\nprefer = pypi /opt", "p.conf:2: a comma is missing after \"pypi\""},
           {"[cuda]\nprefer = \"pypi", "p.conf:2: a quote is not closed"},
           {"[cuda]\nprefer = \"pypi\" system", "p.conf:2: unexpected \"system\" after the value"},
           {"[cuda]\nprefer = \u201c/opt\u201d", "p.conf:2: typographic quotes; use \" or '"},
           {"[cuda]\nprefer = $HOME/lib",
            "p.conf:2: \"$HOME/lib\": write a variable as ${NAME}, and a dollar sign as $$"},
           {"[cuda\n", "p.conf:1: the section's name lacks its closing \"]\""},
           {"[cuda, rocm]\n",
            "p.conf:1: a section is named for one group, family or library file name"},
           {"[libx.so]\nlibraries = a",
            "p.conf:2: \"libraries\" belongs in a family's section, such as [mpi]"},
           {"\xff\xfe[\0"sv, "p.conf:1: the file is UTF-16; save it as UTF-8"},
           {"[cuda]\n\0"sv, "p.conf:2: a NUL byte; a policy is UTF-8 text"},
       }) {
    EXPECT_EQ(read(text), error);
  }
}

TEST(PolicyFile, AnyPathSurvivesQuoting) {
  std::mt19937 random(2);
  constexpr Text kLetters = "ab /#;,=\"'\\$~*{}[]\n\r\t\xe9";
  for (int i = 0; i < 2000; i++) {
    String path = "/";
    for (size_t n = random() % 8; n > 0; n--) path += kLetters[random() % kLetters.size()];
    ParsedLayer parsed =
        parse_policy(concat("[libx.so]\nuse = ", policy_path(path), " # why\n"), {"p", "/"}, {});
    ASSERT_EQ(parsed.error.view(), "");
    ASSERT_EQ(expand_path(parsed.sections[0].settings[0].value(), "/", {}).view(), path.view());
  }
}

TEST(PolicyVariable, SettingsSplitAtSemicolonsOutsideQuotes) {
  ParsedLayer parsed =
      parse_settings("libnccl.so.2.use='/a;b'; libnccl.so.2.needed_by=*/x;", {"V", "/"}, {});
  ASSERT_EQ(parsed.sections.size(), 1U);
  EXPECT_EQ(parsed.sections[0].name.view(), "libnccl.so.2");
  EXPECT_EQ(parsed.sections[0].settings[0].value(), "/a;b");
  EXPECT_EQ(parsed.sections[0].settings[1].key, Key::needed_by);
}

TEST(BuiltInPolicy, ReadsAlikeAsAFileAndAsCompiledIn) {
  std::string file = read(test::read_file(test::kSource / "policy/default.conf"));
  EXPECT_THAT(file, HasSubstr("cuda.prefer=newer-system|bundled|pypi|loader|conda|system|"));
  EXPECT_EQ(file, plain_form(Policy(), 0));
}

// Names that a glob matches: some for each letter of each of its brackets.
Vector<String> names_matching(Text glob) {
  Vector<String> names;
  if (!contains(glob, "[")) {
    for (Text star : {"", "x", ".12"}) names.push_back(join(Split(glob, "*"), star));
    return names;
  }
  for (const char& letter : before(after(glob, "["), "]")) {
    for (String& name :
         names_matching(concat(before(glob, "["), Text(&letter, 1), after(glob, "]"))))
      names.push_back(name);
  }
  return names;
}

std::string plain_form(const Rule& rule) {
  String result = concat(rule.family, " in ", rule.group, " by ", rule.origin(), ": ");
  for (const Setting* setting : rule.settings)
    result += concat(key_name(setting->key), "=", join(setting->values, "|"), " ");
  return std::string(result.view());
}

TEST(BuiltInPolicy, GivesALibraryTheSameRuleFromItsIndexAsFromTheWhole) {
  Policy whole;
  Process process;
  process.executable = "/bin/python3";
  Vector<String> globs;
  for (const Section& section : whole.sections) {
    if (section.is_glob) globs.push_back(section.name);
    for (const Setting& setting : section.settings) {
      if (setting.key == Key::libraries)
        globs.insert(globs.end(), setting.values.begin(), setting.values.end());
    }
  }
  ASSERT_GT(globs.size(), 90U);
  for (const String& glob : globs) {
    for (const String& name : names_matching(glob)) {
      ASSERT_TRUE(matches_glob(glob, name)) << name.view();
      Policy indexed(Policy::Loading::deferred);
      EXPECT_TRUE(may_have_rule(indexed, name)) << name.view();
      indexed.load_rule_of(name);
      EXPECT_LT(indexed.sections.size(), 8U) << name.view();
      EXPECT_EQ(plain_form(find_rule(indexed, name, {process, "/"})),
                plain_form(find_rule(whole, name, {process, "/"})));
    }
  }
  EXPECT_FALSE(may_have_rule(Policy(Policy::Loading::deferred), "libz.so.1"));
}

TEST(BuiltInPolicy, IsWhatTheManualsTableSaysIsCovered) {
  Policy policy;
  std::string table = "| Group | Family | Libraries | Wheel |\n|---|---|---|---|\n";
  auto cell = [](const Vector<Text>& values) {
    return values.empty() ? String() : concat("`", join(values, "`, `"), "`");
  };
  for (const Section& section : policy.sections) {
    Vector<Text> libraries;
    for (const Setting& setting : section.settings) {
      if (setting.key != Key::libraries) continue;
      for (Text glob : setting.values) libraries.push_back(before(glob, ".so*"));
    }
    if (libraries.empty()) continue;
    Rule rule = family_rule(policy, section.name);
    std::span wheels = rule.list(Key::package);
    table += fmt::format("| {} | {} | {} | {} |\n", rule.group, section.name.view(),
                         cell(libraries).view(), cell({wheels.begin(), wheels.end()}).view());
  }
  std::string page = test::read_file(test::kSource / "docs/coverage.md");
  EXPECT_TRUE(page.find(table + "\n") != std::string::npos) << "The table should be:\n" << table;
}

TEST(BuiltInPolicy, PutsEachLibraryInItsFamily) {
  Policy policy;
  for (auto [name, family] :
       std::initializer_list<std::pair<Text, Text>>{{"libcuda.so", "driver"},
                                                    {"libnvidia-ml.so.1", "nvml"},
                                                    {"libcudart.so.11.0", "cudart"},
                                                    {"libcublasLt.so.13", "cublas"},
                                                    {"libnppicc.so.12", "npp"},
                                                    {"libcusparseLt.so.0", "cusparselt"},
                                                    {"libcudnn_cnn_train.so.8", "cudnn"},
                                                    {"libnvinfer_plugin.so.10", "tensorrt"},
                                                    {"libcutensorMg.so.2", "cutensor"},
                                                    {"libMIOpen.so", "rocm"},
                                                    {"libmagma.so", ""},
                                                    {"libaotriton_v2.so", ""},
                                                    {"libcurl.so.4", ""},
                                                    {"libcudart-1a2b3c4d.so.12", ""}}) {
    EXPECT_EQ(family_of(policy, name), family) << name;
  }
}

TEST(Rule, PreferUseAndDenyReplaceOneAnother) {
  Process process;
  Policy policy;
  auto action_after = [&](Text text) {
    policy.add_text(text, "p", "/");
    return find_rule(policy, "libnccl.so.2", {process, "/app"}).action->key;
  };
  EXPECT_EQ(action_after("[libnccl.so.2]\nuse = /x"), Key::use);
  EXPECT_EQ(action_after("[nccl]\ndeny = yes"), Key::deny);
  EXPECT_EQ(action_after("[libnccl*]\ndeny = no"), Key::use);
  EXPECT_EQ(action_after("[cuda]\nprefer = pypi"), Key::prefer);
  EXPECT_EQ(action_after("[cuda]\ndeny = yes\nneeded-by = /other"), Key::prefer);
}

}  // namespace
}  // namespace gpuaudit
