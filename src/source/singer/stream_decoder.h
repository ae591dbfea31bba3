#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "columnar/column_builder.h"
#include "json/parser.h"
#include "source/singer/stream.h"

namespace lakeload {

// What a message says of its records, besides their values.
struct RecordEnvelope {
  JsonToken time_extracted;
  JsonToken version;
};

// Decodes a stream's records for each of its tables, on one thread. Failures are BadValue or simdjson's error, after
// which nothing but Finish may be called.
class StreamDecoder {
 public:
  // The tables must outlive it.
  StreamDecoder(std::span<const std::unique_ptr<StreamTable>> tables, RecordOrigin origin);

  void Add(ondemand::object record);
  void Add(const JsonToken& record);
  // As RecordDecoder's. The record may be looked at only once it is kept, so the text must stay until then.
  bool TryToScan(JsonScanner& text);
  void Keep();
  void TakeBack();
  // A record counts only once this has followed it.
  void Accept(int64_t number, const RecordEnvelope& envelope);
  // In the order of the tables.
  std::vector<DecodedRecords> Finish();

 private:
  struct Output {
    std::unique_ptr<MappedStream::Mapper> mapper;
    bool maps_marker;
    RecordDecoder decoder;
    std::optional<ColumnBuilder> extracted_at;
    std::optional<ColumnBuilder> versions;
    DecodedRecords records;
  };

  std::deque<Output> outputs_;
  RecordDecoder* only_ = nullptr;  // Set if records go to one table, straight from their text.
  JsonTokens tokens_;
};

}  // namespace lakeload
