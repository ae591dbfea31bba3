#include "source/postgres/copy_decoder.h"

#include <gtest/gtest.h>

namespace lakeload::postgres {
namespace {

using namespace std::string_view_literals;

// One row: 12345.678 and {7,NULL}.
constexpr std::string_view kCopy =
    "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"
    "\0\2"
    "\0\0\0\16\0\3\0\1\0\0\0\3\0\1\x09\x29\x1a\x7c"
    "\0\0\0\40\0\0\0\1\0\0\0\1\0\0\0\27\0\0\0\2\0\0\0\1\0\0\0\4\0\0\0\7\377\377\377\377"
    "\377\377"sv;

// Null if it is refused.
BatchPtr DecodeCopy(std::string_view bytes, const TypePtr& decimal = arrow::decimal128(8, 3)) {
  const capture::Relation relation{.columns = {{"amount", decimal}, {"counts", ListOf(arrow::int32())}}};
  const std::vector<Wire> wires = {Wire::kNumeric, Wire::kBits32};
  CopyDecoder decoder(relation, wires);
  try {
    decoder.Add(bytes);
    decoder.End();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kBadInput);
    return nullptr;
  }
  return decoder.TakeBatch();
}

TEST(CopyDecoder, ReadsARow) {
  const BatchPtr rows = DecodeCopy(kCopy);
  ASSERT_TRUE(rows);
  EXPECT_EQ(Unwrap(rows->column(0)->GetScalar(0))->ToString(), "12345.678");
  EXPECT_EQ(Unwrap(rows->column(1)->GetScalar(0))->ToString(), "list<element: int32>[7, null]");
}

TEST(CopyDecoder, RefusesDigitsThatTheTypeDoesNotDeclare) {
  EXPECT_FALSE(DecodeCopy(kCopy, arrow::decimal128(7, 3)));
  EXPECT_FALSE(DecodeCopy(kCopy, arrow::decimal128(8, 2)));
}

TEST(CopyDecoder, RefusesDataThatEndsEarlyOrLate) {
  for (size_t length = 0; length < kCopy.size(); ++length) EXPECT_FALSE(DecodeCopy(kCopy.substr(0, length))) << length;
  EXPECT_FALSE(DecodeCopy(std::string(kCopy) + "\377\377"));
}

TEST(CopyDecoder, AnyWrongByteIsRefusedOrLeavesValidColumns) {
  for (size_t at = 0; at < kCopy.size(); ++at) {
    for (const char wrong : "\0\1\2\47\100\177\200\377"sv) {
      std::string bytes(kCopy);
      bytes[at] = wrong;
      const BatchPtr rows = DecodeCopy(bytes);
      EXPECT_TRUE(!rows || rows->ValidateFull().ok()) << at;
    }
  }
}

}  // namespace
}  // namespace lakeload::postgres
