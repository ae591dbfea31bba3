#pragma once

#include <cstdint>
#include <string_view>

#include "base/number_text.h"
#include "base/time_text.h"
#include "expression/numbers.h"
#include "expression/operators.h"
#include "expression/value.h"

// The values of Python's datetime module, and their arithmetic. Every zone is a fixed offset, as its `timezone` is.
namespace lakeload::python {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kSecondsPerDay = 86'400;

struct Civil {
  int64_t year = 1970;
  int64_t month = 1;
  int64_t day = 1;
  int64_t hour = 0;
  int64_t minute = 0;
  int64_t second = 0;
  int64_t microsecond = 0;

  static Civil Of(const Value& moment);
  // Since 1970. Throws if there is no such day or time.
  int64_t Micros() const;
};

// A date, datetime or time, from the part of `micros` that it has. `zone` is None, or a value whose zone it takes.
Value Moment(Kind kind, Int128 micros, const Value& zone = {});
Value TimeDelta(Int128 micros);
Value TimeZone(int64_t offset_micros, std::string_view name = "");

inline int64_t DayOf(const Value& moment) { return FloorDivide(moment.integer, kMicrosPerDay); }
// Monday is 0.
inline int64_t WeekdayOf(int64_t day) { return FloorModulo(day + 3, 7); }
int64_t NewYearsDay(int64_t year);
// The Monday that starts week 1.
int64_t StartOfIsoYear(int64_t year);

// Microseconds since 1970 in UTC. A datetime with no zone is read on this machine's clock.
int64_t UtcMicros(const Value& datetime);
// With no zone given, a datetime with none, on this machine's clock.
Value AtInstant(int64_t utc_micros, const Value& zone);
Value MachineZoneAt(int64_t utc_micros, Arena& arena);

// One operand at least must be temporal.
Value CalculateTimes(Operator op, const Value& left, const Value& right, Arena& arena);

}  // namespace lakeload::python
