#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "json/record_decoder.h"
#include "json/tokens.h"
#include "model/options.h"

namespace lakeload {

// How a table reads a mapped stream's records as changes. The names are those of the mapped stream's properties.
struct ChangeProperties {
  ChangeOptions options;
  Names key;
  Names order;
  std::string operations;  // Of --op-column. Empty if there is none, like the next.
  std::string deleted_when;
  TypePtr deleted_when_type;
};

// A stream as it is after its map and the flattening. Immutable, so threads can share it.
class MappedStream {
 public:
  // Maps the records of one stream, on one thread.
  class Mapper {
   public:
    virtual ~Mapper() = default;

    // Null for a record that is filtered out. The result is good until the next call, and while `record` is. Throws
    // BadValue. A delete may have only its key: where a record `is_partial`, an expression that needs a property that
    // it lacks gives no property, and such a filter passes.
    virtual const JsonToken* Map(const JsonToken& record, bool is_partial) = 0;
    // What the last result lacks because it is unchanged, or because a delete or a truncation does without it.
    virtual std::span<const RecordDecoder::Omission> omissions() const = 0;
  };

  virtual ~MappedStream() = default;

  virtual const std::string& name() const = 0;
  virtual const Names& key() const = 0;
  // A JSON Schema that has "properties".
  virtual const JsonToken& schema() const = 0;
  // Whether the map sets or removes this property by name.
  virtual bool Mentions(std::string_view property) const = 0;
  virtual bool changes_records() const = 0;
  // Null when records stay as they are. The stream and `changes` must outlive it.
  virtual std::unique_ptr<Mapper> NewMapper(const ChangeProperties& changes) const = 0;
};

using MappedStreams = std::vector<std::shared_ptr<const MappedStream>>;

// The stream maps and the flattening of a run.
class StreamMaps {
 public:
  // Throws a usage error for a map that is wrong whatever the stream, as one with an expression that cannot be
  // evaluated.
  explicit StreamMaps(const TransformOptions& options);
  ~StreamMaps();

  // What a stream becomes: nothing if it is dropped, and more than one if it is the `__source__` of others. `schema`
  // must have "properties". The results keep all that they need. Throws a usage error if a map does not suit the
  // stream.
  MappedStreams Apply(const std::string& stream, const JsonToken& schema, const Names& key) const;

  // For the end of input: warns of each entry that has matched no stream.
  void WarnOfUnmatched() const;

 private:
  struct Rules;
  std::unique_ptr<const Rules> rules_;
};

}  // namespace lakeload
