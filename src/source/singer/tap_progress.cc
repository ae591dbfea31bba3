#include "source/singer/tap_progress.h"

#include <format>

#include "json/parser.h"

namespace lakeload {
namespace {

// Database taps go by ids such as "shop-public-orders", and name that stream "public-orders", "public_orders" or
// "orders".
bool IdNames(std::string_view id, const std::string& stream) {
  const size_t start = id.size() - std::min(id.size(), stream.size());
  const auto is_alike = [](char in_id, char in_name) { return in_id == in_name || (in_id == '-' && in_name == '_'); };
  return (start == 0 || id[start - 1] == '-') && std::ranges::equal(id.substr(start), stream, is_alike);
}

// A key that taps keep only while they are reading. Empty if there is none.
std::string_view KeyOfWorkInHand(const JsonToken& bookmark) {
  static const Names present = {"progress_markers", "starting_replication_value", "replication_key_signpost"};
  static const Names with_value = {"xmin", "max_pk_values", "last_pk_fetched", "max_id_value", "last_id_fetched"};
  for (const JsonToken& member : bookmark) {
    if (std::ranges::contains(present, member.key) ||
        (member.kind != JsonKind::kNull && std::ranges::contains(with_value, member.key)))
      return member.key;
    if (member.key != "partitions") continue;
    for (const JsonToken& partition : member) {
      if (const std::string_view key = KeyOfWorkInHand(partition); !key.empty()) return key;
    }
  }
  return {};
}

std::string SignIn(const JsonToken& state, const std::string& stream) {
  if (const JsonToken* syncing = state.Find("currently_syncing");
      syncing != nullptr && syncing->kind == JsonKind::kString && IdNames(syncing->text, stream))
    return std::format("has {} as currently_syncing", stream);
  const JsonToken* bookmarks = state.Find("bookmarks");
  if (bookmarks == nullptr) return "";
  const JsonToken* own = bookmarks->Find(stream);
  for (const JsonToken& bookmark : *bookmarks) {
    if (own != nullptr ? &bookmark != own : !IdNames(bookmark.key, stream)) continue;
    if (const std::string_view key = KeyOfWorkInHand(bookmark); !key.empty())
      return std::format("still has {} in the bookmark of {}", key, stream);
  }
  return "";
}

bool HasBookmarkOf(const JsonToken& state, const std::string& stream) {
  const JsonToken* bookmarks = state.Find("bookmarks");
  if (bookmarks == nullptr) return false;
  bool has_it = false;
  for (const JsonToken& bookmark : *bookmarks) has_it = has_it || IdNames(bookmark.key, stream);
  return has_it;
}

}  // namespace

void TapProgress::NoteRecords(const std::string& stream, int64_t first, int64_t last) {
  records_.try_emplace(stream, first, last).first->second.second = last;
}

std::string TapProgress::SignOfBeingUnfinished(const std::string& stream) const {
  for (size_t index = files_.size(); index-- > 0;) {
    const File& file = files_[index];
    if (!file.state) continue;
    const JsonDocument state(file.state->starts_with('{') ? std::string_view(*file.state) : std::string_view("{}"));
    const std::string sign = SignInState(state.root(), stream);
    if (!sign.empty()) return std::format("{} looks cut short: its last state {}", file.name, sign);
    // A later file may be the output of another run, whose state says nothing of this stream.
    if (index <= last_files_.at(stream) || HasBookmarkOf(state.root(), stream)) break;
  }
  return "";
}

std::string TapProgress::SignInState(const JsonToken& state, const std::string& stream) const {
  std::string sign = SignIn(state, stream);
  const auto own = records_.find(stream);
  // A child stream is read bit by bit, as its parent is.
  for (const auto& [other, span] : records_) {
    if (sign.empty() && own != records_.end() && span.first < own->second.second) sign = SignIn(state, other);
  }
  return sign;
}

}  // namespace lakeload
