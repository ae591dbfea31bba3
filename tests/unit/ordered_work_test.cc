#include "base/ordered_work.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace lakeload {
namespace {

using IntWork = OrderedWork<int>;

TEST(OrderedWork, ResultsKeepTheirOrderAndTheProducerStaysWithinTheWindow) {
  std::atomic<int> made = 0;
  IntWork work(4, [&]() -> IntWork::Task {
    if (made == 500) return nullptr;
    return [number = made++] {
      std::this_thread::sleep_for(std::chrono::microseconds(number % 3 * 50));
      return number;
    };
  });
  for (int expected = 0; expected < 500; ++expected) {
    ASSERT_EQ(work.Next(), expected);
    ASSERT_LE(made, expected + 5);
  }
  EXPECT_FALSE(work.Next());
}

TEST(OrderedWork, AFailureComesAfterTheResultsBeforeIt) {
  int made = 0;
  IntWork work(4, [&]() -> IntWork::Task {
    if (made == 1) Fail(ErrorKind::kBadInput, "cut off");
    return [number = made++] { return number; };
  });
  EXPECT_EQ(work.Next(), 0);
  EXPECT_THROW(work.Next(), Error);
}

TEST(ParallelFor, AFailureOnAnyThreadReachesTheCaller) {
  const auto body = [](size_t index) {
    if (index == 77) Fail(ErrorKind::kStorage, "full");
  };
  EXPECT_THROW(ParallelFor(100, 4, body), Error);
}

}  // namespace
}  // namespace lakeload
