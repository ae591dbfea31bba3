#include "columnar/type_guess.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include "base/local_date.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"

namespace lakeload {
namespace {

// The first file fixes a column's type, and later ones often bring a place or two more.
constexpr int64_t kSparePlaces = 4;

// "12E3" is more often a code than a number: programs print an exponent with a sign, or after a point.
bool LooksLikeNumber(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.starts_with('.')) return NumberText::Parse(text).has_value();
  if (text.starts_with('-') || !IsJsonNumber(text)) return false;
  const auto is_exponent = [](char c) { return c == 'e' || c == 'E'; };
  return std::ranges::none_of(text, is_exponent) || text.find_first_of(".+-") != std::string_view::npos;
}

// Only the spellings that cannot be anything else: with dashes, and with minutes if there is a time.
TypeGuess::Kind KindOfString(std::string_view text) {
  const bool plain = text.size() >= 10 && text[4] == '-' && text[7] == '-' &&
                     (text.size() == 10 || (text.size() >= 16 && text[13] == ':'));
  const std::optional<ParsedTime> time = plain ? ParseDateTime(text) : std::nullopt;
  if (!time || time->finer_than_micros) return TypeGuess::kText;
  return time->has_zone ? TypeGuess::kZonedTime : time->has_clock ? TypeGuess::kLocalTime : TypeGuess::kDate;
}

bool IsOtherDate(std::string_view text) {
  const std::optional<LocalDate> date = LocalDate::Parse(text);
  return date && !date->may_be_code && !ParseDateTime(text);
}

}  // namespace

TypeGuess::Kind TypeGuess::SeeField(std::string_view text) {
  if (const std::optional<Kind> kind = TryToNoteShortNumber(text)) return *kind;
  if (LooksLikeNumber(text)) return NoteNumber(text);
  return Note(EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false") ? kBoolean : KindOfString(text));
}

void TypeGuess::SeeString(std::string_view text) {
  if (IsJsonNumber(text)) {
    Note(text.contains('.') ? kQuotedFraction : kQuotedInteger);
    return;
  }
  const Kind kind = KindOfString(text);
  // One such date is enough to go by, and each is slow to read.
  const bool was_told = (kinds_ & kOtherDate) != 0 && !text.empty() && IsDigit(text.back());
  Note(kind == kText && !is_text() && (was_told || IsOtherDate(text)) ? kOtherDate : kind);
}

void TypeGuess::SeeNumber(std::string_view text) {
  if (!TryToNoteShortNumber(text)) NoteNumber(text);
}

std::optional<TypeGuess::Kind> TypeGuess::TryToNoteShortNumber(std::string_view text) {
  const bool survives_double = text.size() <= std::numeric_limits<double>::digits10;
  const std::optional<ShortNumber> number = survives_double ? ShortNumber::Parse(text) : std::nullopt;
  if (!number) return std::nullopt;
  if (number->digits < 0) text.remove_prefix(1);
  if (number->places > 0) text.remove_suffix(number->places + 1);
  if (text[0] != '0') whole_digits_ = std::max(whole_digits_, std::ssize(text));
  places_ = std::max(places_, number->places);
  has_point_ |= number->places > 0;
  return Note(number->places > 0 ? kDecimal : kInteger);
}

TypeGuess::Kind TypeGuess::NoteNumber(std::string_view text) {
  const std::optional<NumberText> number = NumberText::Parse(text);
  if (!number) {
    is_finite_ = false;
    return Note(kFloat);
  }
  whole_digits_ = std::max(whole_digits_, number->whole_digits());
  places_ = std::max(places_, number->places());
  fits_double_ = fits_double_ && number->SurvivesDouble();
  int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), integer);
  if (end == text.end()) return Note(error == std::errc() ? kInteger : kDecimal);
  has_point_ = true;
  if (text.contains('e') || text.contains('E')) return Note(kFloat);
  places_ = std::max<int64_t>(places_, std::ssize(text) - static_cast<int64_t>(text.find('.')) - 1);
  return Note(kDecimal);
}

void TypeGuess::Merge(const TypeGuess& other) {
  kinds_ |= other.kinds_;
  fits_double_ &= other.fits_double_;
  is_finite_ &= other.is_finite_;
  has_point_ |= other.has_point_;
  whole_digits_ = std::max(whole_digits_, other.whole_digits_);
  places_ = std::max(places_, other.places_);
}

TypePtr TypeGuess::NumberType() const {
  const int64_t room = kMaxDecimalDigits - whole_digits_ - places_;
  if (fits_double_ && ((kinds_ & kFloat) != 0 || room < 0)) return arrow::float64();
  if (!is_finite_ || room < 0) return arrow::utf8();
  const int64_t spare = has_point_ ? std::min(kSparePlaces, room / 2) : 0;
  return arrow::decimal128(kMaxDecimalDigits, static_cast<int32_t>(places_ + spare));
}

TypePtr TypeGuess::Result() const {
  const auto only = [this](unsigned kinds) { return (kinds_ & ~kinds) == 0; };
  if (kinds_ == 0) return nullptr;
  if (only(kBoolean)) return arrow::boolean();
  if (only(kInteger)) return arrow::int64();
  if (only(kInteger | kDecimal | kFloat)) return NumberType();
  if (only(kDate)) return arrow::date32();
  if (only(kDate | kLocalTime)) return TimestampNtzType();
  return only(kZonedTime) ? TimestampType() : arrow::utf8();
}

}  // namespace lakeload
