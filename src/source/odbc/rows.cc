#include "source/odbc/rows.h"

#include "base/error.h"
#include "source/driver/batch_filler.h"
#include "source/driver/dialect.h"
#include "source/odbc/types.h"

namespace lakeload::odbc {
namespace {

constexpr size_t kBlockBytes = 4 << 20;
constexpr size_t kMostBlockRows = 1024;
constexpr size_t kExcerptBytes = 32;

// One column of the relation, on its way from the driver.
struct Lane {
  size_t column = 0;
  size_t place = 0;  // In the result.
  Transfer transfer;
  std::string block;
  std::vector<SQLLEN> lengths;
};

template <typename Number>
Number NumberIn(std::string_view bytes) {
  Number number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
  return number;
}

class RowReader {
 public:
  RowReader(const Connection& connection, const std::string& sql, const capture::Relation& relation,
            const capture::TakeBatch& take)
      : connection_(connection), statement_(connection), filler_(relation, take) {
    statement_.Execute(sql);
    const std::vector<Field> fields = statement_.Fields();
    const Names names = fields | std::views::transform(&Field::name) | std::ranges::to<Names>();
    for (const size_t place : driver::PlacesOf(relation, names))
      lanes_.push_back({.column = lanes_.size(), .place = place, .transfer = TransferOf(fields[place])});
    // A driver need not give a row's values in any other order.
    std::ranges::sort(lanes_, {}, &Lane::place);
    SetAttribute(SQL_ATTR_ROWS_FETCHED_PTR, &fetched_);
  }

  void ReadAll() {
    const bool has_long = std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.transfer.bytes == 0; });
    if (!has_long) Bind();
    while (Fetch()) {
      for (size_t row = 0; row < fetched_; ++row) {
        if (!has_long && statuses_[row] == SQL_ROW_ERROR) statement_.handle().FailFromLastCall();
        for (const Lane& lane : lanes_)
          filler_.Fill(lane.column, [&] { has_long ? AddUnbound(lane) : AddBound(lane, row); });
        filler_.EndRow();
      }
    }
    filler_.Flush();
  }

 private:
  void SetAttribute(SQLINTEGER attribute, SQLPOINTER value) const {
    statement_.handle().Check(SQLSetStmtAttrW(statement_.handle().get(), attribute, value, 0));
  }

  void Bind() {
    size_t row_bytes = 0;
    for (const Lane& lane : lanes_) row_bytes += lane.transfer.bytes;
    statuses_.resize(std::clamp<size_t>(kBlockBytes / row_bytes, 1, kMostBlockRows));
    SetAttribute(SQL_ATTR_ROW_ARRAY_SIZE, AsAttribute(statuses_.size()));
    SetAttribute(SQL_ATTR_ROW_STATUS_PTR, statuses_.data());
    for (Lane& lane : lanes_) {
      lane.block.resize(statuses_.size() * lane.transfer.bytes);
      lane.lengths.resize(statuses_.size());
      statement_.handle().Check(SQLBindCol(statement_.handle().get(), static_cast<SQLUSMALLINT>(lane.place + 1),
                                           lane.transfer.c_type, lane.block.data(),
                                           static_cast<SQLLEN>(lane.transfer.bytes), lane.lengths.data()));
    }
  }

  // A driver that was built with lengths of 32 bits overwrites only half of the count, and would garble every NULL.
  bool Fetch() {
    fetched_ = std::numeric_limits<SQLULEN>::max();
    if (!statement_.handle().Check(SQLFetch(statement_.handle().get()))) return false;
    if (fetched_ > kMostBlockRows)
      Fail(ErrorKind::kRefused, "the ODBC driver's SQLLEN has 32 bits. Use a build with 64, such as Db2's libdb2o.so");
    return true;
  }

  void AddUnbound(const Lane& lane) {
    if (!statement_.ReadValue(lane.place, lane.transfer.c_type, value_)) return filler_.AddNull(lane.column);
    Add(lane, value_);
  }

  void AddBound(const Lane& lane, size_t row) {
    const SQLLEN length = lane.lengths[row];
    if (length == SQL_NULL_DATA) return filler_.AddNull(lane.column);
    const size_t room = lane.transfer.bytes - TerminatorSize(lane.transfer.c_type);
    if (length != SQL_NO_TOTAL && std::cmp_less_equal(length, room))
      return Add(lane, {&lane.block[row * lane.transfer.bytes], static_cast<size_t>(length)});

    constexpr SQLUINTEGER kRereading = SQL_GD_BLOCK | SQL_GD_BOUND;
    if ((connection_.MaskInfo(SQL_GETDATA_EXTENSIONS) & kRereading) != kRereading) {
      const capture::Relation& relation = filler_.relation();
      Fail(ErrorKind::kRefused,
           "{}, column {}: a value is longer than the driver says that the column can be. Cast it to a long type in a "
           "--query",
           relation.Name(), relation.columns[lane.column].name);
    }
    statement_.handle().Check(SQLSetPos(statement_.handle().get(), row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE));
    AddUnbound(lane);
  }

  void Add(const Lane& lane, std::string_view bytes) {
    switch (lane.transfer.c_type) {
      case SQL_C_SBIGINT:
        return filler_.AddInteger(lane.column, NumberIn<int64_t>(bytes));
      case SQL_C_FLOAT:
        return filler_.AddReal(lane.column, NumberIn<float>(bytes));
      case SQL_C_DOUBLE:
        return filler_.AddReal(lane.column, NumberIn<double>(bytes));
      case SQL_C_BINARY:
        return filler_.AddBytes(lane.column, bytes);
      case SQL_C_CHAR:
        if (!lane.transfer.is_decimal || !bytes.contains(',')) return filler_.AddText(lane.column, bytes);
        // Some drivers write the decimal mark of the locale.
        return filler_.AddText(lane.column, Replaced(bytes, ',', "."));
      default:
        if (const auto text = Utf8Of(bytes, utf8_)) return filler_.AddText(lane.column, *text);
        filler_.relation().FailValue(lane.column, driver::HexOf(bytes.substr(0, kExcerptBytes)),
                                     "is the start, in hex, of UTF-16 that holds half a character");
    }
  }

  // The driver writes to these until the statement ends.
  std::vector<Lane> lanes_;
  std::vector<SQLUSMALLINT> statuses_;
  SQLULEN fetched_ = 0;

  const Connection& connection_;
  Statement statement_;
  driver::BatchFiller filler_;
  std::string value_;
  std::string utf8_;
};

}  // namespace

void ReadRows(const Connection& connection, const std::string& sql, const capture::Relation& relation,
              const capture::TakeBatch& take) {
  RowReader(connection, sql, relation, take).ReadAll();
}

}  // namespace lakeload::odbc
