#include "cloud/object_reader.h"

#include <condition_variable>

#include "base/posix_file.h"
#include "store/ranged_file.h"

namespace lakeload::cloud {
namespace {

constexpr int64_t kBlockBytes = 512 << 10;
constexpr size_t kMostBlocksAtOnce = 16;

class DirectReader : public RangedFile {
 public:
  DirectReader(Bucket& bucket, Entry entry) : RangedFile(entry.bytes), bucket_(bucket), entry_(std::move(entry)) {}

 private:
  std::string ReadRange(int64_t offset, int64_t bytes) override { return bucket_.Read(entry_, offset, bytes); }

  Bucket& bucket_;
  const Entry entry_;
};

class BlockReader : public RangedFile {
 public:
  BlockReader(Bucket& bucket, Entry entry)
      : RangedFile(entry.bytes),
        bucket_(bucket),
        entry_(std::move(entry)),
        blocks_((entry_.bytes + kBlockBytes - 1) / kBlockBytes, Block::kAbsent) {}

 private:
  enum class Block : uint8_t { kAbsent, kComing, kPresent };

  std::string ReadRange(int64_t offset, int64_t bytes) override {
    const size_t end = (offset + bytes + kBlockBytes - 1) / kBlockBytes;
    std::unique_lock lock(mutex_);
    if (!scratch_) scratch_ = PosixFile::Temporary();
    for (size_t block = offset / kBlockBytes; block < end; ++block) {
      arrived_.wait(lock, [&] { return blocks_[block] != Block::kComing; });
      if (blocks_[block] == Block::kAbsent) Fetch(block, end - block, lock);
    }
    lock.unlock();
    std::string read(bytes, 0);
    scratch_->ReadAt(offset, read);
    return read;
  }

  void Fetch(size_t first, size_t needed, std::unique_lock<std::mutex>& lock) {
    size_t behind = 0;
    while (behind < std::min(first, kMostBlocksAtOnce) && blocks_[first - behind - 1] != Block::kAbsent) ++behind;
    const size_t wanted = std::min({std::max(needed, behind), kMostBlocksAtOnce, blocks_.size() - first});
    size_t count = 0;
    while (count < wanted && blocks_[first + count] == Block::kAbsent) ++count;
    const auto mark = [&](Block state) {
      if (!lock) lock.lock();
      std::ranges::fill(std::span(blocks_).subspan(first, count), state);
      arrived_.notify_all();
    };
    mark(Block::kComing);
    lock.unlock();
    try {
      const int64_t offset = static_cast<int64_t>(first) * kBlockBytes;
      const std::string bytes =
          bucket_.Read(entry_, offset, std::min(static_cast<int64_t>(count) * kBlockBytes, entry_.bytes - offset));
      scratch_->WriteAt(offset, bytes);
    } catch (...) {
      mark(Block::kAbsent);
      throw;
    }
    mark(Block::kPresent);
  }

  Bucket& bucket_;
  const Entry entry_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::vector<Block> blocks_;
  std::unique_ptr<PosixFile> scratch_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> OpenObject(Bucket& bucket, Entry entry) {
  return std::make_shared<DirectReader>(bucket, std::move(entry));
}

std::shared_ptr<arrow::io::RandomAccessFile> OpenObjectReadingAhead(Bucket& bucket, Entry entry) {
  return std::make_shared<BlockReader>(bucket, std::move(entry));
}

}  // namespace lakeload::cloud
