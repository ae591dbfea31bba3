#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include "base/carried_error.h"

namespace lakeload {

// A remote file of known size, as Arrow's readers want it.
class RangedFile : public arrow::io::RandomAccessFile {
 public:
  explicit RangedFile(int64_t size) : size_(size) {}

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t bytes) final {
    if (offset < 0) return arrow::Status::Invalid("a read starts before the file does");
    bytes = std::min(bytes, size_ - offset);
    try {
      return arrow::Buffer::FromString(bytes > 0 ? ReadRange(offset, bytes) : "");
    } catch (const std::exception& error) {
      return Carry(Error::From(error));
    }
  }

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t bytes, void* out) final {
    ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> read, ReadAt(offset, bytes));
    std::copy_n(read->data(), read->size(), static_cast<uint8_t*>(out));
    return read->size();
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t bytes) final { return ReadAt(Advance(bytes), bytes); }
  arrow::Result<int64_t> Read(int64_t bytes, void* out) final { return ReadAt(Advance(bytes), bytes, out); }
  arrow::Result<int64_t> GetSize() final { return size_; }
  arrow::Result<int64_t> Tell() const final { return position_; }
  arrow::Status Seek(int64_t position) final {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Status Close() final { return arrow::Status::OK(); }
  bool closed() const final { return false; }

 private:
  // Gives exactly these bytes, which lie inside the file, or throws. Called from several threads at once.
  virtual std::string ReadRange(int64_t offset, int64_t bytes) = 0;

  int64_t Advance(int64_t bytes) { return std::exchange(position_, std::min(position_ + bytes, size_)); }

  int64_t size_;
  int64_t position_ = 0;
};

}  // namespace lakeload
