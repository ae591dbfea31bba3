#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/posix_file.h"
#include "load/tracked_table.h"
#include "model/changes.h"
#include "model/destination.h"

// A load's rejected rows wait in a file beside the ledger, which is whole before the load is sealed, and goes only once
// they are in the rejects table.
namespace lakeload {

TableName RejectsTableOf(const TableName& table);

// Those of a load that is not sealed yet. They are kept on disk.
class RejectedRows {
 public:
  void Add(const BadRow& row);

  int64_t count() const { return count_; }
  const std::string& first_reason() const { return first_reason_; }

  // Does nothing if there are none.
  void StoreFor(const LedgerPlace& place, const Manifest& load) const;

 private:
  std::unique_ptr<PosixFile> spool_;
  int64_t count_ = 0;
  std::string first_reason_;
};

// Moves the rejected rows of a load that has landed into the rejects table, after any that earlier loads have left
// waiting. Harmless to repeat, even side by side. Throws if it cannot, and they then go on waiting.
void DeliverRejects(Destination& destination, TrackedTable& table, const Manifest& load);

}  // namespace lakeload
