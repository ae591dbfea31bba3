#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/posix_file.h"

namespace lakeload {

// Holds bytes that do not fit in memory, in a temporary file that is made when the first come.
class ScratchFile {
 public:
  struct Extent {
    int64_t offset = 0;
    size_t bytes = 0;
  };

  // For one thread at a time.
  Extent Append(std::string_view bytes) {
    if (!file_) file_ = PosixFile::Temporary();
    file_->Write(bytes);
    const Extent extent{size_, bytes.size()};
    size_ += std::ssize(bytes);
    return extent;
  }

  // Safe from several threads.
  std::string Read(Extent extent) const {
    std::string bytes(extent.bytes, 0);
    file_->ReadAt(extent.offset, bytes);
    return bytes;
  }

 private:
  std::unique_ptr<PosixFile> file_;
  int64_t size_ = 0;
};

}  // namespace lakeload
