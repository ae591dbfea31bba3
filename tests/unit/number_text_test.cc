#include "base/number_text.h"

#include <gtest/gtest.h>

namespace lakeload {
namespace {

NumberText Number(std::string_view text) { return NumberText::Parse(text).value(); }

TEST(NumberText, SpellingsOfOneValueAreEqual) {
  for (const char* spelling : {"12.5", "12.500", "0012.5", "+1.25e1", "125E-1", ".125e2"}) {
    EXPECT_EQ(Number(spelling).Canonical(), Number("12.5").Canonical()) << spelling;
    EXPECT_EQ(Number(spelling).Scaled(2), 1250) << spelling;
  }
  EXPECT_EQ(Number("-0.0").Canonical(), Number("0").Canonical());
}

TEST(NumberText, MalformedTextIsNoNumber) {
  for (const char* text : {"", "-", ".", "1e", "1e+", "1.2.3", "1 2", "0x10", "--1", "NaN"}) {
    EXPECT_FALSE(NumberText::Parse(text)) << text;
  }
}

TEST(NumberText, OrderIsExactBeyondDoublePrecision) {
  const std::vector<std::string> rising = {
      "-1e400", "-10", "-9.9", "0", "1e-400", "0.1", "0.10000000000000000000000000000000000000001", "9", "1e400"};
  for (size_t a = 0; a < rising.size(); ++a) {
    for (size_t b = 0; b < rising.size(); ++b) EXPECT_EQ(Number(rising[a]).Compare(Number(rising[b])), a <=> b);
  }
}

TEST(NumberText, MultiplesAreFoundWithoutRounding) {
  EXPECT_TRUE(Number("19.99").IsMultipleOf(Number("0.01")));
  EXPECT_TRUE(Number("1e300").IsMultipleOf(Number("0.125")));
  EXPECT_FALSE(Number("19.991").IsMultipleOf(Number("0.01")));
  EXPECT_FALSE(Number("1e300").IsMultipleOf(Number("3")));
}

TEST(NumberText, KnowsWhatADoubleWouldLose) {
  EXPECT_TRUE(Number("0.30000000000000004").SurvivesDouble());
  EXPECT_FALSE(Number("9007199254740993").SurvivesDouble());
  EXPECT_FALSE(Number("1e999").SurvivesDouble());
}

TEST(ShortNumber, TakesOnlyPlainJsonNumbers) {
  const std::optional<ShortNumber> number = ShortNumber::Parse("-120.05");
  ASSERT_TRUE(number);
  EXPECT_EQ(std::pair(number->digits, number->places), std::pair(int64_t{-12005}, 2));
  for (const char* text :
       {"", "-", "01", "1.", ".5", "1.2.3", "1e3", "+1", "1 ", "-0", "-0.0", "1234567890123456789"}) {
    EXPECT_FALSE(ShortNumber::Parse(text)) << text;
  }
}

TEST(ParseDigits, ReadsEveryLengthAndRefusesAnyOtherByteAtAnyPlace) {
  const std::string digits = "9876543210123456789";
  for (size_t length = 1; length <= digits.size(); ++length) {
    EXPECT_EQ(ParseDigits(digits.substr(0, length)), std::stoull(digits.substr(0, length)));
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = digits;
      text[length - 1] = static_cast<char>(byte);
      EXPECT_EQ(ParseDigits(text).has_value(), byte >= '0' && byte <= '9') << text;
    }
  }
  EXPECT_EQ(ParseDigits(""), std::nullopt);
  EXPECT_EQ(ParseDigits(digits + "0"), std::nullopt);
}

TEST(NumberText, ANumberPrintsAsPythonsDecimalDoes) {
  for (const auto& [number, printed] :
       {std::pair("1.50", "1.50"), std::pair("1e3", "1E+3"), std::pair("-12.5e-1", "-1.25"),
        std::pair("0.000001", "0.000001"), std::pair("0.00000012", "1.2E-7"), std::pair("0.0", "0.0"),
        std::pair("120", "120"), std::pair("NaN", "NaN"), std::pair("-Infinity", "-Infinity")}) {
    EXPECT_EQ(PythonDecimalText(number), printed);
  }
}

}  // namespace
}  // namespace lakeload
