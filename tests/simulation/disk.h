#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "simulation/machine.h"

namespace lakeload::simulation {

// Knows what of a real folder would outlast a power cut: a file's bytes up to its last fsync, and a folder's entries up
// to its own. It must be told of every change.
class Disk {
 public:
  explicit Disk(std::filesystem::path root) : root_path_(std::move(root)) {}

  bool Holds(std::string_view path) const { return path.starts_with(root_path_.native()); }
  std::string Relative(const std::string& path) const { return path.substr(root_path_.native().size()); }

  struct Node;
  using NodePtr = std::shared_ptr<Node>;
  // Null if there is none.
  NodePtr Find(const std::string& path) const;
  NodePtr Add(const std::string& path, bool is_folder);
  // A null `node` removes the entry.
  void Bind(const std::string& path, NodePtr node);
  static void Append(Node& file, std::string_view bytes);
  static void Sync(Node& node);

  // Keeps of each file's unsynced bytes, and of each folder's unsynced changes, some first part, and makes the real
  // folder so. Nothing may be open.
  void CutPower(Chance& chance);

  struct Node {
    using Entries = std::map<std::string, NodePtr>;

    bool is_folder = false;
    std::string bytes;
    size_t synced_bytes = 0;
    int64_t modified_ms = 0;
    Entries entries;
    Entries synced_entries;
    std::vector<std::pair<std::string, NodePtr>> unsynced_changes;
  };

 private:
  std::filesystem::path root_path_;
  NodePtr root_ = std::make_shared<Node>(/*is_folder=*/true);
};

// Gives a real file the simulated time, which vacuuming goes by.
void StampFile(int descriptor, int64_t modified_ms);

}  // namespace lakeload::simulation
