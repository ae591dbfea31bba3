#include "columnar/cast.h"

#include <algorithm>

#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/utf8.h>

#include "base/error.h"
#include "columnar/value_text.h"

namespace lakeload {
namespace {

// Whether Arrow's checked cast between the two is exact whenever it succeeds.
bool ArrowCastIsExact(const arrow::DataType& from, const arrow::DataType& to) {
  const auto is_exact_number = [](const arrow::DataType& type) {
    return arrow::is_integer(type.id()) || arrow::is_decimal(type.id());
  };
  const auto is_bytes = [](const arrow::DataType& type) {
    return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id()) ||
           type.id() == arrow::Type::FIXED_SIZE_BINARY;
  };
  return (is_exact_number(from) && is_exact_number(to)) || (is_bytes(from) && is_bytes(to)) ||
         (from.id() == arrow::Type::TIMESTAMP && to.id() == arrow::Type::TIMESTAMP && StorableType(from)->Equals(to)) ||
         (arrow::is_floating(from.id()) && arrow::is_floating(to.id()) && from.byte_width() < to.byte_width());
}

ArrayPtr UuidsAsText(const arrow::Array& uuids) {
  const ArrayPtr bytes = Unwrap(arrow::compute::Cast(uuids, arrow::binary()));
  arrow::StringBuilder texts;
  for (int64_t row = 0; row < bytes->length(); ++row) {
    Check(bytes->IsNull(row)
              ? texts.AppendNull()
              : texts.Append(ValueText(*bytes, row).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-")));
  }
  return Unwrap(texts.Finish());
}

// Is told of each value that does not fit, unless it throws.
using Complain = std::function<void(int64_t row, const std::string& why)>;

class Caster {
 public:
  Caster(const arrow::Field& column, TextRules rules) : column_(column), rules_(rules) {}

  ArrayPtr Cast(const ArrayPtr& array, const TypePtr& type, const Complain& complain) const {
    const arrow::DataType& from = *array->type();
    if (from.Equals(*type, /*check_metadata=*/true)) return array;
    if (array->null_count() == array->length()) return Unwrap(arrow::MakeArrayOfNull(type, array->length()));
    if (const ArrayPtr plain = WithoutEncoding(array, *type)) return Cast(plain, type, complain);
    if (arrow::is_nested(type->id()) && from.id() == type->id()) return CastMembers(*array, type, complain);
    if (ArrowCastIsExact(from, *type)) {
      // When this fails, the way through text finds the row and the reason.
      if (auto cast = arrow::compute::Cast(*array, type); cast.ok()) return *cast;
    }
    if (const TypePtr storable = StorableType(from);
        storable && !storable->Equals(from) && !storable->Equals(*type) &&
        (arrow::is_nested(from.id()) || storable->id() == arrow::Type::BINARY)) {
      return Cast(Cast(array, storable, complain), type, complain);
    }
    return ThroughText(*array, type, complain);
  }

 private:
  ArrayPtr CastMembers(const arrow::Array& array, const TypePtr& type, const Complain& complain) const {
    if (array.offset() != 0) {
      return CastMembers(*Unwrap(arrow::Concatenate({arrow::MakeArray(array.data())})), type, complain);
    }
    const std::shared_ptr<arrow::ArrayData> data = array.data()->Copy();
    data->type = type;
    data->child_data.clear();
    if (type->id() == arrow::Type::STRUCT) {
      const auto& source = static_cast<const arrow::StructArray&>(array);
      const Complain of_member = [&](int64_t row, const std::string& why) {
        if (array.IsValid(row)) complain(row, why);
      };
      for (const FieldPtr& field : type->fields()) {
        const FieldPtr match = FindField(array.type()->fields(), field->name());
        const ArrayPtr member =
            match ? source.GetFieldByName(match->name()) : std::make_shared<arrow::NullArray>(array.length());
        data->child_data.push_back(Cast(member, field->type(), of_member)->data());
      }
      return arrow::MakeArray(data);
    }
    const auto& list = static_cast<const arrow::ListArray&>(array);
    // A slice of a list still has the items of the other rows.
    const Complain of_item = [&](int64_t item, const std::string& why) {
      const int32_t* offsets = list.raw_value_offsets();
      const int64_t row = std::upper_bound(offsets, offsets + list.length() + 1, item) - offsets - 1;
      if (row >= 0 && row < list.length() && list.IsValid(row)) complain(row, why);
    };
    ArrayPtr items = list.values();
    if (type->id() == arrow::Type::MAP) {
      // Writers name a map's key and value as they like.
      items = Unwrap(arrow::StructArray::Make(static_cast<const arrow::StructArray&>(*items).fields(),
                                              std::vector<std::string>{"key", "value"}));
    }
    data->child_data.push_back(Cast(items, type->field(0)->type(), of_item)->data());
    if (type->id() == arrow::Type::MAP) {
      // A key that did not fit is NULL, which Arrow allows in no map, however briefly.
      std::shared_ptr<arrow::ArrayData>& keys = (data->child_data[0] = data->child_data[0]->Copy())->child_data[0];
      keys = keys->Copy();
      keys->buffers[0] = nullptr;
      keys->null_count = 0;
    }
    return arrow::MakeArray(data);
  }

  ArrayPtr ThroughText(const arrow::Array& array, const TypePtr& type, const Complain& complain) const {
    arrow::util::InitializeUTF8();
    ColumnBuilder builder(type, rules_);
    for (int64_t row = 0; row < array.length(); ++row) {
      if (array.IsNull(row)) {
        builder.AppendNull();
        continue;
      }
      const bool is_bytes = array.type_id() == arrow::Type::BINARY;
      const std::string text =
          is_bytes ? static_cast<const arrow::BinaryArray&>(array).GetString(row) : ValueText(array, row);
      if (is_bytes && !arrow::util::ValidateUTF8(text)) {
        complain(row, ExplainMisfit(ValueText(array, row), "(in hex) is not UTF-8 text", column_));
        builder.AppendNull();
      } else if (const Misfit misfit = builder.AppendText(text)) {
        complain(row, ExplainMisfit(text, misfit, column_));
        builder.AppendNull();
      }
    }
    return builder.Finish();
  }

  const arrow::Field& column_;
  TextRules rules_;
};

}  // namespace

ArrayPtr WithoutEncoding(const ArrayPtr& array, const arrow::DataType& wanted) {
  const arrow::DataType& type = *array->type();
  switch (type.id()) {
    case arrow::Type::DICTIONARY: {
      const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
      // Arrow cannot pick from views.
      ArrayPtr values = encoded.dictionary();
      if (arrow::is_binary_view_like(values->type_id()))
        values = Unwrap(arrow::compute::Cast(*values, StorableType(*values->type())));
      return Unwrap(arrow::compute::Take(*values, *encoded.indices()));
    }
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return Unwrap(arrow::compute::Cast(*array, arrow::list(type.field(0))));
    case arrow::Type::EXTENSION: {
      const ArrayPtr& storage = static_cast<const arrow::ExtensionArray&>(*array).storage();
      const std::string name = static_cast<const arrow::ExtensionType&>(type).extension_name();
      if (name == "arrow.bool8") return Unwrap(arrow::compute::Cast(*storage, arrow::boolean()));
      return name == "arrow.uuid" && wanted.id() != arrow::Type::BINARY ? UuidsAsText(*storage) : storage;
    }
    default:
      return nullptr;
  }
}

ArrayPtr CastExactly(const ArrayPtr& array, const arrow::Field& column, TextRules rules, const Origin& origin,
                     RowFaults* faults) {
  return Caster(column, rules).Cast(array, column.type(), [&](int64_t row, const std::string& why) {
    NoteFault(faults, row, std::format("{}, column {}: {}", origin(row), column.name(), why));
  });
}

}  // namespace lakeload
