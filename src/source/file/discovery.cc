#include "source/file/discovery.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include <glob.h>

#include "base/error.h"
#include "base/log.h"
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

// The nearest folder's name that is not of the form COLUMN=VALUE.
std::string FolderName(const fs::path& path) {
  fs::path folder = fs::absolute(path).lexically_normal();
  while (folder.has_relative_path() && (!folder.has_filename() || folder.filename().native().contains('='))) {
    folder = folder.parent_path();
  }
  return Conform(folder.filename().native());
}

Names Glob(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  Names paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths, NameOrder());
  return paths;
}

class Discovery {
 public:
  explicit Discovery(const Options& options) : options_(options) {}

  void AddSource(const std::string& source) {
    const size_t before = met_;
    const fs::file_status status = fs::status(source);
    if (source == "-" || fs::is_other(status)) {
      AddPipe(source);
    } else if (fs::is_directory(status)) {
      AddFolder(source, source, FolderName(source));
    } else if (fs::exists(status)) {
      AddFile(source, source, Conform(fs::path(WithoutCompression(source)).stem().native()), /*was_named=*/true);
    } else if (source.find_first_of(kWildcards) != std::string::npos) {
      AddGlob(source);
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
      Info("skipping {}, up to and including {}", Counted(std::distance(loads_.begin(), first), "load"), since);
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
    if (format != Format::kSinger && options_.table.table.empty()) {
      Fail(ErrorKind::kUsage, "rows from a pipe have no name. Name their table with --table");
    }
    Add("", "pipe", {.path = path, .format = format, .is_pipe = true});
  }

  void AddGlob(const std::string& pattern) {
    const std::string fixed = pattern.substr(0, pattern.find_first_of(kWildcards));
    const fs::path root = fs::path(fixed).has_parent_path() ? fs::path(fixed).parent_path() : ".";
    // "exports/orders_*.csv" is named for its files, "orders/*.csv" and "orders/part-*" for their folder.
    std::string stem = fs::path(fixed).filename();
    stem.erase(stem.find_last_not_of("_-. 0123456789") + 1);
    const bool says_nothing = stem.empty() || stem == "part" || stem.contains('=');
    const std::string table = says_nothing ? FolderName(root) : Conform(fs::path(stem).stem().native());
    for (const std::string& path : Glob(pattern)) {
      if (!IsHidden(fs::path(path).filename())) AddEntry(path, root, table);
    }
  }

  void AddEntry(const fs::path& path, const fs::path& root, const std::string& table) {
    if (fs::is_directory(path)) return AddFolder(path, root, table);
    if (!fs::is_regular_file(path))
      Fail(ErrorKind::kUsage, "{} is not a plain file, or is a broken link. Remove it", path.native());
    AddFile(path, root, table, /*was_named=*/false);
  }

  void AddFolder(const fs::path& folder, const fs::path& root, const std::string& table) {
    if (fs::exists(folder / "_delta_log")) {
      Fail(ErrorKind::kUsage,
           "{} is a Delta table, whose folder also holds rows that it no longer has. Export its rows first",
           folder.native());
    }
    std::set<std::string, NameOrder> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
    const size_t before = met_;
    for (const std::string& name : names) {
      if (!IsHidden(name)) AddEntry(folder / name, root, table);
    }
    if (met_ == before && folder.filename().native().starts_with(kLoadFolderPrefix)) {
      Warn("{} holds no file yet, so it is left for a later run", folder.native());
    }
  }

  void AddFile(const fs::path& path, const fs::path& root, std::string table, bool was_named) {
    const std::optional<Format> format = options_.source.format.or_else([&] { return FormatOfName(path); });
    if (!format && was_named) {
      Fail(ErrorKind::kUsage, "the name of {} does not say what it holds. Give --format, one of: {}", path.native(),
           Join(kFormatNames));
    }
    if (!format) return Warn("{} is left out, as its name gives no format. --format would include it", path.native());

    std::string load_id;
    const fs::path folder = fs::absolute(path).lexically_normal().parent_path();
    fs::path above;
    for (const fs::path& step : folder) {
      if (step.native().starts_with(kLoadFolderPrefix)) {
        load_id = PercentDecode(step.native().substr(kLoadFolderPrefix.size()));
        if (was_named) table = FolderName(above);
      }
      above /= step;
    }
    FoundFile file{.path = path, .format = *format};
    for (const fs::path& step : path.lexically_relative(root).parent_path()) {
      const size_t equals = step.native().find('=');
      if (equals == std::string::npos || step.native().starts_with(kLoadFolderPrefix)) continue;
      const std::string value = PercentDecode(step.native().substr(equals + 1));
      const bool is_null = value.empty() || value == "__HIVE_DEFAULT_PARTITION__";
      file.folder_columns.emplace_back(PercentDecode(step.native().substr(0, equals)),
                                       is_null ? std::nullopt : std::optional(value));
    }
    if (seen_.insert(fs::canonical(path)).second) {
      Add(load_id, table, std::move(file));
    } else {
      ++met_;
    }
  }

  void Add(const std::string& load_id, const std::string& table, FoundFile file) {
    file.sequence = met_++;
    // With --table, every file goes to the one table.
    loads_[load_id].tables[options_.table.table.empty() ? table : options_.table.table].push_back(std::move(file));
  }

  const Options& options_;
  std::map<std::string, FileLoad, NameOrder> loads_;
  std::set<fs::path> seen_;
  size_t met_ = 0;
};

}  // namespace

std::vector<FileLoad> DiscoverLoads(const Names& sources, const Options& options) {
  Discovery discovery(options);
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
