#include <gtest/gtest.h>

#include "base/ids.h"
#include "base/threads.h"
#include "store/local_store.h"

namespace lakeload {
namespace {

TEST(LocalStoreRaceTest, AnObjectThatIsDeletedWhileItIsLookedForIsWholeOrAbsent) {
  const std::filesystem::path root = std::filesystem::path(testing::TempDir()) / NewUuid();
  const std::shared_ptr<Store> store = OpenLocalStore(root);
  for (int round = 0; round < 100; ++round) {
    const std::string path = std::to_string(round);
    store->Put(path, "text");
    std::future<void> deleting = RunInBackground([&] { store->Delete(path); });
    while (store->Open(path)) EXPECT_EQ(store->Get(path).value_or("text"), "text");
    deleting.get();
  }
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace lakeload
