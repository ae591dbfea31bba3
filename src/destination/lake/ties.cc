#include "destination/lake/ties.h"

#include <xxhash.h>

#include "columnar/row_encoding.h"

namespace lakeload {
namespace {

struct HashedPair {
  RowPair pair;
  XXH128_hash_t stored_hash;
};

// Calls `take(record, hash)` for each record, which must be sorted by the row that `row_of` gives.
template <typename Record>
void HashRows(const MergeJob& job, const delta::AddFile& file, const std::vector<Record>& records, const auto& row_of,
              const auto& take) {
  if (records.empty()) return;
  auto next = records.begin();
  std::string bytes;
  Names compared = job.staged_schema->field_names();
  std::erase(compared, job.rule.load_id_column);
  job.Read(file, job.ColumnsNamed(compared), [&](const arrow::RecordBatch& batch, int64_t first_row) {
    const arrow::ArrayVector& columns = batch.columns();
    for (; next != records.end() && row_of(*next) < first_row + batch.num_rows(); ++next) {
      bytes.clear();
      EncodeRow(columns, row_of(*next) - first_row, bytes);
      take(*next, XXH3_128bits(bytes.data(), bytes.size()));
    }
  });
}

}  // namespace

void DropUnchanged(const MergeJob& job, MergeVerdicts& verdicts) {
  Buckets hashed(job.staged.size(), job.memory_bytes / 16);
  ParallelFor(job.stored.size(), job.width(), [&](size_t file) {
    const auto row_of = [](const RowPair& pair) { return pair.stored.row; };
    BucketWriter writer(hashed);
    HashRows(job, job.stored[file], TakeSorted<RowPair>(verdicts.ties, file, row_of), row_of,
             [&](const RowPair& pair, XXH128_hash_t hash) {
               writer.Add(pair.staged.file, BytesOf(HashedPair{pair, hash}));
             });
    writer.Flush();
  });

  std::atomic<int64_t> unchanged = 0;
  ParallelFor(job.staged.size(), job.width(), [&](size_t file) {
    const auto row_of = [](const HashedPair& tie) { return tie.pair.staged.row; };
    int64_t count = 0;
    HashRows(job, job.staged[file], TakeSorted<HashedPair>(hashed, file, row_of), row_of,
             [&](const HashedPair& tie, XXH128_hash_t hash) {
               if (XXH128_isEqual(hash, tie.stored_hash) == 0) return;
               verdicts.landing[file].Clear(tie.pair.staged.row);
               verdicts.leaving[tie.pair.stored.file].Clear(tie.pair.stored.row);
               ++count;
             });
    unchanged += count;
  });
  verdicts.counts.updated -= unchanged;
  verdicts.counts.skipped += unchanged;
}

}  // namespace lakeload
