#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/scratch_file.h"

namespace lakeload {

// Sorts bytes into numbered buckets, to be taken out a bucket at a time. What exceeds the memory allowance waits in a
// scratch file. Safe from any thread.
class Buckets {
 public:
  Buckets(size_t count, int64_t memory_bytes) : buckets_(count), allowance_bytes_(memory_bytes) {}

  size_t size() const { return buckets_.size(); }

  void Add(size_t bucket, std::string piece);

  // Empties a bucket. Its pieces are whole, in the order they were added.
  std::vector<std::string> Take(size_t bucket);

 private:
  struct Piece {
    std::string held;
    ScratchFile::Extent spilled;
  };

  std::mutex mutex_;
  std::vector<std::vector<Piece>> buckets_;
  int64_t allowance_bytes_;
  ScratchFile scratch_;
};

// Gathers one thread's small records into pieces. A record never straddles two pieces.
class BucketWriter {
 public:
  explicit BucketWriter(Buckets& buckets);

  void Add(size_t bucket, std::string_view record);
  // Must be called at the end.
  void Flush();

 private:
  Buckets& buckets_;
  size_t piece_bytes_;
  std::vector<std::string> pending_;
};

}  // namespace lakeload
