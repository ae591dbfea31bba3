#include <bit>

#include <zlib.h>

#include "base/error.h"
#include "delta/actions.h"
#include "delta/deletion_vector.h"
#include "destination/lake/lake.h"
#include "fuzz/targets.h"
#include "store/memory_store.h"

namespace lakeload::fuzz {
namespace {

std::string FourBytes(size_t number) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(std::byteswap(static_cast<uint32_t>(number)));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

void FuzzDeltaLog(std::string_view bytes) {
  const std::shared_ptr<Store> store = NewMemoryStore();
  if (bytes.size() % 2 == 0) {
    store->Put("s/t/_delta_log/00000000000000000000.json", bytes);
  } else {
    store->Put("s/t/_delta_log/_last_checkpoint", SplitFirstLine(bytes).first);
    store->Put("s/t/_delta_log/00000000000000000005.checkpoint.uuid.json", bytes);
  }
  const std::unique_ptr<Destination> lake = OpenLake(store, RunOptions().memory_bytes);
  const std::unique_ptr<Table> table = lake->OpenTable({"s", "t"});
  const std::optional<TableState> state = table->Refresh();
  if (!state) return;
  table->CountRows(std::nullopt);
  table->CheckWritable({.mode = Mode::kUpsert}, *state->schema);
  // This goes by statistics and partition values.
  if (state->schema->num_fields() > 0 && !arrow::is_nested(state->schema->field(0)->type()->id())) {
    const SchemaPtr key = arrow::schema({state->schema->field(0)});
    const ArrayPtr value = Unwrap(arrow::MakeArrayOfNull(key->field(0)->type(), 1));
    table->FindRows(arrow::RecordBatch::Make(key, 1, {value}), key, [](const BatchPtr&) {});
  }
  table->Scan(std::nullopt, std::nullopt, [](const BatchPtr&) {});
}

void FuzzDeletionVector(std::string_view bytes) {
  const auto [descriptor_text, bitmap] = SplitFirstLine(bytes);
  Json descriptor = Json::parse(descriptor_text, nullptr, /*allow_exceptions=*/false);
  if (!descriptor.is_object()) return;
  // The size and the checksum are made to fit, or no bitmap would get past them.
  if (!descriptor.contains("sizeInBytes")) descriptor["sizeInBytes"] = bitmap.size();
  const std::unique_ptr<Store> store = NewMemoryStore();
  const Json add = {{"path", "data.parquet"}, {"size", 1}, {"deletionVector", descriptor}};
  delta::Snapshot table;
  delta::ReplayActions(Dump({{"add", add}}), "the log",
                       [&](const std::string& kind, Json body) { table.Replay(kind, std::move(body)); });
  const delta::Log log(*store, "t");
  if (const std::optional<std::string> path = delta::DeletionVectorPath(log, descriptor)) {
    const size_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bitmap.begin()), bitmap.size());
    store->Put("t/" + *path, std::format("\1{}{}{}", FourBytes(bitmap.size()), bitmap, FourBytes(checksum)));
  }
  delta::ReadDeletionVector(log, table.LiveFiles().front(), 1'000'000);
}

}  // namespace lakeload::fuzz
