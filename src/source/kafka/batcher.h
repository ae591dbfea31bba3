#pragma once

#include <map>
#include <set>
#include <string>

#include "base/clock.h"
#include "source/kafka/consumer.h"

namespace lakeload::kafka {

// Gathers the messages of the partitions that a consumer has started into batches, and knows when it has caught up.
class Batcher {
 public:
  explicit Batcher(Consumer& consumer) : consumer_(consumer) {}

  // Starts the partition, unless it has nothing and is not to be followed.
  void Add(const debezium::Topic& topic, int32_t partition, int64_t offset, bool follows);
  // What comes within a moment, which may be nothing.
  debezium::MessageBatch Next();

  // With what the topics held when they were described.
  bool has_caught_up() const { return behind_.empty(); }
  double idle_seconds() const { return idle_.seconds(); }
  // A change of key is a delete and an insert, often in two partitions. The insert may need the old key's row, so
  // they are best committed together. This waits only so long for the other half.
  bool IsAmidKeyChange();

 private:
  struct KeyChange {
    bool has_delete = false;
    bool has_insert = false;
    Stopwatch age;
  };

  Consumer& consumer_;
  std::set<std::pair<const debezium::Topic*, int32_t>> behind_;
  std::map<std::string, KeyChange> key_changes_;  // By the new key.
  std::set<const debezium::Topic*> last_heard_;
  Stopwatch idle_;
  Stopwatch since_clear_;
};

}  // namespace lakeload::kafka
