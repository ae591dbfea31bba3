#include "source/debezium/snapshot_order.h"

#include "base/log.h"

namespace lakeload::debezium {
namespace {

// The epoch; and the connector's fields, without the phase before them.
std::string_view EpochOf(std::string_view position) { return position.substr(0, position.find('-') + 1); }
std::string_view FieldsOf(std::string_view position) { return position.substr(EpochOf(position).size() + 1); }

// "+" sorts before "~", and both before any later position.
std::string JustAfter(std::string_view position, int64_t micros) {
  return std::format("{}+{:014x}", position, std::max<int64_t>(micros, 0));
}

}  // namespace

std::optional<std::string> StreamMarks::Place(Phase phase, std::string_view position, int64_t micros,
                                              const std::string& stream) {
  if (phase == Phase::kStreamed) {
    for (Mark* mark : {&newest, &newest_here}) {
      if (position <= mark->position) continue;
      mark->position = position;
      mark->micros = micros;
    }
    // A transaction that was open meanwhile commits later than its positions say, and outranks the snapshot.
    const bool was_open = position < followed.position && micros > followed.micros;
    return was_open ? std::optional(std::format("{}~{}", followed.position, FieldsOf(position))) : std::nullopt;
  }
  const bool is_incremental = phase == Phase::kIncrementalSnapshot;
  for (const Mark* mark : {&newest, &newest_here}) {
    if (mark->position.empty() || micros < mark->micros + (is_incremental ? 0 : 1)) continue;
    if (!is_incremental && FieldsOf(position) <= FieldsOf(mark->position)) {
      if (!std::exchange(has_warned, true))
        Warn(
            "{} has a snapshot that is later than its streamed changes, but at an earlier position, so it does not "
            "replace them. If the source's log has been renumbered, load just the new events with --full-refresh",
            stream);
      continue;
    }
    if (!is_incremental && followed.position != mark->position)
      Warn("{} has a new snapshot. Keys that were deleted before it and never streamed stay until a --full-refresh",
           stream);
    if (mark->position > followed.position) followed = *mark;
    return JustAfter(mark->position, micros);
  }
  // It still follows the first snapshot.
  return is_incremental ? std::optional(JustAfter(std::format("{}0~", EpochOf(position)), micros)) : std::nullopt;
}

}  // namespace lakeload::debezium
