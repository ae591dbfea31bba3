#include "source/file/json_shape.h"

#include <memory>

#include "transform/json_text_type.h"

namespace lakeload {

void SeeJsonValue(const JsonToken& value, TypeGuess& guess) {
  if (value.kind == JsonKind::kNull || guess.is_text()) return;
  if (value.kind == JsonKind::kNumber) return guess.SeeNumber(value.text);
  if (value.kind == JsonKind::kString) return guess.SeeString(value.text);
  value.kind == JsonKind::kBoolean ? guess.SeeBoolean() : guess.SeeOther();
}

JsonShape& JsonShape::MemberNamed(std::string_view name, size_t& next) {
  next = member_names_.Find(name, next);
  if (next == members_.size()) {
    member_names_.Add(name);
    members_.emplace_back();
  }
  return members_[next++];
}

void JsonShape::See(const JsonToken& value, int64_t depth) {
  has_containers_ |= value.is_container();
  if (value.kind != JsonKind::kObject || depth == 0) return SeeJsonValue(value, guess_);
  for (size_t next = 0; const JsonToken& member : value) MemberNamed(member.key, next).See(member, depth - 1);
}

void JsonShape::Merge(const JsonShape& other) {
  has_containers_ |= other.has_containers_;
  guess_.Merge(other.guess_);
  size_t next = 0;
  for (size_t index = 0; index < other.members_.size(); ++index)
    MemberNamed(other.member_names_.names()[index], next).Merge(other.members_[index]);
}

size_t JsonShape::CountMembers() const {
  size_t count = members_.size();
  for (const JsonShape& member : members_) count += member.CountMembers();
  return count;
}

TypePtr JsonShape::Type() const {
  const TypePtr guess = guess_.Result();
  if (!has_containers_) return guess ? guess : arrow::null();
  arrow::FieldVector fields;
  for (size_t index = 0; index < members_.size(); ++index)
    fields.push_back(arrow::field(member_names_.names()[index], members_[index].Type()));
  return std::make_shared<JsonTextType>(std::move(fields), guess != nullptr);
}

}  // namespace lakeload
