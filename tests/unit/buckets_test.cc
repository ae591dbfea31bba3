#include "columnar/buckets.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace lakeload {
namespace {

TEST(Buckets, RecordsComeBackInOrderWhetherOrNotTheySpill) {
  for (const int64_t memory_bytes : {0, 100'000, 100'000'000}) {
    Buckets buckets(3, memory_bytes);
    BucketWriter writer(buckets);
    Names expected(3);
    for (size_t number = 0; number < 100'000; ++number) {
      const std::string record = std::to_string(number) + ";";
      writer.Add(number % 3, record);
      expected[number % 3] += record;
    }
    writer.Flush();
    for (size_t bucket = 0; bucket < 3; ++bucket) {
      EXPECT_TRUE(Join(buckets.Take(bucket), "") == expected[bucket]) << memory_bytes;
      EXPECT_TRUE(buckets.Take(bucket).empty());
    }
  }
}

}  // namespace
}  // namespace lakeload
