#include "delta/drafts.h"

#include "delta/deletion_vector.h"

namespace lakeload::delta {

Drafts::~Drafts() {
  for (const std::string& path : paths_) {
    if (!kept_.contains(path)) DeleteQuietly(log_.store(), log_.folder() + "/" + path);
  }
}

std::string Drafts::Add(std::string path) {
  const std::scoped_lock lock(mutex_);
  return paths_.emplace_back(std::move(path));
}

std::optional<int64_t> Drafts::Commit(int64_t base_version, const Transaction& transaction) {
  for (const AddFile& file : transaction.added) {
    kept_.insert(file.path());
    if (auto vector = DeletionVectorPath(log_, file.deletion_vector())) kept_.insert(std::move(*vector));
  }
  for (const Json& file : transaction.change_files) kept_.insert(AddFile(file).path());
  const std::optional<int64_t> version = delta::Commit(log_, base_version, transaction);
  if (!version) kept_.clear();
  return version;
}

}  // namespace lakeload::delta
