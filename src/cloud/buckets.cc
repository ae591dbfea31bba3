#include "cloud/buckets.h"

#include <set>

#include "base/error.h"
#include "cloud/bucket.h"
#include "cloud/object_reader.h"
#include "cloud/object_writer.h"

namespace lakeload::cloud {
namespace {

struct Place {
  explicit Place(const Url& url) : bucket(Bucket::Of(url)), key(url.key), prefix(key.empty() ? "" : key + "/") {}

  // What is directly inside. Some tools mark a folder with an object of its own name, which is left out.
  std::vector<FileEntry> Children(const std::string& after = "") const {
    std::vector<FileEntry> children;
    std::set<std::string> folders;
    for (const Entry& entry : bucket.List({.prefix = prefix, .after = after.empty() ? "" : prefix + after})) {
      if (entry.key == prefix) continue;
      std::string name =
          entry.key.substr(prefix.size(), entry.key.size() - prefix.size() - (entry.is_folder() ? 1 : 0));
      if (!entry.is_folder()) {
        children.push_back({std::move(name), FileEntry::Kind::kFile, entry.bytes, entry.modified_ms, entry.version});
      } else if (folders.insert(name).second) {
        children.push_back({name, name.empty() ? FileEntry::Kind::kOther : FileEntry::Kind::kFolder});
      }
    }
    return children;
  }

  Bucket& bucket;
  std::string key;
  std::string prefix;  // Of the keys inside it.
};

class BucketStore : public Store {
 public:
  explicit BucketStore(std::string root) : root_(std::move(root)) {}

  std::string Locate(const std::string& path) const override {
    return root_.empty() || path.empty() ? root_ + path : root_ + "/" + path;
  }

  std::optional<std::string> Get(const std::string& path) override {
    const Place place = At(path);
    return place.bucket.Get(place.key);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    const Place place = At(path);
    std::optional<Entry> entry = place.bucket.Stat(place.key);
    return entry ? OpenObjectReadingAhead(place.bucket, std::move(*entry)) : nullptr;
  }

  Names List(const std::string& folder) override { return ListAfter(folder, ""); }

  Names ListAfter(const std::string& folder, const std::string& name) override {
    std::set<std::string> names;
    for (FileEntry& child : At(folder).Children(name)) {
      if (child.name > name) names.insert(std::move(child.name));
    }
    return {names.begin(), names.end()};
  }

  std::vector<Object> Walk(const std::string& folder) override {
    const Place place = At(folder);
    const std::string start = folder.empty() || folder.ends_with('/') ? folder : folder + "/";
    std::vector<Object> objects;
    for (const Entry& entry : place.bucket.List({.prefix = place.prefix, .is_deep = true})) {
      if (!entry.is_folder())
        objects.push_back({start + entry.key.substr(place.prefix.size()), entry.bytes, entry.modified_ms});
    }
    return objects;
  }

  std::unique_ptr<ObjectWriter> Create(const std::string& path) override {
    const Place place = At(path);
    return NewObjectWriter(place.bucket, place.key);
  }

  void Put(const std::string& path, std::string_view bytes) override {
    const Place place = At(path);
    place.bucket.Put(place.key, bytes);
  }

  PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) override {
    const Place place = At(path);
    return place.bucket.PutIfAbsent(place.key, bytes);
  }

  void Sync(const std::string& /*folder*/) override {}

  void Delete(const std::string& path) override {
    const Place place = At(path);
    place.bucket.Delete(place.key);
  }

 private:
  Place At(const std::string& path) const { return Place(Url::Parse(Locate(path))); }

  const std::string root_;
};

class BucketTree : public FileTree {
 public:
  std::optional<FileEntry> Find(const std::string& path) override {
    const Place place(Url::Parse(path));
    const std::string name = place.key.substr(place.key.rfind('/') + 1);
    if (const std::optional<Entry> entry =
            place.key.empty() || path.ends_with('/') ? std::nullopt : place.bucket.Stat(place.key))
      return FileEntry{name, FileEntry::Kind::kFile, entry->bytes, entry->modified_ms, entry->version};
    if (place.bucket.List({.prefix = place.prefix, .page_size = 1}, 1).empty()) return std::nullopt;
    return FileEntry{name, FileEntry::Kind::kFolder};
  }

  std::vector<FileEntry> List(const std::string& folder) override { return Place(Url::Parse(folder)).Children(); }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path, const FileEntry& entry) override {
    const Place place(Url::Parse(path));
    return OpenObject(place.bucket, {place.key, entry.bytes, entry.modified_ms, entry.version});
  }
};

}  // namespace

std::shared_ptr<Store> OpenBucketStore(const std::string& root) {
  if (root.contains('?'))
    Fail(ErrorKind::kUsage, "the URL of a bucket takes no settings after a ?. Give them in the environment");
  return std::make_shared<BucketStore>(root.empty() ? root : PlainUrl(root));
}

FileTree& BucketFiles() {
  static BucketTree tree;
  return tree;
}

}  // namespace lakeload::cloud
