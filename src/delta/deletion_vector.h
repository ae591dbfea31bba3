#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "delta/drafts.h"
#include "delta/log.h"

namespace lakeload::delta {

// Places in a Parquet file, ascending.
using DeletedRows = std::vector<uint64_t>;

// Ours are kept here, since the full vacuum of delta-rs deletes live ones from any folder that is not hidden.
inline constexpr const char* kDeletionVectorFolder = "_dv";

// The file that a descriptor names, from the table's folder. Nothing when the vector is in the log, or lies elsewhere.
std::optional<std::string> DeletionVectorPath(const Log& log, const Json& descriptor);

// Empty for a file that has no vector. `rows` is the number of all its rows.
DeletedRows ReadDeletionVector(const Log& log, const AddFile& file, int64_t rows);

// Gathers deletion vectors into one new file.
class DeletionVectorFile {
 public:
  DeletionVectorFile();

  // Returns the vector's descriptor. Safe from any thread.
  Json Add(const DeletedRows& rows);
  // The descriptors hold once this returns. Writes nothing if there are none.
  void Write(const Log& log, Drafts& drafts) const;

 private:
  std::string name_;
  std::mutex mutex_;
  std::string bytes_;
};

}  // namespace lakeload::delta
