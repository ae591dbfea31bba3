#include "source/postgres_log/messages.h"

#include "base/error.h"

namespace lakeload::postgres_log {
namespace {

void ReadCells(MessageReader& message, std::vector<Cell>& cells) {
  cells.resize(message.Take<uint16_t>());
  for (Cell& cell : cells) {
    cell = {.kind = message.Tag()};
    if (cell.kind == Cell::kText) {
      cell.text = message.Bytes(message.Take<uint32_t>());
    } else if (cell.kind != Cell::kNull && cell.kind != Cell::kUnchanged) {
      FailMessage("has a value of an unknown kind");
    }
  }
}

}  // namespace

Lsn ParseLsn(const std::string& text) {
  return std::stoull(text, nullptr, 16) << 32U | std::stoull(text.substr(text.find('/') + 1), nullptr, 16);
}

std::string FormatLsn(Lsn lsn) { return std::format("{:X}/{:X}", lsn >> 32U, lsn & UINT32_MAX); }

void FailMessage(std::string_view why) {
  Fail(ErrorKind::kCorrupt, "a message of PostgreSQL's log {}. Check that the source is PostgreSQL, with no proxy",
       why);
}

std::string MessageReader::Name() {
  std::string name(Bytes(rest_.find('\0')));
  Tag();
  return name;
}

void RowChange::Read(char tag, MessageReader& message) {
  operation = tag;
  old_row.clear();
  char part = message.Tag();
  if (tag != 'I' && (part == 'K' || part == 'O')) {
    ReadCells(message, old_row);
    if (tag == 'D') return new_row.clear();
    part = message.Tag();
  }
  if (tag == 'D' || part != 'N') FailMessage("lacks its row");
  ReadCells(message, new_row);
}

Shape Shape::Read(MessageReader& message) {
  Shape shape{.name = {message.Name(), message.Name()}};
  message.Tag();  // The kind of identity.
  shape.columns.resize(message.Take<uint16_t>());
  for (Column& column : shape.columns)
    column = {(message.Take<uint8_t>() & 1U) != 0, message.Name(), message.Take<Oid>(), message.Take<int32_t>()};
  return shape;
}

}  // namespace lakeload::postgres_log
