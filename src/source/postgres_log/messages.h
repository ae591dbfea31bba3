#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <postgres_ext.h>

#include "source/capture/database.h"

// The messages of the replication protocol and of pgoutput, in its first version and its text mode.
namespace lakeload::postgres_log {

using Lsn = uint64_t;  // A place in the log.
using Xid = uint32_t;  // A transaction's id.

Lsn ParseLsn(const std::string& text);
std::string FormatLsn(Lsn lsn);

// The protocol counts time from 2000.
inline constexpr int64_t kMicrosBefore2000 = 946'684'800'000'000;

[[noreturn]] void FailMessage(std::string_view why);

// Takes fields off the front of a message, and throws where it ends too soon.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view Bytes(size_t count) {
    if (count > rest_.size()) [[unlikely]]
      FailMessage("ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename Integer>
  Integer Take() {
    Integer value = 0;
    Bytes(sizeof(value)).copy(reinterpret_cast<char*>(&value), sizeof(value));
    return std::byteswap(value);
  }

  char Tag() { return Bytes(1)[0]; }
  std::string Name();

 private:
  std::string_view rest_;
};

template <typename Integer>
void AppendField(Integer value, std::string& message) {
  value = std::byteswap(value);
  message.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

struct Cell {
  static constexpr char kNull = 'n';
  static constexpr char kUnchanged = 'u';  // A large value that an update has left where it was.
  static constexpr char kText = 't';

  char kind = kNull;
  std::string_view text;

  bool operator==(const Cell&) const = default;
};

// An insert has only a new row, and a delete only an old one. An update has an old row if its identity changed, or is
// the whole row. An old row has NULLs outside the identity. The cells view the message.
struct RowChange {
  char operation = 0;  // I, U or D.
  std::vector<Cell> old_row;
  std::vector<Cell> new_row;

  // Takes what follows the table's oid.
  void Read(char tag, MessageReader& message);
};

// A table as it was when the rows that follow were written.
struct Shape {
  struct Column {
    bool is_in_identity = false;
    std::string name;
    Oid type = 0;
    int32_t modifier = 0;

    bool operator==(const Column&) const = default;
  };

  capture::SourceName name;
  std::vector<Column> columns;

  // Takes what follows the table's oid.
  static Shape Read(MessageReader& message);
  bool operator==(const Shape&) const = default;
};

}  // namespace lakeload::postgres_log
