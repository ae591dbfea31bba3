#include "source/debezium/columns.h"

#include "base/number_text.h"
#include "columnar/type_guess.h"
#include "source/text/bad_lines.h"

namespace lakeload::debezium {
namespace {

// JSON's own type. Text is never taken for a date, as a column of text may well start with some.
class JsonTypeGuess {
 public:
  void See(const JsonToken& value) {
    if (value.kind == JsonKind::kNumber) {
      guess_.SeeNumber(value.text);
      has_point_ |= value.text.contains('.');
      fits_double_ &= NumberText::Parse(value.text).transform(&NumberText::SurvivesDouble).value_or(true);
    } else if (value.kind == JsonKind::kBoolean) {
      guess_.SeeBoolean();
    } else if (value.text == "NaN" || value.text == "Infinity" || value.text == "-Infinity") {
      has_non_finite_ = true;
    } else {
      guess_.SeeOther();
    }
  }

  TypePtr Result() const {
    TypePtr type = guess_.Result();
    if (!type) return has_non_finite_ ? arrow::utf8() : nullptr;
    // Connect writes decimals as strings unless it is told otherwise, so a fraction is a float's.
    const bool is_number = arrow::is_numeric(type->id()) || arrow::is_decimal(type->id());
    if (is_number && fits_double_ && (has_point_ || has_non_finite_)) return arrow::float64();
    return has_non_finite_ && type->id() != arrow::Type::DOUBLE ? arrow::utf8() : type;
  }

 private:
  TypeGuess guess_;
  bool has_point_ = false;
  bool fits_double_ = true;
  bool has_non_finite_ = false;
};

}  // namespace

std::vector<Shape::Column> ColumnsOfSchema(std::string_view schema, const Event& event) {
  const JsonDocument document(schema);
  const JsonToken* fields = document.root().Find("fields");
  const auto name_of = [](const JsonToken& field) { return TextOf(&field, "field"); };
  if (fields != nullptr && !event.is_flattened && event.action != Event::Action::kTombstone) {
    const JsonToken& envelope = *std::exchange(fields, nullptr);
    for (const JsonToken& field : envelope) {
      if (name_of(field) == "after" || (name_of(field) == "before" && fields == nullptr)) fields = field.Find("fields");
    }
  }
  if (fields == nullptr) throw BadValue("the event's schema does not list the row's fields. Correct it");
  std::vector<Shape::Column> columns;
  for (const JsonToken& field : *fields) {
    if (event.IsColumn(name_of(field))) columns.push_back({std::string(name_of(field)), FormOfSchema(field)});
  }
  return columns;
}

std::vector<SeenColumn> SurveyColumns(std::span<const Message> messages, const Stream& stream, const Knowledge& known) {
  std::vector<SeenColumn> columns;
  std::map<std::string, std::pair<size_t, JsonTypeGuess>, std::less<>> guesses;
  const auto see = [&](const JsonToken* object, const Event& event, bool is_upsert) {
    if (object == nullptr) return;
    for (const JsonToken& member : *object) {
      if (!event.IsColumn(member.key)) continue;
      auto seen = guesses.find(member.key);
      if (seen == guesses.end()) {
        seen = guesses.emplace(member.key, std::pair(columns.size(), JsonTypeGuess())).first;
        columns.push_back({seen->first});
      }
      columns[seen->second.first].is_in_upsert |= is_upsert;
      columns[seen->second.first].has_objects |= member.kind == JsonKind::kObject;
      if (member.kind == JsonKind::kNull) continue;
      if (stream.placeholder.Matches(member)) {
        columns[seen->second.first].has_placeholders = true;
      } else {
        seen->second.second.See(member);
      }
    }
  };
  EventReader reader(known.file_table);
  for (const Message& message : messages) {
    // Decoding reports a message that is wrong, with its place.
    ProblemOf([&] {
      const Event& event = reader.Read(message);
      std::string name;
      AppendStreamName(reader.TableOfEvent(message), name);
      // The first is the stream's, although a tombstone cannot say so.
      const bool is_ours =
          &message == messages.data() || (event.action != Event::Action::kTombstone && name == stream.name);
      if (!is_ours || !event.schema.empty() || event.action == Event::Action::kNone) return;
      const bool is_upsert = event.action == Event::Action::kUpsert;
      see(event.row, event, is_upsert);
      if (&message == messages.data() && is_upsert) see(reader.Before(), event, false);
      if (!is_upsert && !message.key.empty()) see(reader.ReadKey(message.key).columns, event, false);
    });
  }
  for (const auto& [index, guess] : guesses | std::views::values) columns[index].type = guess.Result();
  return columns;
}

}  // namespace lakeload::debezium
