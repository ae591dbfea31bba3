#include "source/mysql/query.h"

#include "base/error.h"
#include "base/time_text.h"
#include "source/driver/batch_filler.h"
#include "source/driver/dialect.h"
#include "source/mysql/types.h"

namespace lakeload::mysql {
namespace {

namespace chrono = std::chrono;

// Where the library puts one column of each row.
class Slot {
 public:
  void Bind(const MYSQL_FIELD& field, MYSQL_BIND& bind) {
    field_ = &field;
    bind_ = &bind;
    bind.length = &length_;
    bind.is_null = &is_null_;
    bind.buffer_type = field.type;
    switch (field.type) {
      case MYSQL_TYPE_TINY:
      case MYSQL_TYPE_SHORT:
      case MYSQL_TYPE_INT24:
      case MYSQL_TYPE_LONG:
      case MYSQL_TYPE_LONGLONG:
      case MYSQL_TYPE_YEAR:
        bind.buffer_type = MYSQL_TYPE_LONGLONG;
        bind.is_unsigned = (field.flags & UNSIGNED_FLAG) != 0 ? 1 : 0;
        bind.buffer = &integer_;
        break;
      case MYSQL_TYPE_FLOAT:
        bind.buffer = &float_;
        break;
      case MYSQL_TYPE_DOUBLE:
        bind.buffer = &double_;
        break;
      case MYSQL_TYPE_DATE:
      case MYSQL_TYPE_DATETIME:
      case MYSQL_TYPE_TIMESTAMP:
      case MYSQL_TYPE_TIME:
        bind.buffer = &time_;
        break;
      default:
        bind.buffer_type = MYSQL_TYPE_BLOB;
        is_bytes_ = ColumnOf("", DeclaredTypeOf(field)).type->id() == arrow::Type::BINARY;
        Grow();
    }
  }

  bool is_cut() const { return bind_->buffer_type == MYSQL_TYPE_BLOB && is_null_ == 0 && length_ > bytes_.size(); }

  // Makes room for the value in hand.
  void Grow() {
    bytes_.resize(length_ + length_ / 4 + 256);
    bind_->buffer = bytes_.data();
    bind_->buffer_length = bytes_.size();
  }

  void AddTo(driver::BatchFiller& filler, size_t column) const {
    if (is_null_ != 0) return filler.AddNull(column);
    switch (bind_->buffer_type) {
      case MYSQL_TYPE_LONGLONG:
        if (integer_ >= 0 || bind_->is_unsigned == 0) return filler.AddInteger(column, integer_);
        return filler.AddText(column, std::to_string(static_cast<uint64_t>(integer_)));
      case MYSQL_TYPE_FLOAT:
        return filler.AddReal(column, float_);
      case MYSQL_TYPE_DOUBLE:
        return filler.AddReal(column, double_);
      case MYSQL_TYPE_BLOB:
        if (is_bytes_) return filler.AddBytes(column, {bytes_.data(), length_});
        return filler.AddText(column, {bytes_.data(), length_});
      default:
        return AddTime(filler, column);
    }
  }

 private:
  void AddTime(driver::BatchFiller& filler, size_t column) const {
    const arrow::Type::type type = filler.id(column);
    if (type == arrow::Type::STRING || field_->type == MYSQL_TYPE_TIME) return filler.AddText(column, TimeText());
    const chrono::year_month_day date{chrono::year(static_cast<int>(time_.year)), chrono::month(time_.month),
                                      chrono::day(time_.day)};
    if (time_.year == 0 || !date.ok()) filler.relation().FailValue(column, TimeText(), "is not a day of the calendar");
    const int64_t days = chrono::sys_days(date).time_since_epoch().count();
    const int64_t micros = ((time_.hour * 60 + time_.minute) * 60 + time_.second) * int64_t{1'000'000} +
                           static_cast<int64_t>(time_.second_part);
    if (type == arrow::Type::TIMESTAMP) return filler.AddStored(column, days * kMicrosPerDay + micros);
    if (type == arrow::Type::DATE32 && micros == 0) return filler.AddStored(column, static_cast<int32_t>(days));
    filler.AddText(column, TimeText());
  }

  // As the server would write it.
  std::string TimeText() const {
    std::string day = std::format("{:04}-{:02}-{:02}", time_.year, time_.month, time_.day);
    if (field_->type == MYSQL_TYPE_DATE) return day;
    std::string clock =
        std::format("{:02}:{:02}:{:02}.{:06}", time_.hour, time_.minute, time_.second, time_.second_part);
    clock.erase(clock.size() - (field_->decimals == 0 ? 7 : 6 - std::min(field_->decimals, 6U)));
    if (field_->type == MYSQL_TYPE_TIME) return (time_.neg != 0 ? "-" : "") + clock;
    return day + " " + clock;
  }

  const MYSQL_FIELD* field_ = nullptr;
  MYSQL_BIND* bind_ = nullptr;
  bool is_bytes_ = false;
  my_bool is_null_ = 0;
  unsigned long length_ = 0;
  int64_t integer_ = 0;
  float float_ = 0;
  double double_ = 0;
  MYSQL_TIME time_{};
  std::string bytes_;
};

}  // namespace

Query::Query(Connection& connection, const std::string& sql)
    : connection_(connection), statement_(mysql_stmt_init(connection.get()), &mysql_stmt_close) {
  if (!statement_) throw std::bad_alloc();
  CheckCall(mysql_stmt_prepare(statement_.get(), sql.data(), sql.size()) != 0);
  if (fields().empty() || mysql_stmt_param_count(statement_.get()) > 0)
    Fail(ErrorKind::kUsage, "--query and --where must make one SELECT, with no parameters");
}

// Closing the statement would first read all the rest.
Query::~Query() {
  if (is_streaming_) mariadb_cancel(connection_.get());
}

std::span<const MYSQL_FIELD> Query::fields() const {
  return {mariadb_stmt_fetch_fields(statement_.get()), mysql_stmt_field_count(statement_.get())};
}

void Query::Read(const capture::Relation& relation, const capture::TakeBatch& take) {
  MYSQL_STMT* statement = statement_.get();
  CheckCall(mysql_stmt_execute(statement) != 0);
  is_streaming_ = true;
  Names names;
  std::vector<MYSQL_BIND> binds(fields().size());
  std::vector<Slot> slots(fields().size());
  for (const MYSQL_FIELD& field : fields()) {
    if (static_cast<int>(field.type) == kVectorType)
      Fail(ErrorKind::kRefused, "the query gives the vector {}, which --columns leaves out. Take it out of the query",
           field.name);
    slots[names.size()].Bind(field, binds[names.size()]);
    names.emplace_back(field.name);
  }
  const std::vector<size_t> places = driver::PlacesOf(relation, names);
  CheckCall(mysql_stmt_bind_result(statement, binds.data()) != 0);

  driver::BatchFiller filler(relation, take);
  for (int outcome = 0; (outcome = mysql_stmt_fetch(statement)) != MYSQL_NO_DATA;) {
    CheckCall(outcome != 0 && outcome != MYSQL_DATA_TRUNCATED);
    bool has_grown = false;
    for (size_t column = 0; column < places.size(); ++column) {
      const size_t place = places[column];
      if (slots[place].is_cut()) {
        slots[place].Grow();
        CheckCall(mysql_stmt_fetch_column(statement, &binds[place], static_cast<unsigned>(place), 0) != 0);
        has_grown = true;
      }
      filler.Fill(column, [&] { slots[place].AddTo(filler, column); });
    }
    if (has_grown) CheckCall(mysql_stmt_bind_result(statement, binds.data()) != 0);
    filler.EndRow();
  }
  is_streaming_ = false;
  filler.Flush();
}

// A fault among the rows is noted only in the connection.
void Query::CheckCall(bool has_failed) const {
  if (!has_failed) return;
  if (MYSQL_STMT* statement = statement_.get(); mysql_stmt_errno(statement) != 0)
    Connection::FailWith(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement));
  MYSQL* connection = connection_.get();
  Connection::FailWith(mysql_errno(connection), mysql_sqlstate(connection), mysql_error(connection));
}

}  // namespace lakeload::mysql
