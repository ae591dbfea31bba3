#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "columnar/type_guess.h"

namespace lakeload {

// What the values of a CSV column show of its type, and of how its numbers or dates are written.
struct CsvEvidence {
  // The values of one kind.
  struct Tally {
    int64_t count = 0;
    std::string first;  // An excerpt.
    int64_t place = 0;  // The first one's row while a block is seen, and then its line.

    void Add(std::string_view text, int64_t row);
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
      if (!shows_point) SeePlainFraction(text, row);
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

  TypeGuess guess;  // Of the values as they stand.
  int64_t plain_numbers = 0;
  int64_t plain_dates = 0;
  Tally local_numbers;  // Such as "1,234.5".
  Tally local_dates;
  Tally with_units;
  Tally others;
  // Plain numbers such as "1.200", and such as "1.2". Neither is counted once a point is shown.
  Tally point_or_thousands;
  Tally with_point;

  bool is_given_up = false;
  bool may_be_serials = true;  // A spreadsheet's counts of days.
  bool may_be_codes = false;   // Some local number or date could as well be a code.
  // Some value can be read in this way only.
  bool shows_point = false;
  bool shows_comma = false;
  bool shows_day_first = false;
  bool shows_month_first = false;
  bool has_dotted_dates = false;
  bool needs_comma = false;  // Some number is none with a decimal point.

 private:
  static bool IsDaySerial(std::string_view text);
  void SeePlainFraction(std::string_view text, int64_t row);
  void SeeOther(std::string_view text, int64_t row);
  bool SeeLocalNumber(std::string_view text);
  bool SeeLocalDate(std::string_view text);
};

}  // namespace lakeload
