#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/types.h"

namespace lakeload {

// Finds the type that holds every value seen in a column of a text file, losing no digit and no leading zero.
class TypeGuess {
 public:
  enum Kind : uint16_t {
    kText = 1,
    kBoolean = 2,
    kInteger = 4,  // Of 64 bits.
    kDecimal = 8,
    kFloat = 16,  // With an exponent, or not finite.
    kDate = 32,
    kZonedTime = 64,
    kLocalTime = 128,
    // JSON strings that stay strings.
    kOtherDate = 256,
    kQuotedInteger = 512,
    kQuotedFraction = 1024,
  };

  // A CSV field, which may be anything.
  Kind SeeField(std::string_view text);
  // JSON says what each value is: a string is never taken for a number, though it may be a date.
  void SeeString(std::string_view text);
  void SeeNumber(std::string_view text);
  void SeeBoolean() { kinds_ |= kBoolean; }
  void SeeOther() { kinds_ |= kText; }

  void Merge(const TypeGuess& other);

  // True once no further value can change the result.
  bool is_text() const { return (kinds_ & kText) != 0; }

  // Whether the result is a string only because JSON's dates are not ISO 8601, or because its decimals are in quotes.
  bool has_other_dates() const { return (kinds_ & ~(kDate | kZonedTime | kLocalTime)) == kOtherDate; }
  bool has_quoted_decimals() const { return (kinds_ & ~(kInteger | kDecimal | kQuotedInteger)) == kQuotedFraction; }

  // Null when no value was seen.
  TypePtr Result() const;

 private:
  Kind Note(Kind kind) {
    kinds_ |= kind;
    return kind;
  }
  std::optional<Kind> TryToNoteShortNumber(std::string_view text);
  Kind NoteNumber(std::string_view text);
  TypePtr NumberType() const;

  uint16_t kinds_ = 0;
  bool fits_double_ = true;
  bool is_finite_ = true;
  bool has_point_ = false;
  int64_t whole_digits_ = 0;
  int64_t places_ = 0;
};

}  // namespace lakeload
