#include "source/singer/stream_table.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "columnar/bad_rows.h"
#include "columnar/cast.h"
#include "json/property_type.h"
#include "model/bookkeeping.h"
#include "model/version_purge.h"
#include "source/singer/naming.h"
#include "transform/mapped_table.h"

namespace lakeload {
namespace {

StreamHeader HeaderOf(const MappedStream& stream, const std::string& source_name, const SingerContext& context) {
  const bool may_purge = context.options.singer.adds_metadata && context.options.singer.activates_versions;
  return {.name = stream.name(),
          .table = TableNamedBy(stream.name()),
          .key = stream.key(),
          .schema_policy = SchemaPolicy::kEvolve,
          .inputs = context.inputs,
          .deleted_at = kDeletedAtProperty,
          .untracked = context.options.singer.adds_metadata ? kMetadataNames : Names(),
          .is_mapped = true,
          .naming_advice = AdviseOnTableName(source_name, stream.name()),
          .version_column = may_purge ? kVersionProperty : ""};
}

Names NamesOfMembers(const JsonToken& object, const Names& left_out) {
  Names names;
  for (const JsonToken& member : object) {
    if (!std::ranges::contains(left_out, member.key)) names.emplace_back(member.key);
  }
  return names;
}

std::optional<int64_t> VersionAt(const DecodedRecords& records, int64_t row) {
  if (!records.versions || records.versions->IsNull(row)) return std::nullopt;
  return static_cast<const arrow::Int64Array&>(*records.versions).Value(row);
}

std::span<const RecordDecoder::Markers::value_type> MarkersOf(const RecordDecoder::Markers& markers, int64_t begin,
                                                              int64_t count) {
  const auto from = [&](int64_t row) {
    return std::ranges::lower_bound(markers, row, {}, &RecordDecoder::Markers::value_type::first);
  };
  return {from(begin), from(begin + count)};
}

// The markers of some rows, with NULL where there is none.
std::shared_ptr<arrow::StringArray> MarkerTexts(const RecordDecoder::Markers& markers, int64_t begin, int64_t count,
                                                bool keeps_empty) {
  arrow::StringBuilder texts;
  for (const auto& [row, text] : MarkersOf(markers, begin, count)) {
    if (text.empty() && !keeps_empty) continue;
    Check(texts.AppendNulls(row - begin - texts.length()));
    Check(texts.Append(text));
  }
  Check(texts.AppendNulls(count - texts.length()));
  return std::static_pointer_cast<arrow::StringArray>(Unwrap(texts.Finish()));
}

}  // namespace

void NewestVersion::Note(const arrow::Array& versions) {
  has_unversioned_ = has_unversioned_ || versions.null_count() > 0;
  if (has_unversioned_) return;
  const std::span numbers(static_cast<const arrow::Int64Array&>(versions).raw_values(),
                          static_cast<size_t>(versions.length()));
  for (std::optional<int64_t> previous = newest_; const int64_t version : numbers) {
    if (std::exchange(previous, version) != version && (!newest_ || IsOlderThan(version))) newest_ = version;
  }
}

bool NewestVersion::IsOlderThan(int64_t version) const {
  if (has_unversioned_ || !newest_) return false;
  const auto has_it = [newest = *newest_](const auto& range) {
    return range.first <= newest && newest <= range.second;
  };
  return std::ranges::any_of(VersionPurge{.version = version}.OlderVersions(), has_it);
}

StreamTable::StreamTable(std::shared_ptr<const MappedStream> stream, const std::string& source_name,
                         const JsonToken& source_properties, const SingerContext& context)
    : stream_(std::move(stream)),
      options_(context.options.singer),
      sink_(context.sink.Open(HeaderOf(*stream_, source_name, context))),
      newest_version_(context.newest_versions[stream_->name()]),
      started_at_ms_(context.started_at_ms),
      set_aside_(options_.is_target || options_.adds_metadata ? kMetadataNames : Names{kDeletedAtProperty}) {
  if (!sink_.Wants(context.input)) return;
  FindColumns([&] { return AdviseOnColumnNames(source_name, source_properties, *stream_); });
  layout_ = sink_.Declare(columns_, context.where);
  if (stream_->changes_records()) {
    CheckMarksAreKept(source_name, NamesOfMembers(source_properties, set_aside_),
                      NamesOfMembers(*stream_->schema().Find("properties"), {}), layout_,
                      Flattening(context.options.transform), sink_);
  }
  MakeShapes(context.options);
  FindChangeProperties();
}

void StreamTable::FindColumns(const std::function<std::string()>& naming_advice) {
  const JsonToken& properties = *stream_->schema().Find("properties");
  for (const JsonToken& property : properties) {
    const std::string name(property.key);
    if (properties.Find(name) != &property) continue;
    const PropertyType described = TypeOfProperty(property);
    if (SetsAside(name)) {
      const Metadata column = *EnumNamed<Metadata>(kMetadataNames, name);
      if (options_.adds_metadata || !options_.is_target)
        AddMetadataColumn(column, options_.adds_metadata ? TypeOfMetadata(column) : described.type);
      continue;
    }
    if (described.is_number_in_text && !sink_.SettledType(name)) {
      Warn(
          "stream {}: {} is kept as a string, as its schema gives no scale that fits a decimal. --types "
          "'{}=decimal(38,9)' would make it a number",
          stream_->name(), name, name);
    }
    columns_.push_back({.name = name, .type = described.type, .naming_advice = naming_advice});
    roles_.emplace_back();
    properties_.push_back({.name = name, .is_time_of_day = described.is_time_of_day, .bars_null = BarsNull(property)});
    properties_.back().rules.allows_leading_zeros =
        described.is_number_in_text || (described.type && arrow::is_decimal(described.type->id()));
  }
  for (size_t index = 0; index < kMetadataNames.size(); ++index) {
    const auto column = static_cast<Metadata>(index);
    // A record must clear the mark of an earlier delete.
    const bool is_needed = options_.adds_metadata || (column == Metadata::kDeletedAt && TableHasMarker());
    if (is_needed) AddMetadataColumn(column, TypeOfMetadata(column));
  }
}

void StreamTable::AddMetadataColumn(Metadata column, TypePtr type) {
  if (std::ranges::contains(roles_, column)) return;
  columns_.push_back(
      {.name = kMetadataNames[std::to_underlying(column)], .type = std::move(type), .was_expected = true});
  roles_.emplace_back(column);
}

void StreamTable::MakeShapes(const Options& options) {
  arrow::FieldVector fields;
  for (const auto& [role, field, landing] : std::views::zip(roles_, layout_.schema->fields(), layout_.roles)) {
    if (role) continue;
    TextRules& rules = properties_[fields.size()].rules;
    const bool is_number = rules.allows_leading_zeros;
    rules = TextRules::For(landing);
    rules.allows_leading_zeros |= is_number;
    // As in Singer's SDK: taps of .NET and Go services often send more digits than microseconds.
    rules.cuts_nanoseconds = true;
    fields.push_back(field);
    decoded_.roles.push_back(landing);
  }
  decoded_.schema = arrow::schema(std::move(fields));
  RecordShape::Conventions conventions{set_aside_, kDeletedAtProperty, options_.is_target, options_.is_target};
  shapes_.emplace_back(properties_, decoded_, options.source.skip_validation ? nullptr : &CompileChecks(), conventions);
  shapes_.emplace_back(properties_, decoded_, nullptr, conventions);
  conventions.quotes_fractions = false;
  shapes_.emplace_back(properties_, decoded_, nullptr, conventions);
}

void StreamTable::FindChangeProperties() {
  const WriteRule& rule = sink_.rule();
  if (!rule.fold) return;
  const ChangeOptions& options = changes_.options = sink_.settings().changes;
  const std::string deleted_when = options.deleted_when.empty() ? "" : ParseDeletedWhen(options.deleted_when).first;
  for (size_t index = 0; index < properties_.size(); ++index) {
    const std::string& property = properties_[index].name;
    const arrow::Field& field = *decoded_.schema->fields()[index];
    const auto lands_as = [&](const std::string& name) {
      return !name.empty() && (Conform(property) == Conform(name) || Conform(field.name()) == Conform(name));
    };
    if (decoded_.roles[index].is_key) changes_.key.push_back(property);
    if (std::ranges::contains(rule.order_by, field.name())) changes_.order.push_back(property);
    if (lands_as(options.op_column)) changes_.operations = property;
    if (!lands_as(deleted_when)) continue;
    changes_.deleted_when = property;
    changes_.deleted_when_type = field.type();
  }
}

const SchemaNode& StreamTable::CompileChecks() {
  const JsonToken& schema = stream_->schema();
  checked_schema_ = {schema};
  for (const JsonToken& keyword : schema) {
    CopyWithout(keyword, keyword.key == "properties" || keyword.key == "required" ? set_aside_ : Names(),
                checked_schema_);
  }
  checked_schema_[0].span = static_cast<uint32_t>(checked_schema_.size());
  return checks_.emplace(checked_schema_[0], "stream " + stream_->name()).root();
}

bool StreamTable::TableHasMarker() const {
  const auto lands_there = [](const RecordShape::Property& property) {
    return Conform(property.name) == kDeletedAtProperty;
  };
  return sink_.SettledType(kDeletedAtProperty) && std::ranges::none_of(properties_, lands_there);
}

bool StreamTable::DeletesOtherwise() const {
  const WriteRule& rule = sink_.rule();
  return !rule.key.empty() && (options_.hard_delete || rule.mode == Mode::kHistory || sink_.settings().changes.deletes);
}

void StreamTable::StoreMarkerIfNeeded(bool has_deletes, const Origin& origin) {
  if (stores_marker()) return;
  // Another stream of the same table may have brought the column.
  if ((!has_deletes || DeletesOtherwise()) && !TableHasMarker()) return;
  AddMetadataColumn(Metadata::kDeletedAt, TimestampType());
  layout_ = sink_.Declare(columns_, origin(0));
}

ArrayPtr StreamTable::MetadataColumn(Metadata column, const DecodedRecords& records, int64_t begin, int64_t count,
                                     int64_t now_ms) const {
  const auto time = [&](int64_t ms) { return Repeated(arrow::TimestampScalar(ms * 1000, TimestampType()), count); };
  switch (column) {
    case Metadata::kExtractedAt:
      return records.extracted_at->Slice(begin, count);
    case Metadata::kReceivedAt:
      return time(now_ms);
    case Metadata::kBatchedAt:
      return time(batched_at_ms_);
    case Metadata::kDeletedAt:
      return MarkerTexts(records.markers, begin, count,
                         sink_.SettledType(kDeletedAtProperty)->id() == arrow::Type::STRING);
    case Metadata::kSequence:
      return Repeated(arrow::Int64Scalar(now_ms), count);
    case Metadata::kTableVersion:
      return records.versions->Slice(begin, count);
    case Metadata::kSyncStartedAt:
      return Repeated(arrow::Int64Scalar(started_at_ms_), count);
  }
  std::unreachable();
}

void StreamTable::MarkDeletes(const DecodedRecords& records, int64_t begin, ChangeBatch& changes,
                              RowFaults* faults) const {
  const WriteRule& rule = sink_.rule();
  if (rule.key.empty()) {
    if (options_.hard_delete)
      Warn("stream {}: its rows are appended, so a delete is a row with {} set, and removes none", stream_->name(),
           kDeletedAtProperty);
    return;
  }
  const int64_t count = changes.rows->num_rows();
  changes.deletes_have_values = true;
  if (records.unchanged) {
    changes.unchanged = records.unchanged->Slice(begin, count);
    // A delete that lacks its position is refused as any such row is.
    for (const std::string& name : rule.order_by) {
      if (const int index = changes.unchanged->schema()->GetFieldIndex(name); index >= 0)
        changes.unchanged = Unwrap(changes.unchanged->RemoveColumn(index));
    }
  }
  // A marker that is stored as text is only a value of its row.
  if (!DeletesOtherwise() && !arrow::is_temporal(sink_.SettledType(kDeletedAtProperty)->id())) return;
  const std::shared_ptr<arrow::StringArray> markers = MarkerTexts(records.markers, begin, count, /*keeps_empty=*/false);
  std::vector<bool> deletes(count);
  for (int64_t row = 0; row < count; ++row) deletes[row] = markers->IsValid(row);
  changes.deletes = std::static_pointer_cast<arrow::BooleanArray>(BooleansOf(deletes));
  // What is no time, such as "false" or a zero date, must not remove a row.
  changes.commit_times = CastExactly(markers, arrow::Field(kDeletedAtProperty, TimestampType()),
                                     {.cuts_nanoseconds = true}, changes.origin, faults);
}

void StreamTable::Reject(BadRow row) {
  if (!row.version) row.version = last_version_;
  sink_.Reject(row);
}

void StreamTable::Write(const DecodedRecords& records, int64_t first, int64_t end, const RecordPlaces& places) {
  const auto index_in = [](const std::vector<int64_t>& numbers, int64_t number) {
    return std::ranges::lower_bound(numbers, number) - numbers.begin();
  };
  sink_.Skip(index_in(records.filtered, end) - index_in(records.filtered, first));
  for (const std::string& property : records.undeclared)
    Warn("stream {}: the property {} is not in the schema, so it is not loaded", stream_->name(), Excerpt(property));
  const int64_t begin = index_in(records.numbers, first);
  const int64_t count = index_in(records.numbers, end) - begin;
  if (count == 0) return;

  ChangeBatch changes{.origin = [&](int64_t row) { return places.where(records.numbers[begin + row]); }};
  if (places.raw) changes.raw = [&](int64_t row) { return places.raw(records.numbers[begin + row]); };
  last_version_ = VersionAt(records, begin + count - 1);
  if (records.versions && options_.adds_metadata) newest_version_.Note(*records.versions->Slice(begin, count));
  RowFaults found;
  RowFaults* const faults = sink_.rejects_bad_rows() ? &found : nullptr;
  const bool has_deletes = std::ranges::any_of(MarkersOf(records.markers, begin, count),
                                               [](const auto& marker) { return !marker.second.empty(); });
  StoreMarkerIfNeeded(has_deletes, changes.origin);
  const int64_t now_ms = NowMillis();
  if (sink_.rows() == 0 || batched_at_ms_ == 0) batched_at_ms_ = now_ms;
  const BatchPtr rows = count == records.rows->num_rows() ? records.rows : records.rows->Slice(begin, count);
  arrow::ArrayVector columns;
  for (int decoded = 0; const auto& [role, field] : std::views::zip(roles_, layout_.schema->fields())) {
    columns.push_back(role ? CastExactly(MetadataColumn(*role, records, begin, count, now_ms), *field,
                                         {.cuts_nanoseconds = true}, changes.origin, faults)
                           : rows->column(decoded++));
  }
  changes.rows = arrow::RecordBatch::Make(layout_.schema, count, std::move(columns));
  if (has_deletes) {
    MarkDeletes(records, begin, changes, faults);
  } else if (records.unchanged && !changes_.options.unchanged_marker.empty()) {
    changes.unchanged = records.unchanged->Slice(begin, count);
  }
  for (const auto& [row, reason] : found)
    Reject({changes.origin(row), RawOf(changes, row), reason, VersionAt(records, begin + row)});
  sink_.Write(found.empty() ? changes : TakeChanges(changes, RowsWithout(found, count)));
}

}  // namespace lakeload
