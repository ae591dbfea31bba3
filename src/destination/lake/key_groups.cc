#include "destination/lake/key_groups.h"

#include <xxhash.h>

#include "columnar/row_encoding.h"

namespace lakeload {
namespace {

constexpr int64_t kRowsPerGroup = 8192;
constexpr int64_t kMaxGroups = 4096;

// In a bucket, followed by the encoded key and position.
struct KeyRecord {
  uint32_t hash;
  uint32_t key_bytes;
  uint32_t position_bytes : 31;
  uint32_t is_stored : 1;
  RowRef ref;
};

struct KeyedRow {
  uint32_t hash;
  std::string_view key;
  Contender contender;
  int32_t same_key = -1;  // The row before it with this key.
};

uint64_t HashOfInteger(uint64_t value) {
  value = (value ^ (value >> 32)) * 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 29)) * 0xBF58476D1CE4E5B9;
  return value ^ (value >> 32);
}

// Most stored keys are only hashed and then dropped, so the usual kinds are not encoded first.
void HashKeys(std::span<const ArrayPtr> key, std::vector<uint64_t>& hashes) {
  const arrow::Array& first = *key[0];
  hashes.resize(first.length());
  const auto hash_each = [&](const auto& hash_of) {
    const bool has_nulls = key.size() == 1 && first.null_count() > 0;
    for (int64_t row = 0; row < first.length(); ++row) hashes[row] = has_nulls && first.IsNull(row) ? 0 : hash_of(row);
  };
  switch (key.size() == 1 ? first.type_id() : arrow::Type::STRUCT) {
    case arrow::Type::INT64:
      return hash_each(
          [values = first.data()->GetValues<int64_t>(1)](int64_t row) { return HashOfInteger(values[row]); });
    case arrow::Type::INT32:
      return hash_each(
          [values = first.data()->GetValues<int32_t>(1)](int64_t row) { return HashOfInteger(values[row]); });
    case arrow::Type::STRING:
      return hash_each([&](int64_t row) {
        const std::string_view text = static_cast<const arrow::StringArray&>(first).GetView(row);
        return XXH3_64bits(text.data(), text.size());
      });
    default:
      std::string bytes;
      return hash_each([&](int64_t row) {
        bytes.clear();
        EncodeRow(key, row, bytes);
        return XXH3_64bits(bytes.data(), bytes.size());
      });
  }
}

}  // namespace

KeyGroups::KeyGroups(const MergeJob& job, const KeySurvey& survey, bool keeps_absent, MergeVerdicts& verdicts)
    : job_(job),
      keeps_absent_(keeps_absent),
      rows_(job.data.CountRows(job.staged) + (keeps_absent ? job.data.CountRows(job.stored) : 0)),
      staged_hashes_(
          static_cast<int64_t>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(rows_ * 32, 64, job.memory_bytes / 4)))),
      buckets_(std::clamp<int64_t>(rows_ / kRowsPerGroup, 1, kMaxGroups), job.memory_bytes / 8) {
  ParallelFor(job.staged.size(), job.width(), [&](size_t file) { verdicts.landing[file] = RowMask(Add(file, false)); });
  ParallelFor(job.stored.size(), job.width(), [&](size_t file) {
    const auto wants = [&](const delta::RowGroup& group) {
      return survey.groups.empty() || survey.groups[file][group.index];
    };
    if (survey.may_match[file]) verdicts.leaving[file] = RowMask(Add(file, true, wants));
  });
}

void KeyGroups::ForEachKey(size_t group, const std::function<void(std::span<const Contender>)>& take) {
  const std::vector<std::string> pieces = buckets_.Take(group);
  std::vector<KeyedRow> rows;
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      KeyRecord record;
      std::memcpy(static_cast<void*>(&record), piece.data(), sizeof(record));
      const std::string_view key = piece.substr(sizeof(record), record.key_bytes);
      const std::string_view position = piece.substr(sizeof(record) + key.size(), record.position_bytes);
      rows.push_back({record.hash, key, {record.is_stored != 0, record.ref, position}});
      piece.remove_prefix(sizeof(record) + key.size() + position.size());
    }
  }
  std::vector<int32_t> slots(std::bit_ceil(2 * rows.size() + 1), -1);
  for (int32_t index = 0; index < std::ssize(rows); ++index) {
    KeyedRow& row = rows[index];
    size_t slot = row.hash & (slots.size() - 1);
    while (slots[slot] >= 0 && (rows[slots[slot]].hash != row.hash || rows[slots[slot]].key != row.key)) {
      slot = (slot + 1) & (slots.size() - 1);
    }
    row.same_key = std::exchange(slots[slot], index);
  }
  std::vector<Contender> contenders;
  for (const int32_t last : slots) {
    contenders.clear();
    for (int32_t index = last; index >= 0; index = rows[index].same_key) contenders.push_back(rows[index].contender);
    if (!contenders.empty()) take(contenders);
  }
}

int64_t KeyGroups::Add(size_t file, bool is_stored, delta::GroupFilter wants) {
  // A column may be in both the key and the order, and can be read only once.
  Names names = job_.rule.key;
  std::ranges::copy_if(job_.rule.order_by, std::back_inserter(names),
                       [&](const std::string& name) { return !std::ranges::contains(job_.rule.key, name); });
  BucketWriter writer(buckets_);
  std::string bytes;
  std::vector<uint64_t> hashes;
  const auto add_batch = [&](const arrow::RecordBatch& batch, int64_t first_row) {
    const std::span<const ArrayPtr> key = std::span(batch.columns()).first(job_.rule.key.size());
    const arrow::ArrayVector position = ColumnsOf(batch, job_.rule.order_by);
    HashKeys(key, hashes);
    for (int64_t row = 0; row < std::ssize(hashes); ++row) {
      const uint64_t hash = hashes[row];
      const uint64_t bit = (hash >> 16) & (staged_hashes_.rows() - 1);
      if (!is_stored && !job_.stored.empty()) staged_hashes_.Set(bit);
      if (is_stored && !keeps_absent_ && !staged_hashes_.Has(bit)) continue;
      bytes.resize(sizeof(KeyRecord));
      EncodeRow(key, row, bytes);
      const size_t key_bytes = bytes.size() - sizeof(KeyRecord);
      EncodeRow(position, row, bytes);
      const KeyRecord record{static_cast<uint32_t>(hash), static_cast<uint32_t>(key_bytes),
                             static_cast<uint32_t>(bytes.size() - sizeof(KeyRecord) - key_bytes), is_stored,
                             RowRef{static_cast<uint32_t>(file), static_cast<uint32_t>(first_row + row)}};
      std::memcpy(bytes.data(), &record, sizeof(record));
      writer.Add(((hash >> 32) * buckets_.size()) >> 32, bytes);
    }
  };
  const int64_t rows =
      job_.Read((is_stored ? job_.stored : job_.staged)[file], job_.ColumnsNamed(names), add_batch, std::move(wants));
  writer.Flush();
  return rows;
}

}  // namespace lakeload
