#include "source/file/json_census.h"

namespace lakeload {

void JsonCensus::See(std::string_view line) {
  if (TryToScanKnown(line)) {
    for (const auto& [token, column] : watched_) SeeValue(tokens_[token], column);
    return;
  }
  tokens_.clear();
  if (!line.starts_with('{') || !scanner_.Start(line) || !scanner_.TakeValue({}, tokens_) || !scanner_.done()) {
    tokens_.clear();
    Tokenize(parser_.Start(line), {}, tokens_);
    parser_.CheckEnd();
  }
  next_ = 0;
  for (const JsonToken& member : tokens_.front()) SeeValue(member, IndexOf(member.key));
}

// The short way, for a line that brings no new column.
bool JsonCensus::TryToScanKnown(std::string_view line) {
  tokens_.clear();
  watched_.clear();
  if (!scanner_.Start(line) || !scanner_.Take('{')) return false;
  size_t column = 0;
  do {
    if (column >= members_.size() || !scanner_.TakeKey(members_[column].key)) [[unlikely]] {
      std::string_view name;
      if (!scanner_.TakeKey(name)) return false;
      column = names_.Find(name, column);
      if (column == names_.size()) return false;
    }
    if (members_[column].is_watched) watched_.emplace_back(tokens_.size(), column);
    const bool is_passed = !members_[column].is_watched && scanner_.PassPlainScalar();
    if (!is_passed && !scanner_.TakeValue({}, tokens_, /*depth=*/1)) return false;
    ++column;
  } while (scanner_.Take(','));
  return scanner_.Take('}') && scanner_.done();
}

void JsonCensus::SeeValue(const JsonToken& value, size_t column) {
  const std::string& marker = settings_->unchanged_marker;
  if (!members_[column].is_watched || (!marker.empty() && value.text == marker)) return;
  SurveyedColumn& surveyed = columns_[column];
  SeeJsonValue(value, surveyed.guess);
  if (settings_->shape_depth) {
    surveyed.json.See(value, *settings_->shape_depth);
  } else if (surveyed.guess.is_text()) {
    members_[column].is_watched = false;
  }
}

size_t JsonCensus::IndexOf(std::string_view name) {
  // The file is about to be refused.
  if (columns_.size() > kMaxJsonColumns) return columns_.size() - 1;
  next_ = names_.Find(name, next_);
  if (next_ == names_.size()) {
    names_.Add(name);
    columns_.push_back({.name = std::string(name)});
    members_.push_back({ExpectedKey(name), settings_->shape_depth || !settings_->is_settled(columns_.back().name)});
  }
  return next_++;
}

SurveyedColumn& JsonCensus::ColumnNamed(std::string_view name) {
  const size_t index = IndexOf(name);
  return columns_[index];
}

}  // namespace lakeload
