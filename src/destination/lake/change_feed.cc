#include "destination/lake/change_feed.h"

#include <ranges>

#include "columnar/arrays.h"
#include "columnar/row_encoding.h"
#include "delta/data_writer.h"
#include "destination/lake/row_hash.h"

namespace lakeload {
namespace {

constexpr int64_t kImagesPerGroup = 65'536;

// A row before or after the commit.
struct Image {
  RowHash identity;
  RowHash content;
  RowRef ref;  // The files that go are numbered first.
};

class ChangeFeed {
 public:
  ChangeFeed(const MergeJob& job, const Names& identity) : job_(job), identity_(identity) {
    for (const delta::Files* files : {&job.stored, &job.staged}) {
      for (const delta::AddFile& file : *files) files_.push_back(&file);
    }
    changed_.resize(files_.size());
    updated_.resize(files_.size());
  }

  std::vector<Json> Write(delta::Drafts& drafts) {
    ParallelFor(files_.size(), job_.width(), [&](size_t file) { FindCandidates(file); });
    int64_t candidates = 0;
    for (const RowMask& mask : changed_) candidates += mask.Count();
    Buckets groups(std::min<int64_t>(1 + candidates / kImagesPerGroup, 4096), job_.memory_bytes / 8);
    ParallelFor(files_.size(), job_.width(), [&](size_t file) { AddImages(file, groups); });
    ParallelFor(groups.size(), job_.width(), [&](size_t group) {
      const auto order = [](const Image& image) { return std::tie(image.identity, image.content, image.ref); };
      const std::vector<Image> images = TakeSorted<Image>(groups, group, order);
      const auto same_row = [](const Image& a, const Image& b) { return a.identity == b.identity; };
      for (const auto row : images | std::views::chunk_by(same_row)) Judge(row);
    });

    delta::DataWriter writer(job_.data, drafts, {{}, job_.memory_bytes / 4, delta::DataWriter::Form::kChanges});
    for (size_t file = 0; file < files_.size(); ++file) CopyChanges(file, writer);
    std::vector<Json> actions;
    for (const delta::AddFile& file : writer.Finish()) {
      actions.push_back({{"path", file.action().at("path")},
                         {"partitionValues", file.action().at("partitionValues")},
                         {"size", file.bytes()},
                         {"dataChange", false}});
    }
    return actions;
  }

 private:
  bool Goes(size_t file) const { return file < job_.stored.size(); }

  // All of a file's rows, or, where it only changes its deletion vector, those that the other vector has.
  void FindCandidates(size_t file) {
    const delta::Files& others = Goes(file) ? job_.staged : job_.stored;
    const auto path_of = [](const delta::AddFile& each) -> const Json& { return each.action().at("path"); };
    const auto twin =
        std::ranges::find_if(others, [&](const auto& other) { return path_of(other) == path_of(*files_[file]); });
    const delta::RowReader reader = job_.data.Open(*files_[file]);
    changed_[file] = RowMask(reader.rows(), /*all=*/twin == others.end());
    updated_[file] = RowMask(reader.rows());
    if (twin == others.end()) return;
    const delta::RowReader other = job_.data.Open(*twin);
    for (const uint64_t place : other.deleted()) {
      const auto next = std::ranges::lower_bound(reader.deleted(), place);
      if (next == reader.deleted().end() || *next != place)
        changed_[file].Set(place - (next - reader.deleted().begin()));
    }
  }

  void AddImages(size_t file, Buckets& groups) const {
    BucketWriter writer(groups);
    job_.ReadSome(
        *files_[file], job_.table_schema, changed_[file], [&](const arrow::RecordBatch& batch, int64_t first_row) {
          const arrow::ArrayVector identity = identity_.empty() ? batch.columns() : ColumnsOf(batch, identity_);
          for (int64_t row = 0; row < batch.num_rows(); ++row) {
            if (!changed_[file].Has(first_row + row)) continue;
            const Image image{HashRow(identity, row), HashRow(batch.columns(), row),
                              RowRef{static_cast<uint32_t>(file), static_cast<uint32_t>(first_row + row)}};
            writer.Add(image.identity[0] % groups.size(), BytesOf(image));
          }
        });
    writer.Flush();
  }

  // Equal images stand together, those that go first.
  void Judge(std::span<const Image> images) {
    std::vector<const Image*> going;
    std::vector<const Image*> coming;
    for (const Image& image : images) {
      if (Goes(image.ref.file)) {
        going.push_back(&image);
      } else if (!going.empty() && going.back()->content == image.content) {
        for (const RowRef& copied : {going.back()->ref, image.ref}) changed_[copied.file].Clear(copied.row);
        going.pop_back();
      } else {
        coming.push_back(&image);
      }
    }
    for (const auto& [before, after] : std::views::zip(going, coming)) {
      for (const RowRef& ref : {before->ref, after->ref}) updated_[ref.file].Set(ref.row);
    }
  }

  void CopyChanges(size_t file, delta::DataWriter& writer) const {
    const FieldPtr type_column = arrow::field(delta::kChangeTypeColumn, arrow::utf8());
    job_.ReadSome(
        *files_[file], job_.table_schema, changed_[file], [&](const arrow::RecordBatch& batch, int64_t first_row) {
          std::vector<int32_t> rows;
          arrow::StringBuilder types;
          for (int32_t row = 0; row < batch.num_rows(); ++row) {
            if (!changed_[file].Has(first_row + row)) continue;
            rows.push_back(row);
            const std::string_view update = Goes(file) ? "update_preimage" : "update_postimage";
            const std::string_view otherwise = Goes(file) ? "delete" : "insert";
            Check(types.Append(updated_[file].Has(first_row + row) ? update : otherwise));
          }
          writer.Write(
              Unwrap(TakeRows(batch, rows)->AddColumn(batch.num_columns(), type_column, Unwrap(types.Finish()))));
        });
  }

  const MergeJob& job_;
  const Names& identity_;
  std::vector<const delta::AddFile*> files_;
  std::vector<RowMask> changed_;  // These two by file.
  std::vector<RowMask> updated_;
};

}  // namespace

std::vector<Json> WriteChangeFeed(const MergeJob& job, const Names& identity, delta::Drafts& drafts) {
  return ChangeFeed(job, identity).Write(drafts);
}

}  // namespace lakeload
