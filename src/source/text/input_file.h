#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include "base/posix_file.h"
#include "model/source.h"
#include "source/text/byte_stream.h"
#include "store/file_tree.h"

namespace lakeload {

// The name without a ".gz" or ".zst" that says how the file is compressed.
std::string_view WithoutCompression(std::string_view name);

// A file, seen decompressed. A local one's digest is of that content, so compressing it does not make it a new one.
class InputFile : public Input {
 public:
  explicit InputFile(const std::string& path);
  // For a file whose name says nothing of how it is compressed.
  InputFile(std::string path, arrow::Compression::type compression);
  // Its digest is of its path, size, and version or else time. It is copied to a scratch file when it is first read.
  InputFile(std::string path, FileTree& remote, const FileEntry& entry,
            std::optional<arrow::Compression::type> compression = std::nullopt);

  // Copies a pipe to a scratch file, for formats that cannot be read in one pass.
  static std::unique_ptr<InputFile> Spool(const std::string& pipe);

  const std::string& name() const { return name_; }
  const std::string& identity() const override { return identity_; }
  const std::string& Digest() override;
  bool is_from_pipe() const { return remote_ == nullptr && scratch_ != nullptr; }

  // Its size as stored.
  int64_t bytes() const { return remote_ != nullptr ? entry_.bytes : Stamp().bytes; }

  // From now on, Open and OpenStart give the text of this encoding as UTF-8. Empty leaves the bytes as they are.
  void SetEncoding(std::string encoding) { encoding_ = std::move(encoding); }

  // Adds the stored bytes that are read to `bytes_read`, if that is given.
  std::unique_ptr<ByteStream> Open(std::atomic<int64_t>* bytes_read = nullptr);
  // The same, for reading only its start.
  std::unique_ptr<ByteStream> OpenStart();
  std::shared_ptr<arrow::io::RandomAccessFile> OpenSeekable();

  // The same, for reading only a little of it.
  std::shared_ptr<arrow::io::RandomAccessFile> Peek();
  // Throws an error worth retrying if the file is not as it was when it was first opened.
  void CheckUnchanged();

 private:
  class Stream;

  struct FileStamp {
    uint64_t inode = 0;
    int64_t bytes = -1;
    int64_t modified_ns = 0;
    bool operator==(const FileStamp&) const = default;
  };

  std::shared_ptr<arrow::io::RandomAccessFile> OpenStored();
  std::unique_ptr<ByteStream> OpenBytes(std::atomic<int64_t>* bytes_read = nullptr);
  FileStamp Stamp() const;
  void NoteDigest(std::string digest);
  [[noreturn]] void FailAsChanged() const;

  std::string path_;
  arrow::Compression::type compression_;
  std::string encoding_;
  std::string name_;
  std::string identity_;
  std::string digest_;
  FileTree* remote_ = nullptr;
  FileEntry entry_;
  std::optional<FileStamp> first_stamp_;
  std::unique_ptr<PosixFile> scratch_;
  std::mutex mutex_;  // A stream notes the digest from the thread that reads it.
};

}  // namespace lakeload
