#pragma once

#include <vector>

#include "source/capture/database.h"
#include "source/postgres/connection.h"
#include "source/postgres/types.h"

namespace lakeload::postgres {

struct CopyPlan {
  std::vector<Wire> wires;
  size_t parts = 1;
  // The SELECT of a part. Called from several threads.
  std::function<std::string(size_t part)> select;
};

// Deals the parts out to the connections, each read by a thread of its own, and passes on a batch of each in turn. So
// the order of rows does not depend on timing. If it throws, the connections have been cut.
void ReadCopies(const std::vector<Connection*>& connections, const capture::Relation& relation, const CopyPlan& plan,
                const capture::TakeBatch& take);

}  // namespace lakeload::postgres
