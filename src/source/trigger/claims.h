#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/capture/bookmark.h"
#include "source/trigger/change_table.h"

// How a subscriber, which is one table of one destination, keeps its changes from being purged. A reading stakes a
// claim before it looks, and settles it once its load is done. A bookmark holds good while its claim is there.
namespace lakeload::trigger {

// The detail of a bookmark.
struct Place {
  capture::SourceName table;
  std::string claim;
  std::string mark;
  ColumnSignatures columns;
  Partitions partitions;

  Json ToJson() const;
  static Place Of(const capture::Bookmark& bookmark);
};

struct Claim {
  std::string id;
  std::string subscriber;
  uint64_t reading = 0;
  std::optional<std::string> mark;  // Until it has one, nothing is purged.
};

// The claims on one change table, as they were when this was made.
class Claims {
 public:
  explicit Claims(ChangeTable& changes);

  const std::vector<Claim>& all() const { return all_; }
  // Null if it is gone.
  const Claim* Find(const std::string& id) const;
  // Each once.
  Names Subscribers() const;

  void Stake(const Claim& claim) const;
  // Gives a claim its mark, and withdraws those that it outdates. False if that had been done.
  bool Settle(const std::string& id, const std::string& mark) const;
  std::string Withdrawal(const Names& ids) const;

 private:
  ChangeTable& changes_;
  std::vector<Claim> all_;
};

}  // namespace lakeload::trigger
