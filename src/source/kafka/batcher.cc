#include "source/kafka/batcher.h"

#include <deque>

#include "base/json.h"
#include "json/parser.h"

namespace lakeload::kafka {
namespace {

constexpr size_t kBatchBytes = 2 << 20;
constexpr double kBatchSeconds = 0.1;
constexpr double kKeyChangeSeconds = 5;

// Copies of texts, each followed by readable padding.
class TextStore {
 public:
  std::string_view Keep(std::string_view text) {
    if (text.empty()) return {};
    if (blocks_.empty() || used_ + text.size() + kJsonPaddingBytes > blocks_.back().size()) {
      blocks_.emplace_back(std::max(kBatchBytes / 8, text.size() + kJsonPaddingBytes), '\0');
      used_ = 0;
    }
    bytes_ += text.size();
    char* copy = &blocks_.back()[std::exchange(used_, used_ + text.size())];
    return {copy, text.copy(copy, text.size())};
  }

  size_t bytes() const { return bytes_; }

 private:
  std::deque<std::string> blocks_;
  size_t used_ = 0;
  size_t bytes_ = 0;
};

// A header and a message key write the same key with and without a schema.
std::string BareKey(std::string_view text) {
  const Json key = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return Dump(MemberOr(key, "payload", key));
}

}  // namespace

void Batcher::Add(const debezium::Topic& topic, int32_t partition, int64_t offset, bool follows) {
  const bool is_behind = offset < topic.partitions[partition].end;
  if (is_behind) behind_.emplace(&topic, partition);
  if (is_behind || follows) consumer_.Start(topic, partition, offset);
}

bool Batcher::IsAmidKeyChange() {
  std::erase_if(key_changes_, [](const auto& entry) { return entry.second.age.seconds() > kKeyChangeSeconds; });
  return std::ranges::any_of(key_changes_ | std::views::values,
                             [](const KeyChange& change) { return change.has_delete != change.has_insert; });
}

debezium::MessageBatch Batcher::Next() {
  const auto texts = std::make_shared<TextStore>();
  debezium::MessageBatch batch{.storage = texts};
  std::map<std::pair<const debezium::Topic*, int32_t>, int64_t> next_offsets;
  const bool was_behind = !has_caught_up();
  for (const Stopwatch waited;
       texts->bytes() < kBatchBytes && waited.seconds() < kBatchSeconds && !(was_behind && has_caught_up());) {
    const std::optional<Consumer::Delivery> delivery = consumer_.Poll(20);
    if (!delivery) continue;
    debezium::Message message = delivery->message;
    const std::pair place(message.topic, message.partition);
    next_offsets[place] = delivery->next_offset;
    if (delivery->is_end || delivery->next_offset >= message.topic->partitions[message.partition].end)
      behind_.erase(place);
    if (delivery->is_end) continue;
    if (!delivery->later_key.empty()) key_changes_[BareKey(delivery->later_key)].has_delete = true;
    if (!message.former_key.empty()) key_changes_[BareKey(message.key)].has_insert = true;
    for (std::string_view* text : {&message.value, &message.key, &message.former_key}) *text = texts->Keep(*text);
    batch.messages.push_back(message);
  }
  for (const auto& [place, offset] : next_offsets) batch.progress.push_back({place.first, place.second, offset});
  std::set<const debezium::Topic*> heard;
  for (const debezium::Message& message : batch.messages) heard.insert(message.topic);
  std::set<const debezium::Topic*> after_silence;
  std::ranges::set_difference(heard, std::exchange(last_heard_, heard),
                              std::inserter(after_silence, after_silence.end()));
  consumer_.CheckIds(after_silence);
  if (!next_offsets.empty()) idle_ = Stopwatch();
  batch.has_backlog = !has_caught_up();
  // Keys that never stop changing must not hold off every commit.
  batch.may_be_committed = !IsAmidKeyChange() || since_clear_.seconds() > 2 * kKeyChangeSeconds;
  if (batch.may_be_committed) since_clear_ = Stopwatch();
  return batch;
}

}  // namespace lakeload::kafka
