// Requirement lines as GPU packages write them, and the records that they are read from.
#include "policy/machine/metadata.h"
#include "tests/support/machine.h"

namespace gpuaudit {
namespace {

using enum Truth;

TEST(Requirement, IsReadInEachOfItsSpellings) {
  for (Text line : {" nvidia-cudnn-cu12 (==9.1.0.70) ; os_name == 'posix'",
                    "NVIDIA_cuDNN.cu12==9.1.0.70;os_name == 'posix'\r"}) {
    Requirement requirement = parse_requirement(line).value();
    EXPECT_EQ(requirement.name.view(), "nvidia-cudnn-cu12");
    EXPECT_EQ(requirement.range.view(), "==9.1.0.70");
    EXPECT_EQ(requirement.marker.view(), "os_name == 'posix'");
  }
  EXPECT_EQ(
      join(parse_requirement("cuda-toolkit[cublas, Nv_Rtc]==13.0.3").value().extras, "|").view(),
      "cublas|nv-rtc");
  EXPECT_FALSE(parse_requirement(">=1"));
  EXPECT_FALSE(parse_requirement("a[b"));
}

TEST(VersionRange, AllowsWhatPipWouldOrSaysThatItDoesNotKnow) {
  for (auto [range, version, expected] : std::initializer_list<std::tuple<Text, Text, Truth>>{
           {"", "1", yes},
           {"<10.0,>=9.10.2.21", "9.1.0.70", no},
           {"<10.0, >= 9.10.2.21", "9.10.2.21", yes},
           {"<10.0,>=9.10.2.21", "10", no},
           {"==13.1.1.3.*", "13.1.1.3", yes},
           {"==12.*", "13.0", no},
           {"!=12.4.*", "12.4.127", no},
           {"==2.5.1", "2.5.1+cu124", yes},
           {"==2.5.1+cu121", "2.5.1+cu124", no},
           {"==12.4", "12.4.0", yes},
           {"==12.4", "12.4.127", no},
           {"~=12.4", "12.9.1", yes},
           {"~=12.4.1", "12.9.1", no},
           {">9.1", "9.1", no},
           {"<=9.1", "9.1.0", yes},
           {">=7.0", "7.1.0rc1", yes},
           {">=7.1.0", "7.1.0rc1", unknown},
           {">=1!2", "3", unknown},
           {"===9.1", "9.1", unknown},
           {"@ file:///wheel.whl", "1", unknown},
           {">=1.2.3.4.5.6", "2", unknown},
           {">=99999999999999", "2", unknown},
           {"===9.1,<9", "9.1", no},
           {">=1", "latest", unknown}}) {
    EXPECT_EQ(allows(range, version), expected) << version << " in " << range;
  }
}

TEST(VersionRange, IsMissedByAReleaseOnlyIfItsKnownFieldsShowThat) {
  EXPECT_TRUE(falls_short("<10,>=9.10.2.21", Version::parse("9.1.0")));
  EXPECT_FALSE(falls_short("<10,>=9.10.2.21", Version::parse("9.10.2")));
  EXPECT_FALSE(falls_short("==9.1.0.70", Version::parse("9.5")));
  EXPECT_FALSE(falls_short(">=9", {}));
}

TEST(Marker, IsEvaluatedForThisMachineOrIsUnknown) {
  const String extras[] = {"and-cuda"};
  MarkerFacts facts{Version::parse("3.11"), extras};
  std::string deep = std::string(100, '(') + "os_name == 'posix'" + std::string(100, ')');
  for (auto [marker, expected] : std::initializer_list<std::pair<Text, Truth>>{
           {"platform_system == \"Linux\" and platform_machine != 'ppc64le'", yes},
           {"(sys_platform == 'win32' or sys_platform == 'linux') and extra == 'and_cuda'", yes},
           {"'linux' in sys_platform and extra == 'test'", no},
           {"sys_platform not in 'win32 darwin'", yes},
           {"python_version < '3.9'", no},
           {"platform_release > '5'", unknown},
           {"platform_release > '5' or os_name == 'posix'", yes},
           {"os_name == 'posix' and", unknown},
           {"(os_name == 'posix'", unknown},
           {"os_name == 'posix", unknown},
           {deep, unknown}}) {
    EXPECT_EQ(holds(marker, facts), expected) << marker;
  }
  EXPECT_EQ(holds("extra == 'test'", {.with_any_extra = true}), yes);
}

TEST(Metadata, HasItsRequirementsInItsHeadOnly) {
  EXPECT_EQ(parse_metadata(
                "Name: a\r\nLicense: x\r\n   \r\n  y\r\nRequires-Dist: b\r\n\r\nRequires-Dist: c\n")
                .value()
                .size(),
            1U);
  EXPECT_FALSE(parse_metadata("Requires-Dist: b\n"));
  EXPECT_FALSE(parse_metadata("Name: a\nRequires-Dist: >=1\n"));
  EXPECT_FALSE(parse_metadata("Name: a\nRequires-Dist: b>=1,\n <2\n"));
}

TEST(Metadata, NamesTheOwnerOfAFileAndWhatThatRequires) {
  test::Machine machine;
  auto write = [&](const std::string& path, const std::string& text) {
    machine.write(test::kSite + "/" + path, text);
  };
  write("jax-0.10.dist-info/RECORD", "jax/__init__.py,,\n");
  write("jax-0.10.dist-info/METADATA", "Name: jax\nSummary: " + std::string(2 << 20, 'x'));
  write("Other_Name-2.0.dist-info/RECORD", "a.py,,\njax_plugins/plugin.so,sha256=x,1\n");
  write("Other_Name-2.0.dist-info/METADATA",
        "Name: o\nRequires-Dist: b>=1\n\n" + std::string(2 << 20, 'x'));
  Process process;
  Disk disk;
  Engine engine(process, disk);
  auto owner = [&](const std::string& path) {
    return owner_of(engine, machine.outside(test::kSite + "/" + path).c_str());
  };

  Distribution other = owner("jax_plugins/plugin.so").value();
  EXPECT_EQ(other.name.view(), "other-name");
  EXPECT_EQ(requirements_of(engine, other).value().at(0).range.view(), ">=1");
  EXPECT_FALSE(requirements_of(engine, owner("jax/unlisted.so").value()));
  EXPECT_FALSE(owner("stray/module.so"));
}

}  // namespace
}  // namespace gpuaudit
