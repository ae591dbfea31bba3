#include "store/local_store.h"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <set>

#include <arrow/io/file.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/posix_file.h"

namespace lakeload {
namespace {

namespace fs = std::filesystem;

void SyncFolder(const fs::path& folder) { PosixFile(folder, O_RDONLY | O_DIRECTORY).Sync(); }

bool IsPresent(const fs::path& path) {
  if (access(path.c_str(), F_OK) == 0) return true;
  if (errno != ENOENT && errno != ENOTDIR) FailFromErrno("read", path.native());
  return false;
}

// What `read` gives, or an empty value if there is no such file. Maintenance may delete one just after the first look.
template <typename Read>
std::invoke_result_t<Read> UnlessAbsent(const fs::path& path, const Read& read) {
  if (!IsPresent(path)) return {};
  try {
    return read();
  } catch (const Error&) {
    if (IsPresent(path)) throw;
    return {};
  }
}

class LocalWriter : public ObjectWriter {
 public:
  explicit LocalWriter(const fs::path& path) : folder_(path.parent_path()), file_(path, O_WRONLY | O_CREAT | O_EXCL) {}

  void Write(std::string_view bytes) override {
    file_.Write(bytes);
    unflushed_bytes_ += bytes.size();
    if (unflushed_bytes_ < kFlushBytes) return;
    // Only starts the disk early, so that the sync at the end has little left to wait for.
    sync_file_range(file_.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unflushed_bytes_ = 0;
  }

  void Close() override {
    file_.Sync();
    SyncFolder(folder_);
  }

 private:
  static constexpr size_t kFlushBytes = 1 << 20;

  fs::path folder_;
  PosixFile file_;
  size_t unflushed_bytes_ = 0;
};

// A hidden file beside `target`, which is removed again unless it was renamed.
class Draft {
 public:
  explicit Draft(const fs::path& target) : path_(target.parent_path() / std::format(".{}.tmp", NewUuid())) {}
  ~Draft() { unlink(path_.c_str()); }

  const char* WriteDurably(std::string_view bytes) const {
    const PosixFile file(path_, O_WRONLY | O_CREAT | O_EXCL);
    file.Write(bytes);
    file.Sync();
    return path_.c_str();
  }

 private:
  fs::path path_;
};

class LocalStore : public Store {
 public:
  explicit LocalStore(const fs::path& root) : root_(fs::absolute(root)) {}

  std::string Locate(const std::string& path) const override {
    return (path.empty() ? root_ : root_ / path).lexically_normal();
  }

  std::optional<std::string> Get(const std::string& path) override {
    return UnlessAbsent(root_ / path, [&] { return std::optional(PosixFile(root_ / path, O_RDONLY).ReadToEnd()); });
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    return UnlessAbsent(root_ / path, [&] {
      return Unwrap(arrow::io::ReadableFile::Open(root_ / path), ErrorKind::kStorage, Locate(path));
    });
  }

  Names List(const std::string& folder) override { return ListAfter(folder, ""); }

  Names ListAfter(const std::string& folder, const std::string& name) override {
    Names names;
    // A log's folder can hold many thousands of names, and std::filesystem would parse the path of each.
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir((root_ / folder).c_str()), closedir);
    while (entries) {
      errno = 0;
      const dirent* entry = readdir(entries.get());
      if (entry == nullptr) break;
      if (const std::string_view found = entry->d_name; found > name && found != "." && found != "..")
        names.emplace_back(found);
    }
    if (const int error = errno; error != 0 && error != ENOENT && error != ENOTDIR)
      Fail(ErrorKind::kStorage, "cannot list {}: {}", Locate(folder), std::generic_category().message(error));
    std::ranges::sort(names);
    return names;
  }

  std::vector<Object> Walk(const std::string& folder) override {
    std::vector<Object> objects;
    for (const std::string& name : List(folder)) {
      const std::string path = folder.empty() ? name : std::format("{}/{}", folder, name);
      struct stat status{};
      if (lstat((root_ / path).c_str(), &status) != 0 && errno != ENOENT) FailFromErrno("read", Locate(path));
      if (S_ISDIR(status.st_mode)) std::ranges::move(Walk(path), std::back_inserter(objects));
      if (S_ISREG(status.st_mode))
        objects.push_back({path, status.st_size, status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000});
    }
    return objects;
  }

  std::unique_ptr<ObjectWriter> Create(const std::string& path) override {
    return std::make_unique<LocalWriter>(Prepare(path));
  }

  void Put(const std::string& path, std::string_view bytes) override {
    const fs::path target = Prepare(path);
    if (rename(Draft(target).WriteDurably(bytes), target.c_str()) != 0) FailFromErrno("replace", target.native());
    SyncFolder(target.parent_path());
  }

  PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) override {
    const fs::path target = Prepare(path);
    const Draft draft(target);
    const bool created = link(draft.WriteDurably(bytes), target.c_str()) == 0;
    if (!created && errno != EEXIST) FailFromErrno("create", target.native());
    SyncFolder(target.parent_path());
    return created ? PutOutcome::kCreated : PutOutcome::kAlreadyExists;
  }

  void Sync(const std::string& folder) override { SyncFolder(root_ / folder); }

  void Delete(const std::string& path) override {
    if (unlink((root_ / path).c_str()) != 0 && errno != ENOENT && errno != ENOTDIR) {
      FailFromErrno("delete", Locate(path));
    }
  }

 private:
  // Returns the file's full path, with its folder in place.
  fs::path Prepare(const std::string& path) {
    fs::path target = root_ / path;
    const std::scoped_lock lock(mutex_);
    MakeDurableFolder(target.parent_path());
    return target;
  }

  // A folder's maker may have died before it synced it. The root and those above it are mostly others' work, which is
  // left alone: ours would be in a folder that we can write, and nothing is put in it until it is synced.
  bool MayBeUnsynced(const fs::path& folder) const {
    if (durable_folders_.contains(folder)) return false;
    if (folder.native().size() > root_.native().size()) return true;
    std::error_code ignored;
    return fs::is_empty(folder, ignored) && access(folder.parent_path().c_str(), R_OK | W_OK) == 0;
  }

  void MakeDurableFolder(const fs::path& folder) {
    if (!MayBeUnsynced(folder) && IsPresent(folder)) return;
    MakeDurableFolder(folder.parent_path());
    if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) FailFromErrno("create the folder", folder.native());
    SyncFolder(folder.parent_path());
    durable_folders_.insert(folder);
  }

  const fs::path root_;
  std::mutex mutex_;
  std::set<fs::path> durable_folders_;
};

}  // namespace

std::shared_ptr<Store> OpenLocalStore(const std::filesystem::path& root) { return std::make_shared<LocalStore>(root); }

}  // namespace lakeload
