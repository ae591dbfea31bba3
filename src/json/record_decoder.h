#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "columnar/column_builder.h"
#include "columnar/unchanged_cells.h"
#include "json/scanner.h"
#include "json/schema.h"
#include "json/transcriber.h"
#include "model/source.h"

namespace lakeload {

// How JSON objects of one kind become rows. Immutable once made, so decoders on many threads can share it.
class RecordShape {
 public:
  struct Property {
    std::string name;
    TextRules rules;
    bool is_time_of_day = false;
    bool bars_null = false;  // A null is then how some taps write what a delete lacks.
    bool is_key = false;
    bool is_required = false;
    const SchemaNode* check = nullptr;
    uint8_t free_types = kAnyTypeBits;  // Those whose every value passes the check, if the column can hold it.
  };

  struct Conventions {
    Names set_aside;            // Properties that are neither loaded, checked nor missed.
    std::string delete_marker;  // One of those. A record with text or a number there needs only its key.
    // Times of day, and numbers that go into text, are written as Singer targets in Python write them.
    bool writes_as_python = false;
    bool quotes_fractions = false;  // Those within objects and arrays.
  };

  // `properties` has the names, rules and formats of the layout's columns, in its order. `checks`, which may be null,
  // must outlive the shape.
  RecordShape(std::vector<Property> properties, const Layout& layout, const SchemaNode* checks,
              Conventions conventions);
  RecordShape(std::vector<Property> properties, const Layout& layout)
      : RecordShape(std::move(properties), layout, nullptr, {}) {}
  RecordShape(const RecordShape&) = delete;

 private:
  friend class RecordDecoder;

  std::vector<Property> properties_;
  std::vector<ExpectedKey> keys_;
  std::unordered_map<std::string_view, size_t> by_name_;
  SchemaPtr schema_;
  Conventions conventions_;
  const SchemaNode* whole_record_check_ = nullptr;  // Set when the columns' own checks would not be enough.
  const SchemaNode* undeclared_check_ = nullptr;
};

// Validates objects and appends their values straight to columns.
class RecordDecoder {
 public:
  // A value that is the `unchanged_marker` may be noted in `unchanged` instead of being appended.
  explicit RecordDecoder(const RecordShape& shape, std::string_view unchanged_marker = {});

  int64_t rows() const { return rows_; }

  // Properties that were seen but have no column.
  const std::set<std::string, std::less<>>& undeclared() const { return undeclared_; }

  const UnchangedCells& unchanged() const { return unchanged_; }
  // The rows that have a delete marker, with its text. Unless that is empty, what the record lacks is `unchanged`.
  using Markers = std::vector<std::pair<int64_t, std::string>>;
  const Markers& markers() const { return markers_; }

  // A property that a record may lack, whatever its schema says.
  struct Omission {
    std::string_view property;
    bool is_unchanged = false;  // Otherwise it is NULL.
  };

  // After an exception, nothing but TakeBack or Finish may be called.
  // `marker`, which may be null, stands for the record's own delete marker.
  void Add(const JsonToken& record, const JsonToken* marker, std::span<const Omission> omissions = {});
  // The short way, straight from the text. False, with nothing added, leaves the record and its faults to Add. After
  // true comes Keep, which may throw as Add does, or TakeBack.
  bool TryToScan(JsonScanner& text);
  void Keep();
  // Whether records are best given as text. Otherwise TryToScan gives false.
  bool scans() const { return shape_.whole_record_check_ == nullptr && !marker_is_atom_; }
  // Forgets the record in hand.
  void TakeBack();

  // The first `rows` records. The decoder must not be used afterwards.
  BatchPtr Finish(int64_t rows);

 private:
  size_t ColumnNamed(std::string_view name) const;
  bool ScanMembers(JsonScanner& text);
  bool ScanValue(JsonScanner& text, std::string_view key, size_t column);
  [[gnu::always_inline]] bool TryToPut(JsonScanner& text, size_t column);
  [[gnu::always_inline]] void Put(const JsonToken& member, size_t column);
  void PutUndeclared(const JsonToken& member);
  void NoteMarker(const JsonToken& marker);
  bool is_delete() const {
    return !markers_.empty() && markers_.back().first == rows_ && !markers_.back().second.empty();
  }
  void PutTimeOfDay(const JsonToken& member, size_t column);
  [[gnu::cold]] void NoteBarredNull(size_t column);
  void FillAbsent();
  void Append(const JsonToken& value, ColumnBuilder& builder, size_t column);
  void AppendNested(const JsonToken& value, ColumnBuilder& builder, size_t column);
  [[noreturn, gnu::cold]] void RejectValue(const JsonToken& value, Misfit misfit, size_t column) const;

  const RecordShape& shape_;
  std::string_view unchanged_marker_;
  bool marker_is_atom_;  // The short way looks for the marker only in strings.
  Transcriber transcriber_;
  UnchangedCells unchanged_;
  std::vector<ColumnBuilder> builders_;
  int64_t rows_ = 0;
  size_t filled_ = 0;  // Columns that have a value for the record in hand.
  JsonTokens tokens_;
  JsonTokens checked_;
  Markers markers_;
  std::vector<size_t> barred_nulls_;  // Columns for which the record in hand has a null that their schema bars.
  std::string scratch_;
  std::set<std::string, std::less<>> undeclared_;
};

}  // namespace lakeload
