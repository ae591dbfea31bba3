#pragma once

#include <span>
#include <string>
#include <vector>

#include "source/debezium/decoder.h"

namespace lakeload::debezium {

// Finding the columns of a table's events.

// Those that a schema describes: an envelope's, a flattened row's or a key's. Throws BadValue if it is none of these.
std::vector<Shape::Column> ColumnsOfSchema(std::string_view schema, const Event& event);

struct SeenColumn {
  std::string name;
  TypePtr type;  // Null if it had nothing but NULLs.
  bool is_in_upsert = false;
  bool has_objects = false;
  bool has_placeholders = false;
};

// Looks through the stream's events that have no schema, and passes over the messages that are wrong.
std::vector<SeenColumn> SurveyColumns(std::span<const Message> messages, const Stream& stream, const Knowledge& known);

}  // namespace lakeload::debezium
