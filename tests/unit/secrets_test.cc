#include "base/secrets.h"

#include <gtest/gtest.h>

namespace lakeload {
namespace {

TEST(SecretsTest, ASecretThatHoldsAnotherIsMaskedWhole) {
  RegisterSecret("tulip-7");
  RegisterSecret("tulip-7-and-its-tail");
  EXPECT_EQ(Redact("tulip-7-and-its-tail, then tulip-7"), "***, then ***");
}

}  // namespace
}  // namespace lakeload
