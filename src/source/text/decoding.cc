#include "source/text/decoding.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include <unicode/ucnv.h>

#include "base/error.h"
#include "source/text/chunks.h"

namespace lakeload {
namespace {

class DecodingStream : public ByteStream {
 public:
  DecodingStream(std::unique_ptr<ByteStream> bytes, const std::string& encoding, std::string name)
      : bytes_(std::move(bytes)), encoding_(encoding), name_(std::move(name)) {
    UErrorCode status = U_ZERO_ERROR;
    from_.adoptInstead(ucnv_open(encoding.c_str(), &status));
    to_.adoptInstead(ucnv_open("UTF-8", &status));
    ucnv_setToUCallBack(from_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    ucnv_setFromUCallBack(to_.getAlias(), UCNV_FROM_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    if (status > U_ZERO_ERROR) Fail(ErrorKind::kInternal, "ICU cannot read {}: {}", encoding, u_errorName(status));
  }

  std::optional<size_t> Read(std::span<char> buffer) override {
    if (is_flushed_) return std::nullopt;
    if (next_ == end_ && !has_ended_) {
      const std::optional<size_t> count = bytes_->Read(input_);
      has_ended_ = !count;
      next_ = input_.data();
      end_ = next_ + count.value_or(0);
      RefuseUtf8Mark({next_, end_});
    }
    char* out = buffer.data();
    UErrorCode status = U_ZERO_ERROR;
    ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, out + buffer.size(), &next_, end_, pivot_.data(),
                   &pivot_read_, &pivot_written_, pivot_.data() + pivot_.size(), /*reset=*/0,
                   /*flush=*/static_cast<UBool>(has_ended_), &status);
    const std::string_view text(buffer.data(), out);
    line_ += CountNewlines(text);
    if (status > U_ZERO_ERROR && status != U_BUFFER_OVERFLOW_ERROR) {
      line_ += std::count(pivot_read_, pivot_written_, u'\n');
      Fail(ErrorKind::kBadInput, "{}: the line is not {} text. Give the file's own encoding with --encoding",
           AtLine(name_, line_), encoding_);
    }
    is_flushed_ = has_ended_ && status != U_BUFFER_OVERFLOW_ERROR;
    return text.size();
  }

 private:
  void RefuseUtf8Mark(std::string_view bytes) {
    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    start_ += bytes.substr(0, kMark.size() - start_.size());
    if (start_ != kMark || ucnv_getType(from_.getAlias()) == UCNV_UTF8) return;
    Fail(ErrorKind::kBadInput,
         "{} starts with the byte-order mark of UTF-8, but --encoding says {}. Leave the option out", name_, encoding_);
  }

  std::unique_ptr<ByteStream> bytes_;
  std::string encoding_;
  std::string name_;
  std::string start_;
  icu::LocalUConverterPointer from_;
  icu::LocalUConverterPointer to_;
  std::vector<char> input_ = std::vector<char>(256 << 10);
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::array<UChar, 4096> pivot_{};
  UChar* pivot_read_ = pivot_.data();
  UChar* pivot_written_ = pivot_.data();
  int64_t line_ = 1;
  bool has_ended_ = false;
  bool is_flushed_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> AsUtf8(std::unique_ptr<ByteStream> bytes, const std::string& encoding, std::string name) {
  if (encoding.empty()) return bytes;
  return std::make_unique<DecodingStream>(std::move(bytes), encoding, std::move(name));
}

}  // namespace lakeload
