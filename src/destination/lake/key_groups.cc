#include "destination/lake/key_groups.h"

#include <deque>

#include <xxhash.h>

#include "columnar/row_encoding.h"
#include "destination/lake/file_skipping.h"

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

bool IsAscendingBigint(const arrow::ArrayVector& key) {
  if (key.size() != 1 || key[0]->type_id() != arrow::Type::INT64 || key[0]->null_count() > 0) return false;
  const std::span values(key[0]->data()->GetValues<int64_t>(1), key[0]->length());
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

}  // namespace

KeySurvey SurveyKeys(const MergeJob& job) {
  const SchemaPtr key_columns = job.ColumnsNamed(job.rule.key);
  std::vector<Json> statistics;
  for (const delta::AddFile& file : job.stored) statistics.push_back(file.Statistics());
  std::deque<FileSkipper> skippers;
  for (const FieldPtr& column : key_columns->fields()) skippers.emplace_back(statistics, *column);

  std::atomic<bool> ascend = true;
  std::vector<std::string> ends(2 * job.staged.size());  // Each file's first and last key.
  ParallelFor(job.staged.size(), job.width(), [&](size_t file) {
    std::string key;
    std::string previous;
    job.Read(job.staged[file], key_columns, [&](const arrow::RecordBatch& batch, int64_t first_row) {
      const arrow::ArrayVector& columns = batch.columns();
      // With no file to rule out, the ends of a batch that is known to ascend speak for all of it.
      const bool ends_suffice = statistics.empty() && (!ascend || IsAscendingBigint(columns));
      const int64_t step = ends_suffice ? std::max<int64_t>(batch.num_rows() - 1, 1) : 1;
      for (int64_t row = 0; row < batch.num_rows(); row += step) {
        key.clear();
        for (size_t column = 0; column < columns.size(); ++column) {
          const size_t start = key.size();
          EncodeValue(*columns[column], row, key);
          if (!statistics.empty()) skippers[column].See(std::string_view(key).substr(start));
        }
        if (first_row + row == 0) ends[2 * file] = key;
        if (key <= previous && ascend.load(std::memory_order_relaxed)) ascend = false;
        key.swap(previous);
      }
    });
    ends[2 * file + 1] = previous;
  });

  KeySurvey survey{.keys_ascend = ascend, .may_match = std::vector<bool>(job.stored.size(), true)};
  for (size_t last = 1; last + 1 < ends.size(); last += 2) survey.keys_ascend &= ends[last] < ends[last + 1];
  for (const FileSkipper& skipper : skippers) skipper.RuleOut(survey.may_match);
  return survey;
}

KeyGroups::KeyGroups(const MergeJob& job, const std::vector<bool>& stored_files, bool keeps_absent,
                     MergeVerdicts& verdicts)
    : job_(job),
      keeps_absent_(keeps_absent),
      rows_(job.log.CountRows(job.staged) + (keeps_absent ? job.log.CountRows(job.stored) : 0)),
      staged_hashes_(
          static_cast<int64_t>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(rows_ * 16, 64, job.memory_bytes / 4)))),
      buckets_(std::clamp<int64_t>(rows_ / kRowsPerGroup, 1, kMaxGroups), job.memory_bytes / 8) {
  ParallelFor(job.staged.size(), job.width(), [&](size_t file) { verdicts.landing[file] = RowMask(Add(file, false)); });
  ParallelFor(job.stored.size(), job.width(), [&](size_t file) {
    if (stored_files[file]) verdicts.leaving[file] = RowMask(Add(file, true));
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

int64_t KeyGroups::Add(size_t file, bool is_stored) {
  // A column may be in both the key and the order, and can be read only once.
  Names names = job_.rule.key;
  std::ranges::copy_if(job_.rule.order_by, std::back_inserter(names),
                       [&](const std::string& name) { return !std::ranges::contains(job_.rule.key, name); });
  BucketWriter writer(buckets_);
  std::string bytes;
  const auto add_batch = [&](const arrow::RecordBatch& batch, int64_t first_row) {
    const std::span<const ArrayPtr> key = std::span(batch.columns()).first(job_.rule.key.size());
    const std::span<const ArrayPtr> position = std::span(batch.columns()).subspan(key.size());
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      bytes.resize(sizeof(KeyRecord));
      EncodeRow(key, row, bytes);
      const size_t key_bytes = bytes.size() - sizeof(KeyRecord);
      const uint64_t hash = XXH3_64bits(bytes.data() + sizeof(KeyRecord), key_bytes);
      const uint64_t bit = (hash >> 16) & (staged_hashes_.rows() - 1);
      if (!is_stored && !job_.stored.empty()) staged_hashes_.Set(bit);
      if (is_stored && !keeps_absent_ && !staged_hashes_.Has(bit)) continue;
      EncodeRow(position, row, bytes);
      const KeyRecord record{static_cast<uint32_t>(hash), static_cast<uint32_t>(key_bytes),
                             static_cast<uint32_t>(bytes.size() - sizeof(KeyRecord) - key_bytes), is_stored,
                             RowRef{static_cast<uint32_t>(file), static_cast<uint32_t>(first_row + row)}};
      std::memcpy(bytes.data(), &record, sizeof(record));
      writer.Add(((hash >> 32) * buckets_.size()) >> 32, bytes);
    }
  };
  const int64_t rows = job_.Read((is_stored ? job_.stored : job_.staged)[file], job_.ColumnsNamed(names), add_batch);
  writer.Flush();
  return rows;
}

}  // namespace lakeload
