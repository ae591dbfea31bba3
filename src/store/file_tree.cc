#include "store/file_tree.h"

#include <filesystem>

#include <arrow/io/file.h>

#include "base/error.h"

namespace lakeload {
namespace {

class LocalTree : public FileTree {
 public:
  std::optional<FileEntry> Find(const std::string& path) override {
    using enum FileEntry::Kind;
    std::error_code error;
    const std::filesystem::file_status status = std::filesystem::status(path, error);
    if (status.type() == std::filesystem::file_type::not_found) return std::nullopt;
    if (error) Fail(ErrorKind::kStorage, "cannot read {}: {}", path, error.message());
    return FileEntry{std::filesystem::path(path).filename(), is_directory(status)      ? kFolder
                                                             : is_regular_file(status) ? kFile
                                                                                       : kOther};
  }

  std::vector<FileEntry> List(const std::string& folder) override {
    std::vector<FileEntry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry); entry.increment(error)) {
      entries.push_back(Find(entry->path()).value_or(FileEntry{entry->path().filename(), FileEntry::Kind::kOther}));
    }
    if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
      Fail(ErrorKind::kStorage, "cannot read {}: {}", folder, error.message());
    }
    return entries;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path, const FileEntry& /*entry*/) override {
    return Unwrap(arrow::io::ReadableFile::Open(path), ErrorKind::kStorage, path);
  }
};

}  // namespace

FileTree& LocalFiles() {
  static LocalTree tree;
  return tree;
}

}  // namespace lakeload
