#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/parser.h"
#include "json/record_decoder.h"
#include "json/schema.h"
#include "model/source.h"

namespace lakeload {

// Where a SCHEMA message was met.
struct SingerContext {
  LoadSink& sink;
  const SourceOptions& options;
  const std::vector<Input*>& inputs;  // The load's files, and the one in hand; none for a pipe.
  Input* input;
  std::string where;
};

// A stream as one SCHEMA message describes it. Immutable, so parsers on any thread can share it.
class SingerStream {
 public:
  // Opens the stream's table and declares its columns. Throws BadValue for a message that is wrong.
  SingerStream(std::string_view message, const SingerContext& context);

  const std::string& name() const { return name_; }
  const std::string& message() const { return message_; }
  TableSink& table() const { return *table_; }

  // Null when the table already has these records.
  const RecordShape* shape() const { return shape_ ? &*shape_ : nullptr; }

 private:
  void DeclareColumns(const JsonToken& properties, const std::string& where);

  std::string message_;
  JsonDocument document_;
  std::string name_;
  std::optional<CompiledSchema> checks_;
  TableSink* table_ = nullptr;
  std::optional<RecordShape> shape_;
};

using SingerStreams = std::map<std::string, std::shared_ptr<const SingerStream>, std::less<>>;

}  // namespace lakeload
