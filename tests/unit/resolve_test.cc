#include "destination/lake/resolve.h"

#include <gtest/gtest.h>

namespace lakeload {
namespace {

using enum Resolution::Action;

Contender StagedRow(uint32_t row, std::string_view position) { return {false, {0, row}, position}; }
Contender StoredRow(uint32_t row, std::string_view position) { return {true, {0, row}, position}; }
Resolution::Action ActionFor(const std::vector<Contender>& rows) { return ResolveUpsert(rows).action; }

TEST(ResolveUpsert, ThePositionDecides) {
  EXPECT_EQ(ActionFor({StagedRow(0, "1")}), kInsert);
  EXPECT_EQ(ActionFor({StagedRow(0, "1"), StoredRow(0, "2")}), kNone);
  EXPECT_EQ(ActionFor({StagedRow(0, "2"), StoredRow(0, "2")}), kUpdateIfDifferent);
  EXPECT_EQ(ActionFor({StagedRow(0, "3"), StoredRow(0, "2")}), kUpdate);
  EXPECT_EQ(ActionFor({StoredRow(0, "2")}), kNone);
}

TEST(ResolveUpsert, ATieWithADoubledKeyStillReplacesIt) {
  EXPECT_EQ(ActionFor({StagedRow(0, "2"), StoredRow(0, "2"), StoredRow(1, "2")}), kUpdate);
}

TEST(ResolveUpsert, OfEqualPositionsTheLaterArrivalWinsInAnyOrder) {
  std::vector<Contender> rows = {StagedRow(0, "2"), StagedRow(1, "2"), StagedRow(2, "1")};
  do {
    EXPECT_EQ(ResolveUpsert(rows).change->ref.row, 1U);
  } while (std::ranges::next_permutation(rows, {}, &Contender::ref).found);
}

}  // namespace
}  // namespace lakeload
