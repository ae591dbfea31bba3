#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/options.h"
#include "model/source.h"
#include "source/singer/messages.h"
#include "source/singer/tap_progress.h"
#include "source/text/byte_stream.h"

namespace lakeload {

// The name that a Singer STATE goes by as a checkpoint.
inline constexpr std::string_view kSingerSource = "singer";

// Feeds Singer messages into a sink. Chunks are parsed ahead on all cores with the streams known at the time, and
// parsed again here if a SCHEMA before them turns out to have changed one that they use.
class SingerReader {
 public:
  // `inputs` are all the files that will be read; none for a pipe.
  SingerReader(LoadSink& sink, const Options& options, std::vector<Input*> inputs)
      : sink_(sink), options_(options), inputs_(std::move(inputs)), maps_(options.transform) {}

  // A file may rely on the SCHEMA messages of the files before it.
  void Read(std::unique_ptr<ByteStream> bytes, const std::string& name, Input* input);
  // Throws if the input looks cut short while something is pending that only a whole one may bring about.
  void Finish() const;

 private:
  struct FedTable {
    TableSink* sink;
    std::set<std::string> streams;     // As the tap names them.
    std::optional<int64_t> activated;  // The last version.
    bool has_changed_version = false;
  };

  void Consume(const TextChunk& chunk, ParsedMessages parsed);
  bool IsCurrent(const ParsedMessages& parsed) const;
  void Emit(const ParsedMessages& parsed, const TextChunk& chunk);
  // Deals with the line at which parsing stopped. False if that is to be parsed again.
  bool TakeLine(const ParsedMessages& parsed, const TextChunk& chunk);
  // False if the line is not a bad row, or bad rows are not rejected.
  bool TryToReject(const ParsedMessages& parsed);
  void Declare(std::string_view message, const std::string& where);
  void ActivateVersion(const SingerStream& stream, const JsonToken& message);
  bool ActivatesVersions(const std::string& stream) const;
  void RefuseEmptyLastSync(const std::string& name, const FedTable& table) const;
  std::string Where(const std::string& stream, int64_t line) const;
  // Such as "the overwrite of stream orders". Empty if nothing is pending.
  std::string PendingStep() const;

  LoadSink& sink_;
  const Options& options_;
  std::vector<Input*> inputs_;
  const StreamMaps maps_;
  const int64_t started_at_ms_ = NowMillis();
  std::string name_;
  Input* input_ = nullptr;
  int64_t input_start_ = 0;  // Makes places in the whole input of this one's lines.
  std::map<std::string, NewestVersion> newest_versions_;
  std::atomic<std::shared_ptr<const SingerStreams>> streams_;  // Those declared for the input in hand.
  SingerStreams ever_declared_;
  std::map<std::string, FedTable> tables_;  // By the name of the stream after its map.
  std::map<std::string, int64_t> versions_;
  TapProgress progress_;
  Stopwatch silence_;
  std::atomic<int64_t> busy_columns_ = 0;  // Those that the last chunk fed.
};

// Singer messages from a pipe, loaded as they come.
std::unique_ptr<Source> OpenSingerPipe(std::string path, const Options& options);

}  // namespace lakeload
