#pragma once

#include <mutex>
#include <set>
#include <string>

#include "delta/commit.h"
#include "delta/log.h"

namespace lakeload::delta {

// The files that are made for one commit. When this goes, so do those that no commit can name.
class Drafts {
 public:
  explicit Drafts(const Log& log) : log_(log) {}
  Drafts(const Drafts&) = delete;
  ~Drafts();

  // Notes a file that is about to be made, by its path from the table's folder, and returns that. Safe from any thread.
  std::string Add(std::string path);

  // As delta::Commit. The files that the transaction names stay, unless it is known not to have landed.
  std::optional<int64_t> Commit(int64_t base_version, const Transaction& transaction);

 private:
  const Log& log_;
  std::mutex mutex_;
  Names paths_;
  std::set<std::string> kept_;
};

}  // namespace lakeload::delta
