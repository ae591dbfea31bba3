#include "destination/lake/ties.h"

#include <map>

#include "destination/lake/row_hash.h"

namespace lakeload {
namespace {

constexpr size_t kSampledTies = 256;
constexpr size_t kMaxTelltales = 3;
// Below these, finding the telltale columns costs as much as it saves.
constexpr int64_t kRowsWorthSampling = 100'000;
constexpr int64_t kStoredRowsPerTie = 8;

struct HashedPair {
  RowPair pair;
  RowHash stored_hash;
};

uint32_t StoredRow(const RowPair& pair) { return pair.stored.row; }
uint32_t StagedRow(const HashedPair& tie) { return tie.pair.staged.row; }

// Calls `take(record, columns, row)` for each record, which must be sorted by the row that `row_of` gives.
template <typename Record>
void VisitRows(const MergeJob& job, const delta::AddFile& file, const Names& columns,
               const std::vector<Record>& records, const auto& row_of, const auto& take) {
  if (records.empty()) return;
  auto next = records.begin();
  job.Read(
      file, job.ColumnsNamed(columns),
      [&](const arrow::RecordBatch& batch, int64_t first_row) {
        for (; next != records.end() && row_of(*next) < first_row + batch.num_rows(); ++next)
          take(*next, std::span(batch.columns()), row_of(*next) - first_row);
      },
      [&](const delta::RowGroup& group) { return next != records.end() && row_of(*next) < group.end_row; });
}

// Empties `ties`, and passes on those that are equal in the columns, some at a time and from any thread.
void FindEqual(const MergeJob& job, const Names& columns, Buckets& ties,
               const std::function<void(std::span<const RowPair>)>& take) {
  Buckets hashed(job.staged.size(), job.memory_bytes / 16);
  ParallelFor(job.stored.size(), job.width(), [&](size_t file) {
    BucketWriter writer(hashed);
    VisitRows(job, job.stored[file], columns, TakeSorted<RowPair>(ties, file, StoredRow), StoredRow,
              [&](const RowPair& pair, std::span<const ArrayPtr> values, int64_t row) {
                writer.Add(pair.staged.file, BytesOf(HashedPair{pair, HashRow(values, row)}));
              });
    writer.Flush();
  });
  ParallelFor(job.staged.size(), job.width(), [&](size_t file) {
    std::vector<RowPair> equal;
    VisitRows(job, job.staged[file], columns, TakeSorted<HashedPair>(hashed, file, StagedRow), StagedRow,
              [&](const HashedPair& tie, std::span<const ArrayPtr> values, int64_t row) {
                if (HashRow(values, row) == tie.stored_hash) equal.push_back(tie.pair);
              });
    take(equal);
  });
}

void AddTies(std::span<const RowPair> pairs, Buckets& ties) {
  BucketWriter writer(ties);
  for (const RowPair& pair : pairs) writer.Add(pair.stored.file, BytesOf(pair));
  writer.Flush();
}

// Some ties between one stored and one staged file, in the stored file's order.
std::vector<RowPair> SampleTies(Buckets& ties) {
  std::vector<RowPair> sample;
  for (size_t file = 0; file < ties.size() && sample.empty(); ++file)
    sample = TakeSorted<RowPair>(ties, file, StoredRow);
  AddTies(sample, ties);
  if (sample.empty()) return sample;
  std::erase_if(sample, [file = sample[0].staged.file](const RowPair& pair) { return pair.staged.file != file; });
  sample.resize(std::min(sample.size(), kSampledTies));
  return sample;
}

// For each tie of the sample, which columns differ.
std::vector<std::vector<bool>> CompareSample(const MergeJob& job, const Names& columns, std::vector<RowPair> sample) {
  std::map<RowRef, std::vector<RowHash>> stored;
  std::vector<std::vector<bool>> differences;
  if (sample.empty()) return differences;
  VisitRows(job, job.stored[sample[0].stored.file], columns, sample, StoredRow,
            [&](const RowPair& pair, std::span<const ArrayPtr> values, int64_t row) {
              for (const ArrayPtr& column : values) stored[pair.stored].push_back(HashRow({&column, 1}, row));
            });
  const auto staged_row = [](const RowPair& pair) { return pair.staged.row; };
  std::ranges::sort(sample, {}, staged_row);
  VisitRows(job, job.staged[sample[0].staged.file], columns, sample, staged_row,
            [&](const RowPair& pair, std::span<const ArrayPtr> values, int64_t row) {
              std::vector<bool>& differs = differences.emplace_back();
              for (const ArrayPtr& column : values)
                differs.push_back(HashRow({&column, 1}, row) != stored[pair.stored][differs.size()]);
            });
  return differences;
}

// A few columns that, to judge by a sample, tell most tied rows apart, as a time of the last update does. Empty if
// there are none. They only decide how much is read, never what is equal.
Names FindTelltales(const MergeJob& job, const Names& columns, Buckets& ties) {
  std::vector<std::vector<bool>> untold = CompareSample(job, columns, SampleTies(ties));
  const size_t sampled = untold.size();
  Names telltales;
  while (telltales.size() < kMaxTelltales) {
    const auto merit = [&](size_t column) {
      const arrow::Type::type type = job.table_schema->GetFieldByName(columns[column])->type()->id();
      return std::tuple(std::ranges::count_if(untold, [&](const std::vector<bool>& row) { return row[column]; }),
                        type == arrow::Type::TIMESTAMP, arrow::is_fixed_width(type));
    };
    const size_t best = std::ranges::max(std::views::iota(size_t{0}, columns.size()), {}, merit);
    if (std::erase_if(untold, [&](const std::vector<bool>& row) { return row[best]; }) == 0) break;
    telltales.push_back(columns[best]);
  }
  return 2 * untold.size() < sampled ? telltales : Names();
}

}  // namespace

void DropUnchanged(const MergeJob& job, MergeVerdicts& verdicts) {
  Names compared = job.staged_schema->field_names();
  std::erase_if(compared,
                [&](const std::string& name) { return job.rule.Identifies(name) || name == job.rule.load_id_column; });

  int64_t stored_rows = 0;
  for (const RowMask& file : verdicts.leaving) stored_rows += file.rows();
  if (compared.size() > kMaxTelltales &&
      stored_rows >= std::max(kRowsWorthSampling, kStoredRowsPerTie * verdicts.counts.updated)) {
    if (const Names telltales = FindTelltales(job, compared, verdicts.ties); !telltales.empty())
      FindEqual(job, telltales, verdicts.ties, [&](std::span<const RowPair> pairs) { AddTies(pairs, verdicts.ties); });
  }

  std::atomic<int64_t> unchanged = 0;
  FindEqual(job, compared, verdicts.ties, [&](std::span<const RowPair> pairs) {
    for (const RowPair& pair : pairs) {
      verdicts.landing[pair.staged.file].Clear(pair.staged.row);
      verdicts.leaving[pair.stored.file].Clear(pair.stored.row);
    }
    unchanged += std::ssize(pairs);
  });
  verdicts.counts.updated -= unchanged;
  verdicts.counts.skipped += unchanged;
}

}  // namespace lakeload
