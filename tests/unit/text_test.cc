#include "base/text.h"

#include <gtest/gtest.h>

#include "base/ids.h"
#include "base/json.h"
#include "json/parser.h"

namespace lakeload {
namespace {

TEST(JsonString, EveryCharacterReadsBackInAnotherParser) {
  std::string text = "é€😀";
  for (int c = 0; c < 128; ++c) text += static_cast<char>(c);
  std::string quoted;
  AppendJsonString(text, quoted);
  EXPECT_EQ(Json::parse(quoted), text);
}

TEST(JsonText, IsLaidOutAsPythonDoesWithEveryDigitKept) {
  const JsonDocument document(R"({"a":[1.10,{},[],null,"é😀\u007f\n"],"":{"b":true}})");
  EXPECT_EQ(JsonText(document.root()), R"({"a": [1.10, {}, [], null, "\u00e9\ud83d\ude00\u007f\n"], "": {"b": true}})");
}

TEST(PercentEncoding, IsUndoneByDecoding) {
  EXPECT_EQ(PercentEncode("a b/ü=+%", "/"), "a%20b/%C3%BC%3D%2B%25");
  EXPECT_EQ(PercentDecode("a%20b/%C3%BC%3D+%25"), "a b/ü=+%");
  EXPECT_EQ(PercentDecode("100% %zz %4"), "100% %zz %4");
}

// Ledgers store it.
TEST(Digest, IsXxh3HoweverTheBytesAreCut) {
  EXPECT_EQ(DigestOf(""), "99aa06d3014798d86001c324468d497f");
  Digester digester;
  digester.Add("lake");
  digester.Add("load");
  EXPECT_EQ(digester.Hex(), DigestOf("lakeload"));
}

}  // namespace
}  // namespace lakeload
