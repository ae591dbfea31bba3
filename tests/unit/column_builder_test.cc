#include "columnar/column_builder.h"

#include <random>

#include "columnar/value_text.h"
#include "unit/arrays.h"

namespace lakeload {
namespace {

TEST(ColumnBuilder, AValueThatDoesNotFitAppendsNothing) {
  const std::pair<const char*, const char*> misfits[] = {{"tinyint", "128"},
                                                         {"bigint", "9223372036854775808"},
                                                         {"bigint", "1.5"},
                                                         {"int", "007"},
                                                         {"decimal(4,2)", "100"},
                                                         {"decimal(4,2)", "0.001"},
                                                         {"float", "1e39"},
                                                         {"boolean", "2"},
                                                         {"date", "2026-01-01T00:00:01"},
                                                         {"timestamp_ntz", "2026-01-01T00:00:00Z"},
                                                         {"timestamp", "2026-01-01T00:00:00.0000001Z"}};
  for (const auto& [type, text] : misfits) {
    ColumnBuilder builder(ParseTypeName(type));
    EXPECT_STRNE(builder.AppendText(text), nullptr) << type << " " << text;
    EXPECT_EQ(builder.Finish()->length(), 0);
  }
}

TEST(ColumnBuilder, TheShortWayForNumbersAppendsWhatTheLongWayDoes) {
  std::mt19937_64 random(testing::UnitTest::GetInstance()->random_seed());
  for (const char* type : {"bigint", "double", "decimal(38,2)", "decimal(38,20)", "decimal(6,3)", "decimal(3,3)"}) {
    int taken = 0;
    for (int round = 0; round < 20'000; ++round) {
      std::string text = std::to_string(random() >> (random() % 64));
      if (random() % 2 == 0) text += "." + std::to_string(random() >> (40 + random() % 24));
      if (random() % 2 == 0) text.insert(0, "-");
      const std::optional<ShortNumber> number = ShortNumber::Parse(text);
      ColumnBuilder builder(ParseTypeName(type));
      if (!number || !builder.TryToAppend(*number)) continue;
      ASSERT_TRUE(builder.Finish()->Equals(ColumnOf(type, {text.c_str()}))) << type << " " << text;
      ++taken;
    }
    EXPECT_GT(taken, 0) << type;
  }
}

TEST(ColumnBuilder, RowsTakenBackLeaveNoTrace) {
  ColumnBuilder lists(ListOf(arrow::utf8()));
  const auto append = [&](const char* item) {
    EXPECT_STREQ(lists.child(0).AppendText(item), nullptr);
    lists.CloseNested();
  };
  append("kept");
  lists.AppendNull();
  append("dropped");
  lists.Truncate(1);
  append("new");
  const ArrayPtr column = lists.Finish();
  ASSERT_TRUE(column->ValidateFull().ok());
  EXPECT_EQ(column->null_count(), 0);
  EXPECT_EQ(ValueText(*column, 0) + ValueText(*column, 1), R"(["kept"]["new"])");
}

}  // namespace
}  // namespace lakeload
