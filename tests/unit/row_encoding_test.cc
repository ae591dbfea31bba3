#include "columnar/row_encoding.h"

#include "unit/arrays.h"

namespace lakeload {
namespace {

std::string Encoded(const arrow::ArrayVector& columns, int64_t row) {
  std::string bytes;
  EncodeRow(columns, row, bytes);
  return bytes;
}

TEST(RowEncoding, BytesCompareAsTheValuesDo) {
  const arrow::ArrayVector rising = {
      ColumnOf("bigint", {nullptr, "-9223372036854775808", "-1", "0", "255", "256", "9223372036854775807"}),
      ColumnOf("double", {nullptr, "-inf", "-1e300", "-1e-300", "0", "1e-300", "inf", "nan"}),
      ColumnOf("decimal(38,1)", {nullptr, "-1e36", "-0.1", "0", "0.1", "1e19", "1e36"}),
      ColumnOf("string", {nullptr, "", "A", "a", "aa", "b", "é"}),
      ColumnOf("date", {nullptr, "0001-01-01", "1970-01-01", "9999-12-31"}),
      ColumnOf("boolean", {nullptr, "false", "true"})};
  for (const ArrayPtr& column : rising) {
    for (int64_t row = 1; row < column->length(); ++row) {
      EXPECT_LT(Encoded({column}, row - 1), Encoded({column}, row)) << column->type()->ToString() << " " << row;
    }
  }
}

TEST(RowEncoding, TheTwoZerosAreOneKeyAndSoAreAllNaNs) {
  const ArrayPtr floats = ColumnOf("double", {"0", "-0.0", "nan", "-nan"});
  EXPECT_EQ(Encoded({floats}, 0), Encoded({floats}, 1));
  EXPECT_EQ(Encoded({floats}, 2), Encoded({floats}, 3));
}

TEST(RowEncoding, ColumnsDoNotRunIntoEachOther) {
  const arrow::ArrayVector key = {ColumnOf("string", {"ab", "a"}), ColumnOf("string", {"c", "bc"})};
  EXPECT_GT(Encoded(key, 0), Encoded(key, 1));
}

}  // namespace
}  // namespace lakeload
