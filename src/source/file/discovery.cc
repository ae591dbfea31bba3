#include "source/file/discovery.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <span>

#include <fnmatch.h>

#include "base/error.h"
#include "base/log.h"
#include "cloud/buckets.h"
#include "source/text/input_file.h"

namespace lakeload {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLoadFolderPrefix = "load_id=";
constexpr std::string_view kWildcards = "*?[";

// Name order, with runs of digits taken as numbers: part-2 comes before part-10.
struct NameOrder {
  bool operator()(const std::string& a, const std::string& b) const { return strverscmp(a.c_str(), b.c_str()) < 0; }
};

std::optional<Format> FormatOfName(const fs::path& path) {
  using enum Format;
  static const std::map<std::string, Format> formats = {
      {".singer", kSinger}, {".jsonl", kJsonLines}, {".ndjson", kJsonLines}, {".json", kJsonLines},
      {".csv", kCsv},       {".tsv", kCsv},         {".parquet", kParquet},  {".pq", kParquet},
      {".arrow", kArrow},   {".arrows", kArrow},    {".ipc", kArrow},        {".feather", kArrow}};
  const auto known = formats.find(Lower(fs::path(WithoutCompression(path.native())).extension().native()));
  return known == formats.end() ? std::nullopt : std::optional(known->second);
}

// Markers and work in progress, such as _SUCCESS, _temporary and .part-0.crc.
bool IsHidden(const std::string& name) {
  return name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
}

// For the names of its folders, a bucket's among them.
fs::path WholePath(const fs::path& path) {
  return cloud::IsBucketUrl(path.native()) ? path.native().substr(path.native().find(':') + 2)
                                           : fs::absolute(path).lexically_normal().native();
}

// The nearest folder's name that is not of the form COLUMN=VALUE.
std::string FolderName(const fs::path& path) {
  fs::path folder = WholePath(path);
  while (folder.has_relative_path() && (!folder.has_filename() || folder.filename().native().contains('='))) {
    folder = folder.parent_path();
  }
  const std::string name = folder.filename();
  const bool is_container = path.native().starts_with("abfss://") && folder.parent_path() == "/";
  return Conform(is_container ? name.substr(0, name.find('@')) : name);
}

std::string FileTableName(const std::string& path) {
  return Conform(fs::path(WithoutCompression(path)).stem().native());
}

// The folder that a glob's fixed start lies in.
fs::path RootOf(const fs::path& fixed) { return fixed.has_parent_path() ? fixed.parent_path() : "."; }

// "exports/orders_*.csv" is named for its files, "orders/*.csv" and "orders/part-*" for their folder.
std::string GlobTableName(const fs::path& fixed) {
  std::string stem = fixed.filename();
  stem.erase(stem.find_last_not_of("_-. 0123456789") + 1);
  const bool says_nothing = stem.empty() || stem == "part" || stem.contains('=');
  return says_nothing ? FolderName(RootOf(fixed)) : Conform(fs::path(stem).stem().native());
}

class Discovery {
 public:
  Discovery(const Options& options, const RemoteTrees& remote) : options_(options), remote_(remote) {}

  void AddSource(std::string source) {
    // In a bucket, a doubled slash at the end would be carried into the paths of the files.
    while (cloud::IsBucketUrl(source) && source.ends_with("//") && !source.ends_with("://")) source.pop_back();
    const size_t before = met_;
    FileTree* remote = remote_(source);
    is_at_destination_ = remote != nullptr;
    tree_ = is_at_destination_ ? remote : cloud::IsBucketUrl(source) ? &cloud::BucketFiles() : &LocalFiles();
    const std::optional<FileEntry> entry = tree_->Find(source);
    if (source == "-" || (entry && entry->kind == FileEntry::Kind::kOther)) {
      AddPipe(source);
    } else if (entry && entry->kind == FileEntry::Kind::kFolder) {
      AddFolder(source, source, FolderName(source));
    } else if (entry) {
      AddFile(source, *entry, source, FileTableName(source),
              /*was_named=*/true);
    } else if (const size_t wild = FirstWildcard(source); wild != std::string::npos) {
      AddGlob(source, wild);
    } else {
      Fail(ErrorKind::kUsage, "{} does not exist. Give a file, a folder, a glob, or - for standard input", source);
    }
    if (met_ == before)
      Fail(ErrorKind::kUsage, "{} gives no file to load. Check the path, or say what the files are with --format",
           source);
  }

  std::vector<FileLoad> Finish() {
    const bool is_series = !loads_.contains("");
    if (!is_series && loads_.size() > 1) {
      Fail(ErrorKind::kUsage, "{} is in no load_id= folder, while other files are. Move it into one, or load it apart",
           loads_[""].tables.begin()->second.front().path);
    }
    const std::string& given = options_.run.load_id;
    if (is_series && !given.empty() && (loads_.size() > 1 || !loads_.contains(given))) {
      Fail(ErrorKind::kUsage,
           "load_id= folders give their own load ids. Leave out --load-id, or name just that folder");
    }
    if (const std::string& since = options_.source.since_load; !since.empty()) {
      if (!is_series) Fail(ErrorKind::kUsage, "--since-load applies to load_id= folders, and the source has none");
      const auto first = loads_.upper_bound(since);
      LogLineOnce(std::format("skipping {}, up to and including {}",
                              Counted(std::distance(loads_.begin(), first), "load"), since));
      loads_.erase(loads_.begin(), first);
    }
    std::vector<FileLoad> loads;
    loads.reserve(loads_.size());
    for (auto& [id, load] : loads_) loads.push_back({id.empty() ? given : id, std::move(load.tables)});
    return loads;
  }

 private:
  void AddPipe(const std::string& path) {
    const Format format = options_.source.format.or_else([&] { return FormatOfName(path); }).value_or(Format::kSinger);
    if (format != Format::kSinger && format != Format::kDebezium && options_.table.table.empty()) {
      Fail(ErrorKind::kUsage, "rows from a pipe have no name. Name their table with --table");
    }
    Add("", "pipe", {.path = path, .format = format, .is_pipe = true});
  }

  // A local folder with brackets in its name, such as the one that a pipeline file is in, stands only for itself.
  size_t FirstWildcard(const std::string& source) const {
    size_t wild = source.find_first_of(kWildcards);
    while (wild != std::string::npos && tree_ == &LocalFiles()) {
      const size_t slash = source.find('/', wild);
      std::error_code ignored;
      if (slash == std::string::npos || !fs::is_directory(source.substr(0, slash), ignored)) break;
      wild = source.find_first_of(kWildcards, slash);
    }
    return wild;
  }

  void AddGlob(const std::string& pattern, size_t wild) {
    const std::string fixed = pattern.substr(0, wild);
    const Names steps = Split(fs::path(fixed).has_parent_path() ? pattern.substr(fixed.rfind('/') + 1) : pattern, '/');
    AddMatches(fs::path(fixed).parent_path(), steps, RootOf(fixed), GlobTableName(fixed));
  }

  // "**" stands for any number of folders.
  void AddMatches(const fs::path& folder, std::span<const std::string> steps, const fs::path& root,
                  const std::string& table) {
    const bool is_last = std::ranges::all_of(steps.subspan(1), &std::string::empty);
    const bool is_deep = steps[0] == "**" && !is_last;
    if (is_deep || steps[0].empty()) AddMatches(folder, steps.subspan(1), root, table);
    for (const FileEntry& entry : ListInOrder(folder.empty() ? "." : folder)) {
      const bool is_folder = entry.kind == FileEntry::Kind::kFolder;
      if (entry.name != steps[0] && (IsHidden(entry.name) || fnmatch(steps[0].c_str(), entry.name.c_str(), 0) != 0))
        continue;
      if (is_last && (is_folder || steps.size() == 1)) AddEntry(folder / entry.name, entry, root, table);
      if (!is_last && is_folder) AddMatches(folder / entry.name, steps.subspan(is_deep ? 0 : 1), root, table);
    }
  }

  std::vector<FileEntry> ListInOrder(const fs::path& folder) {
    std::vector<FileEntry> entries = tree_->List(folder);
    if (std::ranges::contains(entries, std::string_view("_delta_log"), &FileEntry::name)) {
      Fail(ErrorKind::kUsage,
           "{} is a Delta table, whose folder also holds rows that it no longer has. Export its rows first",
           folder.native());
    }
    std::ranges::sort(entries, NameOrder(), &FileEntry::name);
    return entries;
  }

  void AddEntry(const fs::path& path, const FileEntry& entry, const fs::path& root, const std::string& table) {
    if (entry.kind == FileEntry::Kind::kFolder) return AddFolder(path, root, table);
    if (entry.kind != FileEntry::Kind::kFile)
      Fail(ErrorKind::kUsage, "{} is not a plain file, or is a broken link. Remove it", path.native());
    AddFile(path, entry, root, table, /*was_named=*/false);
  }

  void AddFolder(const fs::path& folder, const fs::path& root, const std::string& table) {
    const size_t before = met_;
    for (const FileEntry& entry : ListInOrder(folder)) {
      if (!IsHidden(entry.name)) AddEntry(folder / entry.name, entry, root, table);
    }
    if (met_ == before && folder.filename().native().starts_with(kLoadFolderPrefix)) {
      Warn("{} holds no file yet, so it is left for a later run", folder.native());
    }
  }

  void AddFile(const fs::path& path, const FileEntry& entry, const fs::path& root, std::string table, bool was_named) {
    const std::optional<Format> format = options_.source.format.or_else([&] { return FormatOfName(path); });
    if (!format && was_named) {
      Fail(ErrorKind::kUsage, "the name of {} does not say what it holds. Give --format, one of: {}", path.native(),
           Join(kFormatNames));
    }
    if (!format) return Warn("{} is left out, as its name gives no format. --format would include it", path.native());

    std::string load_id;
    const fs::path folder = WholePath(path).parent_path();
    fs::path above;
    for (const fs::path& step : folder) {
      if (step.native().starts_with(kLoadFolderPrefix)) {
        load_id = PercentDecode(step.native().substr(kLoadFolderPrefix.size()));
        if (was_named) table = FolderName(above);
      }
      above /= step;
    }
    const bool is_remote = tree_ != &LocalFiles();
    const fs::path real = cloud::IsBucketUrl(path.native()) ? path
                          : is_remote                       ? path.lexically_normal()
                                                            : fs::canonical(path);
    FoundFile file{.path = is_remote ? real : path,
                   .format = *format,
                   .remote = is_remote ? tree_ : nullptr,
                   .is_at_destination = is_at_destination_,
                   .entry = entry};
    for (const fs::path& step : path.lexically_relative(root).parent_path()) {
      const size_t equals = step.native().find('=');
      if (equals == std::string::npos || step.native().starts_with(kLoadFolderPrefix)) continue;
      const std::string value = PercentDecode(step.native().substr(equals + 1));
      const bool is_null = value.empty() || value == "__HIVE_DEFAULT_PARTITION__";
      file.folder_columns.emplace_back(PercentDecode(step.native().substr(0, equals)),
                                       is_null ? std::nullopt : std::optional(value));
    }
    if (seen_.insert(real).second) {
      Add(load_id, table, std::move(file));
    } else {
      ++met_;
    }
  }

  void Add(const std::string& load_id, const std::string& table, FoundFile file) {
    file.sequence = met_++;
    file.table = table;
    // With --table, every file goes to the one table.
    loads_[load_id].tables[options_.table.table.empty() ? table : options_.table.table].push_back(std::move(file));
  }

  const Options& options_;
  const RemoteTrees& remote_;
  FileTree* tree_ = nullptr;  // That of the source in hand.
  bool is_at_destination_ = false;
  std::map<std::string, FileLoad, NameOrder> loads_;
  std::set<fs::path> seen_;
  size_t met_ = 0;
};

}  // namespace

std::string TableOfAbsentSource(const std::string& source) {
  if (const size_t wild = source.find_first_of(kWildcards); wild != std::string::npos)
    return GlobTableName(source.substr(0, wild));
  return FormatOfName(source) ? FileTableName(source) : FolderName(source);
}

std::vector<FileLoad> DiscoverLoads(const Names& sources, const Options& options, const RemoteTrees& remote) {
  Discovery discovery(options, remote);
  try {
    for (const std::string& source : sources) discovery.AddSource(source);
  } catch (const fs::filesystem_error& error) {
    Fail(ErrorKind::kStorage, "cannot read {}: {}", error.path1().native(), error.code().message());
  }
  std::vector<FileLoad> loads = discovery.Finish();
  for (const FileLoad& load : loads) {
    for (const auto& [table, files] : load.tables) {
      if (sources.size() > 1 && std::ranges::any_of(files, &FoundFile::is_pipe)) {
        Fail(ErrorKind::kUsage, "a pipe must be the only source. Load the others apart");
      }
    }
  }
  return loads;
}

}  // namespace lakeload
