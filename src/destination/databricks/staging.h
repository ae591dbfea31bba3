#pragma once

#include <memory>
#include <string>

#include "destination/databricks/catalog.h"
#include "model/destination.h"

namespace lakeload::databricks {

// The table property that names a table's home: the folder, in a volume or a bucket, of its ledger and staged files.
inline constexpr const char* kHomeProperty = "lakeload.home";

// Where the options put the homes of one schema's tables.
struct StagingPlace {
  std::string root;
  std::string bucket_url;  // As --staging gives it, if `root` lies there and not in a volume.

  static StagingPlace For(const Catalog& catalog, const Names& schema);
  std::string CreateVolumeStatement() const;
  // What an admin must run so that the warehouse may read in the bucket.
  Names LocationStatements(const std::string& principal) const;
  std::string HomeOf(const Names& table) const;
};

// Makes sure that the home can be written, and makes it, with its volume, unless it `must_exist`.
void OpenHome(Catalog& catalog, const Names& table, const std::string& home, bool must_exist);
// These have the warehouse read in a bucket, and say why it cannot. Empty if it can.
std::string ObstacleToQuery(Catalog& catalog, const std::string& sql);
std::string ObstacleToReadingText(Catalog& catalog, const std::string& url);
// Throws if a home that a table names has been removed.
void RequireHome(Catalog& catalog, const Names& table, const std::string& home);

inline std::string StagedFolder(const std::string& home) { return home + "/staged"; }
// A new folder for one load's files.
std::string NewLoadFolder(const std::string& home, const std::string& load_id);
std::string StagedFileName(size_t number);
// The files get the bookkeeping columns of changes.h, and are described by their whole paths. Rows that
// the table's `partitions` would not store as they are, are refused.
std::unique_ptr<Stager> NewFolderStager(Store& store, const std::string& folder, const WriteRule& rule,
                                        Names partitions);

// Whether a warehouse takes the path literally, and not as a pattern or a URL.
bool IsLiteralPath(std::string_view path);

}  // namespace lakeload::databricks
