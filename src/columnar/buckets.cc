#include "columnar/buckets.h"

#include <algorithm>
#include <utility>

namespace lakeload {

void Buckets::Add(size_t bucket, std::string piece) {
  const std::scoped_lock lock(mutex_);
  if (const auto needed = static_cast<int64_t>(piece.capacity()); needed <= allowance_bytes_) {
    allowance_bytes_ -= needed;
    buckets_[bucket].push_back({.held = std::move(piece)});
    return;
  }
  buckets_[bucket].push_back({.spilled = scratch_.Append(piece)});
}

std::vector<std::string> Buckets::Take(size_t bucket) {
  std::unique_lock lock(mutex_);
  std::vector<Piece> pieces = std::exchange(buckets_[bucket], {});
  lock.unlock();
  std::vector<std::string> taken;
  taken.reserve(pieces.size());
  for (Piece& piece : pieces)
    taken.push_back(piece.spilled.bytes > 0 ? scratch_.Read(piece.spilled) : std::move(piece.held));
  return taken;
}

BucketWriter::BucketWriter(Buckets& buckets)
    : buckets_(buckets),
      piece_bytes_(std::clamp<size_t>((8 << 20) / std::max<size_t>(buckets.size(), 1), 2 << 10, 64 << 10)),
      pending_(buckets.size()) {}

void BucketWriter::Add(size_t bucket, std::string_view record) {
  std::string& piece = pending_[bucket];
  if (piece.size() + record.size() > piece_bytes_ && !piece.empty()) {
    buckets_.Add(bucket, std::exchange(piece, {}));
    piece.reserve(piece_bytes_);
  }
  piece += record;
}

void BucketWriter::Flush() {
  for (size_t bucket = 0; bucket < pending_.size(); ++bucket) {
    if (pending_[bucket].empty()) continue;
    pending_[bucket].shrink_to_fit();
    buckets_.Add(bucket, std::exchange(pending_[bucket], {}));
  }
}

}  // namespace lakeload
