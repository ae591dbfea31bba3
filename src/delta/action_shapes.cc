#include "delta/action_shapes.h"

#include "base/text.h"

namespace lakeload::delta {
namespace {

template <typename Value>
void Require(const Json& body, std::initializer_list<const char*> members) {
  for (const char* member : members) body.at(member).get<Value>();
}

template <typename Value>
void Allow(const Json& body, std::initializer_list<const char*> members) {
  for (const char* member : members) MemberOr(body, member, Value());
}

// Without copying it, as there is one for every file.
void AllowText(const Json& body, const char* member) {
  if (const auto text = body.find(member); text != body.end() && !text->is_null()) text->get_ref<const std::string&>();
}

void AllowTexts(const Json& body, const char* member) {
  const auto texts = body.find(member);
  if (texts == body.end() || texts->is_null()) return;
  for (const auto& [name, text] : texts->get_ref<const Json::object_t&>()) AllowText(*texts, name.c_str());
}

void CheckFile(const Json& body) {
  Allow<int64_t>(body, {"size", "modificationTime", "deletionTimestamp", "baseRowId", "defaultRowCommitVersion"});
  AllowText(body, "stats");
  AllowTexts(body, "partitionValues");
  if (const Json vector = MemberOr(body, "deletionVector", Json()); !vector.is_null()) {
    Require<std::string>(vector, {"storageType", "pathOrInlineDv"});
    Allow<int32_t>(vector, {"sizeInBytes"});
    Allow<int64_t>(vector, {"offset", "cardinality"});
  }
}

}  // namespace

void CheckActionShape(const std::string& kind, const Json& body) {
  if (kind == "add") {
    Require<int64_t>(body, {"size"});
    CheckFile(body);
  } else if (kind == "remove") {
    CheckFile(body);
  } else if (kind == "txn") {
    Require<int64_t>(body, {"version"});
  } else if (kind == "protocol") {
    Require<int>(body, {"minReaderVersion", "minWriterVersion"});
    Allow<Names>(body, {"readerFeatures", "writerFeatures"});
  } else if (kind == "metaData") {
    Require<std::string>(body, {"id"});
    AllowText(body, "schemaString");
    Allow<Names>(body, {"partitionColumns"});
    if (const Json settings = MemberOr(body, "configuration", Json()); !settings.is_null())
      settings.get_ref<const Json::object_t&>();
  } else if (kind == "domainMetadata") {
    AllowText(body, "configuration");
  }
}

}  // namespace lakeload::delta
