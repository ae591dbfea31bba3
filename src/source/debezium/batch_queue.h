#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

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
    Entry entry{.batch = std::move(peeked_.front())};
    peeked_.pop_front();
    return entry;
  }

  // The batch that Next will give after `skipped` others, or null past the end.
  const MessageBatch* Peek(size_t skipped) {
    while (peeked_.size() <= skipped) {
      std::optional<Entry> entry = work_.Next();
      if (!entry) return nullptr;
      peeked_.push_back(std::move(entry->batch));
    }
    return &peeked_[skipped];
  }

  bool has_peeked() const { return !peeked_.empty(); }

 private:
  OrderedWork<Entry> work_;
  std::deque<MessageBatch> peeked_;
};

}  // namespace lakeload::debezium
