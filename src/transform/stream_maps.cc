#include "transform/stream_maps.h"

#include "base/error.h"
#include "json/parser.h"

namespace lakeload {
namespace {

class UnchangedStream : public MappedStream {
 public:
  UnchangedStream(std::string name, const JsonToken& schema, Names key)
      : name_(std::move(name)), schema_(JsonText(schema)), key_(std::move(key)) {}

  const std::string& name() const override { return name_; }
  const Names& key() const override { return key_; }
  const JsonToken& schema() const override { return schema_.root(); }
  bool Mentions(std::string_view /*property*/) const override { return false; }
  std::unique_ptr<Mapper> NewMapper() const override { return nullptr; }

 private:
  std::string name_;
  JsonDocument schema_;
  Names key_;
};

}  // namespace

struct StreamMaps::Rules {};

StreamMaps::StreamMaps(const TransformOptions& options) {
  if (options.is_set()) Fail(ErrorKind::kUsage, "lakeload does not honour stream maps or flattening");
}

StreamMaps::~StreamMaps() = default;

MappedStreams StreamMaps::Apply(const std::string& stream, const JsonToken& schema, const Names& key) const {
  return {std::make_shared<UnchangedStream>(stream, schema, key)};
}

}  // namespace lakeload
