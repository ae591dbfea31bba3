#include "expression/calendar.h"

#include <chrono>
#include <cmath>
#include <ctime>

#include "expression/numbers.h"

namespace lakeload::python {
namespace {

std::tm MachineClockAt(int64_t utc_micros) {
  const std::time_t seconds = FloorDivide(utc_micros, kMicrosPerSecond);
  std::tm clock{};
  if (localtime_r(&seconds, &clock) == nullptr) Raise("a time is outside the years 1 to 9999");
  return clock;
}

int64_t MachineOffsetAt(int64_t utc_micros) { return MachineClockAt(utc_micros).tm_gmtoff * kMicrosPerSecond; }

Value DeltaOf(const Value& micros) { return TimeDelta(micros.Is(Kind::kInt) ? micros.integer : INT64_MAX); }

// Exact, and then rounded to the nearest microsecond, or to the even one of two.
Value ScaledDelta(const Value& delta, const Value& factor, bool divides, Arena& arena) {
  BigInteger top = factor.is_int() ? ToBigInteger(factor) : BigInteger();
  BigInteger bottom(1);
  if (factor.Is(Kind::kFloat)) {
    if (!std::isfinite(factor.real)) Raise("a timedelta cannot be scaled by NaN or infinity");
    constexpr int kMantissaBits = 53;
    int exponent = 0;
    top = BigInteger(static_cast<int64_t>(std::ldexp(std::frexp(factor.real, &exponent), kMantissaBits)));
    BigInteger& scaled = exponent > kMantissaBits ? top : bottom;
    scaled = scaled * BigInteger(2).Power(std::abs(exponent - kMantissaBits));
  }
  if (divides) std::swap(top, bottom);
  if (bottom.is_zero()) Raise("division by zero");
  const BigInteger two(2);
  auto [micros, rest] = (BigInteger(delta.integer) * top * two + bottom).Divide(bottom * two);
  if (rest.is_zero()) micros = micros - micros.Divide(two).second;
  return DeltaOf(FromBigInteger(micros, arena));
}

Value Shifted(const Value& moment, const Value& delta, int sign) {
  const Int128 micros = moment.Is(Kind::kDate) ? Int128{DayOf(delta)} * kMicrosPerDay : delta.integer;
  return Moment(moment.kind, moment.integer + sign * micros, moment);
}

}  // namespace

Civil Civil::Of(const Value& moment) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(DayOf(moment)))};
  const int64_t micros = FloorModulo(moment.integer, kMicrosPerDay);
  const int64_t seconds = micros / kMicrosPerSecond;
  return {static_cast<int>(date.year()),
          static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day()),
          seconds / 3600,
          seconds / 60 % 60,
          seconds % 60,
          micros % kMicrosPerSecond};
}

int64_t Civil::Micros() const {
  const auto check = [](std::string_view part, int64_t number, int64_t least, int64_t most) {
    if (number < least || number > most) Raise("the {} must be from {} to {}", part, least, most);
  };
  check("year", year, 1, 9999);
  check("month", month, 1, 12);
  check("day", day, 1, 31);
  check("hour", hour, 0, 23);
  check("minute", minute, 0, 59);
  check("second", second, 0, 59);
  check("microsecond", microsecond, 0, kMicrosPerSecond - 1);
  const auto date = std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) Raise("the month has no such day");
  return std::chrono::sys_days(date).time_since_epoch().count() * kMicrosPerDay +
         ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond + microsecond;
}

Value Moment(Kind kind, Int128 micros, const Value& zone) {
  auto kept = static_cast<int64_t>(micros);
  if (kept != micros || !IsInCalendar(kept)) Raise("a time is outside the years 1 to 9999");
  if (kind == Kind::kDate) return {.kind = kind, .integer = kept - FloorModulo(kept, kMicrosPerDay)};
  if (kind == Kind::kTime) kept = FloorModulo(kept, kMicrosPerDay);
  return {.kind = kind,
          .has_zone = zone.has_zone,
          .offset_seconds = zone.offset_seconds,
          .integer = kept,
          .text = zone.text};
}

Value TimeDelta(Int128 micros) {
  constexpr int64_t kMaxMicros = 100'000'000 * kMicrosPerDay;
  if (micros > kMaxMicros || micros < -kMaxMicros) Raise("lakeload cannot hold a timedelta of over 100,000,000 days");
  return {.kind = Kind::kTimeDelta, .integer = static_cast<int64_t>(micros)};
}

Value TimeZone(int64_t offset_micros, std::string_view name) {
  if (std::abs(offset_micros) >= kMicrosPerDay || offset_micros % kMicrosPerSecond != 0)
    Raise("the offset of a zone must be whole seconds, and less than a day");
  return {.kind = Kind::kTimeZone,
          .has_zone = true,
          .offset_seconds = static_cast<int32_t>(offset_micros / kMicrosPerSecond),
          .text = name};
}

int64_t NewYearsDay(int64_t year) {
  return std::chrono::sys_days(std::chrono::year(static_cast<int>(year)) / 1 / 1).time_since_epoch().count();
}

int64_t StartOfIsoYear(int64_t year) {
  const int64_t fourth = NewYearsDay(year) + 3;
  return fourth - WeekdayOf(fourth);
}

int64_t UtcMicros(const Value& datetime) {
  if (datetime.has_zone) return datetime.integer - datetime.offset_seconds * kMicrosPerSecond;
  // Around a change of the clocks a reading has two meanings, or none. The offset before it counts, or by PEP 495's
  // fold the one after.
  const int64_t step = datetime.is_fold ? -kMicrosPerDay : kMicrosPerDay;
  const int64_t preferred = MachineOffsetAt(datetime.integer - step);
  const int64_t other = MachineOffsetAt(datetime.integer + step);
  const auto fits = [&](int64_t offset) { return MachineOffsetAt(datetime.integer - offset) == offset; };
  return datetime.integer - (!fits(preferred) && fits(other) ? other : preferred);
}

Value AtInstant(int64_t utc_micros, const Value& zone) {
  if (zone.has_zone) return Moment(Kind::kDateTime, utc_micros + zone.offset_seconds * kMicrosPerSecond, zone);
  Value local = Moment(Kind::kDateTime, utc_micros + MachineOffsetAt(utc_micros));
  local.is_fold = UtcMicros(local) != utc_micros;
  return local;
}

Value MachineZoneAt(int64_t utc_micros, Arena& arena) {
  const std::tm clock = MachineClockAt(utc_micros);
  return TimeZone(clock.tm_gmtoff * kMicrosPerSecond, arena.Keep(std::string_view(clock.tm_zone)));
}

Value CalculateTimes(Operator op, const Value& left, const Value& right, Arena& arena) {
  const bool commutes = op == Operator::kAdd || op == Operator::kMultiply;
  const bool shifts = op == Operator::kAdd || op == Operator::kSubtract;
  const auto is_day = [](const Value& value) { return value.Is(Kind::kDate, Kind::kDateTime); };
  const auto is_factor = [](const Value& value) { return value.is_int() || value.Is(Kind::kFloat); };
  if (shifts && is_day(left) && right.Is(Kind::kTimeDelta)) return Shifted(left, right, commutes ? 1 : -1);
  if (op == Operator::kAdd && is_day(right) && left.Is(Kind::kTimeDelta)) return Shifted(right, left, 1);
  if (op == Operator::kSubtract && is_day(left) && left.kind == right.kind) {
    if (left.has_zone != right.has_zone) Raise("- cannot be used between a datetime with a zone and one that has none");
    return TimeDelta(left.has_zone ? UtcMicros(left) - UtcMicros(right) : left.integer - right.integer);
  }
  if (op == Operator::kMultiply && is_factor(left) && right.Is(Kind::kTimeDelta))
    return ScaledDelta(right, left, false, arena);
  if (!left.Is(Kind::kTimeDelta)) RaiseOperands(op, left, right);
  if ((op == Operator::kMultiply || op == Operator::kDivide) && is_factor(right))
    return ScaledDelta(left, right, !commutes, arena);
  if (op == Operator::kFloorDivide && right.is_int())
    return DeltaOf(CalculateNumbers(op, Int(left.integer), right, arena));
  if (!right.Is(Kind::kTimeDelta) || op == Operator::kMultiply || op > Operator::kModulo)
    RaiseOperands(op, left, right);
  const Value result = CalculateNumbers(op, Int(left.integer), Int(right.integer), arena);
  return shifts || op == Operator::kModulo ? DeltaOf(result) : result;
}

}  // namespace lakeload::python
