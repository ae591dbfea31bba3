#include "ops/row_matcher.h"

#include <xxhash.h>

#include "base/error.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"

namespace lakeload::ops {
namespace {

// A bucket is matched in memory, at some 200 bytes a key, so a billion keys take 200 MB.
constexpr size_t kMarkBuckets = 1024;
constexpr size_t kExamples = 5;

template <typename Record>
std::string_view BytesOf(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

template <typename Record>
Record TakeRecord(std::string_view& bytes) {
  Record record{};
  bytes.copy(reinterpret_cast<char*>(&record), sizeof(record));
  bytes.remove_prefix(sizeof(record));
  return record;
}

}  // namespace

RowMatcher::RowMatcher(Names key, Names order_by, int64_t memory_bytes)
    : key_(std::move(key)),
      order_by_(std::move(order_by)),
      memory_bytes_(memory_bytes),
      marks_(kMarkBuckets, memory_bytes / 2) {}

void RowMatcher::Keep(Side side, const Rows& added) {
  std::vector<int> indices;
  for (const std::string& name : added.kept) indices.push_back(added.rows->schema()->GetFieldIndex(name));
  const BatchPtr rows = Unwrap(added.rows->SelectColumns(indices));
  const std::string bytes = SerializeBatch(*rows);
  const bool has_same_schema = !pieces_.empty() && pieces_.back().schema->Equals(*rows->schema());
  pieces_.push_back({side, has_same_schema ? pieces_.back().schema : rows->schema(), kept_->Size(), bytes.size()});
  kept_->Write(bytes);
}

BatchPtr RowMatcher::Read(const Piece& piece) const {
  std::vector<std::string> bytes(1);
  bytes[0].resize(piece.bytes);
  kept_->ReadAt(piece.offset, bytes[0]);
  return DeserializeBatches(piece.schema, std::move(bytes));
}

void RowMatcher::Add(Side side, const Rows& added) {
  const auto piece = static_cast<uint32_t>(pieces_.size());
  Keep(side, added);
  const arrow::ArrayVector key = ColumnsOf(*added.rows, key_);
  const arrow::ArrayVector order = ColumnsOf(*added.rows, side == Side::kSource ? order_by_ : Names());
  std::vector<std::pair<uint32_t, ArrayPtr>> compared;
  for (const std::string& name : added.compared) {
    const uint32_t number = column_numbers_.try_emplace(name, column_numbers_.size()).first->second;
    compared.emplace_back(number, added.rows->GetColumnByName(name));
  }
  std::ranges::sort(compared);

  std::string values;
  std::string bytes;
  for (int32_t row = 0; row < added.rows->num_rows(); ++row) {
    if (side == Side::kTable && added.standings[row] == Standing::kDeleted) continue;
    values.clear();
    for (const auto& [number, column] : compared) {
      if (column->IsValid(row)) EncodeValue(*column, row, values.append(BytesOf(number)));
    }
    bytes.clear();
    EncodeRow(key, row, bytes);
    const std::string& identifying = key.empty() ? values : bytes;
    const XXH128_hash_t identity = XXH3_128bits(identifying.data(), identifying.size());
    bytes.clear();
    EncodeRow(order, row, bytes);
    const Mark mark{.identity = {identity.high64, identity.low64},
                    .digest = XXH3_64bits(values.data(), values.size()),
                    .place = {piece, row},
                    .order_bytes = static_cast<uint32_t>(bytes.size()),
                    .side = side,
                    .standing = added.standings[row]};
    mark_writer_.Add(identity.low64 % kMarkBuckets, bytes.insert(0, BytesOf(mark)));
  }
}

void RowMatcher::Note(Fault fault, Place place) {
  ++tally_.faults[std::to_underlying(fault)];
  finding_writer_->Add(place.piece, BytesOf(Finding{place.row, fault}));
  std::set<Place>& first = examples_[std::to_underlying(fault)];
  first.insert(place);
  if (first.size() > kExamples) first.erase(std::prev(first.end()));
}

void RowMatcher::JudgeKey(Entries source, Entries table) {
  const auto standing_of = [](const Entry& entry) { return entry.mark.standing; };
  const bool is_wanted = !source.empty() && standing_of(source.back()) == Standing::kLive;
  if (std::ranges::contains(table, Standing::kNewer, standing_of)) {
    ++tally_.newer;
    return;
  }
  tally_.source_rows += is_wanted ? 1 : 0;
  tally_.table_rows += std::ssize(table);
  if (!is_wanted) {
    if (!table.empty()) Note(Fault::kExtra, table[0].mark.place);
  } else if (table.empty()) {
    Note(Fault::kMissing, source.back().mark.place);
  } else if (table.size() > 1) {
    Note(Fault::kDuplicated, table[0].mark.place);
  } else if (table[0].mark.digest != source.back().mark.digest) {
    Note(Fault::kDifferent, source.back().mark.place);
  }
}

void RowMatcher::JudgeCopies(Entries source, Entries table) {
  tally_.source_rows += std::ssize(source);
  tally_.table_rows += std::ssize(table);
  const size_t paired = std::min(source.size(), table.size());
  for (const Entry& entry : source.subspan(paired)) Note(Fault::kMissing, entry.mark.place);
  for (const Entry& entry : table.subspan(paired)) Note(Fault::kExtra, entry.mark.place);
}

RowMatcher::Tally RowMatcher::Match() {
  mark_writer_.Flush();
  finding_writer_.emplace(findings_.emplace(pieces_.size(), memory_bytes_ / 2));
  std::vector<Entry> entries;
  for (size_t bucket = 0; bucket < marks_.size(); ++bucket) {
    const std::vector<std::string> taken = marks_.Take(bucket);
    entries.clear();
    for (std::string_view rest : taken) {
      while (!rest.empty()) {
        const auto mark = TakeRecord<Mark>(rest);
        entries.push_back({mark, rest.substr(0, mark.order_bytes)});
        rest.remove_prefix(mark.order_bytes);
      }
    }
    std::ranges::sort(entries, {}, [](const Entry& entry) {
      return std::tie(entry.mark.identity, entry.mark.side, entry.order, entry.mark.place);
    });
    const auto are_alike = [](const Entry& a, const Entry& b) { return a.mark.identity == b.mark.identity; };
    for (const Entries alike : entries | std::views::chunk_by(are_alike)) {
      const auto from_source = static_cast<size_t>(
          std::ranges::count(alike, Side::kSource, [](const Entry& entry) { return entry.mark.side; }));
      const auto judge = key_.empty() ? &RowMatcher::JudgeCopies : &RowMatcher::JudgeKey;
      (this->*judge)(alike.first(from_source), alike.subspan(from_source));
    }
  }
  finding_writer_->Flush();
  return tally_;
}

std::vector<BatchPtr> RowMatcher::Examples(Fault fault) const {
  std::vector<BatchPtr> rows;
  for (const Place& place : examples_[std::to_underlying(fault)])
    rows.push_back(TakeRows(*Read(pieces_[place.piece]), {&place.row, 1}));
  return rows;
}

void RowMatcher::Drain(const std::function<void(Fault, const BatchPtr&)>& take) {
  for (const Side side : {Side::kTable, Side::kSource}) {
    for (size_t piece = 0; piece < pieces_.size(); ++piece) {
      if (pieces_[piece].side != side) continue;
      std::map<Fault, std::vector<int32_t>> by_fault;
      for (const std::string& bytes : findings_->Take(piece)) {
        for (std::string_view rest = bytes; !rest.empty();) {
          const auto finding = TakeRecord<Finding>(rest);
          by_fault[finding.fault].push_back(finding.row);
        }
      }
      const BatchPtr batch = by_fault.empty() ? nullptr : Read(pieces_[piece]);
      for (auto& [fault, rows] : by_fault) {
        std::ranges::sort(rows);
        take(fault, TakeRows(*batch, rows));
      }
    }
  }
}

}  // namespace lakeload::ops
