#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/local_number.h"
#include "columnar/type_guess.h"

namespace lakeload {

// What the values of a CSV column show of its type, and of how its numbers or dates are written.
struct CsvEvidence {
  // The values of one kind.
  struct Tally {
    int64_t count = 0;
    std::string first;   // An excerpt.
    int64_t place = 0;   // The first one's row while a block is seen, and then its line.
    std::string column;  // The first one's, in the evidence of a whole file.

    void Add(std::string_view text, int64_t row) {
      if (count++ == 0) SetFirst(text, row);
    }
    void SetFirst(std::string_view text, int64_t row);
    explicit operator bool() const { return count > 0; }
  };

  // `text` is trimmed, and not empty.
  void See(std::string_view text, int64_t row) {
    const TypeGuess::Kind kind = guess.SeeField(text);
    may_be_serials = may_be_serials && IsDaySerial(text);
    if (kind == TypeGuess::kInteger) {
      ++plain_numbers;
    } else if (kind == TypeGuess::kDecimal || kind == TypeGuess::kFloat) {
      ++plain_numbers;
      if (PointMayPartThousands(text)) {
        point_or_thousands.Add(text, row);
      } else if ((with_point || text.contains('.')) && Fits(text)) {
        with_point.Add(text, row);
        ++amounts;
      }
    } else if (kind == TypeGuess::kText || kind == TypeGuess::kBoolean) {
      SeeOther(text, row);
    } else {
      ++plain_dates;
    }
  }

  // `line_of` is for the evidence of a block, and is called only for a tally's first value.
  void Merge(const CsvEvidence& later, const std::function<int64_t(int64_t row)>& line_of = nullptr);

  int64_t numbers() const { return plain_numbers + local_numbers.count; }
  int64_t dates() const { return plain_dates + local_dates.count; }
  // True once further values can tell nothing: the column is text, and plainly meant as text.
  bool is_text() const { return is_given_up && guess.is_text(); }

  // Whether a column whose type is settled takes this plain value. One that it does not take shows nothing.
  std::function<bool(std::string_view plain)> fits;

  TypeGuess guess;  // Of the values as they stand.
  int64_t plain_numbers = 0;
  int64_t plain_dates = 0;
  Tally local_numbers;  // Such as "1,234.5".
  Tally local_dates;
  Tally with_units;
  Tally others;
  Tally number_codes;  // Local numbers that could as well be codes.
  Tally date_codes;
  int64_t amounts = 0;  // Numbers that have a fraction beyond doubt.

  // Values with two meanings.
  Tally point_or_thousands;  // Plain, as "1.200" is.
  Tally either_mark;         // The others, such as "1,200".
  Tally either_order;

  // Values that can be read in one way only.
  Tally with_point;
  Tally with_comma;
  Tally day_first;
  Tally month_first;

  bool is_given_up = false;
  bool may_be_serials = true;  // A spreadsheet's counts of days.
  bool has_dotted_dates = false;
  bool needs_comma = false;  // Some number is none with a decimal point.

 private:
  static bool IsDaySerial(std::string_view text);
  bool Fits(std::string_view plain) const { return !fits || fits(plain); }
  void SeeOther(std::string_view text, int64_t row);
  bool SeeLocalNumber(std::string_view text, int64_t row);
  bool SeeLocalDate(std::string_view text, int64_t row);
};

}  // namespace lakeload
