#include "source/text/skipped_lines.h"

#include <cstring>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace lakeload {
namespace {

class FirstLinesSkipper : public ByteStream {
 public:
  FirstLinesSkipper(std::unique_ptr<ByteStream> text, int64_t count) : text_(std::move(text)), left_(count) {}

  std::optional<size_t> Read(std::span<char> buffer) override {
    const std::optional<size_t> count = text_->Read(buffer);
    if (!count || (left_ == 0 && !follows_return_)) return count;
    size_t at = 0;
    for (; at < *count; ++at) {
      if (std::exchange(follows_return_, false) && buffer[at] == '\n') continue;
      if (left_ == 0) break;
      follows_return_ = buffer[at] == '\r';
      if (follows_return_ || buffer[at] == '\n') --left_;
    }
    std::memmove(buffer.data(), buffer.data() + at, *count - at);
    return *count - at;
  }

 private:
  std::unique_ptr<ByteStream> text_;
  int64_t left_;
  bool follows_return_ = false;
};

// Holds back the end of the text, until it is known to be the end.
class LastLinesSkipper : public ByteStream {
 public:
  LastLinesSkipper(std::unique_ptr<ByteStream> text, int64_t count, char delimiter, std::string name)
      : text_(std::move(text)), count_(count), blanks_{' ', '\t', '\r', '\n', delimiter}, name_(std::move(name)) {}

  std::optional<size_t> Read(std::span<char> buffer) override {
    while (!has_ended_ && held_.size() <= kHeldBytes + buffer.size()) {
      const std::optional<size_t> count = text_->Read(buffer);
      held_.append(buffer.data(), count.value_or(0));
      has_ended_ = !count;
      if (has_ended_) DropLastLines();
    }
    if (held_.empty()) return std::nullopt;
    const size_t given = held_.copy(buffer.data(), buffer.size());
    held_.erase(0, given);
    has_given_ = true;
    return given;
  }

 private:
  static constexpr size_t kHeldBytes = 1 << 20;

  void DropLastLines() {
    for (int64_t line = 0; line < count_ && !held_.empty(); ++line) {
      held_.erase(held_.find_last_not_of(blanks_) + 1);
      held_.erase(held_.find_last_of("\r\n") + 1);
    }
    if (held_.empty() && has_given_) {
      Fail(ErrorKind::kBadInput, "{}: --skip-last-lines can leave out {} MiB at most. Remove those lines from the file",
           name_, kHeldBytes >> 20);
    }
  }

  std::unique_ptr<ByteStream> text_;
  int64_t count_;
  std::string blanks_;
  std::string name_;
  std::string held_;
  bool has_ended_ = false;
  bool has_given_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> WithoutFirstLines(std::unique_ptr<ByteStream> text, int64_t count) {
  if (count == 0) return text;
  return std::make_unique<FirstLinesSkipper>(std::move(text), count);
}

std::unique_ptr<ByteStream> WithoutLastLines(std::unique_ptr<ByteStream> text, int64_t count, char delimiter,
                                             std::string name) {
  if (count == 0) return text;
  return std::make_unique<LastLinesSkipper>(std::move(text), count, delimiter, std::move(name));
}

}  // namespace lakeload
