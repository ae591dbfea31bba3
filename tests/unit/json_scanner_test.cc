#include <random>

#include <gtest/gtest.h>

#include "json/record_decoder.h"
#include "json/scanner.h"
#include "json/transcriber.h"
#include "json/validate.h"

namespace lakeload {
namespace {

const Names kSampleValues = {"0",
                             "-0",
                             "12",
                             "-1.50",
                             "1e-7",
                             "0.25",
                             std::string(18, '9'),
                             std::string(40, '7'),
                             "true",
                             "false",
                             "null",
                             R"("")",
                             R"("é")",
                             R"("\\")",
                             R"("12")",
                             R"("2026-01-31")",
                             R"("a\"b\n\ud83d\ude00")",
                             '"' + std::string(50, 'x') + '"',
                             "[]",
                             "{ }",
                             R"([1, [2.5,null], "\t"])",
                             R"({"k\u00e9": {"x":-3}})"};

std::string DamagedCopy(std::string line, std::mt19937& random) {
  const std::string_view noise = "\"\\{}[],: 0-./eun\t\xC3";
  return line.replace(random() % line.size(), random() % 3, random() % 2, noise[random() % noise.size()]);
}

// Both give nothing for a line that they do not accept.
std::optional<std::string> TextByScanner(const std::string& line) {
  const simdjson::padded_string padded(line);
  JsonScanner scanner;
  JsonTokens tokens;
  const bool accepts =
      line.starts_with('{') && scanner.Start(padded) && scanner.TakeValue({}, tokens) && scanner.done();
  return accepts ? std::optional(JsonText(tokens.front())) : std::nullopt;
}

std::optional<std::string> TextByParser(const std::string& line) {
  try {
    return JsonText(JsonDocument(line).root());
  } catch (const BadValue&) {
    return std::nullopt;
  }
}

TEST(JsonScanner, GivesWhatTheParserGivesForEveryKindOfValue) {
  for (const std::string& first : kSampleValues) {
    for (const std::string& second : kSampleValues) {
      const std::string line = std::format(R"({{"a": {},"b":{} , "\n":{}}})", first, second, first);
      ASSERT_TRUE(TextByScanner(line)) << line;
      EXPECT_EQ(TextByScanner(line), TextByParser(line)) << line;
    }
  }
}

TEST(JsonScanner, NeverAcceptsADamagedLineThatTheParserReadsOtherwise) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  int accepted = 0;
  for (int round = 0; round < 100'000; ++round) {
    const auto any = [&] { return kSampleValues[random() % kSampleValues.size()]; };
    const std::string line = DamagedCopy(std::format(R"({{"a":{},"b":{}}})", any(), any()), random);
    const std::optional<std::string> scanned = TextByScanner(line);
    accepted += scanned ? 1 : 0;
    EXPECT_TRUE(!scanned || scanned == TextByParser(line)) << line;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(JsonScanner, NeverPassesOverAValueThatTheParserRefuses) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  int passed = 0;
  for (int round = 0; round < 100'000; ++round) {
    const std::string value = DamagedCopy(kSampleValues[random() % kSampleValues.size()], random);
    const std::string line = std::format(R"({{"a":{}}})", value);
    const simdjson::padded_string padded(line);
    JsonScanner scanner;
    if (!scanner.Start(padded) || !scanner.Take(R"({"a":)") || !scanner.PassPlainScalar()) continue;
    if (!scanner.Take('}') || !scanner.done()) continue;
    ++passed;
    EXPECT_TRUE(TextByParser(line)) << line;
  }
  EXPECT_GT(passed, 1000);
}

TEST(JsonScanner, ReadsEveryShortNumberAsTheSlowWayDoes) {
  constexpr std::string_view kCharacters = "-./019";
  const auto described = [](std::optional<ShortNumber> number) {
    return number ? std::optional(std::pair(number->digits, number->places)) : std::nullopt;
  };
  for (int length = 0, count = 1; length <= 8; ++length, count *= std::ssize(kCharacters)) {
    for (size_t choice = 0; std::cmp_less(choice, count); ++choice) {
      std::string text = "777777777";
      for (size_t at = 0, rest = choice; std::cmp_less(at, length); ++at, rest /= kCharacters.size())
        text[at] = kCharacters[rest % kCharacters.size()];
      ASSERT_EQ(described(blocks::ShortNumberAt(text.data(), length)),
                described(ShortNumber::Parse(text.substr(0, length))))
          << text.substr(0, length);
    }
  }
}

// Nothing if the line is refused.
std::optional<std::string> TextByTranscriber(const std::string& line, const SchemaNode* schema, bool quotes_fractions) {
  const simdjson::padded_string padded(line);
  JsonScanner scanner;
  if (!line.starts_with('{') || !scanner.Start(padded)) return std::nullopt;
  Transcriber transcriber(quotes_fractions);
  const std::string_view text = transcriber.Take(scanner, schema);
  EXPECT_TRUE(!text.empty() || scanner.rest() == line) << line;
  return !text.empty() && scanner.done() ? std::optional<std::string>(text) : std::nullopt;
}

TEST(Transcriber, WritesEveryEscapeAndCharacterAsTheParserDoes) {
  Names strings = {R"(\ud83d\ude00)", R"(\ud83d)", R"(\u00)", "é", "\xC3"};
  for (int code = 0; code <= 0xFFFF; code += code < 0x200 ? 1 : 97)
    strings.insert(strings.end(), {std::format(R"(\u{:04x})", code), std::format(R"(\u{:04X})", code)});
  for (int code = 1; code < 0x80; ++code)
    strings.insert(strings.end(), {std::string(1, static_cast<char>(code)), {'\\', static_cast<char>(code)}});
  for (const std::string& string : strings) {
    for (const size_t before : {0, 11, 15, 16}) {
      const std::string line = std::format(R"({{"{0}{1}":["{0}{1}z"]}})", std::string(before, 'a'), string);
      EXPECT_EQ(TextByTranscriber(line, nullptr, /*quotes_fractions=*/false), TextByParser(line)) << line;
    }
  }
}

TEST(Transcriber, AcceptsJustWhatSatisfiesTheSchema) {
  const Names rules = {"true",
                       "false",
                       R"({"type": ["string", "null"]})",
                       R"({"type": "integer"})",
                       R"({"maxLength": 2, "maximum": 5})",
                       R"({"type": "array", "items": {"type": ["number", "array"]}})",
                       R"({"items": {"type": ["number", "array", "string"]}})",
                       R"({"minItems": 1})",
                       R"({"required": ["k\u00e9"]})",
                       R"({"properties": {"k\u00e9": {"additionalProperties": {"type": "string"}}}})",
                       R"({"anyOf": [{"type": "array"}, {"const": 12}]})"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  const auto any = [&](const Names& choices) { return choices[random() % choices.size()]; };
  int accepted = 0;
  for (int round = 0; round < 30'000; ++round) {
    const JsonDocument document(
        std::format(R"({{"properties": {{"a": {}}}, "additionalProperties": {}}})", any(rules), any(rules)));
    const CompiledSchema schema(document.root(), "test");
    const std::string whole = std::format(R"({{"a":{} ,"b": {}}})", any(kSampleValues), any(kSampleValues));
    const std::string line = round % 3 == 0 ? DamagedCopy(whole, random) : whole;
    const bool quotes_fractions = round % 2 == 0;
    std::optional<std::string> expected;
    if (TextByScanner(line) && Satisfies(JsonDocument(line).root(), schema.root()))
      AppendJsonText(JsonDocument(line).root(), expected.emplace(), quotes_fractions);
    accepted += expected ? 1 : 0;
    ASSERT_EQ(TextByTranscriber(line, &schema.root(), quotes_fractions), expected) << line << JsonText(document.root());
  }
  EXPECT_GT(accepted, 1000);
}

TEST(JsonScanner, FillsColumnsAsTheParserDoesOrLeavesThemEmpty) {
  const arrow::FieldVector fields = {arrow::field("s", arrow::utf8()),    arrow::field("i", arrow::int32()),
                                     arrow::field("f", arrow::float64()), arrow::field("d", arrow::decimal128(6, 2)),
                                     arrow::field("b", arrow::boolean()), arrow::field("t", arrow::date32())};
  std::vector<RecordShape::Property> properties;
  properties.reserve(fields.size());
  for (const FieldPtr& field : fields) properties.push_back({.name = field->name()});
  const RecordShape shape(properties,
                          {.schema = arrow::schema(fields), .roles = std::vector<Layout::Role>(fields.size())});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  int accepted = 0;
  for (int round = 0; round < 50'000; ++round) {
    const auto member = [&] {
      return std::format(R"("{}":{})", "sifdbtx"[random() % 7], kSampleValues[random() % kSampleValues.size()]);
    };
    const std::string whole = std::format("{{{},{}}}", member(), member());
    const simdjson::padded_string line(round % 2 == 0 ? whole : DamagedCopy(whole, random));
    RecordDecoder scanned(shape);
    JsonScanner scanner;
    if (!scanner.Start(line) || !scanned.TryToScan(scanner) || !scanner.done()) {
      scanned.TakeBack();
      scanned.Add(JsonDocument(R"({"i": 7})").root(), nullptr);
      EXPECT_EQ(scanned.Finish(1)->column(0)->null_count(), 1) << line;
      continue;
    }
    ++accepted;
    scanned.Keep();
    RecordDecoder parsed(shape);
    ASSERT_NO_THROW(parsed.Add(JsonDocument(line).root(), nullptr)) << line;
    EXPECT_TRUE(scanned.Finish(1)->Equals(*parsed.Finish(1))) << line;
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace lakeload
