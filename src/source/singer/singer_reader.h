#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "model/source.h"
#include "source/singer/messages.h"
#include "source/text/chunks.h"

namespace lakeload {

// The name that a Singer STATE goes by as a checkpoint.
inline constexpr std::string_view kSingerSource = "singer";

// Feeds Singer messages into a sink. Chunks are parsed ahead on all cores with the streams known at the time, and
// parsed again here if a SCHEMA before them turns out to have changed one that they use.
class SingerReader {
 public:
  // `inputs` are all the files that will be read; none for a pipe.
  SingerReader(LoadSink& sink, const Options& options, std::vector<Input*> inputs)
      : sink_(sink), options_(options), inputs_(std::move(inputs)) {}

  // A file may rely on the SCHEMA messages of the files before it.
  void Read(std::unique_ptr<ByteStream> bytes, const std::string& name, Input* input);

 private:
  void Consume(const TextChunk& chunk, ParsedMessages parsed);
  bool IsCurrent(const ParsedMessages& parsed) const;
  void Emit(const ParsedMessages& parsed);
  void EmitRows(const ParsedMessages::Records& records, int64_t begin, int64_t end);
  void Declare(std::string_view message, int64_t line);

  LoadSink& sink_;
  const Options& options_;
  std::vector<Input*> inputs_;
  std::string name_;
  Input* input_ = nullptr;
  std::atomic<std::shared_ptr<const SingerStreams>> streams_;  // Those declared for the input in hand.
  SingerStreams ever_declared_;
};

// Singer messages from a pipe, loaded as they come.
std::unique_ptr<Source> OpenSingerPipe(std::string path, const Options& options);

}  // namespace lakeload
