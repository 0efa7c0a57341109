// Nothing else would tell if a change undid hooks/placement.lds, as the library would still work.

#include <fcntl.h>
#include <gelf.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <map>
#include <string>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

std::map<std::string, GElf_Shdr> LibrarySections() {
  elf_version(EV_CURRENT);
  const int fd = open(LibraryPath().c_str(), O_RDONLY | O_CLOEXEC);
  Elf* const elf = elf_begin(fd, ELF_C_READ, nullptr);
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  std::map<std::string, GElf_Shdr> sections;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    gelf_getshdr(section, &header);
    sections[elf_strptr(elf, names, header.sh_name)] = header;
  }
  elf_end(elf);
  close(fd);
  return sections;
}

// Of 100 brief children that can reach nothing from the section `first` to the end of the code.
int SurvivorsWithout(const std::string& first) {
  const std::map<std::string, GElf_Shdr> sections = LibrarySections();
  const GElf_Shdr& text = sections.at(".text");
  const ProfiledRun run = Profile(
      {DataPath("testing/placement/narrow_forks"), std::to_string(sections.at(first).sh_addr),
       std::to_string(text.sh_addr + text.sh_size)},
      {{"PROFRT_HZ", "1"}});
  return std::stoi(run.outcome.out);
}

// The few that meet a tick, or are slow, take a sample or report their time.
TEST(Placement, ABriefChildRunsOnlyTheForkPath) {
  EXPECT_GT(SurvivorsWithout(".rodata.start_path"), 25)
      << "a function that each fork or exit runs lacks PROFRT_FORK_PATH";
}

TEST(Placement, AChildAndItsSamplesTakeFewFaultsOfCode) {
  const GElf_Shdr samples = LibrarySections().at(".text.sample_path");
#ifdef __aarch64__
  constexpr size_t kFaults = 2;  // Its code is a third larger.
#else
  constexpr size_t kFaults = 1;
#endif
  EXPECT_LE(samples.sh_addr + samples.sh_size, kFaults * (64 << 10));
}

TEST(Placement, SmallVariablesTakeFewPages) {
  EXPECT_LT(LibrarySections().at(".bss").sh_size, 3 * 4096) << "a buffer lacks PROFRT_LARGE";
}

}  // namespace
}  // namespace profrt::testing
