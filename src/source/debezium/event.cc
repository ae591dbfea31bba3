#include "source/debezium/event.h"

namespace lakeload::debezium {
namespace {

using Action = Event::Action;

// A table has one for each operation, and each that fails to match costs a little.
constexpr int kMaxPatterns = 24;

[[noreturn]] void RejectAvro(std::string_view what) {
  throw BadValue(
      std::format("this is {}, and lakeload reads Debezium's JSON. Set key.converter and value.converter to "
                  "org.apache.kafka.connect.json.JsonConverter",
                  what));
}

// Throws if the bytes start as Avro does, in a file or behind a schema registry's framing.
void RefuseAvro(std::string_view bytes) {
  if (bytes.starts_with("Obj\x01")) RejectAvro("an Avro file");
  if (bytes.starts_with('\0') && bytes.size() >= 5 && bytes[1] == '\0')
    RejectAvro("Avro, or another format with a schema registry's framing");
}

Action ActionOf(std::string_view op) {
  if (op == "u" || op == "c" || op == "r") return Action::kUpsert;
  if (op == "d") return Action::kDelete;
  if (op == "t") return Action::kTruncate;
  if (op == "m") return Action::kNone;
  throw BadValue(std::format("\"{}\" is not an operation of Debezium's. Correct the event", Excerpt(op)));
}

// Avro's JSON wraps each value that may be null in an object, with the name of its type.
bool IsAvroUnion(const JsonToken* value) {
  if (value == nullptr || value->kind != JsonKind::kObject || value->span < 2 || (value + 1)->span + 1 != value->span)
    return false;
  const std::string_view type = (value + 1)->key;
  return type == "long" || type == "string" || type.ends_with(".Value");
}

// A heartbeat, a transaction's boundary, or a change of schema.
bool IsAboutNoRow(const JsonToken& root) {
  const auto has = [&](std::string_view name) { return root.Find(name) != nullptr; };
  if (has("__op") || has("__deleted")) return false;
  return (has("ts_ms") && root.CountMembers() == 1) ||
         (has("status") && has("event_count") && has("data_collections")) ||
         (has("source") && has("ddl") && has("databaseName"));
}

bool IsWrapper(const JsonToken& root) {
  const JsonToken* payload = root.Find("payload");
  const JsonToken* schema = root.Find("schema");
  const auto is_object_or_null = [](const JsonToken* value) {
    return value->kind == JsonKind::kObject || value->kind == JsonKind::kNull;
  };
  return payload != nullptr && (schema != nullptr ? root.CountMembers() == 2 && is_object_or_null(schema)
                                                  : root.CountMembers() == 1 && is_object_or_null(payload));
}

}  // namespace

void EventReader::Parsed::Read(std::string_view text) {
  tokens.clear();
  if (!text.starts_with('{')) return;
  Tokenize(parser.Start(text), {}, tokens);
  parser.CheckEnd();
}

// Narrows `text` to its payload if it is wrapped, and leaves that one's tokens; none if it is no object. Returns the
// schema, which is not parsed.
std::string_view EventReader::TakePayload(std::string_view& text, Parsed& parsed) {
  std::string_view schema;
  if (text.starts_with('{')) {
    std::optional<std::string_view> payload;
    bool is_wrapper = true;
    for (ondemand::field member : parsed.parser.Start(text)) {
      const std::string_view name = KeyOf(member);
      const std::string_view start = member.value().raw_json_token();
      const bool is_object = start.starts_with('{');
      is_wrapper = name == "payload" ? is_object || start.starts_with("null") || !schema.empty()
                                     : name == "schema" && (is_object || start.starts_with("null"));
      if (!is_wrapper) break;
      const std::string_view value = Trim(member.value().raw_json().value());
      if (name == "payload") payload = value;
      if (name == "schema" && is_object) schema = value;
    }
    if (is_wrapper && payload) {
      parsed.parser.CheckEnd();
      text = *payload;
    } else {
      schema = {};
    }
  }
  parsed.Read(text);
  return schema;
}

bool EventReader::LocateEnvelope(const JsonToken& root, Anatomy& anatomy) {
  const auto object_named = [&](std::string_view name) {
    const JsonToken* member = root.Find(name);
    return member != nullptr && member->kind == JsonKind::kObject ? member : nullptr;
  };
  const JsonToken* source = object_named("source");
  anatomy = {Anatomy::Form::kEnvelope, root.Find("op"), nullptr, object_named("before"), object_named("after")};
  // A row may have columns of these names, but hardly holds objects in them.
  const bool has_images = anatomy.before != nullptr || anatomy.after != nullptr;
  if (anatomy.op != nullptr ? !has_images && source == nullptr : !has_images || source == nullptr) return false;
  if (anatomy.op == nullptr) throw BadValue("the event has no \"op\". Correct it");
  bool is_avro =
      IsAvroUnion(root.Find("ts_ms")) || (IsAvroUnion(anatomy.after) && (anatomy.after + 1)->key.ends_with(".Value"));
  for (const JsonToken& member : source != nullptr ? *source : JsonToken::None()) {
    is_avro |= IsAvroUnion(&member);
    anatomy.source.Note(member.key, member);
  }
  if (is_avro) RejectAvro("Avro dumped as JSON");
  anatomy.source.Set(SourceInfo::kReadMillis, root.Find("ts_ms"));
  return true;
}

EventReader::Anatomy EventReader::Locate(const JsonToken& root) {
  if (Anatomy envelope; LocateEnvelope(root, envelope)) return envelope;
  if (IsAboutNoRow(root)) return {};
  Anatomy anatomy{Anatomy::Form::kFlattened, root.Find("__op"), root.Find("__deleted"), nullptr, &root};
  for (const JsonToken& member : root) {
    if (!member.key.starts_with("__")) continue;
    if (IsAvroUnion(&member)) RejectAvro("Avro dumped as JSON");
    // Without "source_" these are the connector's own times.
    if (member.key == "__ts_ms") {
      anatomy.source.Set(SourceInfo::kReadMillis, &member);
    } else if (member.key != "__ts_us") {
      anatomy.source.Note(member.key.substr(member.key.starts_with("__source_") ? 9 : 2), member);
    }
  }
  return anatomy;
}

const EventReader::Anatomy* EventReader::MatchPattern(std::string_view text) {
  for (auto pattern = patterns_.begin(); pattern != patterns_.end(); ++pattern) {
    if (!pattern->line->Match(text)) continue;
    if (++pattern->matches > 2 * patterns_.front().matches) {
      std::swap(*pattern, patterns_.front());
      pattern = patterns_.begin();
    }
    matched_ = pattern->line.get();
    return &pattern->anatomy;
  }
  return nullptr;
}

void EventReader::LearnPattern(std::string_view text) {
  std::unique_ptr<LinePattern> line = ++patterns_tried_ <= kMaxPatterns ? LinePattern::Of(text) : nullptr;
  if (!line) return;
  const Anatomy anatomy = Locate(line->root());
  if (anatomy.before != nullptr) line->Defer(*anatomy.before);
  const JsonToken* source = anatomy.form == Anatomy::Form::kEnvelope ? line->root().Find("source") : nullptr;
  for (const JsonToken& member : source != nullptr ? *source : JsonToken::None()) {
    static const Names steady = {"version", "connector", "name", "db", "schema", "table", "snapshot", "xmin"};
    if (std::ranges::contains(steady, member.key)) line->Fix(member);
    if (member.key == "sequence") line->Defer(member);
  }
  patterns_.push_back({std::move(line), anatomy});
}

// Null for a tombstone.
const EventReader::Anatomy* EventReader::Dissect(std::string_view text) {
  const auto opening = std::ranges::find_if(openings_, [&](const Opening& known) {
    return text.starts_with(known.text) && text.substr(known.text.size()).starts_with('{') && text.ends_with("}}");
  });
  if (opening != openings_.end()) {
    text = text.substr(opening->text.size(), text.size() - opening->text.size() - 1);
    event_.schema = std::string_view(opening->text).substr(opening->schema_at, opening->schema_bytes);
  }
  if (const Anatomy* anatomy = MatchPattern(text)) return anatomy;
  if (!text.starts_with('{')) {
    RefuseAvro(text);
    value_.parser.Start(text);
  }
  std::string_view payload = text;
  std::string_view schema;
  // What follows a known opening is the payload itself, even if its columns are named as a wrapper's members are.
  if (opening != openings_.end()) {
    value_.Read(text);
  } else {
    schema = TakePayload(payload, value_);
  }
  if (payload == "null") return nullptr;
  if (value_.tokens.empty()) {
    throw BadValue(std::format("the event's payload is {}, which is no object. Correct the event", Excerpt(payload)));
  }
  if (!schema.empty()) event_.schema = schema;
  if (!schema.empty() && payload.end() + 1 == text.end())
    openings_.emplace_front(std::string(text.begin(), payload.begin()), schema.begin() - text.begin(), schema.size());
  anatomy_ = Locate(value_.tokens.front());
  if (payload.size() == text.size() && !IsWrapper(value_.tokens.front())) LearnPattern(text);
  return &anatomy_;
}

const Event& EventReader::Read(const Message& message) {
  static const SourceInfo no_source;
  event_ = {.action = Action::kTombstone, .source = &no_source};
  matched_ = nullptr;
  has_source_ = false;
  const std::string_view text = message.topic != nullptr ? Trim(message.value) : message.value;
  const Anatomy* anatomy = text.empty() || text == "null" ? nullptr : Dissect(text);
  if (anatomy == nullptr) return event_;
  const std::string_view op = anatomy->op != nullptr && anatomy->op->kind != JsonKind::kNull ? anatomy->op->text : "";
  event_.source = &anatomy->source;
  has_source_ = true;
  event_.is_flattened = anatomy->form == Anatomy::Form::kFlattened;
  event_.action = anatomy->form == Anatomy::Form::kNoRow ? Action::kNone
                  : event_.is_flattened && op.empty()    ? Action::kUpsert
                                                         : ActionOf(op);
  if (anatomy->deleted != nullptr && anatomy->deleted->text == "true") event_.action = Action::kDelete;
  event_.marks_deletes = !event_.is_flattened || anatomy->deleted != nullptr;
  event_.is_create = op == "c";
  event_.phase = anatomy->source.PhaseOf(op == "r");
  event_.before = anatomy->before;
  event_.is_patterned = matched_ != nullptr;
  event_.row = event_.action == Action::kDelete && !event_.is_flattened ? Before() : anatomy->after;
  if (event_.action == Action::kUpsert && event_.row == nullptr) {
    throw BadValue(
        "the event has no row in \"after\". lakeload reads the connectors for PostgreSQL, MySQL, MariaDB, SQL Server, "
        "Oracle and Db2");
  }
  return event_;
}

SourceTable EventReader::TableOfEvent(const Message& message) {
  const SourceInfo& source = *event_.source;
  const std::string_view database = source.text(SourceInfo::kDatabase);
  const std::string_view schema = source.text(SourceInfo::kSchema);
  const std::string_view table = source.text(SourceInfo::kTable);
  if (!table.empty()) return schema.empty() ? SourceTable{{}, database, table} : SourceTable{database, schema, table};
  if (message.topic == nullptr) return {.name = file_table_};
  return TableOfTopic(message.topic->name);
}

SourceTable TableOfTopic(std::string_view topic) {
  const size_t last = topic.rfind('.');
  const size_t second =
      last == std::string_view::npos || last == 0 ? std::string_view::npos : topic.rfind('.', last - 1);
  return {.schema = second == std::string_view::npos ? "" : topic.substr(second + 1, last - second - 1),
          .name = topic.substr(last + 1)};
}

const JsonToken* EventReader::Before() {
  if (matched_ != nullptr) matched_->UnescapeAll();
  return event_.before;
}

EventReader::Key EventReader::ReadKey(std::string_view text) {
  RefuseAvro(text);
  text = Trim(text);
  const std::string_view schema = TakePayload(text, key_);
  return {key_.tokens.empty() ? nullptr : key_.tokens.data(), schema};
}

bool IsDebeziumEvent(std::string_view line) {
  try {
    const JsonDocument document(line);
    const JsonToken& root = document.root();
    const JsonToken* payload = IsWrapper(root) ? root.Find("payload") : &root;
    const auto has = [&](std::string_view name) { return payload->Find(name) != nullptr; };
    const JsonToken* source = payload->Find("source");
    return has("__deleted") || has("__op") ||
           (has("op") && source != nullptr && source->kind == JsonKind::kObject && (has("after") || has("before"))) ||
           (source != nullptr && source->Find("connector") != nullptr);
  } catch (const BadValue&) {
    return false;
  }
}

}  // namespace lakeload::debezium
