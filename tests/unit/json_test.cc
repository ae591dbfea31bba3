#include "base/json.h"

#include <gtest/gtest.h>

namespace lakeload {
namespace {

TEST(Json, GivesEveryIntegerThatFits) {
  EXPECT_EQ(Json::parse("9223372036854775807").get<int64_t>(), INT64_MAX);
  EXPECT_EQ(Json::parse("-9223372036854775808").get<int64_t>(), INT64_MIN);
  EXPECT_EQ(Json::parse("18446744073709551615").get<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Json::parse("3e3").get<int32_t>(), 3000);
}

TEST(Json, ThrowsForANumberThatAnIntegerCannotHold) {
  for (const char* text : {"9223372036854775808", "-1e19", "2e47"})
    EXPECT_THROW(Json::parse(text).get<int64_t>(), Json::exception) << text;
  EXPECT_THROW(Json::parse("4294967297").get<int32_t>(), Json::exception);
  EXPECT_THROW(Json::parse("-1").get<uint64_t>(), Json::exception);
  EXPECT_THROW(MemberOr<int64_t>(Json::parse(R"({"size": 2e47})"), "size", 0), Json::exception);
}

}  // namespace
}  // namespace lakeload
