#include "benchmarks/files.h"

#include <err.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace profrt::benchmarks {

std::string ReadFile(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

void WriteFile(const std::string& path, const std::string& content) {
  if (!(std::ofstream(path) << content << std::flush)) err(1, "cannot write %s", path.c_str());
}

ScratchDirectory::ScratchDirectory(const std::string& parent) : path_(parent + "/bench.XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr || chmod(path_.c_str(), 0755) != 0) {
    err(1, "cannot make a directory in %s", parent.c_str());
  }
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace profrt::benchmarks
