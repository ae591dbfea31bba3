#include "source/singer/stream_decoder.h"

#include <format>

namespace lakeload {
namespace {

void AppendFromEnvelope(const JsonToken& value, std::string_view name, ColumnBuilder& column) {
  if (value.kind == JsonKind::kNull) return column.AppendNull();
  if (const Misfit misfit = column.AppendText(value.text))
    throw BadValue(std::format("the message's {} \"{}\" {}. Correct the tap", name, Excerpt(value.text), misfit));
}

}  // namespace

StreamDecoder::StreamDecoder(std::span<const std::unique_ptr<StreamTable>> tables, RecordOrigin origin) {
  for (const std::unique_ptr<StreamTable>& table : tables) {
    Output& output =
        outputs_.emplace_back(table->stream().NewMapper(table->changes()), table->stream().Mentions(kDeletedAtProperty),
                              RecordDecoder(table->shape(origin)));
    if (!table->adds_metadata()) continue;
    output.extracted_at.emplace(TimestampType(), TextRules{.cuts_nanoseconds = true});
    output.versions.emplace(arrow::int64());
  }
  if (outputs_.size() == 1 && !outputs_[0].mapper && outputs_[0].decoder.scans()) only_ = &outputs_[0].decoder;
}

void StreamDecoder::Add(ondemand::object record) {
  tokens_.clear();
  TokenizeRecord(record, tokens_);
  Add(tokens_.front());
}

bool StreamDecoder::TryToScan(JsonScanner& text) {
  if (only_ != nullptr) return only_->TryToScan(text);
  tokens_.clear();
  return text.next() == '{' && text.TakeValue({}, tokens_);
}

void StreamDecoder::Keep() { only_ != nullptr ? only_->Keep() : Add(tokens_.front()); }

void StreamDecoder::TakeBack() {
  if (only_ != nullptr) only_->TakeBack();
}

void StreamDecoder::Add(const JsonToken& record) {
  const JsonToken* marker = record.Find(kDeletedAtProperty);
  const bool is_delete = marker != nullptr && marker->kind != JsonKind::kNull && !marker->text.empty();
  for (Output& output : outputs_) {
    const JsonToken* mapped = output.mapper ? output.mapper->Map(record, is_delete) : &record;
    if (mapped == nullptr) continue;
    output.decoder.Add(*mapped, output.maps_marker ? mapped->Find(kDeletedAtProperty) : marker,
                       output.mapper ? output.mapper->omissions() : std::span<const RecordDecoder::Omission>());
  }
}

void StreamDecoder::Accept(int64_t number, const RecordEnvelope& envelope) {
  for (Output& output : outputs_) {
    if (output.decoder.rows() == std::ssize(output.records.numbers)) {
      output.records.filtered.push_back(number);
      continue;
    }
    if (output.versions) {
      AppendFromEnvelope(envelope.time_extracted, "time_extracted", *output.extracted_at);
      AppendFromEnvelope(envelope.version, "version", *output.versions);
    }
    output.records.numbers.push_back(number);
  }
}

std::vector<DecodedRecords> StreamDecoder::Finish() {
  std::vector<DecodedRecords> all;
  for (Output& output : outputs_) {
    DecodedRecords& records = all.emplace_back(std::move(output.records));
    records.rows = output.decoder.Finish(std::ssize(records.numbers));
    records.markers = output.decoder.markers();
    records.unchanged = output.decoder.unchanged().Finish(*records.rows);
    records.undeclared.assign(output.decoder.undeclared().begin(), output.decoder.undeclared().end());
    if (!output.versions) continue;
    records.extracted_at = output.extracted_at->Finish();
    records.versions = output.versions->Finish();
  }
  return all;
}

}  // namespace lakeload
