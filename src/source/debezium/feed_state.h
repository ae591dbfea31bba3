#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/source.h"
#include "source/debezium/snapshot_order.h"
#include "source/debezium/source_info.h"

namespace lakeload::debezium {

// A stream as its first event showed it, which is enough to open its table.
struct StreamId {
  std::string name;
  std::string schema;
  std::string table;
  Names key;
  Ordering ordering = Ordering::kArrival;
  bool is_flattened = false;
  bool tombstones_delete = false;
  bool is_from_truncation = false;  // Which has no key. This is not stored.

  StreamHeader Header(std::vector<Input*> inputs) const;
};

// What a table keeps, as its checkpoint, of the events that it has had. docs/formats.md describes the stored form.
struct FeedState {
  struct TopicState {
    std::string id;
    std::vector<int64_t> next_offsets;  // By partition.
    std::vector<StreamId> streams;      // All that the topic has had, this one too.
  };

  std::string source_table;
  std::map<std::string, StreamMarks> marks;  // By topic and partition.
  std::map<std::string, std::string> forms;
  std::set<std::string> untyped;
  bool has_only_deletes = false;
  std::map<std::string, TopicState> topics;

  std::string Format() const;
  static FeedState Parse(const std::string& text);
};

}  // namespace lakeload::debezium
