#include <algorithm>
#include <span>

#include <arrow/ipc/reader.h>
#include <simdjson.h>

#include "base/error.h"
#include "base/ordered_work.h"
#include "base/text.h"
#include "columnar/bad_rows.h"
#include "columnar/cast.h"
#include "columnar/parquet_reader.h"
#include "source/file/row_reader.h"

namespace lakeload {
namespace {

struct OpenBatches {
  SchemaPtr schema;
  std::move_only_function<BatchPtr()> next;  // Null at the end.
};

OpenBatches OpenParquet(InputFile& file, int64_t memory_bytes) {
  ParquetReader reader(file.OpenSeekable(), file.name(), ErrorKind::kBadInput);
  // The other half is for staging.
  reader.FitBatchesTo(memory_bytes / 2);
  SchemaPtr schema = reader.schema();
  return {std::move(schema), [reader = std::move(reader)]() mutable { return reader.Next(); }};
}

OpenBatches OpenArrow(InputFile& file) {
  const std::shared_ptr<arrow::io::RandomAccessFile> bytes = file.OpenSeekable();
  std::string where = file.name() + " is not a whole Arrow IPC file or stream";
  constexpr ErrorKind kFault = ErrorKind::kBadInput;
  if (Unwrap(bytes->ReadAt(0, 6), kFault, where)->ToString() == "ARROW1") {
    const auto reader = Unwrap(arrow::ipc::RecordBatchFileReader::Open(bytes), kFault, where);
    return {reader->schema(), [reader, where, index = 0]() mutable {
              return index < reader->num_record_batches() ? Unwrap(reader->ReadRecordBatch(index++), kFault, where)
                                                          : nullptr;
            }};
  }
  Check(bytes->Seek(0), kFault, where);
  const auto reader = Unwrap(arrow::ipc::RecordBatchStreamReader::Open(bytes), kFault, where);
  return {reader->schema(), [reader, bytes, where, &file] {
            BatchPtr batch = Unwrap(reader->Next(), kFault, where);
            if (!batch && Unwrap(bytes->Tell()) < Unwrap(bytes->GetSize())) {
              Fail(kFault, "{}: more follows the end of its Arrow stream. Save each stream as a file of its own",
                   file.name());
            }
            return batch;
          }};
}

// Several times as quick as Arrow, which checks one value at a time. False leaves the question to it.
bool IsPlainlyValidText(const arrow::Array& values) {
  if (values.type_id() != arrow::Type::STRING || values.length() == 0 || !values.Validate().ok()) return false;
  const auto& strings = static_cast<const arrow::StringArray&>(values);
  const std::span offsets(strings.raw_value_offsets(), strings.length() + 1);
  const auto* bytes = reinterpret_cast<const char*>(strings.raw_data());
  const auto splits_character = [&](int32_t at) { return at < offsets.back() && IsUtf8Continuation(bytes[at]); };
  return std::ranges::is_sorted(offsets) && std::ranges::none_of(offsets, splits_character) &&
         simdjson::validate_utf8(bytes + offsets.front(), offsets.back() - offsets.front());
}

class ColumnarReader : public RowReader {
 public:
  ColumnarReader(InputFile& file, Format format, int64_t memory_bytes)
      : file_(file), format_(format), memory_bytes_(memory_bytes) {}

  FileSurvey Survey(TableSink& table) override {
    table_ = &table;
    rejects_ = table.rejects_bad_rows();
    FileSurvey survey;
    Names null_free;
    if (format_ == Format::kParquet) {
      const ParquetReader footer(file_.Peek(), file_.name(), ErrorKind::kBadInput);
      survey.stored = footer.schema();
      survey.rows = footer.rows();
      survey.may_hold_early_times = footer.LeavesCalendarInDoubt();
      null_free = footer.NullFreeColumns();
    }
    const SchemaPtr schema = survey.stored ? survey.stored : Open().schema;
    for (const FieldPtr& field : schema->fields()) {
      const TypePtr type = StorableType(*field->type());
      if (!type) {
        Fail(ErrorKind::kBadInput, "{}, column {}: Delta has no type for {}. Export the column as text", file_.name(),
             field->name(), field->type()->ToString());
      }
      // A column of nothing but nulls fits any type.
      survey.columns.push_back({.name = field->name(),
                                .type = field->type()->id() == arrow::Type::NA ? nullptr : type,
                                .is_null_free = std::ranges::contains(null_free, field->name())});
    }
    return survey;
  }

  void Read(const Layout& layout, Progress& progress, const Emit& emit) override {
    using Work = OrderedWork<Converted>;
    OpenBatches batches = Open();
    int64_t rows_read = 0;
    Work work(4, [&]() -> Work::Task {
      BatchPtr batch = batches.next();
      if (!batch) return nullptr;
      const int64_t first_row = std::exchange(rows_read, rows_read + batch->num_rows());
      return [this, &layout, batch = std::move(batch), first_row] { return Convert(batch, first_row, layout); };
    });
    int64_t first_row = 0;
    while (const std::optional<Converted> batch = work.Next()) {
      // An IPC file may be one great batch, which would become one great row group.
      for (int64_t offset = 0; offset < batch->rows->num_rows(); offset += kSliceRows) {
        const ChangeBatch slice{.rows = batch->rows->Slice(offset, kSliceRows),
                                .origin = OriginFrom(first_row + offset),
                                .raw = [&](int64_t row) { return RowAsJson(*batch->stored, offset + row); }};
        RowFaults faults;
        for (const auto& [row, reason] :
             std::ranges::subrange(batch->faults.lower_bound(offset), batch->faults.lower_bound(offset + kSliceRows)))
          faults.emplace(row - offset, reason);
        emit(RejectFaulty(slice, faults, *table_));
      }
      first_row += batch->rows->num_rows();
    }
    progress.bytes_read += file_.bytes();
  }

 private:
  static constexpr int64_t kSliceRows = 65'536;

  struct Converted {
    BatchPtr rows;
    BatchPtr stored;  // Kept only if bad rows are rejected.
    RowFaults faults;
  };

  OpenBatches Open() const {
    return format_ == Format::kParquet ? OpenParquet(file_, memory_bytes_) : OpenArrow(file_);
  }

  Origin OriginFrom(int64_t first_row) const {
    return [this, first_row](int64_t row) { return std::format("{}, row {}", file_.name(), first_row + row + 1); };
  }

  // Neither reader checks that text is UTF-8, nor Arrow's that offsets are sound.
  ArrayPtr Validated(const ArrayPtr& values, const std::string& name, int64_t first_row) const {
    if (format_ == Format::kParquet && IsPlainlyValidText(*values)) return values;
    const arrow::Status status = values->ValidateFull();
    if (!status.ok() && rejects_ && arrow::is_string(values->type_id())) {
      // As bytes, the values are checked one by one when they are cast.
      const ArrayPtr bytes =
          Unwrap(values->View(values->type_id() == arrow::Type::STRING ? arrow::binary() : arrow::large_binary()));
      if (bytes->ValidateFull().ok()) return bytes;
    }
    Check(status, ErrorKind::kBadInput,
          std::format("{} or later, column {}: the data is not valid", OriginFrom(first_row)(0), name));
    return values;
  }

  Converted Convert(const BatchPtr& batch, int64_t first_row, const Layout& layout) const {
    Converted converted{.stored = rejects_ ? batch : nullptr};
    arrow::ArrayVector columns;
    columns.reserve(batch->num_columns());
    for (int index = 0; index < batch->num_columns(); ++index) {
      columns.push_back(CastExactly(Validated(batch->column(index), batch->column_name(index), first_row),
                                    *layout.schema->field(index), TextRules::For(layout.roles[index]),
                                    OriginFrom(first_row), rejects_ ? &converted.faults : nullptr));
    }
    converted.rows = arrow::RecordBatch::Make(layout.schema, batch->num_rows(), std::move(columns));
    return converted;
  }

  InputFile& file_;
  Format format_;
  int64_t memory_bytes_;
  TableSink* table_ = nullptr;
  bool rejects_ = false;
};

}  // namespace

std::unique_ptr<RowReader> NewColumnarReader(InputFile& file, Format format, const Options& options) {
  return std::make_unique<ColumnarReader>(file, format, options.run.memory_bytes);
}

}  // namespace lakeload
