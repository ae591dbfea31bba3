#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lakeload {

// Throws a storage error that gives the action, the path, errno's text and any advice that goes with it.
[[noreturn]] void FailFromErrno(std::string_view action, std::string_view path);

// An open file. Every failure throws, naming the path.
class PosixFile {
 public:
  PosixFile(std::string path, int open_flags);
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile();

  // A file in $TMPDIR that has no name, and so vanishes however the process ends.
  static std::unique_ptr<PosixFile> Temporary();

  void Write(std::string_view bytes) const;
  // Safe from several threads.
  void WriteAt(int64_t offset, std::string_view bytes) const;

  // All of a file that was just opened. It may be a pipe.
  std::string ReadToEnd() const;

  // Fills `buffer` unless the file ends first, and returns the bytes read. Safe from several threads.
  size_t ReadAt(int64_t offset, std::span<char> buffer) const;

  void Sync() const;
  int64_t Size() const;
  int descriptor() const { return descriptor_; }

 private:
  PosixFile(int descriptor, std::string path) : path_(std::move(path)), descriptor_(descriptor) {}

  std::string path_;
  int descriptor_;
};

}  // namespace lakeload
