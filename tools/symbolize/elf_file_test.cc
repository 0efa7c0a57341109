#include "tools/symbolize/elf_file.h"

#include <unistd.h>

#include <fstream>
#include <future>

#include "gtest/gtest.h"

namespace profrt::tools {
namespace {

// DWARF this large is mapped, and is read by other threads than the one that opened it.
TEST(ElfFile, SurvivesBeingCutWhileItIsMapped) {
  const std::string path = ::testing::TempDir() + "/large";
  const std::string entries(129 << 20, 'x');
  const LooseSection section = {".debug_info", entries};
  std::ofstream(path) << ElfFile::Assemble({&section, 1});
  const absl::StatusOr<std::unique_ptr<ElfFile>> file = ElfFile::Open(path);
  ASSERT_TRUE(file.ok()) << file.status();
  const std::string_view content = (*file)->DebugContent("info");
  ASSERT_EQ(content.size(), entries.size());
  EXPECT_FALSE((*file)->Changed());

  ASSERT_EQ(truncate(path.c_str(), 0), 0);
  EXPECT_EQ(std::async(std::launch::async, [&] { return content.back(); }).get(), '\0');
  EXPECT_TRUE((*file)->Changed());
}

}  // namespace
}  // namespace profrt::tools
