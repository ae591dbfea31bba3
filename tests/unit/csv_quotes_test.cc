#include "source/file/csv_quotes.h"

#include <random>

#include <gtest/gtest.h>

#include "base/error.h"

namespace lakeload {
namespace {

// What a byte at a time makes of CSV.
struct PlainReading {
  std::set<size_t> row_ends;
  bool is_in_doubt = false;
};

PlainReading ReadPlainly(std::string_view text) {
  enum class At : uint8_t { kStart, kBare, kQuoted, kClosed };
  PlainReading reading;
  At state = At::kStart;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (state == At::kQuoted) {
      if (c == '"') state = At::kClosed;
    } else if (c == '"' && state != At::kBare) {
      state = At::kQuoted;
    } else if (c == ';' || c == '\n') {
      state = At::kStart;
      if (c == '\n') reading.row_ends.insert(at + 1);
    } else {
      reading.is_in_doubt |= state == At::kClosed;
      state = At::kBare;
    }
  }
  reading.is_in_doubt |= state == At::kQuoted;
  return reading;
}

TEST(CsvQuotes, AgreeWithAPlainReadingWhereverTheyFall) {
  const Names fields = {"", "12", "plain text", R"("")", R"("a;b")", "\"two\nlines\"", R"("say ""hi""")", R"("""")"};
  const Names oddities = {"\"", "5\" pipe", "\"a\"b"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  int refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = "head\n";
    for (size_t count = random() % 60; count > 0; --count) {
      const Names& among = random() % 100 == 0 ? oddities : fields;
      text += among[random() % among.size()] + (random() % 4 == 0 ? "\n" : ";");
    }
    text.resize(std::max<size_t>(5, text.size() - random() % 5));
    const PlainReading expected = ReadPlainly(text);
    EXPECT_EQ(WholeCsvRows(text, ';'), *expected.row_ends.rbegin()) << text;
    try {
      CheckCsvQuotes({.text = text}, ';', "file");
      EXPECT_FALSE(expected.is_in_doubt) << text;
    } catch (const Error&) {
      ++refused;
      EXPECT_TRUE(expected.is_in_doubt) << text;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace lakeload
