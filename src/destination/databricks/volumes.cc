#include "destination/databricks/volumes.h"

#include <chrono>
#include <filesystem>

#include "base/threads.h"
#include "store/ranged_file.h"

namespace lakeload::databricks {
namespace {

constexpr int kListingsAtOnce = 8;

std::string FileUrl(const std::string& path) { return "/api/2.0/fs/files" + PercentEncode(path, "/"); }

// Nothing when there is no such folder.
std::optional<std::vector<FileEntry>> ListFolder(Workspace& workspace, const std::string& folder) {
  std::vector<FileEntry> entries;
  std::string page_token;
  do {
    const std::string query = page_token.empty() ? "" : "?page_token=" + PercentEncode(page_token);
    const std::optional<Json> page =
        workspace.Find("/api/2.0/fs/directories" + PercentEncode(folder, "/") + query, folder);
    if (!page) return std::nullopt;
    for (const Json& entry : MemberOr(*page, "contents", Json())) {
      std::string name = entry.at("name").get<std::string>();
      if (name.ends_with('/')) name.pop_back();
      entries.push_back({name,
                         MemberOr(entry, "is_directory", false) ? FileEntry::Kind::kFolder : FileEntry::Kind::kFile,
                         MemberOr<int64_t>(entry, "file_size", 0), MemberOr<int64_t>(entry, "last_modified", 0)});
    }
    page_token = MemberOr<std::string>(*page, "next_page_token", "");
  } while (!page_token.empty());
  return entries;
}

class VolumeFile : public RangedFile {
 public:
  VolumeFile(Workspace& workspace, std::string path, FileEntry entry)
      : RangedFile(entry.bytes), workspace_(workspace), path_(std::move(path)), entry_(std::move(entry)) {}

 private:
  std::string ReadRange(int64_t offset, int64_t bytes) override {
    const auto modified =
        std::chrono::ceil<std::chrono::seconds>(std::chrono::sys_time(std::chrono::milliseconds(entry_.modified_ms)));
    HttpReply reply =
        workspace_.Send({.url = FileUrl(path_),
                         .headers = {std::format("Range: bytes={}-{}", offset, offset + bytes - 1),
                                     std::format("If-Unmodified-Since: {:%a, %d %b %Y %T} GMT", modified)}});
    if (reply.status == 200 && std::ssize(reply.body) == entry_.bytes) reply.body = reply.body.substr(offset, bytes);
    if (reply.status == 404 || reply.status == 412 || reply.status == 416 ||
        (reply.ok() && std::ssize(reply.body) != bytes)) {
      Fail(ErrorKind::kRetry,
           "{} changed while it was being read, so nothing was loaded. Run again once it is complete", path_);
    }
    if (!reply.ok()) workspace_.FailFrom(reply, "read " + path_);
    return std::move(reply.body);
  }

  Workspace& workspace_;
  std::string path_;
  FileEntry entry_;
};

class Tree : public FileTree {
 public:
  explicit Tree(Workspace& workspace) : workspace_(workspace) {}

  std::optional<FileEntry> Find(const std::string& path) override {
    std::filesystem::path plain = std::filesystem::path(path).lexically_normal();
    if (!plain.has_filename()) plain = plain.parent_path();
    VolumeOf(plain);
    if (std::ranges::count(plain.native(), '/') == 4) {
      return ListFolder(workspace_, plain).transform([&](const auto&) {
        return FileEntry{plain.filename(), FileEntry::Kind::kFolder};
      });
    }
    const std::vector<FileEntry> entries = List(plain.parent_path());
    const auto found = std::ranges::find(entries, plain.filename().native(), &FileEntry::name);
    return found == entries.end() ? std::nullopt : std::optional(*found);
  }

  std::vector<FileEntry> List(const std::string& folder) override {
    return ListFolder(workspace_, std::filesystem::path(folder).lexically_normal()).value_or(std::vector<FileEntry>());
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path, const FileEntry& entry) override {
    return std::make_shared<VolumeFile>(workspace_, path, entry);
  }

 private:
  Workspace& workspace_;
};

HttpReply Upload(Workspace& workspace, const std::string& path, bool overwrite, HttpRequest request) {
  request.method = "PUT";
  request.url = std::format("{}?overwrite={}", FileUrl(path), overwrite);
  request.headers = {"Content-Type: application/octet-stream"};
  HttpReply reply = workspace.Send(std::move(request));
  if (reply.status == 404) throw NoSuchVolume(std::format("cannot write {}: its volume does not exist", path));
  if (!reply.ok() && (overwrite || reply.status != 409))
    workspace.FailFrom(reply, "write " + path, /*is_staging=*/true);
  return reply;
}

// Gathers the object in a scratch file, from which a failed upload can start again.
class UploadingWriter : public ObjectWriter {
 public:
  UploadingWriter(Workspace& workspace, std::string path) : workspace_(workspace), path_(std::move(path)) {}
  void Write(std::string_view bytes) override { scratch_->Write(bytes); }
  void Close() override { Upload(workspace_, path_, /*overwrite=*/true, {.body_file = scratch_.get()}); }

 private:
  Workspace& workspace_;
  std::string path_;
  std::unique_ptr<PosixFile> scratch_ = PosixFile::Temporary();
};

class FilesApiStore : public Store {
 public:
  explicit FilesApiStore(Workspace& workspace) : workspace_(workspace) {}

  std::string Locate(const std::string& path) const override { return path; }

  std::optional<std::string> Get(const std::string& path) override {
    HttpReply reply = workspace_.Send({.url = FileUrl(path)});
    if (reply.status == 404) return std::nullopt;
    if (!reply.ok()) workspace_.FailFrom(reply, "read " + path, /*is_staging=*/true);
    return std::move(reply.body);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    Tree tree(workspace_);
    const std::optional<FileEntry> entry = tree.Find(path);
    return entry ? tree.Open(path, *entry) : nullptr;
  }

  Names List(const std::string& folder) override {
    Names names = Tree(workspace_).List(folder) | std::views::transform(&FileEntry::name) | std::ranges::to<Names>();
    std::ranges::sort(names);
    return names;
  }

  std::vector<Object> Walk(const std::string& folder) override {
    const std::vector<FileEntry> entries = Tree(workspace_).List(folder);
    std::vector<std::vector<Object>> found(entries.size());
    ParallelFor(entries.size(), kListingsAtOnce, [&](size_t index) {
      const FileEntry& entry = entries[index];
      const std::string path = folder + "/" + entry.name;
      found[index] = entry.kind == FileEntry::Kind::kFolder ? Walk(path)
                                                            : std::vector{Object{path, entry.bytes, entry.modified_ms}};
    });
    return found | std::views::join | std::ranges::to<std::vector>();
  }

  std::unique_ptr<ObjectWriter> Create(const std::string& path) override {
    return std::make_unique<UploadingWriter>(workspace_, path);
  }

  void Put(const std::string& path, std::string_view bytes) override {
    Upload(workspace_, path, /*overwrite=*/true, {.body = std::string(bytes)});
  }

  // It is unconfirmed that the API lets only one of two racing writers win, so even a success is read back.
  PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) override {
    return Upload(workspace_, path, /*overwrite=*/false, {.body = std::string(bytes)}).ok()
               ? PutOutcome::kUnknown
               : PutOutcome::kAlreadyExists;
  }

  void Sync(const std::string& /*folder*/) override {}

  void Delete(const std::string& path) override {
    const HttpReply reply = workspace_.Send({.method = "DELETE", .url = FileUrl(path)});
    if (!reply.ok() && reply.status != 404) workspace_.FailFrom(reply, "delete " + path);
  }

 private:
  Workspace& workspace_;
};

}  // namespace

std::unique_ptr<FileTree> VolumeTree(Workspace& workspace) { return std::make_unique<Tree>(workspace); }

std::shared_ptr<Store> VolumeStore(Workspace& workspace) { return std::make_shared<FilesApiStore>(workspace); }

void DeleteFolderIfEmpty(Workspace& workspace, const std::string& folder) {
  const HttpReply reply =
      workspace.Send({.method = "DELETE", .url = "/api/2.0/fs/directories" + PercentEncode(folder, "/")});
  if (!reply.ok() && reply.status != 404 && !reply.body.contains("FILES_API_DIRECTORY_IS_NOT_EMPTY"))
    workspace.FailFrom(reply, "delete " + folder);
}

Names VolumeOf(const std::string& path) {
  const Names steps = Split(Lower(path), '/');
  if (!IsVolumePath(path) || steps.size() < 5 ||
      std::ranges::any_of(std::span(steps).subspan(2, 3), &std::string::empty)) {
    Fail(ErrorKind::kUsage, "{} is not in a volume. Write /Volumes/CATALOG/SCHEMA/VOLUME/...", path);
  }
  return {steps[2], steps[3], steps[4]};
}

}  // namespace lakeload::databricks
