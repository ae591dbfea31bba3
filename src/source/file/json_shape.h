#pragma once

#include <cstdint>
#include <vector>

#include "columnar/type_guess.h"
#include "json/tokens.h"
#include "model/types.h"
#include "transform/member_tools.h"

namespace lakeload {

// What the values of one JSON column hold inside, for stream maps and flattening.
class JsonShape {
 public:
  // The members of objects are followed for `depth` levels.
  void See(const JsonToken& value, int64_t depth);
  void Merge(const JsonShape& other);

  bool has_containers() const { return has_containers_; }
  // At every level.
  size_t CountMembers() const;
  // A JsonTextType if there were containers. Otherwise a guess, or Arrow's null type.
  TypePtr Type() const;

 private:
  JsonShape& MemberNamed(std::string_view name, size_t& next);

  TypeGuess guess_;  // Of the values that are not followed.
  bool has_containers_ = false;
  NameIndex member_names_;
  std::vector<JsonShape> members_;
};

void SeeJsonValue(const JsonToken& value, TypeGuess& guess);

}  // namespace lakeload
