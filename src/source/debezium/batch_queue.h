#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/ordered_work.h"
#include "source/debezium/decoder.h"

namespace lakeload::debezium {

// An input's batches in order, each decoded ahead on some core with what was known then.
class BatchQueue {
 public:
  struct Entry {
    MessageBatch batch;
    Decoded decoded;
  };
  // Is called on another thread, and gives nothing at the end.
  using NextBatch = std::function<std::optional<MessageBatch>()>;

  BatchQueue(size_t window, const NextBatch& next_batch, const std::atomic<std::shared_ptr<const Knowledge>>& known)
      : work_(window, [&next_batch, &known]() -> OrderedWork<Entry>::Task {
          std::optional<MessageBatch> batch = next_batch();
          if (!batch) return nullptr;
          return [&known, batch = *std::move(batch)]() mutable {
            Decoded decoded = Decode(batch, 0, known.load());
            return Entry{std::move(batch), std::move(decoded)};
          };
        }) {}

  // One that has been peeked at comes decoded with no knowledge, which spares memory.
  std::optional<Entry> Next() {
    if (peeked_.empty()) return work_.Next();
    Entry entry{.batch = std::move(peeked_.front().batch)};
    peeked_.pop_front();
    return entry;
  }

  // Takes in later batches, until they hold this many bytes of messages, the input ends, or it has had 3 seconds.
  void Peek(size_t bytes) {
    size_t held = 0;
    for (const Peeked& peeked : peeked_) held += peeked.bytes;
    while (held < bytes && peeked_.size() < kMostPeeked) {
      std::optional<Entry> entry = work_.Next();
      if (!entry) return;
      const size_t size = BytesOf(entry->batch.messages);
      peeked_.push_back({std::move(entry->batch), size});
      held += size;
    }
  }

  bool has_peeked() const { return !peeked_.empty(); }

  // `messages`, which end the batch in hand, and as many later batches as make up `bytes`, within the limits of Peek.
  std::vector<Message> Continued(std::span<const Message> messages, size_t bytes) {
    std::vector<Message> all(messages.begin(), messages.end());
    size_t taken = BytesOf(messages);
    if (taken < bytes) Peek(bytes - taken);
    for (auto peeked = peeked_.begin(); peeked != peeked_.end() && taken < bytes; taken += peeked++->bytes)
      all.insert(all.end(), peeked->batch.messages.begin(), peeked->batch.messages.end());
    return all;
  }

 private:
  // A batch has up to 2 MiB, and a pipe or topic gives one each tenth of a second even when it is idle.
  static constexpr size_t kMostPeeked = 32;

  struct Peeked {
    MessageBatch batch;
    size_t bytes = 0;
  };

  static size_t BytesOf(std::span<const Message> messages) {
    size_t bytes = 0;
    for (const Message& message : messages) bytes += message.value.size();
    return bytes;
  }

  OrderedWork<Entry> work_;
  std::deque<Peeked> peeked_;
};

}  // namespace lakeload::debezium
