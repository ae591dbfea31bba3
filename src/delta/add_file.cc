#include "delta/add_file.h"

#include <re2/re2.h>

#include "base/clock.h"
#include "base/text.h"

namespace lakeload::delta {
namespace {

int64_t RowsIn(const Json& statistics) {
  constexpr uint64_t kMostRows = uint64_t{1} << 40;
  const Json count = MemberOr(statistics, "numRecords", Json());
  return count.is_number_unsigned() && count.get<uint64_t>() <= kMostRows ? count.get<int64_t>() : -1;
}

}  // namespace

std::string LogicalFileKey(const Json& action) {
  std::string key = PercentDecode(action.at("path").get<std::string>());
  if (const Json vector = MemberOr(action, "deletionVector", Json()); !vector.is_null()) {
    key +=
        '\0' + vector.at("pathOrInlineDv").get<std::string>() + std::to_string(MemberOr<int64_t>(vector, "offset", 0));
  }
  return key;
}

std::string PartitionTextIn(const Json& action, std::string_view column) {
  const Json values = MemberOr(action, "partitionValues", Json::object());
  std::string text;
  for (const auto& entry : values.items()) {
    if (EqualsIgnoringCase(entry.key(), column) && !entry.value().is_null()) text = entry.value().get<std::string>();
  }
  return text;
}

AddFile AddFile::For(const StagedFile& file) {
  return AddFile({{"path", PercentEncode(file.path, "/=")},
                  {"partitionValues", Json::object()},
                  {"size", file.bytes},
                  {"modificationTime", NowMillis()},
                  {"dataChange", true},
                  {"stats", file.statistics}},
                 Form::kPlain);
}

std::string AddFile::path() const { return PercentDecode(action_->at("path").get<std::string>()); }

bool AddFile::has_absolute_path() const {
  const std::string_view path = action_->at("path").get_ref<const std::string&>();
  const std::string_view first_step = path.substr(0, path.find('/'));
  return first_step.empty() || (first_step.ends_with(':') && !first_step.contains('='));
}

Json AddFile::Statistics() const {
  return Json::parse(MemberOr<std::string>(*action_, "stats", ""), nullptr, /*allow_exceptions=*/false);
}

int64_t AddFile::RecordedRows() const { return RowsIn(Statistics()); }

AddFile AddFile::WithDeletionVector(Json descriptor, int64_t rows) const {
  // The statistics are edited as text, since parsing would round the bounds of decimals.
  static const RE2 tight(
      R"re(([{,]\s*"tightBounds"\s*:\s*)true(\s*(?:\}\s*$|,\s*"(?:numRecords|m..Values|nullCount)")))re");
  auto text = MemberOr<std::string>(*action_, "stats", "");
  if (const Json statistics = Statistics(); RowsIn(statistics) == rows) {
    if (statistics.contains("tightBounds")) {
      RE2::Replace(&text, tight, R"(\1false\2)");
    } else {
      text.insert(text.rfind('}'), R"(,"tightBounds":false)");
    }
  }
  if (MemberOr(Json::parse(text, nullptr, /*allow_exceptions=*/false), "tightBounds", true))
    text = Dump({{"numRecords", rows}, {"tightBounds", false}});

  Json action = *action_;
  action["deletionVector"] = std::move(descriptor);
  action["stats"] = text;
  action["dataChange"] = true;
  return AddFile(std::move(action), form_);
}

Json AddFile::Removal() const {
  Json removal = {{"path", action_->at("path")},
                  {"deletionTimestamp", NowMillis()},
                  {"dataChange", true},
                  {"extendedFileMetadata", true},
                  {"partitionValues", MemberOr(*action_, "partitionValues", Json::object())},
                  {"size", bytes()}};
  for (const char* field : {"deletionVector", "baseRowId", "defaultRowCommitVersion"}) {
    if (Json value = MemberOr(*action_, field, Json()); !value.is_null()) removal[field] = std::move(value);
  }
  return removal;
}

}  // namespace lakeload::delta
