#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/text.h"
#include "json/tokens.h"

namespace lakeload::debezium {

// What orders the changes of a key. A table stores the name, so none may change.
enum class Ordering : uint8_t { kArrival, kPostgres, kBinlog, kLsnPair, kOracle, kOffset };
inline const Names kOrderingNames = {"",           "PostgreSQL LSN", "binlog position",
                                     "commit LSN", "Oracle SCN",     "Kafka offset"};

enum class Phase : uint8_t { kStreamed, kSnapshot, kIncrementalSnapshot };

// Positions start with the epoch, and then with 0 for a snapshot or 1 for the stream.
std::string PositionPrefix(int64_t epoch);
// Appends a dash and the value's lowest digits.
void AppendHex(uint64_t value, int digits, std::string& out);

// An event's `source` block, or the like fields of a flattened one. It points into the event's tokens.
class SourceInfo {
 public:
  enum Field : uint8_t {
    kConnector,
    kDatabase,
    kSchema,
    kTable,
    kSnapshot,
    kMillis,
    kMicros,
    kLsn,
    kFile,
    kPos,
    kRow,
    kCommitLsn,
    kChangeLsn,
    kSerial,
    kCommitScn,
    kScn,
    kSequence,
    kRecordSet,
    kStatement,
    kLcr,
    kReadMillis,
    kFieldCount
  };

  // Other names are ignored.
  void Note(std::string_view name, const JsonToken& value);
  void Set(Field field, const JsonToken* value) { fields_[field] = value; }
  // Empty when it is absent or null.
  std::string_view text(Field field) const {
    return fields_[field] != nullptr && fields_[field]->kind != JsonKind::kNull ? fields_[field]->text
                                                                                : std::string_view();
  }

  Phase PhaseOf(bool is_read) const;
  // kArrival if it has no kind of position that is known here.
  Ordering FindOrdering() const;
  // Appends text that sorts as the positions do. False if a streamed event has none. Throws BadValue for a malformed
  // one.
  bool AppendPosition(Ordering ordering, Phase phase, std::string& out) const;
  std::optional<int64_t> CommitMicros() const;

 private:
  uint64_t NumberOf(Field field, std::string_view text) const;
  [[noreturn]] void RejectPosition(Field field) const;

  std::array<const JsonToken*, kFieldCount> fields_{};
};

}  // namespace lakeload::debezium
