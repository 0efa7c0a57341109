#ifndef PROFRT_BENCHMARKS_FILES_H_
#define PROFRT_BENCHMARKS_FILES_H_

#include <string>

namespace profrt::benchmarks {

// Gives "" if the file cannot be read.
std::string ReadFile(const std::string& path);

// Ends the program on failure.
void WriteFile(const std::string& path, const std::string& content);

// A new directory that anyone may read, removed with its content. Ends the program on failure.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::string& parent);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_FILES_H_
