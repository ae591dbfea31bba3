#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/text.h"
#include "expression/calendar.h"
#include "expression/function.h"
#include "expression/numbers.h"
#include "expression/time_parsing.h"
#include "expression/time_printing.h"

// The functions of Python's datetime module, and the methods and attributes of its values.
namespace lakeload::python {
namespace {

constexpr int64_t kOrdinalOf1970 = 719'163;

const Value& ZoneArgument(const Call& call, size_t parameter) {
  if (call[parameter].is_given() && !call[parameter].Is(Kind::kTimeZone))
    Raise("{} needs a timezone, such as datetime.UTC, but got {}", call.name, Described(call[parameter]));
  return call[parameter];
}

// Both a constructor and replace(): the arguments are the parts of this kind, then its zone.
template <Kind kKind>
Value FromParts(const Call& call) {
  constexpr std::array kParts = {&Civil::year,   &Civil::month,  &Civil::day,        &Civil::hour,
                                 &Civil::minute, &Civil::second, &Civil::microsecond};
  const auto parts =
      std::span(kParts).subspan(kKind == Kind::kTime ? 3 : 0, kKind == Kind::kDate ? 3 : std::dynamic_extent);
  Civil civil = Civil::Of(call.self);
  for (size_t at = 0; at < parts.size(); ++at) civil.*parts[at] = call.Integer(at, civil.*parts[at]);
  Value moment = Moment(kKind, civil.Micros(), call.Has(parts.size()) ? ZoneArgument(call, parts.size()) : call.self);
  moment.is_fold = call.self.is_fold;
  return moment;
}

double RealArgument(const Call& call, size_t parameter) {
  const Value& value = call[parameter];
  if (!value.is_int() && !value.Is(Kind::kFloat))
    Raise("{} needs an int or a float, but got {}{}", call.name, Described(value),
          value.Is(Kind::kDecimal) ? ". Put float() around it" : "");
  constexpr double kLimit = 9e18;
  if (!std::isless(std::abs(ToDouble(value)), kLimit)) Raise("{} got a number that is out of range", call.name);
  return ToDouble(value);
}

// Python sums the fractions of a microsecond as floats, from the smallest unit up, and rounds once.
Value NewTimeDelta(const Call& call) {
  constexpr auto kUnits = std::to_array<std::pair<size_t, int64_t>>({{2, 1},
                                                                     {3, 1000},
                                                                     {1, kMicrosPerSecond},
                                                                     {4, 60 * kMicrosPerSecond},
                                                                     {5, 3600 * kMicrosPerSecond},
                                                                     {0, kMicrosPerDay},
                                                                     {6, 7 * kMicrosPerDay}});
  Int128 micros = 0;
  double leftover = 0;
  for (const auto& [parameter, unit] : kUnits) {
    if (!call.Has(parameter)) continue;
    double whole = 0;
    double whole_micros = 0;
    leftover += std::modf(std::modf(RealArgument(call, parameter), &whole) * static_cast<double>(unit), &whole_micros);
    micros += Int128{call[parameter].is_int() ? call[parameter].integer : static_cast<int64_t>(whole)} * unit +
              static_cast<int64_t>(whole_micros);
  }
  const bool is_tie = std::abs(std::round(leftover) - leftover) == 0.5;
  const auto odd = static_cast<double>(is_tie ? micros & 1 : 0);
  return TimeDelta(micros + static_cast<int64_t>(std::nearbyint(leftover + odd) - odd));
}

Value NewTimeZone(const Call& call) {
  if (!call[0].Is(Kind::kTimeDelta)) Raise("{} needs a timedelta, but got {}", call.name, Described(call[0]));
  if (call.Has(1) && call.Text(1).empty()) Raise("the name of a timezone cannot be empty");
  return TimeZone(call[0].integer, call.Text(1, ""));
}

int64_t CurrentMicros() {
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

int64_t TimestampMicros(const Call& call, bool drops_fraction = false) {
  const double seconds = RealArgument(call, 0);
  if (std::abs(seconds) > 1e12) Raise("a timestamp is outside the years 1 to 9999. Is it in seconds?");
  double whole = 0;
  const double fraction = std::modf(drops_fraction ? std::floor(seconds) : seconds, &whole);
  return static_cast<int64_t>(whole) * kMicrosPerSecond + std::llrint(fraction * 1e6);
}

Value LocalDate(int64_t utc_micros) { return Moment(Kind::kDate, AtInstant(utc_micros, None()).integer); }

template <Kind kKind>
Value FromOrdinal(const Call& call) {
  return Moment(kKind, (Int128{call.Integer(0)} - kOrdinalOf1970) * kMicrosPerDay);
}

template <Kind kKind>
Value FromIsoCalendar(const Call& call) {
  const int64_t year = call.Integer(0);
  const int64_t week = call.Integer(1);
  const int64_t day = call.Integer(2);
  if (year < 1 || year > 9999 || week < 1 || week > (StartOfIsoYear(year + 1) - StartOfIsoYear(year)) / 7 || day < 1 ||
      day > 7)
    Raise("there is no such year, week or day of the week");
  return Moment(kKind, Int128{StartOfIsoYear(year) + 7 * (week - 1) + day - 1} * kMicrosPerDay);
}

template <Kind kKind>
Value FromIso(const Call& call) {
  return FromIsoFormat(kKind, call.Text(0));
}

template <Kind kKind, int64_t kMicros>
Value Extreme(const Call& /*call*/) {
  return Moment(kKind, kMicros);
}

Value Combine(const Call& call) {
  if (!call[0].Is(Kind::kDate, Kind::kDateTime) || !call[1].Is(Kind::kTime)) Raise("combine needs a date and a time");
  Value combined = Moment(Kind::kDateTime, DayOf(call[0]) * kMicrosPerDay + call[1].integer,
                          call.Has(2) ? ZoneArgument(call, 2) : call[1]);
  combined.is_fold = call[1].is_fold;
  return combined;
}

Value DatePart(const Call& call) { return Moment(Kind::kDate, call.self.integer); }

template <bool kKeepsZone>
Value TimePart(const Call& call) {
  Value time = Moment(Kind::kTime, call.self.integer, kKeepsZone ? call.self : None());
  time.is_fold = call.self.is_fold;
  return time;
}

Value InSeconds(int64_t micros, Arena& arena) {
  return CalculateNumbers(Operator::kDivide, Int(micros), Int(kMicrosPerSecond), arena);
}

Value Timestamp(const Call& call) {
  const int64_t micros = UtcMicros(call.self);
  if (call.self.has_zone) return InSeconds(micros, call.arena);
  // Python rounds twice here.
  return Float(static_cast<double>(FloorDivide(micros, kMicrosPerSecond)) +
               static_cast<double>(FloorModulo(micros, kMicrosPerSecond)) / 1e6);
}

Value InZone(const Call& call) {
  const int64_t micros = UtcMicros(call.self);
  return AtInstant(micros, call[0].is_given() ? ZoneArgument(call, 0) : MachineZoneAt(micros, call.arena));
}

Value IsoFormatDateTime(const Call& call) {
  if (CountCodePoints(call.Text(0, "T")) != 1) Raise("isoformat needs one character as its separator");
  return NewStr(IsoFormat(call.self, call.Text(0, "T"), call.Text(1, "auto")), call.arena);
}

Value StrftimeMethod(const Call& call) { return NewStr(Strftime(call.self, call.Text(0)), call.arena); }

Value IsoCalendar(const Call& call) {
  const int64_t day = DayOf(call.self);
  int64_t year = Civil::Of(call.self).year + 1;
  while (day < StartOfIsoYear(year)) --year;
  Value parts = NewCollection(Kind::kTuple,
                              std::array{Int(year), Int((day - StartOfIsoYear(year)) / 7 + 1), Int(WeekdayOf(day) + 1)},
                              call.arena);
  parts.text = "datetime.IsoCalendarDate";
  return parts;
}

template <size_t kIndex>
Value IsoCalendarPart(const Call& call) {
  if (call.self.text.empty()) Raise(".{} cannot be read from a tuple", call.name);
  return ItemsOf(call.self, call.arena)[kIndex];
}

template <int64_t Civil::* kPart>
Value CivilPart(const Call& call) {
  return Int(Civil::Of(call.self).*kPart);
}

// A method reached through the class, as in datetime.datetime.strftime(moment, format).
template <Value (*kMethod)(const Call&)>
Value OnFirstArgument(const Call& call) {
  if (!call[0].Is(Kind::kDateTime)) Raise("{} needs a datetime, but got {}", call.name, Described(call[0]));
  return kMethod({call.arena, call.name, call[0], call.arguments.subspan(1)});
}

constexpr uint32_t kOnDateTime = On(Kind::kDateTime);
constexpr uint32_t kOnDays = On(Kind::kDate, Kind::kDateTime);
constexpr uint32_t kOnClocks = On(Kind::kTime, Kind::kDateTime);
constexpr uint32_t kOnDelta = On(Kind::kTimeDelta);
constexpr std::string_view kClockParts = "hour? minute? second? microsecond? tzinfo?";

constexpr Function kDatetimeFunctions[] = {
    {kGlobal, "datetime.date", "year month day", FromParts<Kind::kDate>},
    {kGlobal, "datetime.time", kClockParts, FromParts<Kind::kTime>},
    {kGlobal, "datetime.datetime", "year month day hour? minute? second? microsecond? tzinfo?",
     FromParts<Kind::kDateTime>},
    {kGlobal, "datetime.timedelta", "days? seconds? microseconds? milliseconds? minutes? hours? weeks?", NewTimeDelta},
    {kGlobal, "datetime.timezone", "offset name?", NewTimeZone},

    {kGlobal, "datetime.datetime.now", "tz?",
     [](const Call& call) { return AtInstant(CurrentMicros(), ZoneArgument(call, 0)); }},
    {kGlobal, "datetime.datetime.today", "", [](const Call& /*call*/) { return AtInstant(CurrentMicros(), None()); }},
    {kGlobal, "datetime.datetime.utcnow", "",
     [](const Call& /*call*/) { return Moment(Kind::kDateTime, CurrentMicros()); }},
    {kGlobal, "datetime.date.today", "", [](const Call& /*call*/) { return LocalDate(CurrentMicros()); }},
    {kGlobal, "datetime.datetime.fromtimestamp", "timestamp tz?",
     [](const Call& call) { return AtInstant(TimestampMicros(call), ZoneArgument(call, 1)); }},
    {kGlobal, "datetime.datetime.utcfromtimestamp", "timestamp /",
     [](const Call& call) { return Moment(Kind::kDateTime, TimestampMicros(call)); }},
    {kGlobal, "datetime.date.fromtimestamp", "timestamp /",
     [](const Call& call) { return LocalDate(TimestampMicros(call, true)); }},
    {kGlobal, "datetime.datetime.fromisoformat", "text /", FromIso<Kind::kDateTime>},
    {kGlobal, "datetime.date.fromisoformat", "text /", FromIso<Kind::kDate>},
    {kGlobal, "datetime.time.fromisoformat", "text /", FromIso<Kind::kTime>},
    {kGlobal, "datetime.datetime.fromordinal", "ordinal /", FromOrdinal<Kind::kDateTime>},
    {kGlobal, "datetime.date.fromordinal", "ordinal /", FromOrdinal<Kind::kDate>},
    {kGlobal, "datetime.datetime.fromisocalendar", "year week day", FromIsoCalendar<Kind::kDateTime>},
    {kGlobal, "datetime.date.fromisocalendar", "year week day", FromIsoCalendar<Kind::kDate>},
    {kGlobal, "datetime.datetime.strptime", "text format /",
     [](const Call& call) { return Strptime(call.Text(0), call.Text(1)); }},
    {kGlobal, "datetime.datetime.combine", "date time tzinfo?", Combine},
    {kGlobal, "datetime.datetime.strftime", "self / format", OnFirstArgument<StrftimeMethod>},
    {kGlobal, "datetime.datetime.isoformat", "self / sep? timespec?", OnFirstArgument<IsoFormatDateTime>},
    {kGlobal, "datetime.datetime.timestamp", "self /", OnFirstArgument<Timestamp>},
    {kGlobal, "datetime.datetime.date", "self /", OnFirstArgument<DatePart>},

    {kGlobal, "datetime.UTC", kAttribute, [](const Call& /*call*/) { return TimeZone(0); }},
    {kGlobal, "datetime.timezone.utc", kAttribute, [](const Call& /*call*/) { return TimeZone(0); }},
    {kGlobal, "datetime.MINYEAR", kAttribute, [](const Call& /*call*/) { return Int(1); }},
    {kGlobal, "datetime.MAXYEAR", kAttribute, [](const Call& /*call*/) { return Int(9999); }},
    {kGlobal, "datetime.datetime.min", kAttribute, Extreme<Kind::kDateTime, kFirstMicros>},
    {kGlobal, "datetime.datetime.max", kAttribute, Extreme<Kind::kDateTime, kLastMicros>},
    {kGlobal, "datetime.date.min", kAttribute, Extreme<Kind::kDate, kFirstMicros>},
    {kGlobal, "datetime.date.max", kAttribute, Extreme<Kind::kDate, kLastMicros>},
    {kGlobal, "datetime.time.min", kAttribute, Extreme<Kind::kTime, kFirstMicros>},
    {kGlobal, "datetime.time.max", kAttribute, Extreme<Kind::kTime, kLastMicros>},

    {On(Kind::kDate), "replace", "year? month? day?", FromParts<Kind::kDate>},
    {On(Kind::kTime), "replace", kClockParts, FromParts<Kind::kTime>},
    {kOnDateTime, "replace", "year? month? day? hour? minute? second? microsecond? tzinfo?",
     FromParts<Kind::kDateTime>},
    {On(Kind::kDate), "isoformat", "", [](const Call& call) { return NewStr(IsoFormat(call.self), call.arena); }},
    {On(Kind::kTime), "isoformat", "timespec?",
     [](const Call& call) { return NewStr(IsoFormat(call.self, "", call.Text(0, "auto")), call.arena); }},
    {kOnDateTime, "isoformat", "sep? timespec?", IsoFormatDateTime},
    {kOnDays | kOnClocks, "strftime", "format", StrftimeMethod},
    {kOnDays, "ctime", "", [](const Call& call) { return NewStr(Strftime(call.self, "%a %b %e %T %4Y"), call.arena); }},
    {kOnDateTime, "date", "", DatePart},
    {kOnDateTime, "time", "", TimePart<false>},
    {kOnDateTime, "timetz", "", TimePart<true>},
    {kOnDateTime, "timestamp", "", Timestamp},
    {kOnDateTime, "astimezone", "tz?", InZone},
    {kOnDays, "weekday", "", [](const Call& call) { return Int(WeekdayOf(DayOf(call.self))); }},
    {kOnDays, "isoweekday", "", [](const Call& call) { return Int(WeekdayOf(DayOf(call.self)) + 1); }},
    {kOnDays, "toordinal", "", [](const Call& call) { return Int(DayOf(call.self) + kOrdinalOf1970); }},
    {kOnDays, "isocalendar", "", IsoCalendar},
    {kOnClocks, "utcoffset", "",
     [](const Call& call) {
       return call.self.has_zone ? TimeDelta(Int128{call.self.offset_seconds} * kMicrosPerSecond) : None();
     }},
    {kOnClocks, "tzname", "",
     [](const Call& call) { return call.self.has_zone ? NewStr(ZoneName(call.self), call.arena) : None(); }},
    {kOnDelta, "total_seconds", "", [](const Call& call) { return InSeconds(call.self.integer, call.arena); }},

    {kOnDays, "year", kAttribute, CivilPart<&Civil::year>},
    {kOnDays, "month", kAttribute, CivilPart<&Civil::month>},
    {kOnDays, "day", kAttribute, CivilPart<&Civil::day>},
    {kOnClocks, "hour", kAttribute, CivilPart<&Civil::hour>},
    {kOnClocks, "minute", kAttribute, CivilPart<&Civil::minute>},
    {kOnClocks, "second", kAttribute, CivilPart<&Civil::second>},
    {kOnClocks, "microsecond", kAttribute, CivilPart<&Civil::microsecond>},
    {kOnClocks, "tzinfo", kAttribute,
     [](const Call& call) {
       return call.self.has_zone ? TimeZone(call.self.offset_seconds * kMicrosPerSecond, call.self.text) : None();
     }},
    {kOnDelta, "days", kAttribute, [](const Call& call) { return Int(DayOf(call.self)); }},
    {kOnDelta, "seconds", kAttribute,
     [](const Call& call) { return Int(FloorModulo(call.self.integer, kMicrosPerDay) / kMicrosPerSecond); }},
    {kOnDelta, "microseconds", kAttribute, CivilPart<&Civil::microsecond>},
    {On(Kind::kTuple), "year", kAttribute, IsoCalendarPart<0>},
    {On(Kind::kTuple), "week", kAttribute, IsoCalendarPart<1>},
    {On(Kind::kTuple), "weekday", kAttribute, IsoCalendarPart<2>},
};

}  // namespace

std::span<const Function> DatetimeFunctions() { return kDatetimeFunctions; }

}  // namespace lakeload::python
