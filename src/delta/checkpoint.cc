#include "delta/checkpoint.h"

#include <cstdlib>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "columnar/column_builder.h"
#include "columnar/parquet_writer.h"
#include "delta/features.h"
#include "delta/last_checkpoint.h"
#include "delta/typed_values.h"

namespace lakeload::delta {
namespace {

constexpr int64_t kCheckpointRowsPerBatch = 4096;

// How the table wants a file's statistics: as text, as typed values, both or neither.
arrow::FieldVector StatisticsFields(const Snapshot& snapshot) {
  arrow::FieldVector fields;
  if (Lower(snapshot.Property("delta.checkpoint.writeStatsAsJson").value_or("")) != "false")
    fields.push_back(arrow::field("stats", arrow::utf8()));
  if (snapshot.IsEnabled("delta.checkpoint.writeStatsAsStruct")) {
    const TypedValues typed(snapshot.metadata);
    fields.push_back(arrow::field("stats_parsed", typed.StatisticsType()));
    if (typed.PartitionType()->num_fields() > 0)
      fields.push_back(arrow::field("partitionValues_parsed", typed.PartitionType()));
  }
  return fields;
}

TypePtr CheckpointRowType(const Snapshot& snapshot) {
  using arrow::field;
  using arrow::struct_;
  const TypePtr& text = arrow::utf8();
  const TypePtr& integer = arrow::int32();
  const TypePtr& big = arrow::int64();
  const TypePtr& flag = arrow::boolean();
  const TypePtr texts = ListOf(text);
  const TypePtr pairs = MapOf(text, text);
  const arrow::FieldVector file = {
      field("path", text),
      field("partitionValues", pairs),
      field("size", big),
      field("dataChange", flag),
      field("deletionVector",
            struct_({field("storageType", text), field("pathOrInlineDv", text), field("offset", integer),
                     field("sizeInBytes", integer), field("cardinality", big)})),
      field("baseRowId", big),
      field("defaultRowCommitVersion", big)};
  arrow::FieldVector add = file;
  add.insert(add.end(), {field("modificationTime", big), field("tags", pairs), field("clusteringProvider", text)});
  std::ranges::copy(StatisticsFields(snapshot), std::back_inserter(add));
  arrow::FieldVector remove = file;
  remove.insert(remove.end(), {field("deletionTimestamp", big), field("extendedFileMetadata", flag)});
  return struct_({
      field("protocol", struct_({field("minReaderVersion", integer), field("minWriterVersion", integer),
                                 field("readerFeatures", texts), field("writerFeatures", texts)})),
      field("metaData", struct_({field("id", text), field("name", text), field("description", text),
                                 field("format", struct_({field("provider", text), field("options", pairs)})),
                                 field("schemaString", text), field("partitionColumns", texts),
                                 field("configuration", pairs), field("createdTime", big)})),
      field("txn", struct_({field("appId", text), field("version", big), field("lastUpdated", big)})),
      field("domainMetadata", struct_({field("domain", text), field("configuration", text), field("removed", flag)})),
      field("add", struct_(add)),
      field("remove", struct_(remove)),
  });
}

void AppendLogValue(const Json& value, ColumnBuilder& builder);

void AppendLogMember(const Json& object, const std::string& name, ColumnBuilder& builder) {
  if (name == "dataChange") return AppendLogValue(false, builder);
  if (name == "stats_parsed") return TypedValues::AppendStatistics(object, builder);
  if (name == "partitionValues_parsed") return TypedValues::AppendPartition(object, builder);
  const auto member = object.find(name);
  if (member == object.end()) return builder.AppendNull();
  AppendLogValue(*member, builder);
}

void AppendLogValue(const Json& value, ColumnBuilder& builder) {
  if (value.is_null()) return builder.AppendNull();
  if (builder.id() == arrow::Type::STRING && value.is_string())
    return builder.AppendString(value.get_ref<const std::string&>());
  if (builder.id() == arrow::Type::INT64 && value.is_number_integer())
    return builder.AppendStored(value.get<int64_t>());
  if (value.is_boolean() && builder.TryToAppend(value.get<bool>())) return;
  if (!arrow::is_nested(builder.id())) {
    if (const Misfit misfit = builder.AppendText(value.is_string() ? value.get<std::string>() : value.dump()))
      Fail(ErrorKind::kCorrupt, "the log holds {}, which {}", Excerpt(value.dump()), misfit);
    return;
  }
  if (builder.id() == arrow::Type::STRUCT) {
    for (int index = 0; index < builder.type().num_fields(); ++index)
      AppendLogMember(value, builder.type().field(index)->name(), builder.child(index));
  } else {
    const bool is_map = builder.id() == arrow::Type::MAP;
    for (const auto& member : value.items()) {
      if (is_map) builder.child(0).AppendString(member.key());
      AppendLogValue(member.value(), builder.child(is_map ? 1 : 0));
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

// Encodes actions, one to a row.
class CheckpointEncoder {
 public:
  CheckpointEncoder(TypePtr row_type, std::string& bytes)
      : row_type_(std::move(row_type)),
        rows_(row_type_),
        writer_(std::make_unique<StringWriter>(bytes), arrow::schema(row_type_->fields())) {}

  void Add(std::string_view kind, const Json& body) {
    // Each kind of file has a row group of its own, so that a reader can pass over the tombstones.
    const bool starts_group = (kind == "add" || kind == "remove") && kind != last_kind_;
    if (starts_group || rows_.length() == kCheckpointRowsPerBatch) Flush();
    if (starts_group) writer_.EndRowGroup();
    last_kind_ = kind;
    for (int index = 0; index < row_type_->num_fields(); ++index) {
      if (row_type_->field(index)->name() == kind) {
        AppendLogValue(body, rows_.child(index));
      } else {
        rows_.child(index).AppendNull();
      }
    }
    rows_.CloseNested();
  }

  // Gives the number of actions.
  int64_t Close() {
    Flush();
    return writer_.Close().rows;
  }

 private:
  void Flush() {
    writer_.Write(*Unwrap(arrow::RecordBatch::FromStructArray(rows_.Finish())));
    rows_ = ColumnBuilder(row_type_);
  }

  TypePtr row_type_;
  ColumnBuilder rows_;
  ParquetWriter writer_;
  std::string_view last_kind_;
};

}  // namespace

void WriteCheckpoint(Log& log) {
  Store& store = log.store();
  log.Refresh();
  const std::optional<Snapshot>& snapshot = log.latest();
  if (!snapshot) Fail(ErrorKind::kRetry, "{} was dropped", store.Locate(log.folder()));
  if (log.checkpoint_version() == snapshot->version) return;
  CheckWritable(*snapshot, store.Locate(log.folder()), Change::kNone);

  std::string bytes;
  CheckpointEncoder encoder(CheckpointRowType(*snapshot), bytes);
  encoder.Add("protocol", snapshot->protocol);
  encoder.Add("metaData", snapshot->metadata);
  for (const auto& [app_id, transaction] : snapshot->transactions) encoder.Add("txn", transaction);
  for (const auto& [name, domain] : snapshot->domains) encoder.Add("domainMetadata", domain);
  for (const auto& [key, file] : snapshot->files) encoder.Add("add", file.action());
  // No tombstone expires when the table's setting is not understood.
  const int64_t now = NowMillis();
  const int64_t cutoff_ms =
      now - snapshot->DurationMillis(kFileRetentionProperty, kUsualFileRetentionMillis).value_or(now);
  for (const auto& [key, removal] : log.Tombstones()) {
    if (MemberOr<int64_t>(removal, "deletionTimestamp", 0) >= cutoff_ms) encoder.Add("remove", removal);
  }
  const int64_t actions = encoder.Close();

  const std::string path = std::format("{}/{:020}.checkpoint.parquet", log.log_folder(), snapshot->version);
  if (store.PutIfAbsent(path, bytes) != PutOutcome::kCreated) return;
  if (log.WasDropped()) return store.Delete(path);
  WriteLastCheckpoint(store, log.log_folder(), snapshot->version, actions);
}

void CheckpointIfDue(Log& log, int64_t version) {
  try {
    const std::string setting = log.latest().value().Property("delta.checkpointInterval").value_or("");
    const int64_t asked = std::strtol(setting.c_str(), nullptr, 10);
    const int64_t interval = asked > 0 ? asked : 10;
    // The round numbers may all fall to writers that make none, or that die first.
    if (version % interval == 0 || (version - log.checkpoint_version()) / 2 > interval) WriteCheckpoint(log);
  } catch (const std::exception& error) {
    Warn("{}: the rows have landed, but no checkpoint was written: {}", log.store().Locate(log.folder()), error.what());
  }
}

}  // namespace lakeload::delta
