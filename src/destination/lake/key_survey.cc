#include "destination/lake/key_survey.h"

#include <deque>
#include <limits>
#include <ranges>

#include "columnar/row_encoding.h"
#include "destination/lake/file_skipping.h"

namespace lakeload {
namespace {

// Narrowing to row groups takes a second pass over the staged keys.
constexpr int64_t kRowsWorthNarrowing = 10'000;
constexpr int64_t kRowsPerKeyWorthNarrowing = 8;
constexpr int64_t kRowsWorthACore = 200'000;

// The row groups of a staged file that start among some of its rows.
struct Stretch {
  size_t file;
  int64_t first_row;
  int64_t end_row;
  std::string first_key;  // Both empty if there is no such group.
  std::string last_key;
};

// In order. Large files are cut up if they are too few for the cores, as each stretch opens its file anew.
std::vector<Stretch> StretchesOf(const MergeJob& job) {
  std::vector<Stretch> stretches;
  for (size_t file = 0; file < job.staged.size(); ++file) {
    const int64_t rows = job.data.CountRows({job.staged[file]});
    const int64_t cores_each = (job.width() - 1) / std::ssize(job.staged) + 1;
    const int64_t parts = std::clamp<int64_t>(rows / kRowsWorthACore, 1, cores_each);
    for (int64_t part = 0; part < parts; ++part)
      stretches.push_back({.file = file, .first_row = rows * part / parts, .end_row = rows * (part + 1) / parts});
    // The count is only what the log says.
    stretches.back().end_row = std::numeric_limits<int64_t>::max();
  }
  return stretches;
}

bool IsAscendingBigint(const arrow::ArrayVector& key) {
  if (key.size() != 1 || key[0]->type_id() != arrow::Type::INT64 || key[0]->null_count() > 0) return false;
  const std::span values(key[0]->data()->GetValues<int64_t>(1), key[0]->length());
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

// Narrows the files that may match to their row groups that may.
void SurveyRowGroups(const MergeJob& job, const SchemaPtr& key_columns, KeySurvey& survey) {
  using Ranges = std::vector<ColumnRange>;
  std::vector<std::vector<Ranges>> by_file(job.stored.size(), std::vector<Ranges>(key_columns->num_fields()));
  ParallelFor(job.stored.size(), job.width(), [&](size_t file) {
    if (!survey.may_match[file]) return;
    const delta::RowReader reader = job.data.Open(job.stored[file]);
    for (const auto& [column, ranges] : std::views::zip(key_columns->fields(), by_file[file])) {
      for (const delta::RowGroup& group : reader.groups()) ranges.push_back(reader.RangeOf(group, column));
    }
  });
  std::deque<FileSkipper> skippers;
  std::vector<bool> may_match;
  for (int column = 0; column < key_columns->num_fields(); ++column) {
    Ranges all;
    for (const std::vector<Ranges>& file : by_file) all.insert(all.end(), file[column].begin(), file[column].end());
    may_match.resize(all.size(), true);
    skippers.emplace_back(std::move(all));
  }
  ParallelFor(job.staged.size(), job.width(), [&](size_t file) {
    job.Read(job.staged[file], key_columns, [&](const arrow::RecordBatch& batch, int64_t /*first_row*/) {
      for (const auto& [skipper, column] : std::views::zip(skippers, batch.columns())) skipper.See(*column);
    });
  });
  for (const FileSkipper& skipper : skippers) skipper.RuleOut(may_match);
  for (auto next = may_match.begin(); const std::vector<Ranges>& file : by_file) {
    survey.groups.emplace_back(next, next + std::ssize(file[0]));
    next += std::ssize(file[0]);
  }
}

}  // namespace

KeySurvey KeySurvey::OfEverything(const MergeJob& job) {
  return {.keys_ascend = false, .may_match = std::vector<bool>(job.stored.size(), true)};
}

KeySurvey SurveyKeys(const MergeJob& job) {
  const SchemaPtr key_columns = job.ColumnsNamed(job.rule.key);
  std::deque<FileSkipper> skippers;
  for (const FieldPtr& column : key_columns->fields()) skippers.emplace_back(RangesOf(job.data, job.stored, column));

  std::atomic<bool> ascend = true;
  std::vector<Stretch> stretches = StretchesOf(job);
  ParallelFor(stretches.size(), job.width(), [&](size_t index) {
    Stretch& stretch = stretches[index];
    std::string key;
    std::string previous;
    const auto survey_batch = [&](const arrow::RecordBatch& batch, int64_t /*first_row*/) {
      const arrow::ArrayVector& columns = batch.columns();
      // With no file to rule out, the ends of a batch that is known to ascend speak for all of it.
      const bool ends_suffice = job.stored.empty() && (!ascend || IsAscendingBigint(columns));
      const int64_t step = ends_suffice ? std::max<int64_t>(batch.num_rows() - 1, 1) : 1;
      for (int64_t row = 0; row < batch.num_rows(); row += step) {
        key.clear();
        for (size_t column = 0; column < columns.size(); ++column) {
          const size_t start = key.size();
          EncodeValue(*columns[column], row, key);
          if (!job.stored.empty()) skippers[column].See(std::string_view(key).substr(start));
        }
        if (previous.empty()) stretch.first_key = key;
        if (key <= previous && ascend.load(std::memory_order_relaxed)) ascend = false;
        key.swap(previous);
      }
    };
    job.Read(job.staged[stretch.file], key_columns, survey_batch, [&](const delta::RowGroup& group) {
      return group.first_row >= stretch.first_row && group.first_row < stretch.end_row;
    });
    stretch.last_key = previous;
  });

  KeySurvey survey{.keys_ascend = ascend, .may_match = std::vector<bool>(job.stored.size(), true)};
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.last_key.empty(); });
  for (const auto& [before, after] : std::views::pairwise(stretches))
    survey.keys_ascend &= before.last_key < after.first_key;
  for (const FileSkipper& skipper : skippers) skipper.RuleOut(survey.may_match);

  int64_t rows_left = 0;
  for (size_t file = 0; file < job.stored.size(); ++file)
    rows_left += survey.may_match[file] ? job.data.CountRows({job.stored[file]}) : 0;
  if (rows_left > std::max(kRowsWorthNarrowing, kRowsPerKeyWorthNarrowing * job.data.CountRows(job.staged)))
    SurveyRowGroups(job, key_columns, survey);
  return survey;
}

}  // namespace lakeload
