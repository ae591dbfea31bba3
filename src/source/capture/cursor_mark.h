#pragma once

#include <optional>

#include "base/json.h"
#include "model/options.h"
#include "source/capture/database.h"

namespace lakeload::capture {

// The highest number of a cursor at some time. Transactions that were open then may hold lower ones.
struct Sighting {
  int64_t highest = 0;
  int64_t seen_micros = 0;
};

// What a snapshot shows of a cursor.
struct CursorView {
  CursorSurvey survey;
  int64_t taken_micros = 0;
  std::optional<int64_t> oldest_open_micros;
  std::optional<Sighting> just_before;  // From a snapshot that this run took first.
  bool commits_in_order = false;        // The database has one writer at a time.

  // Whether it shows every row that will ever have a number up to the sighting's.
  bool Settles(const Sighting& sighting, const CaptureOptions& options) const;
};

// How far a table has read by a cursor. docs/databases.md gives the rules.
struct CursorMark {
  CursorKind kind = CursorKind::kNumber;
  std::optional<int64_t> mark;  // No row below it is still to be committed.
  std::optional<Sighting> unsettled;
  // The digests cover every row from here up, and those with no value. Nothing means all.
  std::optional<int64_t> remembered_from;

  // Where a read starts.
  std::optional<int64_t> Lowest(const CaptureOptions& options) const;
  // The mark that follows a read of the view from `read_from`.
  CursorMark After(const CursorView& view, std::optional<int64_t> read_from, const CaptureOptions& options) const;

  Json ToJson() const;
  static CursorMark FromJson(const Json& json);
};

}  // namespace lakeload::capture
