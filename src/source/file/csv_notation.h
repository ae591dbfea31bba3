#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/options.h"

namespace lakeload {

// How a CSV column writes its numbers and dates. What is unset is not known.
struct Notation {
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  bool has_century = false;  // The user has said that these are dates, so a year of two digits may be read.

  // A value in the spelling that columns read.
  struct Respelled {
    std::string text;   // Empty if it is not a value in this notation.
    std::string doubt;  // Set if the meaning hangs on what is not known. It follows the value in a sentence.
    bool has_two_meanings = false;  // Another decimal mark, or another order of day and month, gives another value.
    bool may_be_code = false;
    bool has_short_year = false;
    bool may_start_with_day = false;  // As "03-Feb-26" may, when it is read with the year first.
  };
  // In doubt, `text` is one of the meanings.
  Respelled Number(std::string_view text) const;
  Respelled Date(std::string_view text) const;
};

}  // namespace lakeload
