#include "store/memory_store.h"

#include <map>
#include <mutex>
#include <set>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include "base/clock.h"

namespace lakeload {
namespace {

class MemoryStore : public Store {
 public:
  std::string Locate(const std::string& path) const override { return path + " (in memory)"; }

  std::optional<std::string> Get(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    const auto object = objects_.find(path);
    return object == objects_.end() ? std::nullopt : std::optional(object->second.bytes);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    std::optional<std::string> bytes = Get(path);
    return bytes ? arrow::io::BufferReader::FromString(std::move(*bytes)) : nullptr;
  }

  Names List(const std::string& folder) override {
    const std::string prefix = folder.empty() ? "" : folder + "/";
    const std::scoped_lock lock(mutex_);
    std::set<std::string> names;
    for (const auto& [path, object] : objects_) {
      if (path.starts_with(prefix))
        names.insert(path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size()));
    }
    return {names.begin(), names.end()};
  }

  std::vector<Object> Walk(const std::string& folder) override {
    const std::scoped_lock lock(mutex_);
    std::vector<Object> found;
    for (const auto& [path, object] : objects_) {
      if (folder.empty() || path.starts_with(folder + "/"))
        found.push_back({path, std::ssize(object.bytes), object.modified_ms});
    }
    return found;
  }

  std::unique_ptr<ObjectWriter> Create(const std::string& path) override {
    return std::make_unique<Writer>(*this, path);
  }

  void Put(const std::string& path, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    objects_[path] = {std::string(bytes), NowMillis()};
  }

  PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) override {
    const std::scoped_lock lock(mutex_);
    return objects_.try_emplace(path, std::string(bytes), NowMillis()).second ? PutOutcome::kCreated
                                                                              : PutOutcome::kAlreadyExists;
  }

  void Sync(const std::string& /*folder*/) override {}

  void Delete(const std::string& path) override {
    const std::scoped_lock lock(mutex_);
    objects_.erase(path);
  }

 private:
  struct Held {
    std::string bytes;
    int64_t modified_ms = 0;
  };

  class Writer : public ObjectWriter {
   public:
    Writer(Store& store, std::string path) : store_(store), path_(std::move(path)) {}
    void Write(std::string_view bytes) override { bytes_ += bytes; }
    void Close() override { store_.Put(path_, std::exchange(bytes_, {})); }

   private:
    Store& store_;
    std::string path_;
    std::string bytes_;
  };

  std::mutex mutex_;
  std::map<std::string, Held> objects_;
};

}  // namespace

std::unique_ptr<Store> NewMemoryStore() { return std::make_unique<MemoryStore>(); }

}  // namespace lakeload
