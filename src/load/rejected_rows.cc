#include "load/rejected_rows.h"

#include <algorithm>
#include <format>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <arrow/util/utf8.h>

#include "base/json.h"
#include "base/number_text.h"
#include "base/secrets.h"
#include "columnar/column_builder.h"
#include "load/attachment.h"
#include "store/store.h"

namespace lakeload {
namespace {

// On Databricks a row must fit in a statement.
constexpr size_t kRejectedTextBytes = 1 << 20;
constexpr int64_t kRejectedBytesAtOnce = 16 << 20;
// A row's mark is its load's number, followed by this many bits of its own.
constexpr int kRejectNumberBits = 32;

struct StorableText {
  std::string text;
  bool is_escaped = false;
  bool is_cut = false;
};

bool IsStorable(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return !bytes.contains('\0') && arrow::util::ValidateUTF8(bytes);
}

// Stops once there is more than will be kept.
std::string EscapeBytes(std::string_view bytes) {
  std::string text;
  while (!bytes.empty() && text.size() <= kRejectedTextBytes) {
    size_t length = 1;
    while (length <= 4 && !IsStorable(bytes.substr(0, length))) ++length;
    if (length > 4) {
      text += std::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
      length = 1;
    } else {
      text += bytes[0] == '\\' ? "\\\\" : bytes.substr(0, length);
    }
    bytes.remove_prefix(length);
  }
  return text;
}

StorableText MakeStorable(const std::string& bytes) {
  StorableText made{.text = Redact(bytes)};
  made.is_escaped = !IsStorable(made.text);
  if (made.is_escaped) made.text = EscapeBytes(made.text);
  made.is_cut = made.text.size() > kRejectedTextBytes;
  if (!made.is_cut) return made;
  size_t end = kRejectedTextBytes;
  while (IsUtf8Continuation(made.text[end])) --end;
  made.text.resize(end);
  return made;
}

std::string ReasonWithoutOrigin(const BadRow& row) {
  for (const char* joint : {": ", ", "}) {
    if (row.reason.starts_with(row.origin + joint)) return row.reason.substr(row.origin.size() + 2);
  }
  return row.reason;
}

std::string RejectsFolder(const LedgerPlace& place) { return place.folder + "/rejected"; }

std::string RejectsPath(const LedgerPlace& place, const Manifest& load) {
  return std::format("{}/{}", RejectsFolder(place), AttachmentName(load.number, load.attempt));
}

SchemaPtr RejectsSchema() {
  return arrow::schema({{"reject_id", arrow::utf8()},
                        {"rejected_at", TimestampType()},
                        {"load_id", arrow::utf8()},
                        {"origin", arrow::utf8()},
                        {"raw", arrow::utf8()},
                        {"reason", arrow::utf8()},
                        {"raw_is_escaped", arrow::boolean()},
                        {"raw_is_cut", arrow::boolean()}});
}

// `lines` are whole lines of the load's file, which follow `rows_before` others.
Records RecordsOfRejects(const TableName& table, const Manifest& load, std::string_view lines, int64_t rows_before) {
  const SchemaPtr schema = RejectsSchema();
  std::vector<ColumnBuilder> columns;
  columns.reserve(schema->num_fields());
  for (const FieldPtr& field : schema->fields()) columns.emplace_back(field->type());
  Records records{.table = RejectsTableOf(table)};
  for (int64_t number = rows_before + 1; !lines.empty(); ++number) {
    const Json row = Json::parse(lines.substr(0, lines.find('\n')));
    lines.remove_prefix(lines.find('\n') + 1);
    columns[0].AppendString(std::format("{}-{:010}", load.attempt, number));
    columns[1].AppendStored(load.sealed_at_ms * 1000);
    columns[2].AppendString(load.load_id);
    for (int index = 3; index < schema->num_fields(); ++index) {
      const Json& value = row.at(schema->field(index)->name());
      columns[index].id() == arrow::Type::BOOL ? columns[index].AppendStored(value.get<bool>())
                                               : columns[index].AppendString(value.get<std::string>());
    }
    records.marks.emplace_back(load.table_id, (load.number << kRejectNumberBits) + number);
  }
  arrow::ArrayVector arrays;
  arrays.reserve(columns.size());
  for (ColumnBuilder& column : columns) arrays.push_back(column.Finish());
  records.rows = arrow::RecordBatch::Make(schema, std::ssize(records.marks), std::move(arrays));
  return records;
}

void RecordRejects(Destination& destination, const TableName& table, const LedgerPlace& place, const Manifest& load) {
  const std::string path = RejectsPath(place, load);
  const std::shared_ptr<arrow::io::RandomAccessFile> file = place.store.Open(path);
  if (!file) return;
  const std::string where = place.store.Locate(path);
  const int64_t size = Unwrap(file->GetSize(), ErrorKind::kStorage, where);
  int64_t rows = 0;
  std::string lines;
  try {
    for (int64_t at = 0; at < size; at += kRejectedBytesAtOnce) {
      lines += std::string_view(
          *Unwrap(file->ReadAt(at, std::min(kRejectedBytesAtOnce, size - at)), ErrorKind::kStorage, where));
      const size_t whole = lines.rfind('\n') + 1;
      if (whole == 0) continue;
      const Records records = RecordsOfRejects(table, load, std::string_view(lines).substr(0, whole), rows);
      destination.Record(records);
      rows += records.rows->num_rows();
      lines.erase(0, whole);
    }
  } catch (const Json::exception& damage) {
    Fail(ErrorKind::kCorrupt, "{} cannot be read ({}). Restore it, or delete it to give up its rejected rows", where,
         damage.what());
  } catch (const Error&) {
    // Another run has delivered them meanwhile.
    if (!place.store.Open(path)) return;
    throw;
  }
  if (rows != load.context.rejected) {
    Fail(ErrorKind::kCorrupt, "{} should have {}, but has {}. Restore it, or delete it to give up the others", where,
         Counted(load.context.rejected, "rejected row"), WithCommas(rows));
  }
}

}  // namespace

TableName RejectsTableOf(const TableName& table) { return {table.schema, table.name + "_rejects"}; }

void RejectedRows::Add(const BadRow& row) {
  if (!spool_) spool_ = PosixFile::Temporary();
  const StorableText raw = MakeStorable(row.raw);
  spool_->Write(Dump({{"origin", MakeStorable(row.origin).text},
                      {"raw", raw.text},
                      {"reason", MakeStorable(ReasonWithoutOrigin(row)).text},
                      {"raw_is_escaped", raw.is_escaped},
                      {"raw_is_cut", raw.is_cut}}) +
                "\n");
  if (count_++ == 0) first_reason_ = Redact(row.reason);
}

void RejectedRows::StoreFor(const LedgerPlace& place, const Manifest& load) const {
  if (spool_) StoreWhole(place.store, RejectsPath(place, load), *spool_);
}

void DeliverRejects(Destination& destination, TrackedTable& table, const Manifest& load) {
  if (load.context.rejected == 0) return;
  Ledger& ledger = *table.ledger();
  const LedgerPlace& place = ledger.place();
  // In order, as a mark stands for all those below it.
  for (const std::string& name : place.store.List(RejectsFolder(place))) {
    const std::optional<int64_t> number = IntegerOf<int64_t>(std::string_view(name).substr(0, name.find('-')));
    if (!number || *number > load.number) continue;
    const Manifest& sealed = ledger.Read(*number);
    // Other files are of attempts that were never sealed.
    if (name == AttachmentName(sealed.number, sealed.attempt) && !ledger.OutcomeOf(*number).value().abandoned)
      RecordRejects(destination, table.name(), place, sealed);
    place.store.Delete(std::format("{}/{}", RejectsFolder(place), name));
  }
}

}  // namespace lakeload
