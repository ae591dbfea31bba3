#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/types.h"
#include "source/file/csv_block.h"
#include "source/file/csv_evidence.h"
#include "source/file/csv_notation.h"

// Decides, from a file's evidence, how each of its columns is read. docs/inputs.md has the rules.
namespace lakeload {

enum class CsvValues : uint8_t { kOther, kNumbers, kDates };
CsvValues ValuesOf(const arrow::DataType& type);

struct CsvColumn {
  std::string name;
  TypePtr settled;         // Null for a column whose type is to be inferred.
  bool is_mapped = false;  // A stream map names it, and may expect its text.
  CsvEvidence evidence;

  // The verdict.
  Notation notation;
  CsvValues respelled = CsvValues::kOther;  // What a new column holds, if its values do not say so as they stand.
  std::string remark;                       // How it is read, where that was inferred.
  std::string warning;
  std::string refusal;         // Unless another file makes the column a string.
  std::string basis;           // What an inferred mark or order rests on, as a clause.
  bool shows_amounts = false;  // So that "(1)" and "1 200" are no codes.
  bool doubts_points = false;  // "1.200" may be a thousand and two hundred, though nothing shows it.

  // A value of a column that is `respelled`, for guessing its type.
  std::string Plain(std::string_view text) const;
};

void JudgeColumns(std::vector<CsvColumn>& columns, const CsvFile& file);

// To be called once the guess of a column that is respelled has been made again.
void WarnOfColumn(const CsvColumn& column, const std::string& file_name);

}  // namespace lakeload
