#pragma once

#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "source/text/chunks.h"

namespace lakeload::debezium {

// A Kafka topic as it was when reading it began.
struct Topic {
  struct Range {
    int64_t first = 0;
    int64_t end = 0;
  };

  std::string name;
  std::string id;  // One that is made anew has another. Empty if the broker is too old to say.
  std::vector<Range> partitions;

  std::vector<int64_t> FirstOffsets() const {
    return partitions | std::views::transform(&Range::first) | std::ranges::to<std::vector>();
  }
};

// A line, or a message of a topic. Its texts are followed by padding, as simdjson needs.
struct Message {
  std::string_view value;  // Empty for a tombstone.
  int64_t number = 0;      // The line's, or the offset.
  const Topic* topic = nullptr;
  int32_t partition = 0;
  std::string_view key;
  std::string_view former_key;  // From the header that marks a change of key.
};

struct MessageBatch {
  struct Progress {
    const Topic* topic;
    int32_t partition;
    int64_t next_offset;
  };

  std::shared_ptr<const void> storage;
  std::vector<Message> messages;
  std::vector<Progress> progress;
  bool may_be_committed = true;
  bool has_backlog = false;           // The topics had more than this when reading began.
  std::optional<LineCursor> unsplit;  // Lines that are not among the messages yet.
  TextChunk lines;                    // Empty for Kafka.

  // Lines are split off as they are asked for, which is when they come into the processor's cache.
  bool Has(size_t index) {
    for (; index >= messages.size() && unsplit && !unsplit->done(); unsplit->Advance())
      messages.push_back({unsplit->line(), unsplit->number()});
    return index < messages.size();
  }
};

// `file` names the input of a line.
inline std::string WhereIs(const Message& message, std::string_view file) {
  if (message.topic == nullptr) return AtLine(file, message.number);
  return std::format("topic {}, partition {}, offset {}", message.topic->name, message.partition, message.number);
}

// For a rejected row: the value, after the key and a tab if there is a key.
inline std::string RawOf(const Message& message) {
  return message.key.empty() ? std::string(message.value) : std::format("{}\t{}", message.key, message.value);
}

}  // namespace lakeload::debezium
