#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/number_text.h"
#include "model/source.h"
#include "model/types.h"

namespace lakeload {

// Why a value does not fit a column: a literal that follows the value in a sentence. Null when it fits.
using Misfit = const char*;

// The sentence for a value that does not fit, with the ways on.
std::string ExplainMisfit(std::string_view value, Misfit misfit, const arrow::Field& column);

struct TextRules {
  bool allows_leading_zeros = false;  // "007" may become 7.
  bool needs_exact_floats = false;    // Two keys must not round to one.
  bool cuts_nanoseconds = false;      // With a warning.

  static TextRules For(Layout::Role role) {
    return {.allows_leading_zeros = role.type_is_declared,
            .needs_exact_floats = role.is_key,
            .cuts_nanoseconds = role.cuts_nanoseconds};
  }
};

// Fills a column of a table type from the text of its values, exactly or not at all. Unlike Arrow's builders it can
// take rows back.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(TypePtr type, TextRules rules = {});

  const arrow::DataType& type() const { return *type_; }
  arrow::Type::type id() const { return id_; }
  int64_t length() const { return validity_.length(); }

  void AppendNull();

  // `text` must be UTF-8. Appends nothing when it does not fit.
  [[nodiscard]] Misfit AppendText(std::string_view text);

  // For a string column, which holds any UTF-8, or a binary one.
  [[gnu::always_inline]] void AppendString(std::string_view text) {
    values_.Append(text.data(), std::ssize(text));
    offsets_.Push(static_cast<int32_t>(values_.length()));
    validity_.Push(uint8_t{1});
  }

  // The same, and quicker, for text that 32 readable bytes follow.
  [[gnu::always_inline]] void AppendPaddedString(std::string_view text) {
    constexpr int64_t kCopiedAtOnce = 32;
    if (std::ssize(text) > kCopiedAtOnce) return AppendString(text);
    const int64_t end = values_.length() + std::ssize(text);
    values_.Append(text.data(), kCopiedAtOnce);
    values_.Truncate(end);
    offsets_.Push(static_cast<int32_t>(end));
    validity_.Push(uint8_t{1});
  }

  // Short cuts that append just what AppendText would. They append nothing, and give false, when in any doubt.
  [[nodiscard]] bool TryToAppend(ShortNumber number);
  [[nodiscard]] bool TryToAppend(bool value);

  // A value as the column's type holds it in memory.
  template <typename Value>
  void AppendStored(Value value) {
    values_.Push(value);
    validity_.Push(uint8_t{1});
  }

  // A nested value is appended through the children and then closed. A struct has a child for each field, which all
  // get one value; a list has one child; a map has two, for keys and values.
  ColumnBuilder& child(int index) { return children_[index]; }
  void CloseNested();

  void Truncate(int64_t rows);

  // The builder must not be used afterwards.
  ArrayPtr Finish();

 private:
  class Bytes {
   public:
    int64_t length() const { return length_; }
    const uint8_t* data() const { return data_; }
    [[gnu::always_inline]] void Append(const void* bytes, int64_t count) {
      if (length_ + count >= capacity_) [[unlikely]]
        Grow(count);
      if (count > 0) std::memcpy(data_ + length_, bytes, count);  // Empty text may have no address.
      length_ += count;
    }
    template <typename T>
    [[gnu::always_inline]] void Push(T value) {
      Append(&value, sizeof(value));
    }
    void Truncate(int64_t count) { length_ = count; }
    std::shared_ptr<arrow::Buffer> Finish();
    // One bit for each byte.
    std::shared_ptr<arrow::Buffer> FinishAsBits() const;

   private:
    [[gnu::noinline]] void Grow(int64_t count);

    // Not Arrow's BufferBuilder, which would clear the room that was never used.
    std::unique_ptr<arrow::ResizableBuffer> buffer_;
    uint8_t* data_ = nullptr;
    int64_t length_ = 0;
    int64_t capacity_ = 0;
  };

  bool has_offsets() const { return width_ == 0 && id_ != arrow::Type::STRUCT; }
  void PushOffset();
  Misfit PushValue(std::string_view text);
  template <typename Integer>
  Misfit PushInteger(std::string_view text);
  template <typename Float>
  Misfit PushFloat(std::string_view text);
  Misfit PushDecimal(std::string_view text);
  Misfit PushBoolean(std::string_view text);
  Misfit PushDate(std::string_view text);
  Misfit PushTimestamp(std::string_view text);

  TypePtr type_;
  arrow::Type::type id_;
  TextRules rules_;
  int width_;  // Bytes a value; zero for text, binary and nested types.
  int64_t null_count_ = 0;
  bool has_warned_ = false;
  Bytes validity_;
  Bytes offsets_;
  Bytes values_;
  std::vector<ColumnBuilder> children_;
};

}  // namespace lakeload
