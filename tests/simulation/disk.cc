#include "simulation/disk.h"

#include <array>
#include <cstdio>

#include <sys/stat.h>

#include "base/clock.h"

namespace lakeload::simulation {
namespace {

void SetEntry(Disk::Node::Entries& entries, const std::string& name, const Disk::NodePtr& node) {
  if (node) {
    entries[name] = node;
  } else {
    entries.erase(name);
  }
}

// Through stdio, whose calls are not intercepted.
void Survive(Disk::Node& node, const std::filesystem::path& path, Chance& chance) {
  if (!node.is_folder) {
    node.bytes.resize(node.synced_bytes +
                      chance.Below(static_cast<int64_t>(node.bytes.size() - node.synced_bytes) + 1));
    Disk::Sync(node);
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "wb"), std::fclose);
    std::fwrite(node.bytes.data(), 1, node.bytes.size(), file.get());
    std::fflush(file.get());
    return StampFile(fileno(file.get()), node.modified_ms);
  }
  node.unsynced_changes.resize(chance.Below(std::ssize(node.unsynced_changes) + 1));
  node.entries = node.synced_entries;
  for (const auto& [name, entry] : node.unsynced_changes) SetEntry(node.entries, name, entry);
  Disk::Sync(node);
  std::filesystem::create_directory(path);
  for (const auto& [name, entry] : node.entries) Survive(*entry, path / name, chance);
}

}  // namespace

Disk::NodePtr Disk::Find(const std::string& path) const {
  NodePtr node = root_;
  for (const std::filesystem::path& name : std::filesystem::path(Relative(path)).relative_path()) {
    if (name.empty()) continue;
    const auto entry = node->entries.find(name);
    if (entry == node->entries.end()) return nullptr;
    node = entry->second;
  }
  return node;
}

Disk::NodePtr Disk::Add(const std::string& path, bool is_folder) {
  auto node = std::make_shared<Node>(is_folder);
  node->modified_ms = NowMillis();
  Bind(path, node);
  return node;
}

void Disk::Bind(const std::string& path, NodePtr node) {
  const std::filesystem::path whole(path);
  Node& folder = *Find(whole.parent_path());
  SetEntry(folder.entries, whole.filename(), node);
  folder.unsynced_changes.emplace_back(whole.filename(), std::move(node));
}

void Disk::Append(Node& file, std::string_view bytes) {
  file.bytes += bytes;
  file.modified_ms = NowMillis();
}

void Disk::Sync(Node& node) {
  node.synced_bytes = node.bytes.size();
  for (const auto& [name, entry] : std::exchange(node.unsynced_changes, {})) SetEntry(node.synced_entries, name, entry);
}

void Disk::CutPower(Chance& chance) {
  std::filesystem::remove_all(root_path_);
  Survive(*root_, root_path_, chance);
}

void StampFile(int descriptor, int64_t modified_ms) {
  const timespec time{modified_ms / 1000, modified_ms % 1000 * 1'000'000};
  futimens(descriptor, std::array{time, time}.data());
}

}  // namespace lakeload::simulation
