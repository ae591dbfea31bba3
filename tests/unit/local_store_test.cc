#include "store/local_store.h"

#include <gtest/gtest.h>

#include "base/ids.h"
#include "base/threads.h"

namespace lakeload {
namespace {

class LocalStoreTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  std::filesystem::path root = std::filesystem::path(testing::TempDir()) / NewUuid();
  std::shared_ptr<Store> store = OpenLocalStore(root);
};

TEST_F(LocalStoreTest, OfRacingClaimsExactlyOneWinsAndNoDraftIsLeft) {
  std::atomic<int> winners = 0;
  std::atomic<size_t> winner = 0;
  ParallelFor(8, 8, [&](size_t caller) {
    if (!Claim(*store, "log/1.json", std::to_string(caller))) return;
    ++winners;
    winner = caller;
  });
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(store->Get("log/1.json"), std::to_string(winner));
  EXPECT_EQ(store->List("log"), Names{"1.json"});
}

TEST_F(LocalStoreTest, LookingForWhatIsAbsentCreatesNothing) {
  EXPECT_FALSE(store->Get("a/b"));
  EXPECT_FALSE(store->Open("a/b"));
  EXPECT_TRUE(store->List("a").empty());
  store->Delete("a/b");
  EXPECT_FALSE(std::filesystem::exists(root));
}

}  // namespace
}  // namespace lakeload
