#include "source/singer/stream.h"

#include <format>

#include "base/log.h"
#include "model/limits.h"

namespace lakeload {
namespace {

Names KeyOfStream(const JsonToken& message) {
  const JsonToken* key = message.Find("key_properties");
  if (key == nullptr || key->kind == JsonKind::kNull) return {};
  if (key->kind == JsonKind::kString) return {std::string(key->text)};
  Names names;
  for (const JsonToken& name : *key) {
    if (name.kind == JsonKind::kString) names.emplace_back(name.text);
  }
  if (key->kind != JsonKind::kArray || names.size() != key->CountMembers()) {
    throw BadValue(
        std::format("key_properties must be a list of names, not {}. Correct the tap", Excerpt(JsonText(*key))));
  }
  return names;
}

}  // namespace

SingerStream::SingerStream(std::string_view message, const SingerContext& context)
    : message_(message), document_(message) {
  const JsonToken& root = document_.root();
  name_ = root.Find("stream")->text;
  const JsonToken* schema = root.Find("schema");
  const JsonToken* properties = schema != nullptr ? schema->Find("properties") : nullptr;
  if (properties == nullptr || properties->kind != JsonKind::kObject) {
    throw BadValue(
        std::format("the schema of stream {} has no \"properties\", so it gives no columns. Correct the tap", name_));
  }
  if (properties->CountMembers() > kMaxColumns) {
    throw BadValue(std::format("the schema of stream {} has more than {} properties. Select fewer in the tap", name_,
                               WithCommas(kMaxColumns)));
  }
  const MappedStreams mapped = context.maps.Apply(name_, *schema, KeyOfStream(root));
  if (mapped.empty()) LogLineOnce(std::format("stream {} is dropped by its map", name_));
  for (const std::shared_ptr<const MappedStream>& stream : mapped) {
    if (auto table = std::make_unique<StreamTable>(stream, name_, *properties, context); table->is_wanted())
      tables_.push_back(std::move(table));
  }
  is_skipped_ = tables_.size() < mapped.size();
}

}  // namespace lakeload
