#include "load/ledger_index.h"

#include <gtest/gtest.h>

namespace lakeload {
namespace {

std::string LoadKey(int number) { return LedgerIndex::KeyOf("id", std::to_string(number)); }

TEST(LedgerIndex, FindsTheLastManifestOfEachFactAfterBeingStored) {
  LedgerIndex index;
  for (int load = 1; load <= 200; ++load) index.Extend({{LoadKey(load % 50), load}}, load);
  const LedgerIndex stored = LedgerIndex::Parse(index.Format()).value();
  EXPECT_EQ(stored.through(), 200);
  for (int load = 151; load <= 200; ++load) EXPECT_EQ(stored.Find(LoadKey(load % 50)), load);
  EXPECT_EQ(stored.Find(LoadKey(50)), 0);
}

TEST(LedgerIndex, AnyChangedOrMissingByteIsNoticed) {
  LedgerIndex index;
  index.Extend({{LoadKey(1), 1}, {LoadKey(2), 2}}, 2);
  const std::string text = index.Format();
  for (size_t at = 0; at < text.size(); ++at) {
    std::string damaged = text;
    damaged[at] ^= 1;
    EXPECT_FALSE(LedgerIndex::Parse(damaged)) << at;
    EXPECT_FALSE(LedgerIndex::Parse(text.substr(0, at))) << at;
  }
}

}  // namespace
}  // namespace lakeload
