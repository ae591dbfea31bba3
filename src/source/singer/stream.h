#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "json/parser.h"
#include "source/singer/stream_table.h"

namespace lakeload {

// A stream as one SCHEMA message describes it. Parsers on any thread can share it.
class SingerStream {
 public:
  // Opens the stream's tables and declares their columns. Throws BadValue for a message that is wrong.
  SingerStream(std::string_view message, const SingerContext& context);

  const std::string& name() const { return name_; }
  const std::string& message() const { return message_; }
  const JsonToken& properties() const { return *document_.root().Find("schema")->Find("properties"); }
  // Those that want its records: none if it is dropped, or if its tables have this input already.
  const std::vector<std::unique_ptr<StreamTable>>& tables() const { return tables_; }
  bool is_skipped() const { return is_skipped_; }  // By any table.

 private:
  std::string message_;
  JsonDocument document_;
  std::string name_;
  std::vector<std::unique_ptr<StreamTable>> tables_;
  bool is_skipped_ = false;
};

using SingerStreams = std::map<std::string, std::shared_ptr<const SingerStream>, std::less<>>;

}  // namespace lakeload
