#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/csv/parser.h>

#include "base/error.h"
#include "model/changes.h"
#include "model/options.h"
#include "source/file/csv_header.h"
#include "source/file/csv_rows.h"
#include "source/text/chunks.h"

namespace lakeload {

inline constexpr std::string_view kNotUtf8 =
    "the line is not UTF-8 text. Give the file's encoding with --encoding, such as windows-1252 or utf-16";

// What a file's blocks share. It must outlive them.
struct CsvFile {
  std::string name;
  CsvHeader header;
  CsvOptions options;
  int64_t max_bad_rows = 0;  // That may be set aside. With none, the first is thrown.
};

// A chunk split into fields by Arrow's parser. Rows are numbered as they were parsed, so the numbers pass over the
// header, blank rows and bad rows, which are left out.
class CsvBlock {
 public:
  CsvBlock(TextChunk chunk, const CsvFile& file);

  // Those that are not left out.
  int64_t rows() const { return fields_->num_rows() - left_out_count_; }
  const CsvFile& file() const { return *file_; }
  bool has_empty_rows() const { return has_empty_rows_; }

  // Calls `take(text, is_null, row)` for each row's field. An empty field is null unless it is quoted.
  void ForEachField(int32_t column, const auto& take) const {
    const bool is_tidied = file_->options.trims_spaces || !file_->options.null_values.empty();
    const uint8_t* const left_out = left_out_.data();
    ForEachParsedField(column, [&](std::string_view text, bool quoted, int64_t row) {
      if (left_out[row] != 0) return;
      if (is_tidied) [[unlikely]]
        Tidy(text, quoted);
      take(text, text.empty() && !quoted, row);
    });
  }

  // The number of the row that ForEachField gives after `index` others.
  int64_t RowAt(int64_t index);
  const CsvRow& Locate(int64_t row);
  std::string AtRow(int64_t row) { return AtLine(file_->name, Locate(row).line); }

  // Zero if there is none.
  int64_t FirstBlankLine() const;

  // Leaves a row out as bad, unless it is already. `reason` follows its place in a sentence.
  void SetAside(int64_t row, std::string_view reason);
  // In the file's order. If there are more than may be set aside, it throws after the first that is one too many.
  void ForEachBadRow(const std::function<void(const BadRow&)>& take) const;
  // Empty if no row is bad.
  std::string FirstFault() const { return bad_rows_.empty() ? "" : bad_rows_.begin()->second.reason; }

 private:
  void ForEachParsedField(int32_t column, const auto& take) const {
    int64_t row = 0;
    Check(fields_->VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool quoted) {
      take(std::string_view(reinterpret_cast<const char*>(data), size), quoted, row++);
      return arrow::Status::OK();
    }));
  }

  void Parse();
  void LocateRows();
  void LeaveOut(int64_t row);
  void LeaveOutEmptyRows();
  void CheckNamelessFields();
  void NoteBadRow(const CsvRow& row, std::string_view reason);
  void Tidy(std::string_view& text, bool& quoted) const;

  TextChunk chunk_;
  const CsvFile* file_;
  std::shared_ptr<arrow::csv::BlockParser> fields_;
  std::vector<uint8_t> left_out_;
  int64_t left_out_count_ = 0;
  bool has_empty_rows_ = false;
  std::map<int64_t, BadRow> bad_rows_;  // By line.
  // These two are found only when a row's place is asked for.
  std::vector<CsvRow> located_;
  std::vector<int64_t> kept_;
};

}  // namespace lakeload
