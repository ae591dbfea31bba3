#pragma once

#include <memory>
#include <string>
#include <utility>

#include <arrow/extension_type.h>

#include "model/types.h"

namespace lakeload {

// How a source declares a string column that holds objects or arrays as JSON text, so that maps and flattening can
// look inside. It may be declared only when those are set, and no array has it.
class JsonTextType : public arrow::ExtensionType {
 public:
  // The types of `members` are guesses; Arrow's null type is no guess at all.
  JsonTextType(arrow::FieldVector members, bool has_non_objects)
      : ExtensionType(arrow::utf8()), members_(std::move(members)), has_non_objects_(has_non_objects) {}

  // Null for any other type, and for none.
  static const JsonTextType* Of(const TypePtr& type) { return dynamic_cast<const JsonTextType*>(type.get()); }

  const arrow::FieldVector& members() const { return members_; }
  bool has_non_objects() const { return has_non_objects_; }

  std::string extension_name() const override { return "lakeload.json_text"; }
  bool ExtensionEquals(const ExtensionType& other) const override { return this == &other; }
  ArrayPtr MakeArray(std::shared_ptr<arrow::ArrayData> data) const override {
    return std::make_shared<arrow::ExtensionArray>(data);
  }
  std::string Serialize() const override { return {}; }
  arrow::Result<TypePtr> Deserialize(TypePtr storage, const std::string& /*serialized*/) const override {
    return storage;
  }

 private:
  arrow::FieldVector members_;
  bool has_non_objects_;
};

}  // namespace lakeload
