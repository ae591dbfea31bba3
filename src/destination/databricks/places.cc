#include "destination/databricks/places.h"

#include "cloud/buckets.h"
#include "destination/databricks/volumes.h"

namespace lakeload::databricks {
namespace {

class EitherTree : public FileTree {
 public:
  explicit EitherTree(Workspace& workspace) : volumes_(VolumeTree(workspace)) {}

  std::optional<FileEntry> Find(const std::string& path) override { return Of(path).Find(path); }
  std::vector<FileEntry> List(const std::string& folder) override { return Of(folder).List(folder); }
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path, const FileEntry& entry) override {
    return Of(path).Open(path, entry);
  }

 private:
  FileTree& Of(const std::string& path) { return cloud::IsBucketUrl(path) ? cloud::BucketFiles() : *volumes_; }

  std::unique_ptr<FileTree> volumes_;
};

class EitherStore : public Store {
 public:
  explicit EitherStore(Workspace& workspace) : volumes_(VolumeStore(workspace)) {}

  std::string Locate(const std::string& path) const override { return path; }
  std::optional<std::string> Get(const std::string& path) override { return Of(path).Get(path); }
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override { return Of(path).Open(path); }
  Names List(const std::string& folder) override { return Of(folder).List(folder); }
  Names ListAfter(const std::string& folder, const std::string& name) override {
    return Of(folder).ListAfter(folder, name);
  }
  std::vector<Object> Walk(const std::string& folder) override { return Of(folder).Walk(folder); }
  std::unique_ptr<ObjectWriter> Create(const std::string& path) override { return Of(path).Create(path); }
  void Put(const std::string& path, std::string_view bytes) override { Of(path).Put(path, bytes); }
  PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) override {
    return Of(path).PutIfAbsent(path, bytes);
  }
  void Sync(const std::string& folder) override { Of(folder).Sync(folder); }
  void Delete(const std::string& path) override { Of(path).Delete(path); }

 private:
  Store& Of(const std::string& path) { return cloud::IsBucketUrl(path) ? *buckets_ : *volumes_; }

  std::shared_ptr<Store> volumes_;
  std::shared_ptr<Store> buckets_ = cloud::OpenBucketStore("");
};

}  // namespace

std::unique_ptr<FileTree> TreeOfPlaces(Workspace& workspace) { return std::make_unique<EitherTree>(workspace); }

std::shared_ptr<Store> StoreOfPlaces(Workspace& workspace) { return std::make_shared<EitherStore>(workspace); }

}  // namespace lakeload::databricks
