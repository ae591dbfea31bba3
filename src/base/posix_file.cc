#include "base/posix_file.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/error.h"

namespace lakeload {

void FailFromErrno(std::string_view action, std::string_view path) {
  const int code = errno;
  const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
  Fail(ErrorKind::kStorage, "cannot {} {}: {}{}", action, path, std::strerror(code),
       full ? ". Free some space there and run the same command again" : "");
}

PosixFile::PosixFile(std::string path, int open_flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), open_flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) FailFromErrno((open_flags & O_CREAT) != 0 ? "create" : "open", path_);
}

PosixFile::~PosixFile() { close(descriptor_); }

std::unique_ptr<PosixFile> PosixFile::Temporary() {
  const std::string folder = EnvironmentValue({"TMPDIR"});
  std::string path = std::format("{}/lakeload-XXXXXX", folder.empty() ? "/tmp" : folder);
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) FailFromErrno("create the scratch file", path);
  unlink(path.c_str());
  return std::unique_ptr<PosixFile>(
      new PosixFile(descriptor, std::format("the scratch file {} (TMPDIR sets its folder)", path)));
}

void PosixFile::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (written < 0) FailFromErrno("write", path_);
    bytes.remove_prefix(written);
  }
}

void PosixFile::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (written < 0) FailFromErrno("write", path_);
    bytes.remove_prefix(written);
    offset += written;
  }
}

std::string PosixFile::ReadToEnd() const {
  // One byte more than a plain file has, so that its end is seen without growing.
  std::string bytes(Size() + 1, 0);
  for (size_t filled = 0;;) {
    if (filled == bytes.size()) bytes.resize(2 * filled + 4096);
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, &bytes[filled], bytes.size() - filled));
    if (count < 0) FailFromErrno("read", path_);
    filled += count;
    if (count > 0) continue;
    bytes.resize(filled);
    return bytes;
  }
}

size_t PosixFile::ReadAt(int64_t offset, std::span<char> buffer) const {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, &buffer[filled], buffer.size() - filled, offset));
    if (count < 0) FailFromErrno("read", path_);
    if (count == 0) break;
    filled += count;
    offset += count;
  }
  return filled;
}

void PosixFile::Sync() const {
  if (fsync(descriptor_) != 0) FailFromErrno("sync", path_);
}

int64_t PosixFile::Size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) FailFromErrno("inspect", path_);
  return status.st_size;
}

}  // namespace lakeload
