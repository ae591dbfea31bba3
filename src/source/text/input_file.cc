#include "source/text/input_file.h"

#include <filesystem>
#include <vector>

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <sys/stat.h>

#include "base/carried_error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "source/text/decoding.h"

namespace lakeload {
namespace {

constexpr size_t kCopyBytes = 256 << 10;
constexpr int64_t kDownloadBytes = 16 << 20;

arrow::Compression::type CompressionOf(std::string_view name) {
  const std::string extension = Lower(std::filesystem::path(name).extension().native());
  if (extension == ".gz" || extension == ".gzip") return arrow::Compression::GZIP;
  return extension == ".zst" || extension == ".zstd" ? arrow::Compression::ZSTD : arrow::Compression::UNCOMPRESSED;
}

std::string PathOfDescriptor(const PosixFile& file) { return std::format("/proc/self/fd/{}", file.descriptor()); }

std::unique_ptr<PosixFile> CopyToScratch(ByteStream& stream) {
  std::unique_ptr<PosixFile> scratch = PosixFile::Temporary();
  std::vector<char> buffer(kCopyBytes);
  while (const std::optional<size_t> count = stream.Read(buffer)) scratch->Write({buffer.data(), *count});
  return scratch;
}

}  // namespace

std::string_view WithoutCompression(std::string_view name) {
  return CompressionOf(name) == arrow::Compression::UNCOMPRESSED ? name : name.substr(0, name.rfind('.'));
}

class InputFile::Stream : public ByteStream {
 public:
  Stream(InputFile& file, std::shared_ptr<arrow::io::RandomAccessFile> stored, std::atomic<int64_t>* bytes_read)
      : file_(file), bytes_read_(bytes_read), stored_(std::move(stored)), content_(stored_) {
    if (file.compression_ != arrow::Compression::UNCOMPRESSED) {
      if (Unwrap(stored_->GetSize()) == 0) {
        Fail(ErrorKind::kBadInput,
             "{} has no bytes, which no compressed file lacks, so it was cut off. Produce it again", file_.name_);
      }
      codec_ = Unwrap(arrow::util::Codec::Create(file.compression_));
      content_ = Unwrap(arrow::io::CompressedInputStream::Make(codec_.get(), stored_));
    }
  }

  std::optional<size_t> Read(std::span<char> buffer) override {
    const arrow::Result<int64_t> count = content_->Read(std::ssize(buffer), buffer.data());
    if (!count.ok()) {
      ThrowIfCarried(count.status());
      Fail(ErrorKind::kBadInput, "{} cannot be read to its end ({}). If it was cut off or damaged, produce it again",
           file_.name_, count.status().message());
    }
    if (*count == 0) {
      if (file_.remote_ == nullptr) file_.NoteDigest(digester_.Hex());
      return std::nullopt;
    }
    digester_.Add({buffer.data(), static_cast<size_t>(*count)});
    if (bytes_read_ != nullptr) {
      const int64_t position = Unwrap(stored_->Tell());
      *bytes_read_ += position - std::exchange(position_, position);
    }
    return *count;
  }

 private:
  InputFile& file_;
  std::atomic<int64_t>* bytes_read_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::RandomAccessFile> stored_;
  std::shared_ptr<arrow::io::InputStream> content_;
  Digester digester_;
  int64_t position_ = 0;
};

InputFile::InputFile(const std::string& path) : InputFile(path, CompressionOf(path)) {}

InputFile::InputFile(std::string path, arrow::Compression::type compression)
    : path_(std::move(path)), compression_(compression), name_(path_) {
  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::canonical(path_, ignored);
  identity_ = StorablePath(real.empty() ? path_ : real.native());
}

InputFile::InputFile(std::string path, FileTree& remote, const FileEntry& entry,
                     std::optional<arrow::Compression::type> compression)
    : path_(std::move(path)),
      compression_(compression.value_or(CompressionOf(path_))),
      name_(path_),
      identity_(path_),
      digest_(DigestOf(std::format("{}\n{}\n{}", path_, entry.bytes,
                                   entry.version.empty() ? std::to_string(entry.modified_ms) : entry.version))),
      remote_(&remote),
      entry_(entry) {}

std::shared_ptr<arrow::io::RandomAccessFile> InputFile::OpenStored() {
  if (remote_ != nullptr && !scratch_) {
    const std::shared_ptr<arrow::io::RandomAccessFile> file = remote_->Open(path_, entry_);
    std::unique_ptr<PosixFile> copy = PosixFile::Temporary();
    for (int64_t offset = 0; offset < entry_.bytes; offset += kDownloadBytes)
      copy->Write(std::string_view(*Unwrap(file->ReadAt(offset, kDownloadBytes))));
    scratch_ = std::move(copy);
  }
  return Unwrap(arrow::io::ReadableFile::Open(scratch_ ? PathOfDescriptor(*scratch_) : path_), ErrorKind::kStorage,
                name_);
}

std::unique_ptr<InputFile> InputFile::Spool(const std::string& pipe) {
  std::unique_ptr<PosixFile> scratch = CopyToScratch(*OpenPipe(pipe));
  auto file = std::make_unique<InputFile>(PathOfDescriptor(*scratch));
  file->name_ = PipeName(pipe);
  file->scratch_ = std::move(scratch);
  return file;
}

InputFile::FileStamp InputFile::Stamp() const {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void InputFile::FailAsChanged() const {
  Fail(ErrorKind::kRetry, "{} changed while it was being read, so nothing was loaded. Run again once it is complete",
       name_);
}

void InputFile::CheckUnchanged() {
  if (first_stamp_ && *first_stamp_ != Stamp()) FailAsChanged();
}

void InputFile::NoteDigest(std::string digest) {
  const std::scoped_lock lock(mutex_);
  if (digest_.empty()) {
    digest_ = std::move(digest);
  } else if (digest_ != digest) {
    FailAsChanged();
  }
}

const std::string& InputFile::Digest() {
  std::unique_lock lock(mutex_);
  if (!digest_.empty()) return digest_;
  lock.unlock();
  const std::unique_ptr<ByteStream> stream = OpenBytes();
  std::vector<char> buffer(kCopyBytes);
  while (stream->Read(buffer)) {
  }
  return digest_;
}

std::unique_ptr<ByteStream> InputFile::OpenBytes(std::atomic<int64_t>* bytes_read) {
  if (!first_stamp_ && remote_ == nullptr) first_stamp_ = Stamp();
  return std::make_unique<Stream>(*this, OpenStored(), bytes_read);
}

std::unique_ptr<ByteStream> InputFile::Open(std::atomic<int64_t>* bytes_read) {
  return AsUtf8(OpenBytes(bytes_read), encoding_, name_);
}

std::unique_ptr<ByteStream> InputFile::OpenStart() {
  if (remote_ == nullptr || scratch_) return Open();
  return AsUtf8(std::make_unique<Stream>(*this, remote_->Open(path_, entry_), nullptr), encoding_, name_);
}

std::shared_ptr<arrow::io::RandomAccessFile> InputFile::OpenSeekable() {
  // Reading in pieces takes no digest, and it must be taken while changes are still looked for.
  Digest();
  if (compression_ == arrow::Compression::UNCOMPRESSED) return OpenStored();
  return Unwrap(arrow::io::ReadableFile::Open(PathOfDescriptor(*CopyToScratch(*OpenBytes()))), ErrorKind::kStorage,
                name_);
}

std::shared_ptr<arrow::io::RandomAccessFile> InputFile::Peek() {
  return remote_ != nullptr && compression_ == arrow::Compression::UNCOMPRESSED ? remote_->Open(path_, entry_)
                                                                                : OpenSeekable();
}

}  // namespace lakeload
