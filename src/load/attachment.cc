#include "load/attachment.h"

#include "base/ids.h"
#include "store/store.h"

namespace lakeload {
namespace {

std::string AttachmentFolder(const LedgerPlace& place, const Manifest& load) {
  return std::format("{}/attached/{}", place.folder, DigestOf(load.checkpoint->source));
}

std::string AttachmentPath(const LedgerPlace& place, const Manifest& load) {
  return std::format("{}/{}", AttachmentFolder(place, load), AttachmentName(load.number, load.attempt));
}

}  // namespace

std::string AttachmentName(int64_t number, const std::string& attempt) {
  return std::format("{:020}-{}", number, attempt);
}

void StoreWhole(Store& store, const std::string& path, const PosixFile& content) {
  const std::unique_ptr<ObjectWriter> writer = store.Create(path);
  std::vector<char> buffer(1 << 20);
  for (int64_t at = 0;;) {
    const size_t bytes = content.ReadAt(at, buffer);
    if (bytes == 0) break;
    writer->Write({buffer.data(), bytes});
    at += static_cast<int64_t>(bytes);
  }
  writer->Close();
}

void StoreAttachment(const LedgerPlace& place, const Manifest& load, const PosixFile& content) {
  StoreWhole(place.store, AttachmentPath(place, load), content);
}

std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachmentOf(const LedgerPlace& place, const Manifest& load) {
  return place.store.Open(AttachmentPath(place, load));
}

void DeleteEarlierAttachments(const LedgerPlace& place, const Manifest& load) {
  const std::string folder = AttachmentFolder(place, load);
  for (const std::string& name : place.store.List(folder)) {
    if (name < AttachmentName(load.number + 1, "") && name != AttachmentName(load.number, load.attempt))
      DeleteQuietly(place.store, std::format("{}/{}", folder, name));
  }
}

}  // namespace lakeload
