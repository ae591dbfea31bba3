#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/json.h"
#include "model/options.h"

namespace lakeload::capture {

// Orders the changes of one key, for a log or for triggers.
struct Position {
  uint64_t major = 0;  // A commit's place in the log, or the number of a reading of the change table.
  uint64_t minor = 0;

  auto operator<=>(const Position&) const = default;
};

// The checkpoint that a capture keeps with a table. docs/formats.md describes the stored form.
struct Bookmark {
  Capture capture = Capture::kFull;
  std::string address;    // Of the database, with no secret.
  std::string selection;  // A digest of the options that decide which rows and columns are read.
  std::string maps;       // A digest of the stream maps that apply. Empty if none does.
  bool is_reset = false;  // The next run is a full refresh.
  // Every change that the table has had has a lower major position, and no later one will. At least 1.
  uint64_t floor = 1;
  bool has_digests = false;      // They are attached to the checkpoint.
  Json detail = Json::object();  // The capture's own.

  // Where the rows of a snapshot rank that this bookmark follows, and where those of a repair do.
  Position SnapshotPosition() const { return {floor - 1, 0}; }
  Position RepairPosition() const { return {floor - 1, UINT64_MAX}; }

  std::string Format() const;
  // Throws for a newer format than this program knows.
  static Bookmark Parse(const std::string& text);
};

// Whether a stored checkpoint says just what the bookmark does, however it is spelled, or both are absent.
bool IsSameBookmark(const std::optional<std::string>& checkpoint, const std::optional<Bookmark>& bookmark);

}  // namespace lakeload::capture
