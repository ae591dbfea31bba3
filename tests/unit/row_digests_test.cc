#include "source/capture/row_digests.h"

#include <random>

#include <gtest/gtest.h>

#include "columnar/arrays.h"
#include "source/capture/known_prints.h"

namespace lakeload::capture {
namespace {

uint64_t DigestOfTexts(const std::vector<std::pair<std::string, const char*>>& cells) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const auto& [name, text] : cells) {
    fields.push_back(arrow::field(name, arrow::utf8()));
    columns.push_back(Repeated(text != nullptr ? arrow::StringScalar(text) : arrow::StringScalar(), 1));
  }
  const BatchPtr digests = DigestsOf(*arrow::RecordBatch::Make(arrow::schema(fields), 1, columns), {});
  return *digests->columns().back()->data()->GetValues<uint64_t>(1);
}

TEST(RowDigests, TheOrderOfColumnsAndAddedNullsMakeNoDifference) {
  EXPECT_EQ(DigestOfTexts({{"a", "1"}, {"b", "2"}}), DigestOfTexts({{"b", "2"}, {"c", nullptr}, {"a", "1"}}));
}

TEST(RowDigests, ValuesThatMoveBetweenColumnsDo) {
  EXPECT_NE(DigestOfTexts({{"a", "x1"}, {"b", "2"}}), DigestOfTexts({{"a", "x"}, {"b", "12"}}));
  EXPECT_NE(DigestOfTexts({{"a", "1"}, {"b", nullptr}}), DigestOfTexts({{"a", nullptr}, {"b", "1"}}));
  EXPECT_NE(DigestOfTexts({{"a", ""}}), DigestOfTexts({{"a", nullptr}}));
}

TEST(KnownPrints, EachCopyOfACoveredPrintIsTakenOnce) {
  for (const int64_t memory_bytes : {0, 20'000, 1'000'000}) {
    std::mt19937_64 random(memory_bytes);
    std::vector<uint64_t> added = {0, UINT64_MAX};
    while (added.size() < 5000) added.push_back(random());
    KnownPrints prints(2 * std::ssize(added), memory_bytes);
    for (int copy = 0; copy < 2; ++copy) {
      for (const uint64_t print : added) prints.Add(print);
    }
    prints.Arrange();
    std::erase_if(added, [&](uint64_t print) { return !prints.Covers(print); });
    EXPECT_NEAR(static_cast<double>(added.size()), static_cast<double>(std::min<int64_t>(memory_bytes / 20, 5000)),
                150);
    for (const uint64_t print : added) {
      EXPECT_FALSE(prints.Covers(print ^ 1U) && prints.Take(print ^ 1U));
      EXPECT_EQ((std::vector{prints.Take(print), prints.Take(print), prints.Take(print)}),
                (std::vector{true, true, false}));
    }
  }
}

}  // namespace
}  // namespace lakeload::capture
