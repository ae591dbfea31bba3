#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/text.h"
#include "columnar/statistics.h"
#include "model/manifest.h"
#include "model/types.h"
#include "store/store.h"

namespace parquet::arrow {
class FileWriter;
}

namespace lakeload {

// Unless a file's footer has this key, Spark takes a setting's word for the calendar of early dates, and Databricks
// defaults to the Julian one. From version 3.1 on, it means the Gregorian calendar throughout.
inline constexpr const char* kSparkVersionKey = "org.apache.spark.version";

// Snappy, Delta's default, takes half the time; zstd makes files of little more than half the size.
// kQuick, for a file that only lakeload reads, is LZ4 with neither dictionaries nor statistics.
enum class Codec : uint8_t { kSnappy, kZstd, kQuick };

// Encodes one Parquet file, its columns side by side on all cores unless it `is_serial`. A writer that is dropped
// before Close leaves a file with no footer, which nothing can mistake for a whole one.
class ParquetWriter {
 public:
  ParquetWriter(std::unique_ptr<ObjectWriter> output, SchemaPtr schema, Codec codec = Codec::kSnappy,
                bool is_serial = false);
  ~ParquetWriter();

  const SchemaPtr& schema() const { return schema_; }

  void Write(const arrow::RecordBatch& batch);

  // Writes out the pages that are held in memory.
  void EndRowGroup();

  // Describes the file, all but its path. Statistics cover the leading columns and `key`.
  StagedFile Close(const Names& key = {});
  // Closes the output, after Close.
  void Publish();

 private:
  class Sink;

  void Guard(const arrow::Status& status);

  SchemaPtr schema_;
  std::shared_ptr<Sink> sink_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  std::map<std::string, FloatTally> floats_;
};

}  // namespace lakeload
