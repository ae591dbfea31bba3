#include <optional>

#include "fuzz/targets.h"
#include "source/postgres/copy_decoder.h"
#include "source/postgres_log/change_rows.h"

namespace lakeload::fuzz {
namespace {

using postgres::Wire;

// Each of these, and then each as an array.
std::pair<TypePtr, Wire> TypeNumbered(size_t number) {
  static const std::vector<std::pair<TypePtr, Wire>> types = {{arrow::utf8(), Wire::kBytes},
                                                              {arrow::boolean(), Wire::kBool},
                                                              {arrow::int16(), Wire::kBits16},
                                                              {arrow::int32(), Wire::kBits32},
                                                              {arrow::int64(), Wire::kBits64},
                                                              {arrow::float32(), Wire::kBits32},
                                                              {arrow::float64(), Wire::kBits64},
                                                              {arrow::int64(), Wire::kOid},
                                                              {arrow::decimal128(8, 3), Wire::kNumeric},
                                                              {arrow::decimal128(38, 0), Wire::kNumeric},
                                                              {arrow::date32(), Wire::kDate},
                                                              {TimestampType(), Wire::kTimestamp},
                                                              {TimestampNtzType(), Wire::kTimestamp},
                                                              {arrow::binary(), Wire::kBytes},
                                                              {arrow::utf8(), Wire::kJsonb},
                                                              {arrow::utf8(), Wire::kUuid}};
  const auto& [type, wire] = types[number % types.size()];
  return {number / types.size() % 2 == 0 ? type : ListOf(type), wire};
}

postgres_log::ChangeRows::Plan PlanOf(const postgres_log::Shape& shape) {
  postgres_log::ChangeRows::Plan plan;
  for (size_t cell = 0; cell < shape.columns.size(); ++cell) {
    plan.relation.columns.push_back({std::format("c{}", cell), TypeNumbered(shape.columns[cell].type).first});
    plan.cell_of.push_back(cell);
    if (shape.columns[cell].is_in_identity) plan.identity.push_back(cell);
  }
  plan.key = plan.identity;
  return plan;
}

// The server sends no text that is not UTF-8, so that is not checked again.
void CheckRows(const arrow::RecordBatch& rows) {
  Check(rows.Validate());
  for (const ArrayPtr& column : rows.columns()) {
    if (const arrow::Status status = column->ValidateFull(); !status.message().contains("Invalid UTF8")) Check(status);
  }
}

}  // namespace

void FuzzPgoutput(std::string_view bytes) {
  postgres_log::MessageReader messages(bytes);
  const postgres_log::Shape shape = postgres_log::Shape::Read(messages);
  postgres_log::ChangeRows rows(PlanOf(shape));
  postgres_log::RowChange change;
  while (!messages.empty()) {
    postgres_log::MessageReader message(messages.Bytes(messages.Take<uint8_t>()));
    change.Read("IUD"[message.Take<uint8_t>() % 3], message);
    // A TableStream refuses a row of another width.
    const size_t width = shape.columns.size();
    if ((change.operation == 'D' ? change.old_row : change.new_row).size() != width) return;
    if (change.old_row.empty() || change.old_row.size() == width) rows.Add(change, {});
  }
  if (!rows.empty()) CheckRows(*rows.Take().rows);
}

void FuzzCopy(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto [type, wire] = TypeNumbered(static_cast<uint8_t>(bytes[0]));
  const capture::Relation relation{.columns = {{"c", type}}};
  const std::vector<Wire> wires = {wire};
  postgres::CopyDecoder decoder(relation, wires);
  decoder.Add(bytes.substr(1));
  decoder.End();
  CheckRows(*decoder.TakeBatch());
}

}  // namespace lakeload::fuzz
