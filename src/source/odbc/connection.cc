#include "source/odbc/connection.h"

#include "base/error.h"

namespace lakeload::odbc {
namespace {

constexpr SQLULEN kLoginSeconds = 30;
constexpr size_t kFirstPieceBytes = 1024;
// Three times half of it still fits the lengths that ICU and Arrow take.
constexpr size_t kLongestValueBytes = size_t{1} << 30U;

const Handle* WithVersion(const Handle& environment) {
  environment.Check(SQLSetEnvAttr(environment.get(), SQL_ATTR_ODBC_VERSION, AsAttribute(SQL_OV_ODBC3), 0));
  return &environment;
}

}  // namespace

size_t TerminatorSize(SQLSMALLINT c_type) {
  return c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : c_type == SQL_C_CHAR ? 1 : 0;
}

Connection::Connection(const std::string& connection_string)
    : environment_(SQL_HANDLE_ENV, nullptr), connection_(SQL_HANDLE_DBC, WithVersion(environment_)) {
  SQLSetConnectAttrW(connection_.get(), SQL_ATTR_LOGIN_TIMEOUT, AsAttribute(kLoginSeconds), 0);
  const SQLRETURN outcome = SQLDriverConnectW(connection_.get(), nullptr, WideText(connection_string).get(), SQL_NTS,
                                              nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT);
  try {
    if (!SQL_SUCCEEDED(outcome)) connection_.FailFromLastCall();
  } catch (const Error& error) {
    Fail(error.kind(), "{}. Check the connection string, and what odbcinst.ini and odbc.ini say of it", error.what());
  }
}

Connection::~Connection() {
  SQLEndTran(SQL_HANDLE_DBC, connection_.get(), SQL_ROLLBACK);
  SQLDisconnect(connection_.get());
}

std::string Connection::TextInfo(SQLUSMALLINT question) const {
  WideAnswer answer;
  SQLSMALLINT length = 0;
  SQLGetInfoW(connection_.get(), question, answer.get(), WideAnswer::kBytes, &length);
  return answer.ToString();
}

SQLUINTEGER Connection::MaskInfo(SQLUSMALLINT question) const {
  SQLUINTEGER mask = 0;
  SQLGetInfoW(connection_.get(), question, &mask, sizeof(mask), nullptr);
  return mask;
}

// A driver that has no transactions may refuse.
void Connection::Begin() {
  SQLSetConnectAttrW(connection_.get(), SQL_ATTR_AUTOCOMMIT, AsAttribute(SQL_AUTOCOMMIT_OFF), 0);
}

capture::TextRows Connection::Run(const std::string& sql) const {
  const Statement statement(*this);
  statement.Execute(sql);
  return statement.ReadAllAsText();
}

void Statement::Prepare(const std::string& sql) const {
  handle_.Check(SQLPrepareW(handle_.get(), WideText(sql).get(), SQL_NTS));
}

void Statement::Execute(const std::string& sql) const {
  handle_.Check(SQLExecDirectW(handle_.get(), WideText(sql).get(), SQL_NTS));
}

std::vector<Field> Statement::Fields() const {
  SQLSMALLINT count = 0;
  handle_.Check(SQLNumResultCols(handle_.get(), &count));
  std::vector<Field> fields(count);
  SQLUSMALLINT number = 0;
  for (Field& field : fields) {
    WideAnswer name;
    WideAnswer type_name;
    SQLSMALLINT length = 0;
    SQLSMALLINT nullable = SQL_NULLABLE_UNKNOWN;
    SQLLEN is_unsigned = SQL_FALSE;
    SQLLEN unused = 0;
    handle_.Check(SQLDescribeColW(handle_.get(), ++number, name.get(), WideAnswer::kUnits, &length, &field.type,
                                  &field.size, &field.scale, &nullable));
    handle_.Check(SQLColAttributeW(handle_.get(), number, SQL_DESC_TYPE_NAME, type_name.get(), WideAnswer::kBytes,
                                   &length, &unused));
    handle_.Check(SQLColAttributeW(handle_.get(), number, SQL_DESC_UNSIGNED, nullptr, 0, &length, &is_unsigned));
    field.name = name.ToString();
    field.type_name = type_name.ToString();
    field.is_unsigned = is_unsigned == SQL_TRUE;
    field.is_nullable = nullable != SQL_NO_NULLS;
  }
  return fields;
}

// Each call gives the next piece, and says how much was left before it, if the driver knows.
bool Statement::ReadValue(size_t column, SQLSMALLINT c_type, std::string& bytes) const {
  const size_t terminator = TerminatorSize(c_type);
  size_t filled = 0;
  for (size_t room = kFirstPieceBytes; filled + room <= kLongestValueBytes;) {
    bytes.resize(filled + room + terminator);
    SQLLEN left = 0;
    const bool has_piece = handle_.Check(SQLGetData(handle_.get(), static_cast<SQLUSMALLINT>(column + 1), c_type,
                                                    &bytes[filled], static_cast<SQLLEN>(room + terminator), &left));
    if (left == SQL_NULL_DATA) return false;
    if (!has_piece || (left != SQL_NO_TOTAL && std::cmp_less_equal(left, room))) {
      bytes.resize(filled + (has_piece ? left : 0));
      return true;
    }
    filled += room;
    room = left == SQL_NO_TOTAL ? filled : left - room + terminator;
  }
  Fail(ErrorKind::kBadInput, "column {} holds a value of more than 1 GiB. Leave it out with --columns",
       Fields().at(column).name);
}

capture::TextRows Statement::ReadAllAsText() const {
  SQLSMALLINT count = 0;
  handle_.Check(SQLNumResultCols(handle_.get(), &count));
  capture::TextRows rows;
  std::string bytes;
  std::string room;
  while (count > 0 && handle_.Check(SQLFetch(handle_.get()))) {
    auto& row = rows.emplace_back(count);
    for (size_t column = 0; column < row.size(); ++column) {
      if (ReadValue(column, SQL_C_WCHAR, bytes)) row[column] = Utf8Of(bytes, room).value_or("");
    }
  }
  return rows;
}

}  // namespace lakeload::odbc
