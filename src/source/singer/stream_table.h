#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "json/record_decoder.h"
#include "json/schema.h"
#include "model/options.h"
#include "model/source.h"
#include "source/singer/metadata.h"
#include "transform/stream_maps.h"

namespace lakeload {

// Whether a purge would take all of the records that a table has had in this run.
class NewestVersion {
 public:
  void Note(const arrow::Array& versions);
  // False if there has been no record, or one with no version.
  bool IsOlderThan(int64_t version) const;

 private:
  std::optional<int64_t> newest_;
  bool has_unversioned_ = false;
};

// Where a SCHEMA message was met.
struct SingerContext {
  LoadSink& sink;
  const Options& options;
  const StreamMaps& maps;
  const std::vector<Input*>& inputs;  // The load's files, and the one in hand; none for a pipe.
  Input* input;
  int64_t started_at_ms;
  std::string where;
  std::map<std::string, NewestVersion>& newest_versions;  // By the name of the stream after its map.
};

// Only messages are validated, and the fractions of columnar files are floats.
enum class RecordOrigin : uint8_t { kMessage, kBatchOfLines, kBatchOfColumns };

// Records that are decoded for one table. They are numbered by their line, or by their row in a columnar file.
struct DecodedRecords {
  BatchPtr rows;  // Without the metadata.
  std::vector<int64_t> numbers;
  std::vector<int64_t> filtered;
  RecordDecoder::Markers markers;
  BatchPtr unchanged;
  ArrayPtr extracted_at;  // These two are set if metadata is added.
  ArrayPtr versions;
  Names undeclared;
};

// Say, of a record's number, where it is and what the input has there. `raw` is null for a columnar file.
struct RecordPlaces {
  Origin where;
  Origin raw;
};

// One of the tables that a stream feeds: its columns, with the metadata among them, and the way to it. Its const
// methods are safe from any thread.
class StreamTable {
 public:
  // Opens the table and declares its columns. Throws BadValue for a schema that is wrong. The source's name and
  // properties are the tap's own, and must outlive it.
  StreamTable(std::shared_ptr<const MappedStream> stream, const std::string& source_name,
              const JsonToken& source_properties, const SingerContext& context);

  const MappedStream& stream() const { return *stream_; }
  TableSink& sink() const { return sink_; }
  bool adds_metadata() const { return options_.adds_metadata; }
  // False when the table already has this input, and nothing below may then be called.
  bool is_wanted() const { return !shapes_.empty(); }
  const RecordShape& shape(RecordOrigin origin) const { return shapes_[std::to_underlying(origin)]; }
  // The properties that the shape has, and their columns.
  const std::vector<RecordShape::Property>& properties() const { return properties_; }
  const arrow::Schema& columns() const { return *decoded_.schema; }
  const ChangeProperties& changes() const { return changes_; }
  bool SetsAside(std::string_view property) const { return std::ranges::contains(set_aside_, property); }

  // Writes the records that are numbered from `first` up to `end`.
  void Write(const DecodedRecords& records, int64_t first, int64_t end, const RecordPlaces& places);
  // A row that has no version is taken to have that of the last record.
  void Reject(BadRow row);

 private:
  void FindColumns(const std::function<std::string()>& naming_advice);
  void AddMetadataColumn(Metadata column, TypePtr type);
  void MakeShapes(const Options& options);
  void FindChangeProperties();
  const SchemaNode& CompileChecks();
  // Whether the table has the marker's column, and no property of the stream lands there.
  bool TableHasMarker() const;
  bool stores_marker() const { return std::ranges::contains(roles_, Metadata::kDeletedAt); }
  // Whether a delete shows in some other way than by its marker.
  bool DeletesOtherwise() const;
  void StoreMarkerIfNeeded(bool has_deletes, const Origin& origin);
  ArrayPtr MetadataColumn(Metadata column, const DecodedRecords& records, int64_t begin, int64_t count,
                          int64_t now_ms) const;
  void MarkDeletes(const DecodedRecords& records, int64_t begin, ChangeBatch& changes, RowFaults* faults) const;

  std::shared_ptr<const MappedStream> stream_;
  const SingerOptions& options_;
  TableSink& sink_;
  NewestVersion& newest_version_;
  int64_t started_at_ms_;
  int64_t batched_at_ms_ = 0;
  std::optional<int64_t> last_version_;
  Names set_aside_;
  std::vector<SourceColumn> columns_;
  std::vector<std::optional<Metadata>> roles_;  // By column; nothing for one that is decoded.
  Layout layout_;
  std::vector<RecordShape::Property> properties_;
  Layout decoded_;
  ChangeProperties changes_;
  JsonTokens checked_schema_;
  std::optional<CompiledSchema> checks_;
  std::deque<RecordShape> shapes_;  // By RecordOrigin.
};

}  // namespace lakeload
