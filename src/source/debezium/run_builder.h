#pragma once

#include <vector>

#include "columnar/unchanged_cells.h"
#include "source/debezium/decoder.h"
#include "source/debezium/values.h"

namespace lakeload::debezium {

// The builders of one run. A row that fails half way is dropped when it is finished.
class RunBuilder {
 public:
  RunBuilder(const Stream& stream, const Shape& shape, size_t piece)
      : stream_(stream),
        shape_(shape),
        piece_(piece),
        positions_(arrow::utf8()),
        deletes_(arrow::boolean()),
        times_(TimestampType()) {
    for (const auto& [field, role] : std::views::zip(shape.layout.schema->fields(), shape.layout.roles)) {
      builders_.emplace_back(field->type(), TextRules::For(role));
      if (role.is_key) key_columns_.push_back(builders_.size() - 1);
    }
    for (const size_t column : key_columns_) former_keys_.emplace_back(FieldAt(column).type());
    placed_.resize(builders_.size());
  }

  const Shape& shape() const { return shape_; }
  size_t piece() const { return piece_; }

  // Takes the event's values, and those of its message's key, for the row's. False if one needs a column that there is
  // not.
  bool StartRow(const Event& event, const JsonToken* key) {
    if (event.is_patterned && key == nullptr) {
      for (const auto& [row, values] : known_rows_) {
        if (row != event.row) continue;
        values_ = values.data();
        return true;
      }
    }
    std::ranges::fill(placed_, nullptr);
    values_ = placed_.data();
    bool has_spare = false;
    if (!Place(event.row, event, has_spare) || !Place(key, event, has_spare)) return false;
    if (event.is_patterned && key == nullptr && !has_spare) known_rows_.emplace_back(event.row, placed_);
    return true;
  }

  bool HasKey() const {
    return key_columns_.empty() ||
           std::ranges::any_of(key_columns_, [&](size_t column) { return IsGiven(values_[column]); });
  }

  // Whether an image before has a key, and another than the row's. While it may still have escapes, any value that
  // could hold one counts as another.
  bool HasOtherKey(const JsonToken& before, bool may_have_escapes) const {
    bool has_key = false;
    bool differs = false;
    for (const size_t column : key_columns_) {
      // Keys mostly come first.
      const std::string& name = shape_.columns[column].name;
      const JsonToken* old = before.span > 1 && (&before + 1)->key == name ? &before + 1 : before.Find(name);
      const JsonToken* now = values_[column];
      if (old == nullptr || now == nullptr) return false;
      has_key |= IsGiven(old);
      differs |= (may_have_escapes && (old->is_container() || old->text.contains('\\'))) || !AreEqual(*old, *now);
    }
    return has_key && differs;
  }

  // Returns whether the row leaves a value unchanged.
  bool EndRow(bool deletes, std::string_view position, const Event& event, int32_t message) {
    if (!HasKey()) {
      throw BadValue(std::format(
          "the event has no value for its key, {}. Load it from Kafka, whose messages have their keys, or give "
          "the source table a replica identity that holds the key",
          Join(shape_.key)));
    }
    bool has_unchanged = false;
    for (size_t column = 0; column < builders_.size(); ++column) {
      const JsonToken* value = values_[column];
      const bool is_unchanged = value != nullptr && stream_.placeholder.Matches(*value);
      if (!IsGiven(value) || is_unchanged) {
        builders_[column].AppendNull();
      } else if (!TryToAppend(*value, shape_.columns[column].form, builders_[column])) {
        Append(*value, column, deletes);
      }
      if (is_unchanged && !deletes) unchanged_.Mark(column, rows());
      has_unchanged |= is_unchanged;
    }
    positions_.AppendString(position);
    deletes_.AppendStored(deletes);
    const std::optional<int64_t> time = event.source->CommitMicros();
    time ? times_.AppendStored(*time) : times_.AppendNull();
    messages_.push_back(message);
    phases_.push_back(event.phase);
    return has_unchanged;
  }

  // These two are for the last row.
  void NoteNewcomer() { newcomers_.push_back(static_cast<int32_t>(rows() - 1)); }

  void NoteFormerKey(const JsonToken& key) {
    for (const auto& [column, builder] : std::views::zip(key_columns_, former_keys_)) {
      while (builder.length() + 1 < rows()) builder.AppendNull();
      const JsonToken* value = key.Find(shape_.columns[column].name);
      AppendValue(value != nullptr ? *value : JsonToken(), shape_.columns[column].form, builder, FieldAt(column));
    }
  }

  // For the last message, which may have got as far as one row, or two for a change of key.
  void DropRowsOf(int32_t message) {
    while (!messages_.empty() && messages_.back() == message) messages_.pop_back();
    phases_.resize(messages_.size());
    while (!newcomers_.empty() && newcomers_.back() >= rows()) newcomers_.pop_back();
  }

  Decoded::Run Finish() {
    const auto finish = [&](ColumnBuilder& builder) {
      while (builder.length() < rows()) builder.AppendNull();
      builder.Truncate(rows());
      return builder.Finish();
    };
    ChangeBatch changes{.rows = arrow::RecordBatch::Make(
                            shape_.layout.schema, rows(),
                            builders_ | std::views::transform(finish) | std::ranges::to<arrow::ArrayVector>()),
                        .deletes = std::static_pointer_cast<arrow::BooleanArray>(finish(deletes_)),
                        .positions = finish(positions_),
                        .commit_times = finish(times_)};
    changes.unchanged = unchanged_.Finish(*changes.rows);
    if (changes.unchanged) {
      arrow::FieldVector fields;
      for (const size_t column : key_columns_) fields.push_back(FieldAt(column).WithNullable(true));
      changes.former_keys = arrow::RecordBatch::Make(
          arrow::schema(fields), rows(),
          former_keys_ | std::views::transform(finish) | std::ranges::to<arrow::ArrayVector>());
    }
    return {&stream_, std::move(changes), std::move(messages_), std::move(phases_), std::move(newcomers_)};
  }

 private:
  // Sets `has_spare` if a member is left out for its value, which another event's may not be.
  bool Place(const JsonToken* object, const Event& event, bool& has_spare) {
    if (object == nullptr) return true;
    for (size_t column = 0; const JsonToken& member : *object) {
      if (column >= placed_.size() || shape_.columns[column].name != member.key) {
        const auto known = shape_.by_name.find(member.key);
        if (known == shape_.by_name.end()) {
          if (!event.IsColumn(member.key)) continue;
          if (!shape_.schema.empty())
            throw BadValue("the event has a value that its schema lacks. Correct it", std::string(member.key));
          has_spare = member.kind == JsonKind::kNull || (!stream_.is_mapped && stream_.placeholder.Matches(member));
          if (has_spare && (event.action != Event::Action::kUpsert || shape_.untyped.contains(member.key))) continue;
          return false;
        }
        column = known->second;
      }
      placed_[column++] = &member;
    }
    return true;
  }

  void Append(const JsonToken& value, size_t column, bool deletes) {
    try {
      AppendValue(value, shape_.columns[column].form, builders_[column], FieldAt(column));
    } catch (const BadValue&) {
      // The delete of a row whose last change was rejected has the same bad value, and must land all the same.
      if (!stream_.rejects_bad_rows || !deletes || shape_.layout.roles[column].is_key) throw;
      builders_[column].Truncate(rows());
      builders_[column].AppendNull();
    }
  }

  static bool IsGiven(const JsonToken* value) { return value != nullptr && value->kind != JsonKind::kNull; }

  static bool AreEqual(const JsonToken& a, const JsonToken& b) {
    if (IsGiven(&a) != IsGiven(&b)) return false;
    return (!a.is_container() && !b.is_container() && a.text == b.text) || CanonicalText(a) == CanonicalText(b);
  }

  int64_t rows() const { return std::ssize(messages_); }
  const arrow::Field& FieldAt(size_t column) const { return *shape_.layout.schema->fields()[column]; }

  const Stream& stream_;
  const Shape& shape_;
  size_t piece_;
  const JsonToken* const* values_ = nullptr;  // Of the row in hand, by column.
  std::vector<const JsonToken*> placed_;
  std::vector<std::pair<const JsonToken*, std::vector<const JsonToken*>>> known_rows_;
  std::vector<size_t> key_columns_;
  std::vector<ColumnBuilder> builders_;
  std::vector<ColumnBuilder> former_keys_;
  ColumnBuilder positions_;
  ColumnBuilder deletes_;
  ColumnBuilder times_;
  UnchangedCells unchanged_;
  std::vector<int32_t> messages_;
  std::vector<Phase> phases_;
  std::vector<int32_t> newcomers_;
};

}  // namespace lakeload::debezium
