#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sqlext.h>

namespace lakeload::odbc {

// An environment, a connection or a statement.
class Handle {
 public:
  Handle(SQLSMALLINT kind, const Handle* parent);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  SQLHANDLE get() const { return handle_; }

  // Takes what a call on this handle returned. False for "no data"; throws for a failure.
  bool Check(SQLRETURN outcome) const;
  // Throws the diagnostics of the last call, with the kind that their SQLSTATE calls for.
  [[noreturn]] void FailFromLastCall() const;

 private:
  SQLSMALLINT kind_;
  SQLHANDLE handle_ = SQL_NULL_HANDLE;
};

// An attribute that is a number is passed as a pointer.
SQLPOINTER AsAttribute(SQLULEN number);

// The wide functions take UTF-16, which means the same in every locale.
class WideText {
 public:
  explicit WideText(std::string_view utf8);

  SQLWCHAR* get() { return reinterpret_cast<SQLWCHAR*>(units_.data()); }

 private:
  std::u16string units_;
};

// Puts the UTF-8 of these bytes of UTF-16 at the start of `room`. Nothing if they hold half a surrogate pair.
std::optional<std::string_view> Utf8Of(std::string_view utf16, std::string& room);

// What a wide function has written: at most 2,047 units, and a terminator.
class WideAnswer {
 public:
  static constexpr SQLSMALLINT kUnits = 2048;
  static constexpr SQLSMALLINT kBytes = 2 * kUnits;

  SQLWCHAR* get() { return reinterpret_cast<SQLWCHAR*>(units_.data()); }
  std::string ToString() const;

 private:
  std::u16string units_ = std::u16string(kUnits, 0);
};

}  // namespace lakeload::odbc
