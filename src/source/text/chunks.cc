#include "source/text/chunks.h"

#include <cstring>

#include "base/error.h"
#include "json/parser.h"

namespace lakeload {
namespace {

// The first chunks are small, since those that are parsed before a SCHEMA is known must be parsed again.
constexpr size_t kFirstChunkBytes = 32 << 10;
constexpr size_t kChunkBytes = 2 << 20;
constexpr int64_t kChunkBytesForAColumn = 16 << 10;
constexpr int64_t kLargestChunkBytes = 8 << 20;
constexpr size_t kMaxRecordBytes = 256 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

size_t AfterLastNewline(std::string_view text) {
  if (text.empty()) return 0;
  const void* last = memrchr(text.data(), '\n', text.size());
  if (last != nullptr) return static_cast<const char*>(last) - text.data() + 1;
  // JSON may also have a carriage return as a space, but never between two objects.
  const size_t end = text.contains('\r') ? text.rfind("\r{") : std::string_view::npos;
  return end != std::string_view::npos && Trim(text.substr(0, end)).ends_with('}') ? end + 1 : 0;
}

int64_t CountNewlines(std::string_view text) {
  // Blocks of a fixed size, whose counts fit a byte, let the compiler use vector instructions.
  constexpr size_t kBlockBytes = 240;
  if (!text.contains('\n')) return std::ranges::count(text, '\r');
  int64_t count = 0;
  for (; text.size() >= kBlockBytes; text.remove_prefix(kBlockBytes)) {
    uint8_t in_block = 0;
#pragma GCC unroll 15
    for (size_t at = 0; at < kBlockBytes; ++at) in_block += text[at] == '\n' ? 1 : 0;
    count += in_block;
  }
  return count + std::ranges::count(text, '\n');
}

std::string AtLine(std::string_view name, int64_t line) { return std::format("{}, line {}", name, line); }

void ChunkReader::StartAtFullSize() { capacity_ = kChunkBytes; }

ChunkReader ChunkReader::FittedTo(std::function<int64_t()> columns, int64_t memory_bytes) && {
  columns_ = std::move(columns);
  memory_bytes_ = memory_bytes;
  return std::move(*this);
}

size_t ChunkReader::FullSize() const {
  const int64_t affordable = std::clamp<int64_t>(
      (memory_bytes_ - (128 << 20)) / (12 * static_cast<int64_t>(ParseWindow(memory_bytes_))), 0, kLargestChunkBytes);
  return std::max<size_t>(kChunkBytes, columns_ ? std::min(kChunkBytesForAColumn * columns_(), affordable) : 0);
}

// Starts a new buffer with the part of a record that has come so far.
void ChunkReader::MakeRoom(std::string_view carried) {
  if (carried.size() >= kMaxRecordBytes) {
    Fail(ErrorKind::kBadInput,
         "{}: the record is longer than {} MiB. Look for a quote that is never closed, or missing line ends",
         AtLine(name_, next_line_), kMaxRecordBytes >> 20);
  }
  capacity_ = std::clamp(2 * carried.size(), std::clamp(2 * capacity_, kFirstChunkBytes, FullSize()), kMaxRecordBytes);
  std::shared_ptr<arrow::Buffer> buffer =
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(capacity_ + kJsonPaddingBytes)));
  filled_ = carried.copy(buffer->mutable_data_as<char>(), carried.size());
  buffer_ = std::move(buffer);
}

TextChunk ChunkReader::Cut(size_t bytes) {
  const std::string_view held(buffer_->data_as<char>(), filled_);
  std::memset(buffer_->mutable_data() + filled_, 0, kJsonPaddingBytes);
  TextChunk chunk{buffer_, held.substr(0, bytes), next_line_, std::exchange(is_first_, false), ended_};
  if (chunk.is_first && chunk.text.starts_with(kByteOrderMark)) chunk.text.remove_prefix(kByteOrderMark.size());
  next_line_ += CountNewlines(chunk.text);
  if (!ended_) MakeRoom(held.substr(bytes));
  return chunk;
}

std::optional<TextChunk> ChunkReader::Next() {
  if (ended_) return std::nullopt;
  if (!buffer_) MakeRoom({});
  while (true) {
    const std::span<char> room(buffer_->mutable_data_as<char>() + filled_, capacity_ - filled_);
    const std::optional<size_t> count = stream_->Read(room);
    ended_ = !count;
    if (ended_) return Cut(filled_);
    filled_ += *count;
    if (*count < room.size() && !stream_->may_pause()) continue;
    const std::string_view held(buffer_->data_as<char>(), filled_);
    // A quote that follows the mark starts its field.
    const size_t mark = is_first_ && held.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    if (const size_t whole = *count > 0 ? boundary_(held.substr(mark)) : 0; whole > 0) return Cut(mark + whole);
    if (filled_ < capacity_) return TextChunk{.first_line = next_line_};
    MakeRoom(held);
  }
}

}  // namespace lakeload
