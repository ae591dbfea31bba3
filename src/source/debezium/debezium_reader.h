#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "source/debezium/batch_queue.h"
#include "source/debezium/feed.h"
#include "source/text/byte_stream.h"

namespace lakeload::debezium {

// The name that the checkpoints of files and pipes go by.
inline constexpr const char* kLinesSource = "debezium";

// Feeds Debezium's events into a sink. Batches are decoded ahead on all cores with what is known at the time, and again
// here if more has become known since.
class DebeziumReader {
 public:
  // `inputs` are all the files that will be read. `source` names the checkpoints.
  DebeziumReader(LoadSink& sink, const Options& options, std::vector<Input*> inputs, std::string source);

  // `table` names the table of a flattened event that does not.
  void ReadLines(std::unique_ptr<ByteStream> bytes, const std::string& name, const std::string& table, Input* input);

  // A topic's offsets are kept with its tables, so one of those must be found before it is read. This tries the table
  // that the topic is named after.
  bool FindTableByName(const Topic& topic);
  // This tries that of a message. True if it was one that is wanted, so that no other message need be tried.
  bool FindTableOf(const Message& message);
  // This tries every table, for a topic whose messages have all expired.
  void FindTableBySearch(const Topic& topic);
  // Where to read each partition from. The topic must live as long as the reader, and is joined again when it has
  // grown.
  std::vector<int64_t> Join(const Topic& topic);
  void ReadMessages(const BatchQueue::NextBatch& next_batch);

  void Finish();

 private:
  struct TopicProgress {
    std::string id;
    std::vector<StreamId> streams;
    std::vector<int64_t> next_offsets;
  };

  struct WaitingTruncation {
    std::string stream;
    MessageBatch batch;  // Of that one message.
  };

  std::optional<StreamId> Identify(const Message& message) const;
  bool Recall(const Topic& topic, const std::optional<std::string>& checkpoint);
  std::optional<StreamId> IdentifyWithKey(std::span<const Message> messages);
  Feed& FeedOf(const StreamId& id);
  void Publish(Feed& feed);
  bool Learn(std::span<const Message> messages);
  bool IsTypedByValues(const Message& message) const;
  bool rejects_bad_rows() const { return options_.table.on_error == OnError::kReject; }
  std::vector<Feed*> FeedsThatMayOwn(const Message& message, const std::string& stream);
  void LearnFromLaterMessage(std::span<const Message> messages, const std::string& stream);
  bool TryToReject(const MessageBatch& batch, const Decoded& decoded, BatchQueue& later);
  void ApplyWaitingTruncations(BatchQueue& later, std::set<Feed*>& changed);
  void Apply(MessageBatch& batch, Decoded decoded, BatchQueue& later, std::set<Feed*>& changed);
  void Save(const MessageBatch& batch, std::set<Feed*> changed);

  LoadSink& sink_;
  const Options& options_;
  std::vector<Input*> inputs_;
  std::string source_;
  std::string file_;
  Input* input_ = nullptr;
  std::map<std::string, Feed> feeds_;
  std::map<std::string, StreamId> sampled_;
  std::vector<WaitingTruncation> waiting_truncations_;
  std::map<const Topic*, TopicProgress> topics_;
  std::atomic<std::shared_ptr<const Knowledge>> known_;
};

// Events from a pipe, loaded as they come.
std::unique_ptr<Source> OpenPipeOfEvents(std::string path, const Options& options);

}  // namespace lakeload::debezium
