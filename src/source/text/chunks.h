#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/buffer.h>

#include "base/ordered_work.h"
#include "base/text.h"
#include "source/text/byte_stream.h"

namespace lakeload {

// Whole records of a text input. Readable padding follows the text, as simdjson needs.
struct TextChunk {
  std::shared_ptr<arrow::Buffer> storage;
  std::string_view text;  // Empty when a pipe is idle.
  int64_t first_line = 1;
  bool is_first = false;
  bool is_last = false;  // Its last record may lack a line end.
};

// How many leading bytes of the text are whole records.
using RecordBoundary = std::function<size_t(std::string_view)>;
// Text with no line feed may have JSON objects on lines that end with carriage returns.
size_t AfterLastNewline(std::string_view text);

// Text with no line feed is taken to end its lines with carriage returns.
int64_t CountNewlines(std::string_view text);
std::string AtLine(std::string_view name, int64_t line);

// Cuts a stream into chunks of up to about two megabytes, without any byte-order mark.
class ChunkReader {
 public:
  ChunkReader(std::unique_ptr<ByteStream> stream, std::string name, RecordBoundary boundary = AfterLastNewline)
      : stream_(std::move(stream)), name_(std::move(name)), boundary_(std::move(boundary)) {}

  // Otherwise the first chunks are small.
  void StartAtFullSize();
  // Makes chunks larger where they feed many columns, each of which costs something for every chunk. `columns` is
  // called from the thread that reads.
  ChunkReader FittedTo(std::function<int64_t()> columns, int64_t memory_bytes) &&;
  // For a stream whose first lines have been taken away.
  void StartAtLine(int64_t line) { next_line_ = line; }
  std::optional<TextChunk> Next();

 private:
  void MakeRoom(std::string_view carried);
  size_t FullSize() const;
  TextChunk Cut(size_t bytes);

  std::unique_ptr<ByteStream> stream_;
  std::string name_;
  RecordBoundary boundary_;
  std::function<int64_t()> columns_;
  int64_t memory_bytes_ = 0;
  std::shared_ptr<arrow::Buffer> buffer_;
  size_t capacity_ = 0;
  size_t filled_ = 0;
  int64_t next_line_ = 1;
  bool is_first_ = true;
  bool ended_ = false;
};

// How many chunks may be parsed ahead.
inline size_t ParseWindow(int64_t memory_bytes) {
  return std::clamp<int64_t>(memory_bytes / (32 << 20), 2, 2 + 2 * int64_t{CoreCount()});
}

// Runs `parse` on the chunks on all cores, and gives `consume` the results in order, on this thread.
template <typename Parse, typename Consume>
void ParseInOrder(ChunkReader reader, int64_t memory_bytes, const Parse& parse, const Consume& consume) {
  using Work = OrderedWork<std::invoke_result_t<Parse, const TextChunk&>>;
  Work work(ParseWindow(memory_bytes), [&]() -> typename Work::Task {
    std::optional<TextChunk> chunk = reader.Next();
    if (!chunk) return nullptr;
    return [&parse, chunk = std::move(*chunk)] { return parse(chunk); };
  });
  while (auto parsed = work.Next()) consume(*parsed);
}

// Steps through the lines of a chunk that are not blank.
class LineCursor {
 public:
  explicit LineCursor(const TextChunk& chunk)
      : rest_(chunk.text),
        number_(chunk.first_line),
        line_end_(!rest_.contains('\n') && AfterLastNewline(rest_) > 0 ? '\r' : '\n') {
    Settle();
  }

  bool done() const { return line_.empty(); }
  std::string_view line() const { return line_; }  // Trimmed.
  int64_t number() const { return number_; }

  void Advance() {
    ++number_;
    Settle();
  }

 private:
  void Settle() {
    for (line_ = {}; !rest_.empty(); ++number_) {
      const size_t end = std::min(rest_.find(line_end_), rest_.size());
      line_ = Trim(rest_.substr(0, end));
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      if (!line_.empty()) return;
    }
  }

  std::string_view rest_;
  std::string_view line_;
  int64_t number_;
  char line_end_;
};

}  // namespace lakeload
