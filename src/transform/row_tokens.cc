#include "transform/row_tokens.h"

#include "columnar/value_text.h"

namespace lakeload {

void RowTokens::Start() {
  tokens_.assign(1, {.kind = JsonKind::kObject});
  texts_.Reset();
  parsers_used_ = 0;
}

size_t RowTokens::Add(std::string_view name, const arrow::Array& array, int64_t row, bool holds_json) {
  const size_t place = tokens_.size();
  const bool may_be_json = holds_json && array.type_id() == arrow::Type::STRING && array.IsValid(row);
  if (!may_be_json || !TryToAddJson(name, static_cast<const arrow::StringArray&>(array).GetView(row))) {
    AddValue(name, array, row);
  }
  return place;
}

void RowTokens::AddNull(std::string_view name) { tokens_.push_back({.text = "null", .key = name}); }

void RowTokens::TrimDecimal(const arrow::Array& array) {
  std::string_view& text = tokens_.back().text;
  if (!arrow::is_decimal(array.type_id()) || !text.contains('.')) return;
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
}

const JsonToken& RowTokens::Finish() {
  tokens_.front().span = static_cast<uint32_t>(tokens_.size());
  return tokens_.front();
}

void RowTokens::AddValue(std::string_view name, const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return AddNull(name);
  const arrow::Type::type id = array.type_id();
  const size_t place = tokens_.size();
  JsonToken& token = tokens_.emplace_back(JsonKind::kString, 1, "", name);
  if (id == arrow::Type::STRING) {
    token.text = static_cast<const arrow::StringArray&>(array).GetView(row);
  } else if (id == arrow::Type::BOOL) {
    token.kind = JsonKind::kBoolean;
    token.text = static_cast<const arrow::BooleanArray&>(array).Value(row) ? "true" : "false";
  } else if (arrow::is_nested(id)) {
    token.kind = id == arrow::Type::LIST ? JsonKind::kArray : JsonKind::kObject;
    AddMembers(array, row);
    tokens_[place].span = static_cast<uint32_t>(tokens_.size() - place);
  } else {
    std::string& text = texts_.Take() = ValueText(array, row);
    // A float that happens to be whole must not behave as an integer.
    if (arrow::is_floating(id) && text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
    if (arrow::is_numeric(id) || arrow::is_decimal(id)) token.kind = JsonKind::kNumber;
    token.text = text;
  }
}

void RowTokens::AddMembers(const arrow::Array& array, int64_t row) {
  if (array.type_id() == arrow::Type::STRUCT) {
    for (int index = 0; index < array.num_fields(); ++index)
      AddValue(array.type()->field(index)->name(), *static_cast<const arrow::StructArray&>(array).field(index), row);
    return;
  }
  const auto& list = static_cast<const arrow::ListArray&>(array);
  for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
    if (array.type_id() == arrow::Type::LIST) {
      AddValue({}, *list.values(), item);
    } else {
      const auto& map = static_cast<const arrow::MapArray&>(array);
      AddValue(texts_.Take() = ValueText(*map.keys(), item), *map.items(), item);
    }
  }
}

// False for text that is no object or array, which such a column may hold as well.
bool RowTokens::TryToAddJson(std::string_view name, std::string_view text) {
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  // The parser starts only on an object.
  std::string& line = texts_.Take().append(R"({"":)").append(text).append("}").append(kJsonPaddingBytes, ' ');
  if (parsers_used_ == parsers_.size()) parsers_.emplace_back();
  LineParser& parser = parsers_[parsers_used_++];
  const size_t place = tokens_.size();
  try {
    Tokenize(parser.Start(std::string_view(line).substr(0, line.size() - kJsonPaddingBytes)), {}, tokens_);
    parser.CheckEnd();
    if (tokens_[place].CountMembers() == 1) {
      tokens_.erase(tokens_.begin() + static_cast<ptrdiff_t>(place));
      tokens_[place].key = name;
      return true;
    }
  } catch (const simdjson::simdjson_error&) {  // NOLINT(bugprone-empty-catch): then it is a string.
  } catch (const BadValue&) {                  // NOLINT(bugprone-empty-catch)
  }
  tokens_.resize(place);
  return false;
}

}  // namespace lakeload
