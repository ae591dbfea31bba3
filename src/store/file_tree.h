#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <arrow/io/interfaces.h>

namespace lakeload {

struct FileEntry {
  enum class Kind : uint8_t { kFile, kFolder, kOther };

  std::string name;
  Kind kind = Kind::kFile;
  int64_t bytes = 0;  // These two are given only by a remote tree.
  int64_t modified_ms = 0;
  std::string version;  // A bucket's mark, which changes whenever the content does.
};

// Folders of input files, which are only ever read. Links are followed.
class FileTree {
 public:
  virtual ~FileTree() = default;

  virtual std::optional<FileEntry> Find(const std::string& path) = 0;
  // In no order. Empty when there is no such folder.
  virtual std::vector<FileEntry> List(const std::string& folder) = 0;
  // Reading from a remote tree fails, with an error worth retrying, once the file is no longer as `entry` has it.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path, const FileEntry& entry) = 0;
};

// This machine's files.
FileTree& LocalFiles();

}  // namespace lakeload
