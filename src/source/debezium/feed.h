#pragma once

#include <memory>
#include <span>
#include <string>

#include "source/debezium/decoder.h"
#include "source/debezium/feed_state.h"

namespace lakeload::debezium {

// Whether the patterns of --source-table let the stream in.
bool IsSelected(const StreamId& id, const Names& patterns);

// Takes one stream's events into its table, in order. For the thread that reads the source.
class Feed {
 public:
  // Opens the table, unless --source-table or a stream map leaves it out. `source` names the checkpoint.
  Feed(StreamId id, LoadSink& sink, const Options& options, const std::vector<Input*>& inputs,
       const std::string& source);

  const StreamId& id() const { return id_; }
  bool is_selected() const { return table_ != nullptr; }
  bool awaits_columns() const { return !stream_.is_skipped && stream_.shapes.empty(); }
  // As the parsers are to know it while they read this input.
  std::shared_ptr<const Stream> Describe(Input* input);

  // Adds to the stream a shape that the first message fits. Throws BadValue if there is none.
  void Learn(std::span<const Message> messages, const Knowledge& known, const std::string& where);
  void Write(Decoded::Run run, std::span<const Message> messages, const std::string& file);
  void Truncate(const TruncateEvent& event, const Message& message);
  // Whether the table has had this message of a topic that it has joined.
  bool Has(const Message& message) const;
  // Does nothing if the message is not wanted.
  void Reject(const Message& message, const std::string& file, const BadValue& problem);
  // Gives a type to the columns that have had no value.
  void Finish();

  // The offsets from which the table needs the topic. Throws if some of those are gone.
  std::vector<int64_t> Join(const Topic& topic);
  void Reach(const Topic& topic, const std::vector<int64_t>& next_offsets, const std::vector<StreamId>& streams);
  // Hands the table its checkpoint, which must cover all that has been written.
  void Save();

 private:
  void AddShape(std::string schema, std::vector<Shape::Column> columns, const std::string& where, bool for_deletes);
  void LearnFromValues(std::span<const Message> messages, const Knowledge& known, const std::string& where);
  std::optional<ValueForm> DeclaredForm(const std::string& column) const;
  void PlaceSnapshotRows(Decoded::Run& run, std::span<const Message> messages);
  void FindFormerKeys(ChangeBatch& changes, std::span<const int32_t> newcomers);

  StreamId id_;
  const Options& options_;
  TableSink* table_ = nullptr;
  Stream stream_;
  FeedState state_;
  ChangeBatch last_change_;  // One row.
};

}  // namespace lakeload::debezium
