#include "source/debezium/feed_state.h"

#include "base/error.h"

namespace lakeload::debezium {
namespace {

Json MarkJson(const Mark& mark) { return {{"position", mark.position}, {"micros", mark.micros}}; }

Mark ReadMark(const Json& json) { return {json.at("position").get<std::string>(), json.at("micros").get<int64_t>()}; }

Json StreamJson(const StreamId& stream) {
  return {{"name", stream.name},
          {"schema", stream.schema},
          {"table", stream.table},
          {"key", stream.key},
          {"ordering", kOrderingNames[std::to_underlying(stream.ordering)]},
          {"is_flattened", stream.is_flattened},
          {"tombstones_delete", stream.tombstones_delete}};
}

StreamId ReadStream(const Json& json) {
  return {json.at("name").get<std::string>(),
          json.at("schema").get<std::string>(),
          json.at("table").get<std::string>(),
          json.at("key").get<Names>(),
          EnumNamed<Ordering>(kOrderingNames, json.at("ordering").get<std::string>()).value(),
          json.at("is_flattened").get<bool>(),
          json.at("tombstones_delete").get<bool>()};
}

}  // namespace

StreamHeader StreamId::Header(std::vector<Input*> inputs) const {
  return {.name = name,
          .table = {std::string(kDefaultSchema), Conform(table)},
          .key = key,
          .inputs = std::move(inputs),
          .source_schema = schema.empty() ? "" : Conform(schema),
          .has_events = true,
          .ordering = kOrderingNames[std::to_underlying(ordering)]};
}

std::string FeedState::Format() const {
  Json json = {
      {"source_table", source_table},         {"marks", Json::object()}, {"forms", forms}, {"untyped", untyped},
      {"has_only_deletes", has_only_deletes}, {"topics", Json::object()}};
  for (const auto& [partition, mark] : marks)
    json["marks"][partition] = {{"newest", MarkJson(mark.newest)}, {"followed", MarkJson(mark.followed)}};
  for (const auto& [name, topic] : topics) {
    json["topics"][name] = {
        {"id", topic.id},
        {"next_offsets", topic.next_offsets},
        {"streams", topic.streams | std::views::transform(StreamJson) | std::ranges::to<std::vector>()}};
  }
  return Dump(json);
}

FeedState FeedState::Parse(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    FeedState state{.source_table = json.at("source_table").get<std::string>(),
                    .has_only_deletes = json.at("has_only_deletes").get<bool>()};
    json.at("forms").get_to(state.forms);
    json.at("untyped").get_to(state.untyped);
    for (const auto& [partition, mark] : json.at("marks").items())
      state.marks[partition] = {ReadMark(mark.at("newest")), ReadMark(mark.at("followed"))};
    for (const auto& [name, topic] : json.at("topics").items()) {
      state.topics[name] = {topic.at("id").get<std::string>(), topic.at("next_offsets").get<std::vector<int64_t>>(),
                            topic.at("streams") | std::views::transform(ReadStream) | std::ranges::to<std::vector>()};
    }
    return state;
  } catch (const std::exception& error) {
    Fail(ErrorKind::kCorrupt, "a ledger's checkpoint cannot be read ({}). Restore the ledger from a backup",
         error.what());
  }
}

}  // namespace lakeload::debezium
