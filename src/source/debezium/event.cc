#include "source/debezium/event.h"

namespace lakeload::debezium {
namespace {

using Action = Event::Action;

[[noreturn]] void RejectAvro(std::string_view what) {
  throw BadValue(
      std::format("this is {}, and lakeload reads Debezium's JSON. Set key.converter and value.converter to "
                  "org.apache.kafka.connect.json.JsonConverter",
                  what));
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

void RefuseAvro(std::string_view bytes) {
  if (bytes.starts_with("Obj\x01")) RejectAvro("an Avro file");
  if (bytes.starts_with('\0') && bytes.size() >= 5 && bytes[1] == '\0')
    RejectAvro("Avro, or another format with a schema registry's framing");
}

// Objects under these names are left unparsed, as a token with their text, since they are large and seldom needed.
void EventReader::TokenizeSparing(ondemand::object object, JsonTokens& tokens) {
  const size_t first = tokens.size();
  tokens.push_back({.kind = JsonKind::kObject});
  for (ondemand::field member : object) {
    JsonToken token{.key = KeyOf(member)};
    if (ReadScalar(member.value(), token)) {
      tokens.push_back(token);
    } else if (!member.value().raw_json_token().starts_with('{')) {
      TokenizeContainer(member.value(), token.key, tokens);
    } else if (token.key == "before" || token.key == "schema" || token.key == "payload") {
      tokens.push_back({.kind = JsonKind::kObject, .text = Trim(member.value().raw_json().value()), .key = token.key});
    } else {
      Tokenize(member.value().get_object().value(), token.key, tokens, 1);
    }
  }
  tokens[first].span = static_cast<uint32_t>(tokens.size() - first);
}

// Leaves the tokens of the payload, or of the whole if it is not wrapped; none if that is no object. Returns the
// schema.
std::string_view EventReader::TokenizeWrapped(std::string_view text, Parsed& parsed) {
  const auto tokenize = [&](std::string_view object) {
    parsed.tokens.clear();
    if (!object.starts_with('{')) return;
    TokenizeSparing(parsed.parser.Start(object), parsed.tokens);
    parsed.parser.CheckEnd();
    parsed.tokens.front().text = object;
  };
  tokenize(text);
  if (parsed.tokens.empty() || parsed.tokens.size() > 3 || !IsWrapper(parsed.tokens.front())) return {};
  const auto object_text = [&](std::string_view name) {
    const JsonToken* member = parsed.tokens.front().Find(name);
    return member != nullptr && member->kind == JsonKind::kObject ? member->text : std::string_view();
  };
  const std::string_view schema = object_text("schema");
  tokenize(object_text("payload"));
  return schema;
}

void EventReader::TokenizeValue(std::string_view text) {
  for (const Opening& opening : openings_) {
    if (!text.starts_with(opening.text) || !text.ends_with("}}")) continue;
    TokenizeWrapped(text.substr(opening.text.size(), text.size() - opening.text.size() - 1), value_);
    event_.schema = std::string_view(opening.text).substr(opening.schema_at, opening.schema_bytes);
    return;
  }
  if (!text.starts_with('{')) {
    RefuseAvro(text);
    value_.parser.Start(text);
  }
  event_.schema = TokenizeWrapped(text, value_);
  if (event_.schema.empty() || value_.tokens.empty()) return;
  const std::string_view payload = value_.tokens.front().text;
  if (payload.end() + 1 == text.end())
    openings_.emplace_front(std::string(text.begin(), payload.begin()), event_.schema.begin() - text.begin(),
                            event_.schema.size());
}

const Event& EventReader::Read(const Message& message) {
  event_ = {.action = Action::kTombstone};
  const std::string_view text = Trim(message.value);
  if (text.empty() || text == "null") return event_;
  TokenizeValue(text);
  if (value_.tokens.empty() || ReadEnvelope(value_.tokens.front())) return event_;
  if (IsAboutNoRow(value_.tokens.front())) {
    event_.action = Action::kNone;
    return event_;
  }
  const auto is_spared = [](const JsonToken& token) { return token.kind == JsonKind::kObject && !token.text.empty(); };
  if (std::ranges::any_of(value_.tokens | std::views::drop(1), is_spared)) {
    value_.tokens.clear();
    Tokenize(value_.parser.Restart(), {}, value_.tokens);
  }
  ReadFlattened(value_.tokens.front());
  return event_;
}

bool EventReader::ReadEnvelope(const JsonToken& root) {
  const JsonToken* op = nullptr;
  const JsonToken* source = nullptr;
  const JsonToken* before = nullptr;
  const JsonToken* after = nullptr;
  const JsonToken* read_at = nullptr;
  for (const JsonToken& member : root) {
    if (member.key == "before") before = &member;
    if (member.key == "after") after = &member;
    if (member.key == "source") source = &member;
    if (member.key == "op") op = &member;
    if (member.key == "ts_ms") read_at = &member;
  }
  const auto is_object = [](const JsonToken* value) { return value != nullptr && value->kind == JsonKind::kObject; };
  // A row may have columns of these names, but hardly holds objects in them.
  const bool has_images = is_object(before) || is_object(after);
  if (op != nullptr ? !has_images && !is_object(source) : !has_images || !is_object(source)) return false;
  if (IsAvroUnion(read_at) || (IsAvroUnion(after) && (after + 1)->key.ends_with(".Value")))
    RejectAvro("Avro dumped as JSON");
  if (op == nullptr) throw BadValue("the event has no \"op\". Correct it");
  event_.action = ActionOf(op->text);
  event_.marks_deletes = true;
  if (is_object(source)) {
    for (const JsonToken& member : *source) {
      if (member.is_container() && IsAvroUnion(&member)) RejectAvro("Avro dumped as JSON");
      if (!member.key.empty()) event_.source.Note(member.key, member);
    }
  }
  event_.source.Set(SourceInfo::kReadMillis, read_at);
  event_.phase = event_.source.PhaseOf(op->text == "r");
  if (is_object(before)) event_.before = before->text;
  if (event_.action == Action::kDelete) event_.row = Before();
  if (event_.action != Action::kUpsert) return true;
  if (!is_object(after)) {
    throw BadValue(
        "the event has no row in \"after\". lakeload reads the connectors for PostgreSQL, MySQL, MariaDB, SQL Server, "
        "Oracle and Db2");
  }
  event_.row = after;
  return true;
}

void EventReader::ReadFlattened(const JsonToken& root) {
  event_.is_flattened = true;
  event_.action = Action::kUpsert;
  event_.row = &root;
  std::string_view op;
  bool is_deleted = false;
  for (const JsonToken& member : root) {
    if (!member.key.starts_with("__") || member.key.size() == 2) continue;
    if (IsAvroUnion(&member)) RejectAvro("Avro dumped as JSON");
    std::string_view name = member.key.substr(2);
    if (name == "op") {
      if (member.kind != JsonKind::kNull) op = member.text;
    } else if (name == "deleted") {
      event_.marks_deletes = true;
      is_deleted = member.text == "true";
    } else if (name == "ts_ms") {
      event_.source.Set(SourceInfo::kReadMillis, &member);
    } else if (name != "ts_us" && name != "source_") {
      event_.source.Note(name.substr(name.starts_with("source_") ? 7 : 0), member);
    }
  }
  if (!op.empty()) event_.action = ActionOf(op);
  if (is_deleted) event_.action = Action::kDelete;
  event_.phase = event_.source.PhaseOf(op == "r");
}

SourceTable EventReader::TableOfEvent(const Message& message) {
  const SourceInfo& source = event_.source;
  const std::string_view database = source.text(SourceInfo::kDatabase);
  const std::string_view schema = source.text(SourceInfo::kSchema);
  const std::string_view table = source.text(SourceInfo::kTable);
  if (!table.empty()) return schema.empty() ? SourceTable{{}, database, table} : SourceTable{database, schema, table};
  if (message.topic == nullptr) return {.name = file_table_};
  // Topics are named PREFIX.SCHEMA.TABLE.
  const std::string_view topic = message.topic->name;
  const size_t last = topic.rfind('.');
  const size_t second =
      last == std::string_view::npos || last == 0 ? std::string_view::npos : topic.rfind('.', last - 1);
  return {.schema = second == std::string_view::npos ? "" : topic.substr(second + 1, last - second - 1),
          .name = topic.substr(last + 1)};
}

const JsonToken* EventReader::Before(const Names& wanted) {
  if (event_.before.empty()) return nullptr;
  JsonTokens& tokens = before_.tokens;
  tokens.assign(1, {.kind = JsonKind::kObject});
  size_t found = 0;
  for (ondemand::field member : before_.parser.Start(event_.before)) {
    JsonToken token{.key = KeyOf(member)};
    if (!wanted.empty() && !std::ranges::contains(wanted, token.key)) continue;
    ReadScalar(member.value(), token) ? tokens.push_back(token) : TokenizeContainer(member.value(), token.key, tokens);
    if (++found == wanted.size()) break;
  }
  tokens.front().span = static_cast<uint32_t>(tokens.size());
  return tokens.data();
}

EventReader::Key EventReader::ReadKey(std::string_view text) {
  RefuseAvro(text);
  const std::string_view schema = TokenizeWrapped(Trim(text), key_);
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
