#include "delta/checkpoint.h"

#include <cstdlib>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "columnar/column_builder.h"
#include "columnar/parquet_reader.h"
#include "columnar/parquet_writer.h"
#include "columnar/value_text.h"
#include "delta/features.h"

namespace lakeload::delta {
namespace {

const TypePtr& CheckpointRowType() {
  static const TypePtr type = [] {
    using arrow::field;
    using arrow::struct_;
    const TypePtr& text = arrow::utf8();
    const TypePtr& integer = arrow::int32();
    const TypePtr& big = arrow::int64();
    const TypePtr& flag = arrow::boolean();
    const TypePtr texts = ListOf(text);
    const TypePtr pairs = MapOf(text, text);
    const FieldPtr vector = field(
        "deletionVector", struct_({field("storageType", text), field("pathOrInlineDv", text), field("offset", integer),
                                   field("sizeInBytes", integer), field("cardinality", big)}));
    return struct_({
        field("protocol", struct_({field("minReaderVersion", integer), field("minWriterVersion", integer),
                                   field("readerFeatures", texts), field("writerFeatures", texts)})),
        field("metaData", struct_({field("id", text), field("name", text), field("description", text),
                                   field("format", struct_({field("provider", text), field("options", pairs)})),
                                   field("schemaString", text), field("partitionColumns", texts),
                                   field("configuration", pairs), field("createdTime", big)})),
        field("txn", struct_({field("appId", text), field("version", big), field("lastUpdated", big)})),
        field("add", struct_({field("path", text), field("partitionValues", pairs), field("size", big),
                              field("modificationTime", big), field("dataChange", flag), field("stats", text),
                              field("tags", pairs), vector})),
        field("remove", struct_({field("path", text), field("deletionTimestamp", big), field("dataChange", flag),
                                 field("extendedFileMetadata", flag), field("partitionValues", pairs),
                                 field("size", big), vector})),
    });
  }();
  return type;
}

void AppendAction(const Json& value, ColumnBuilder& builder) {
  if (value.is_null()) return builder.AppendNull();
  if (!arrow::is_nested(builder.id())) {
    if (const Misfit misfit = builder.AppendText(value.is_string() ? value.get<std::string>() : value.dump())) {
      Fail(ErrorKind::kCorrupt, "the log holds {}, which {}", Excerpt(value.dump()), misfit);
    }
    return;
  }
  if (builder.id() == arrow::Type::STRUCT) {
    for (int index = 0; index < builder.type().num_fields(); ++index) {
      AppendAction(MemberOr(value, builder.type().field(index)->name().c_str(), Json()), builder.child(index));
    }
  } else {
    const bool is_map = builder.id() == arrow::Type::MAP;
    for (const auto& member : value.items()) {
      if (is_map) AppendAction(member.key(), builder.child(0));
      AppendAction(member.value(), builder.child(is_map ? 1 : 0));
    }
  }
  builder.CloseNested();
}

class StringWriter : public ObjectWriter {
 public:
  explicit StringWriter(std::string& bytes) : bytes_(bytes) {}
  void Write(std::string_view bytes) override { bytes_ += bytes; }
  void Close() override {}

 private:
  std::string& bytes_;
};

}  // namespace

void ReadCheckpoint(Store& store, const std::string& path, Snapshot& snapshot) {
  std::shared_ptr<arrow::io::RandomAccessFile> file = store.Open(path);
  if (!file) Fail(ErrorKind::kRetry, "{} was cleaned up while it was being read", store.Locate(path));
  ParquetReader reader(std::move(file), store.Locate(path), ErrorKind::kCorrupt);
  reader.ReadAs(arrow::schema(CheckpointRowType()->fields()));
  while (const BatchPtr batch = reader.Next()) {
    const ArrayPtr actions = Unwrap(batch->ToStructArray());
    for (int64_t row = 0; row < actions->length(); ++row) snapshot.Replay(Json::parse(ValueText(*actions, row)));
  }
}

namespace {

bool IsCheckpointDue(const Snapshot& snapshot, int64_t version) {
  const int64_t interval = std::strtol(snapshot.Property("delta.checkpointInterval").value_or("").c_str(), nullptr, 10);
  const bool wants_parsed_statistics =
      snapshot.IsEnabled("delta.checkpoint.writeStatsAsStruct") ||
      Lower(snapshot.Property("delta.checkpoint.writeStatsAsJson").value_or("")) == "false";
  return version % (interval > 0 ? interval : 10) == 0 && !wants_parsed_statistics;
}

void PublishCheckpoint(Store& store, const std::string& log_folder, const Snapshot& snapshot) {
  ColumnBuilder rows(CheckpointRowType());
  const auto add_row = [&](const char* kind, Json body) {
    if (body.contains("dataChange")) body["dataChange"] = false;
    AppendAction({{kind, std::move(body)}}, rows);
  };
  add_row("protocol", snapshot.protocol);
  add_row("metaData", snapshot.metadata);
  for (const auto& [app_id, transaction] : snapshot.transactions) add_row("txn", transaction);
  for (const auto& [key, file] : snapshot.files) add_row("add", file.action());
  const int64_t cutoff_ms =
      NowMillis() - snapshot.DurationMillis("delta.deletedFileRetentionDuration", 7 * kDayMillis).value_or(NowMillis());
  for (const auto& [key, removal] : snapshot.tombstones) {
    if (MemberOr<int64_t>(removal, "deletionTimestamp", 0) >= cutoff_ms) add_row("remove", removal);
  }

  const BatchPtr batch = Unwrap(arrow::RecordBatch::FromStructArray(rows.Finish()));
  std::string bytes;
  ParquetWriter writer(std::make_unique<StringWriter>(bytes), batch->schema());
  writer.Write(*batch);
  writer.Close();
  const std::string path = std::format("{}/{:020}.checkpoint.parquet", log_folder, snapshot.version);
  if (store.PutIfAbsent(path, bytes) != PutOutcome::kCreated) return;
  // Hadoop would hold the new pointer against the checksum that it keeps of the old one.
  store.Delete(log_folder + "/._last_checkpoint.crc");
  store.Put(log_folder + "/_last_checkpoint", Dump({{"version", snapshot.version}, {"size", batch->num_rows()}}));
}

}  // namespace

void WriteCheckpoint(Log& log) {
  log.Refresh();
  CheckWritable(log.latest().value(), log.store().Locate(log.folder()), Change::kNone,
                arrow::Schema(arrow::FieldVector()));
  PublishCheckpoint(log.store(), log.log_folder(), log.latest().value());
}

void CheckpointIfDue(Log& log, int64_t version) {
  const std::string table = log.store().Locate(log.folder());
  try {
    if (!IsCheckpointDue(log.latest().value(), version)) return;
    WriteCheckpoint(log);
  } catch (const std::exception& error) {
    Warn("{}: the rows have landed, but no checkpoint was written: {}", table, error.what());
  }
}

}  // namespace lakeload::delta
