#include "columnar/parquet_reader.h"

#include <arrow/io/memory.h>
#include <gtest/gtest.h>
#include <parquet/arrow/writer.h>

#include "columnar/arrays.h"

namespace lakeload {
namespace {

constexpr int64_t kRepeatedRows = 40'000;
constexpr int64_t kRepeatedValueBytes = 2000;

// Its one value is in a dictionary, and nothing in the footer says how long the rows are, as with many writers.
ParquetReader ReaderOfRepeatedText(bool reads_as_dictionary) {
  const ArrayPtr value =
      Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(kRepeatedValueBytes, 'x')), 1));
  const ArrayPtr column =
      Unwrap(arrow::DictionaryArray::FromArrays(Repeated(arrow::Int32Scalar(0), kRepeatedRows), value));
  const auto table = arrow::Table::Make(arrow::schema({arrow::field("text", column->type())}), {column});
  const auto output = Unwrap(arrow::io::BufferOutputStream::Create());
  parquet::ArrowWriterProperties::Builder arrow_properties;
  if (reads_as_dictionary) arrow_properties.store_schema();
  Check(parquet::arrow::WriteTable(
      *table, arrow::default_memory_pool(), output, kRepeatedRows,
      parquet::WriterProperties::Builder().set_size_statistics_level(parquet::SizeStatisticsLevel::None)->build(),
      arrow_properties.build()));
  return {std::make_shared<arrow::io::BufferReader>(Unwrap(output->Finish())), "test", ErrorKind::kBadInput};
}

TEST(ParquetReader, FitsBatchesToRowsWhoseWidthADictionaryHides) {
  for (const bool reads_as_dictionary : {false, true}) {
    ParquetReader reader = ReaderOfRepeatedText(reads_as_dictionary);
    reader.FitBatchesTo(256 << 20);
    int64_t largest = 0;
    while (const BatchPtr batch = reader.Next()) largest = std::max(largest, batch->num_rows() * kRepeatedValueBytes);
    EXPECT_EQ(reader.next_row(), kRepeatedRows);
    EXPECT_GT(largest, 8 << 20);
    EXPECT_LE(largest, 16 << 20);
  }
}

}  // namespace
}  // namespace lakeload
