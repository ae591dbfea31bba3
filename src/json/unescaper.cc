#include "json/unescaper.h"

namespace lakeload {

Unescaper::Unescaper() {
  if (parser_.allocate(kJsonPaddingBytes) != simdjson::SUCCESS) throw std::bad_alloc();
}

std::string_view Unescaper::Unescaped(const char* string) {
  if (end_ == nullptr) {
    if (const size_t room = 2 * line_bytes_ + kJsonPaddingBytes; text_.size() < room) text_.resize(room + room / 2);
    end_ = text_.data();
  }
  const ondemand::raw_json_string raw(reinterpret_cast<const uint8_t*>(string));
  std::string_view text;
  return parser_.unescape(raw, end_, /*allow_replacement=*/false).get(text) == simdjson::SUCCESS ? text
                                                                                                 : std::string_view();
}

}  // namespace lakeload
