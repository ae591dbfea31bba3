#include "source/odbc/handle.h"

#include <bit>

#include <unicode/ustring.h>

#include "base/error.h"
#include "base/text.h"

namespace lakeload::odbc {
namespace {

static_assert(sizeof(SQLWCHAR) == sizeof(char16_t));

// SQL Server and Oracle give a missing privilege the state of a syntax error, so their own numbers must tell.
constexpr SQLINTEGER kMissingPrivileges[] = {229, 230, 262, 297, 300, 916, 1031};

// Db2 and PostgreSQL give a wrong password the state of a server that cannot be reached.
constexpr SQLINTEGER kDb2LoginFailed = -30082;

ErrorKind KindOfState(std::string_view state, SQLINTEGER number, std::string_view message) {
  if (state.starts_with("28") || state == "42501" ||
      (state == "08001" && (number == kDb2LoginFailed || message.contains("authentication failed"))) ||
      (state == "42000" && std::ranges::contains(kMissingPrivileges, number))) {
    return ErrorKind::kDenied;
  }
  for (const std::string_view passing : {"08", "40", "57", "HYT"}) {
    if (state.starts_with(passing)) return ErrorKind::kRetry;
  }
  // A driver that cannot be loaded is reported as a mere warning.
  for (const std::string_view wrong : {"42", "IM", "01000"}) {
    if (state.starts_with(wrong)) return ErrorKind::kUsage;
  }
  return state.starts_with("22") ? ErrorKind::kBadInput : ErrorKind::kRefused;
}

}  // namespace

Handle::Handle(SQLSMALLINT kind, const Handle* parent) : kind_(kind) {
  if (SQL_SUCCEEDED(SQLAllocHandle(kind, parent == nullptr ? SQL_NULL_HANDLE : parent->get(), &handle_))) return;
  if (parent == nullptr) throw std::bad_alloc();
  parent->FailFromLastCall();
}

Handle::~Handle() { SQLFreeHandle(kind_, handle_); }

bool Handle::Check(SQLRETURN outcome) const {
  if (outcome != SQL_NO_DATA && !SQL_SUCCEEDED(outcome)) FailFromLastCall();
  return outcome != SQL_NO_DATA;
}

void Handle::FailFromLastCall() const {
  constexpr SQLSMALLINT kMostRecords = 4;
  std::optional<ErrorKind> kind;
  Names messages;
  for (SQLSMALLINT record = 1; record <= kMostRecords; ++record) {
    WideAnswer state;
    WideAnswer message;
    SQLINTEGER number = 0;
    SQLSMALLINT length = 0;
    if (!SQL_SUCCEEDED(
            SQLGetDiagRecW(kind_, handle_, record, state.get(), &number, message.get(), WideAnswer::kUnits, &length))) {
      break;
    }
    if (!kind) kind = KindOfState(state.ToString(), number, message.ToString());
    messages.push_back(std::format("{} ({})", Replaced(Trim(message.ToString()), '\n', " "), state.ToString()));
  }
  Fail(kind.value_or(ErrorKind::kRefused), "ODBC: {}",
       messages.empty() ? "the driver failed, and did not say why" : Join(messages, "; "));
}

SQLPOINTER AsAttribute(SQLULEN number) { return std::bit_cast<SQLPOINTER>(number); }

WideText::WideText(std::string_view utf8) : units_(utf8.size(), 0) {
  const auto size = static_cast<int32_t>(utf8.size());
  int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `size` goes with it.
  u_strFromUTF8(units_.data(), size, &length, utf8.data(), size, &status);
  if (U_FAILURE(status) != 0) Fail(ErrorKind::kUsage, "what is sent to an odbc: source must be UTF-8");
  units_.resize(length);
}

std::optional<std::string_view> Utf8Of(std::string_view utf16, std::string& room) {
  const size_t units = utf16.size() / sizeof(char16_t);
  if (room.size() < 3 * units) room.resize(3 * units);
  int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToUTF8(room.data(), static_cast<int32_t>(room.size()), &length, reinterpret_cast<const char16_t*>(utf16.data()),
              static_cast<int32_t>(units), &status);
  return U_FAILURE(status) != 0 ? std::nullopt : std::optional(std::string_view(room.data(), length));
}

std::string WideAnswer::ToString() const {
  std::string room;
  const std::string_view bytes(reinterpret_cast<const char*>(units_.data()),
                               std::min(units_.find(u'\0'), units_.size()) * sizeof(char16_t));
  return std::string(Utf8Of(bytes, room).value_or(""));
}

}  // namespace lakeload::odbc
