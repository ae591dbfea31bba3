#include "source/capture/cursor_mark.h"

#include "base/time_text.h"

namespace lakeload::capture {
namespace {

constexpr int64_t kDefaultOverlapSeconds = 300;
constexpr int64_t kMicrosPerHour = kMicrosPerDay / 24;
const Names kCursorKindNames = {"number", "instant", "local time"};

int64_t OverlapMicros(const CaptureOptions& options) {
  // Longer than the calendar, and short enough to count in microseconds.
  constexpr int64_t kLongest = int64_t{10'000} * 366 * 86'400;
  return std::min(options.overlap_seconds.value_or(kDefaultOverlapSeconds), kLongest) * 1'000'000;
}

// Clocks are put back by an hour at some time of the night, and a value with no zone does not say whether they were.
bool MayRepeat(int64_t local_micros) {
  const int64_t hour = (local_micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay / kMicrosPerHour;
  return hour >= 23 || hour < 4;
}

std::optional<int64_t> SafeTime(const CursorView& view) {
  if (!view.survey.highest_past) return std::nullopt;
  // An age, unlike a moment, means the same in every zone and by every clock.
  const int64_t age = std::max<int64_t>(view.taken_micros - view.oldest_open_micros.value_or(view.taken_micros), 0);
  const int64_t safe = *view.survey.highest_past - age;
  const bool may_repeat =
      view.survey.kind == CursorKind::kLocalTime && (MayRepeat(safe) || MayRepeat(*view.survey.highest_past));
  return may_repeat ? safe - kMicrosPerHour : safe;
}

std::optional<int64_t> NumberOrNothing(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<int64_t>());
}

}  // namespace

bool CursorView::Settles(const Sighting& sighting, const CaptureOptions& options) const {
  if (commits_in_order) return true;
  if (oldest_open_micros) return *oldest_open_micros > sighting.seen_micros;
  return options.overlap_count > 0 || taken_micros - sighting.seen_micros >= OverlapMicros(options);
}

std::optional<int64_t> CursorMark::Lowest(const CaptureOptions& options) const {
  int64_t lowest = 0;
  const int64_t overlap = kind == CursorKind::kNumber ? options.overlap_count : OverlapMicros(options);
  if (!mark || __builtin_sub_overflow(*mark, overlap, &lowest)) return std::nullopt;
  return kind == CursorKind::kNumber || IsInCalendar(lowest) ? std::optional(lowest) : std::nullopt;
}

CursorMark CursorMark::After(const CursorView& view, std::optional<int64_t> read_from,
                             const CaptureOptions& options) const {
  CursorMark next{.kind = view.survey.kind, .mark = mark};
  if (next.kind != CursorKind::kNumber) {
    next.mark = std::max(mark, SafeTime(view));
  } else {
    const std::optional<Sighting> now =
        view.survey.highest.transform([&](int64_t highest) { return Sighting{highest, view.taken_micros}; });
    for (const std::optional<Sighting>& sighting : {unsettled, view.just_before, now}) {
      if (!sighting || sighting->highest <= next.mark) continue;
      if (view.Settles(*sighting, options)) {
        next.mark = sighting->highest;
      } else if (!next.unsettled) {
        next.unsettled = sighting;
      }
    }
  }
  next.remembered_from = std::max(read_from, next.Lowest(options));
  return next;
}

Json CursorMark::ToJson() const {
  return {{"kind", kCursorKindNames[std::to_underlying(kind)]},
          {"mark", JsonOrNull(mark)},
          {"unsettled", unsettled ? Json{unsettled->highest, unsettled->seen_micros} : Json()},
          {"from", JsonOrNull(remembered_from)}};
}

CursorMark CursorMark::FromJson(const Json& json) {
  const Json& unsettled = json.at("unsettled");
  return {.kind = EnumNamed<CursorKind>(kCursorKindNames, json.at("kind").get<std::string>()).value(),
          .mark = NumberOrNothing(json.at("mark")),
          .unsettled = unsettled.is_null()
                           ? std::nullopt
                           : std::optional(Sighting{unsettled.at(0).get<int64_t>(), unsettled.at(1).get<int64_t>()}),
          .remembered_from = NumberOrNothing(json.at("from"))};
}

}  // namespace lakeload::capture
