#include "source/debezium/source_info.h"

#include "base/number_text.h"
#include "base/time_text.h"

namespace lakeload::debezium {
namespace {

// In the order of SourceInfo::Field.
constexpr std::string_view kFieldNames[] = {
    "connector",  "db",   "schema", "table", "snapshot",   "ts_ms",       "ts_us",
    "lsn",        "file", "pos",    "row",   "commit_lsn", "change_lsn",  "event_serial_no",
    "commit_scn", "scn",  "txSeq",  "rs_id", "ssn",        "lcr_position"};

}  // namespace

void AppendHex(uint64_t value, int digits, std::string& out) {
  out.resize_and_overwrite(out.size() + 1 + digits, [&](char* text, size_t size) {
    for (int digit = 1; digit <= digits; ++digit, value >>= 4) text[size - digit] = "0123456789abcdef"[value & 15];
    text[size - digits - 1] = '-';
    return size;
  });
}

std::string PositionPrefix(int64_t epoch) { return std::format("{:05}-", epoch); }

void SourceInfo::Note(std::string_view name, const JsonToken& value) {
  for (size_t field = 0; field < std::size(kFieldNames); ++field) {
    if (kFieldNames[field] != name) continue;
    fields_[field] = &value;
    return;
  }
}

Phase SourceInfo::PhaseOf(bool is_read) const {
  const std::string_view snapshot = text(kSnapshot);
  if (snapshot == "incremental") return Phase::kIncrementalSnapshot;
  return is_read || (!snapshot.empty() && snapshot != "false") ? Phase::kSnapshot : Phase::kStreamed;
}

Ordering SourceInfo::FindOrdering() const {
  using enum Ordering;
  static const std::map<std::string_view, Ordering> connectors = {{"postgresql", kPostgres}, {"mysql", kBinlog},
                                                                  {"mariadb", kBinlog},      {"sqlserver", kLsnPair},
                                                                  {"db2", kLsnPair},         {"oracle", kOracle}};
  if (const auto known = connectors.find(text(kConnector)); known != connectors.end()) return known->second;
  const auto has = [&](Field field) { return fields_[field] != nullptr; };
  if (has(kCommitLsn)) return kLsnPair;
  if (has(kFile) && has(kPos)) return kBinlog;
  return has(kScn) ? kOracle : has(kLsn) ? kPostgres : kArrival;
}

uint64_t SourceInfo::NumberOf(Field field, std::string_view text) const {
  if (const std::optional<uint64_t> number = ParseDigits(text)) return *number;
  if (text.empty() && (fields_[field] == nullptr || !fields_[field]->is_container())) return 0;
  RejectPosition(field);
}

void SourceInfo::RejectPosition(Field field) const {
  throw BadValue(std::format("the event's position is malformed: its {} is {}. Correct the event", kFieldNames[field],
                             Excerpt(JsonText(*fields_[field]))));
}

bool SourceInfo::AppendPosition(Ordering ordering, Phase phase, std::string& out) const {
  const auto number = [&](Field field, int digits) { AppendHex(NumberOf(field, text(field)), digits, out); };
  // These have a fixed width as they are.
  const auto word = [&](Field field) {
    const std::string digits = Lower(Trim(text(field)));
    if (digits != "null" && digits.find_first_not_of("0123456789abcdefx:.") != std::string::npos) RejectPosition(field);
    out.append("-").append(digits == "null" ? "" : digits);
  };
  const auto has = [&](Field field) { return !text(field).empty() || phase != Phase::kStreamed; };
  out += phase == Phase::kStreamed ? '1' : '0';
  switch (ordering) {
    case Ordering::kPostgres:
      number(kLsn, 16);
      return has(kLsn);
    case Ordering::kBinlog:
      AppendHex(NumberOf(kFile, text(kFile).substr(text(kFile).rfind('.') + 1)), 8, out);
      number(kPos, 12);
      number(kRow, 8);
      return has(kFile) && has(kPos);
    case Ordering::kLsnPair:
      word(kCommitLsn);
      word(kChangeLsn);
      number(kSerial, 8);
      return has(kCommitLsn);
    case Ordering::kOracle:
      number(text(kCommitScn).empty() ? kScn : kCommitScn, 16);
      number(kScn, 16);
      number(kSequence, 8);
      word(kRecordSet);
      number(kStatement, 8);
      word(kLcr);
      return has(kScn);
    default:
      return false;
  }
}

std::optional<int64_t> SourceInfo::CommitMicros() const {
  for (const auto& [field, micros_each] :
       {std::pair(kMicros, 1), std::pair(kMillis, 1000), std::pair(kReadMillis, 1000)}) {
    int64_t micros = 0;
    const uint64_t ticks = ParseDigits(text(field)).value_or(0);
    if (ticks != 0 && !__builtin_mul_overflow(ticks, micros_each, &micros) && IsInCalendar(micros)) return micros;
  }
  return std::nullopt;
}

}  // namespace lakeload::debezium
