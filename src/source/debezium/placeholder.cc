#include "source/debezium/placeholder.h"

#include <arrow/util/base64.h>

#include "base/ids.h"
#include "base/json.h"
#include "base/number_text.h"

namespace lakeload::debezium {
namespace {

constexpr std::string_view kDefaultPlaceholder = "__debezium_unavailable_value";

}  // namespace

Placeholder::Placeholder(const std::string& text)
    : text_(text.empty() ? kDefaultPlaceholder : text),
      base64_(arrow::util::base64_encode(text_)),
      as_json_(Dump({{text_, text_}})) {}

bool Placeholder::HoldsIt(const JsonToken& container) const {
  const std::span<const JsonToken> inside(&container + 1, container.span - 1);
  if (inside.size() == 1 && inside[0].kind == JsonKind::kString)
    return inside[0].text == text_ || inside[0].text == base64_ ||
           (inside[0].text.size() == 36 && inside[0].text[14] == '3' && inside[0].text == UuidOfName(text_));
  // An array of integers has its bytes.
  return container.kind == JsonKind::kArray && std::ranges::equal(inside, text_, [](const JsonToken& item, char byte) {
           return item.kind == JsonKind::kNumber && IntegerOf<int>(item.text) == int{byte};
         });
}

}  // namespace lakeload::debezium
