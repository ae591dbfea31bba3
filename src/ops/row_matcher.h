#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/posix_file.h"
#include "base/text.h"
#include "columnar/buckets.h"
#include "model/types.h"

namespace lakeload::ops {

// What can be wrong with a key. The table's rows stand for the first two, and the source's for the others.
enum class Fault : uint8_t { kExtra, kDuplicated, kMissing, kDifferent };
inline constexpr size_t kFaultCount = 4;
inline const Names kFaultNames = {"extra", "duplicated", "missing", "different"};

// Pairs a source's rows with a table's by key, or with no key as whole rows, each copy by itself. Rows and their hashes
// wait in scratch files, so its memory does not grow with them.
class RowMatcher {
 public:
  enum class Side : uint8_t { kSource, kTable };
  enum class Standing : uint8_t {
    kLive,
    kDeleted,
    kNewer,  // Than the reading of the source, so that nothing can be said of its key.
  };
  struct Rows {
    BatchPtr rows;
    std::vector<Standing> standings;
    Names compared;  // A column that one side lacks is NULL there.
    Names kept;      // For Examples and Drain.
  };
  struct Tally {
    int64_t source_rows = 0;  // Live ones, and one a key.
    int64_t table_rows = 0;
    int64_t newer = 0;
    std::array<int64_t, kFaultCount> faults{};
  };

  // Of a key's rows in the source the one with the highest `order_by` counts, and of those the last.
  RowMatcher(Names key, Names order_by, int64_t memory_bytes);

  void Add(Side side, const Rows& added);
  // To be called once, after the last Add.
  Tally Match();

  // The first few rows with this fault, one a batch.
  std::vector<BatchPtr> Examples(Fault fault) const;
  // Passes on every row that has a fault, once: the table's, and then the source's.
  void Drain(const std::function<void(Fault, const BatchPtr&)>& take);

 private:
  struct Place {
    uint32_t piece;
    int32_t row;

    auto operator<=>(const Place&) const = default;
  };
  // As it lies in a bucket, before the encoding of its order.
  struct Mark {
    std::array<uint64_t, 2> identity;
    uint64_t digest;
    Place place;
    uint32_t order_bytes;
    Side side;
    Standing standing;
  };
  struct Entry {
    Mark mark;
    std::string_view order;
  };
  struct Finding {
    int32_t row;
    Fault fault;
  };
  struct Piece {
    Side side;
    SchemaPtr schema;
    int64_t offset;
    size_t bytes;
  };
  using Entries = std::span<const Entry>;

  void Keep(Side side, const Rows& added);
  BatchPtr Read(const Piece& piece) const;
  void JudgeKey(Entries source, Entries table);
  void JudgeCopies(Entries source, Entries table);
  void Note(Fault fault, Place place);

  Names key_;
  Names order_by_;
  int64_t memory_bytes_;
  std::map<std::string, uint32_t> column_numbers_;
  Buckets marks_;
  BucketWriter mark_writer_{marks_};
  std::unique_ptr<PosixFile> kept_ = PosixFile::Temporary();
  std::vector<Piece> pieces_;
  std::optional<Buckets> findings_;  // By piece.
  std::optional<BucketWriter> finding_writer_;
  Tally tally_;
  std::array<std::set<Place>, kFaultCount> examples_;
};

}  // namespace lakeload::ops
