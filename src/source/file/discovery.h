#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/options.h"
#include "store/file_tree.h"

// Turns the paths, folders and globs that the user gave into loads.
namespace lakeload {

struct FoundFile {
  std::string path;
  Format format = Format::kCsv;
  bool is_pipe = false;
  FileTree* remote = nullptr;      // Null for a file of this machine.
  bool is_at_destination = false;  // It may be able to read the file itself.
  FileEntry entry;
  std::string table;    // The name that its path gives its table.
  size_t sequence = 0;  // Its place among all the files, in the order in which they arrive.
  // From folders named COLUMN=VALUE, in which Spark and Hive keep values that they leave out of the files.
  std::vector<std::pair<std::string, std::optional<std::string>>> folder_columns;
};

struct FileLoad {
  std::string load_id;                                   // From a "load_id=..." folder, else empty.
  std::map<std::string, std::vector<FoundFile>> tables;  // By the name that the source gives the table.
};

// The destination's tree that a source lies in, if any.
using RemoteTrees = std::function<FileTree*(const std::string& source)>;

// The name that a source's spelling suggests for its table, for when it gives no file.
std::string TableOfAbsentSource(const std::string& source);

// One load, or one for each "load_id=..." folder, in order. Throws a usage error for a source that gives no file.
std::vector<FileLoad> DiscoverLoads(const Names& sources, const Options& options, const RemoteTrees& remote);

}  // namespace lakeload
