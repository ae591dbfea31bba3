#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/scratch_file.h"
#include "columnar/file_series.h"
#include "delta/data_files.h"
#include "delta/drafts.h"

namespace lakeload::delta {

inline constexpr const char* kChangeTypeColumn = "_change_type";

// The name of a writer's file of that number.
std::string NewPartName(int number);

// Writes rows as new files of a table. For one thread at a time. However many partitions the rows are spread over, each
// gets as few files as its size allows: those of all but the first wait, on disk if need be, until Finish.
class DataWriter {
 public:
  enum class Form : uint8_t {
    kData,
    kPlain,    // Whatever the table's layout.
    kChanges,  // For the change data feed; the rows have kChangeTypeColumn too.
  };
  struct Settings {
    Names key;  // These columns get statistics, besides the leading ones.
    int64_t memory_bytes = 64 << 20;
    Form form = Form::kData;
  };

  // The references must outlive it.
  DataWriter(const DataFiles& data, Drafts& drafts, Settings settings);

  // Rows have the table's names and types, but need not have all its columns.
  void Write(const BatchPtr& rows);
  // The files are whole and durable once this returns. Nothing more may be written, but it may be called again.
  const Files& Finish();

 private:
  struct Partition {
    Json values = Json::object();
    std::string folder;  // Empty, or ends with a slash.
    std::unique_ptr<FileSeries> series;
    arrow::RecordBatchVector held;
    std::vector<ScratchFile::Extent> spilled;
  };

  BatchPtr AsStored(const arrow::RecordBatch& rows) const;
  Partition& PartitionOf(const std::string& encoded, const arrow::ArrayVector& columns, int64_t row);
  void Open(Partition& partition);
  void Add(Partition& partition, const BatchPtr& rows);
  void Spill();
  Files Close(Partition& partition);

  const DataFiles& data_;
  Drafts& drafts_;
  Settings settings_;
  bool is_plain_;
  arrow::FieldVector columns_;  // Those that files hold, and the same as they hold them.
  SchemaPtr stored_schema_;
  std::map<std::string, Partition> partitions_;
  int64_t held_bytes_ = 0;
  ScratchFile scratch_;
  Files files_;
};

}  // namespace lakeload::delta
