#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "model/source.h"
#include "source/debezium/event.h"
#include "source/debezium/placeholder.h"
#include "source/debezium/value_form.h"

namespace lakeload::debezium {

// How the events of one table that have one schema, or none, become rows.
struct Shape {
  struct Column {
    std::string name;
    ValueForm form;
  };

  std::string schema;
  std::vector<Column> columns;  // As the layout has them.
  std::map<std::string, size_t, std::less<>> by_name;
  std::set<std::string, std::less<>> untyped;  // Have had nothing but NULLs, and are no columns yet.
  Layout layout;
  Names key;  // In the source's spelling.
};

// What the parsers know of one of the source's tables.
struct Stream {
  std::string name;
  bool is_skipped = false;  // It is not wanted, or its table has this input.
  Ordering ordering = Ordering::kArrival;
  bool is_mapped = false;  // Its map must be able to tell a placeholder from a NULL, so a column is made for one.
  bool needs_position = false;
  bool rejects_bad_rows = false;
  bool tombstones_delete = false;
  std::string position_prefix;
  Placeholder placeholder{""};
  std::map<const Topic*, std::vector<int64_t>> first_offsets;  // By partition. Its table has the messages before them.
  std::vector<std::shared_ptr<const Shape>> shapes;            // The newest is last.
};

// Immutable once it is shared, so that parsers on any thread can use it.
struct Knowledge {
  std::map<std::string, std::shared_ptr<const Stream>, std::less<>> streams;
  std::string file_table;
};

// A table's name within the input.
void AppendStreamName(const SourceTable& table, std::string& out);
// The stream whose row a tombstone deletes, or null if it deletes none. Throws BadValue if that cannot be told.
const Stream* StreamOfTombstone(const Message& message, const Knowledge& known);

// What a batch of messages holds, given what was known when it was decoded.
struct Decoded {
  // Changes of one stream that have one shape.
  struct Run {
    const Stream* stream;
    ChangeBatch changes;            // Without its origin. Former keys are those of headers alone.
    std::vector<int32_t> messages;  // These two by row.
    std::vector<Phase> phases;
    std::vector<int32_t> newcomers;  // The rows that create a key and yet leave a value unchanged.
  };
  struct Truncate {
    const Stream* stream;
    TruncateEvent event;
    int32_t message;
  };

  std::shared_ptr<const Knowledge> known;
  std::vector<std::variant<Run, Truncate>> pieces;  // Each stream's are in order.

  // Where decoding stopped: at the end, at a message that is wrong, or at one that needs more to be known.
  size_t stop = 0;
  std::optional<BadValue> problem;
  std::string problem_stream;  // Empty if the message that is wrong does not get as far as naming one.
};

// Leaves no line of the batch unsplit. Safe from any thread.
Decoded Decode(MessageBatch& batch, size_t first, std::shared_ptr<const Knowledge> known);

}  // namespace lakeload::debezium
