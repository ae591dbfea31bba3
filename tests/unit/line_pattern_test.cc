#include "json/line_pattern.h"

#include <random>

#include <gtest/gtest.h>

namespace lakeload {
namespace {

constexpr std::string_view kModel = R"({"a": 1,"a long name that spans blocks":{"b":"x","c":{}},"\u00e9":null})";

// Empty if the pattern leaves the line to the parser.
std::string Matched(LinePattern& pattern, const std::string& line) {
  const simdjson::padded_string padded(line);
  return pattern.Match(padded) ? JsonText(pattern.root()) : "";
}

std::string Parsed(const std::string& line) {
  try {
    return JsonText(JsonDocument(line).root());
  } catch (const BadValue&) {
    return "";
  }
}

std::string LineWith(std::string_view a, std::string_view b, std::string_view c) {
  return std::format(R"({{"a": {},"a long name that spans blocks":{{"b":{},"c":{{}}}},"\u00e9":{}}})", a, b, c);
}

TEST(LinePattern, GivesWhatTheParserGivesForEveryKindOfScalar) {
  const std::unique_ptr<LinePattern> pattern = LinePattern::Of(kModel);
  const Names scalars = {
      "0",     "-0",   "12",    "-1.50",  "1e-7",    std::string(40, '7'),      "true",
      "false", "null", R"("")", R"("é")", R"("\\")", R"("a\"b\n\ud83d\ude00")", '"' + std::string(50, 'x') + '"'};
  for (const std::string& first : scalars) {
    for (const std::string& second : scalars) {
      const std::string line = LineWith(first, second, first);
      EXPECT_EQ(Matched(*pattern, line), JsonText(JsonDocument(line).root())) << line;
    }
  }
}

TEST(LinePattern, NeverAcceptsADamagedLineThatTheParserReadsOtherwise) {
  const std::unique_ptr<LinePattern> pattern = LinePattern::Of(kModel);
  const std::string_view noise = "\"\\{}[],: 0-.eun\t\xC3";
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  int accepted = 0;
  for (int round = 0; round < 100'000; ++round) {
    std::string line = LineWith("-10.5", R"("a\u00e9\"b")", round % 2 == 0 ? "true" : "100");
    const size_t at = random() % line.size();
    line.replace(at, round % 50 == 0 ? line.size() : random() % 3, random() % 2, noise[random() % noise.size()]);
    const std::string matched = Matched(*pattern, line);
    accepted += matched.empty() ? 0 : 1;
    EXPECT_TRUE(matched.empty() || matched == Parsed(line)) << line;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(LinePattern, DeferredStringsKeepTheirEscapesUntilAsked) {
  const std::unique_ptr<LinePattern> pattern = LinePattern::Of(kModel);
  const JsonToken& inner = *pattern->root().Find("a long name that spans blocks");
  pattern->Defer(inner);
  const simdjson::padded_string line(LineWith(R"("\n")", R"("\t")", "1"));
  ASSERT_TRUE(pattern->Match(line));
  EXPECT_EQ(pattern->root().Find("a")->text, "\n");
  EXPECT_EQ(inner.Find("b")->text, "\\t");
  pattern->UnescapeAll();
  EXPECT_EQ(inner.Find("b")->text, "\t");
}

TEST(LinePattern, IsNotMadeOfALineWithAnArray) { EXPECT_EQ(LinePattern::Of(R"({"a":[1]})"), nullptr); }

}  // namespace
}  // namespace lakeload
