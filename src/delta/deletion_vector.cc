#include "delta/deletion_vector.h"

#include <bit>
#include <memory>

#include <roaring/roaring64.h>
#include <zlib.h>

#include "base/error.h"
#include "base/ids.h"

namespace lakeload::delta {
namespace {

constexpr std::string_view kVectorFileVersion = "\1";
constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";  // 1681511377, little endian.
constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kEncodedUuidSize = 20;

using Bitmap = std::unique_ptr<roaring::api::roaring64_bitmap_t, decltype(&roaring::api::roaring64_bitmap_free)>;

std::string BigEndian(uint32_t number) {
  const auto bytes = std::bit_cast<std::array<char, 4>>(std::byteswap(number));
  return {bytes.begin(), bytes.end()};
}

std::string Checksum(std::string_view bytes) {
  return BigEndian(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

// Empty when the text is not Z85.
std::string FromZ85(std::string_view text) {
  std::string bytes;
  if (text.size() % 5 != 0 || text.find_first_not_of(kZ85) != std::string_view::npos) return bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint32_t word = 0;
    for (const char digit : text.substr(0, 5)) word = word * 85 + static_cast<uint32_t>(kZ85.find(digit));
    bytes += BigEndian(word);
  }
  return bytes;
}

std::string UuidInZ85(std::string uuid) {
  std::erase(uuid, '-');
  std::string text(kEncodedUuidSize, '0');
  for (size_t word = 0; word < 4; ++word) {
    uint64_t number = std::stoul(uuid.substr(8 * word, 8), nullptr, 16);
    for (size_t place = 5; place-- > 0; number /= 85) text[5 * word + place] = kZ85[number % 85];
  }
  return text;
}

std::optional<std::string> PathOfName(std::string_view name) {
  const size_t prefix = name.size() - std::min(name.size(), kEncodedUuidSize);
  std::string uuid;
  for (const char byte : FromZ85(name.substr(prefix))) uuid += std::format("{:02x}", static_cast<uint8_t>(byte));
  if (uuid.size() != 32) return std::nullopt;
  uuid.insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
  return std::format("{}{}deletion_vector_{}.bin", name.substr(0, prefix), prefix > 0 ? "/" : "", uuid);
}

// A URL or path without its scheme, which Hadoop spells in its own ways.
std::string_view WithoutScheme(std::string_view place) {
  if (!place.starts_with('/')) place.remove_prefix(place.find(':') + 1);
  return place.substr(std::min(place.find_first_not_of('/'), place.size()));
}

}  // namespace

std::optional<std::string> DeletionVectorPath(const Log& log, const Json& descriptor) {
  const auto storage = MemberOr<std::string>(descriptor, "storageType", "");
  const auto name = MemberOr<std::string>(descriptor, "pathOrInlineDv", "");
  if (storage == "u") return PathOfName(name);
  if (storage != "p") return std::nullopt;
  const std::string path(WithoutScheme(PercentDecode(name)));
  const std::string table = std::string(WithoutScheme(log.store().Locate(log.folder()))) + "/";
  return path.starts_with(table) ? std::optional(path.substr(table.size())) : std::nullopt;
}

DeletedRows ReadDeletionVector(const Log& log, const AddFile& file, int64_t rows) {
  const Json descriptor = file.deletion_vector();
  if (descriptor.is_null()) return {};
  const std::string what =
      std::format("the deletion vector of {}", log.store().Locate(log.folder() + "/" + file.path()));
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds) Fail(ErrorKind::kCorrupt, "{} is damaged: {}. Restore it from a backup", what, otherwise);
  };
  const auto storage = MemberOr<std::string>(descriptor, "storageType", "");
  const auto size = MemberOr<int32_t>(descriptor, "sizeInBytes", 0);
  require(std::cmp_greater(size, kVectorMagic.size()), "it has no size");

  std::string bytes;
  if (storage == "i") {
    bytes = FromZ85(MemberOr<std::string>(descriptor, "pathOrInlineDv", "")).substr(0, size);
  } else {
    const std::optional<std::string> path = DeletionVectorPath(log, descriptor);
    if (!path && storage == "p")
      Fail(ErrorKind::kRefused, "{} lies outside the table's folder, which lakeload does not handle", what);
    require(path.has_value(), "the log does not name its file");
    const std::shared_ptr<arrow::io::RandomAccessFile> opened = log.store().Open(log.folder() + "/" + *path);
    require(opened != nullptr, *path + " is gone");
    const auto offset = MemberOr<int64_t>(descriptor, "offset", 1);
    require(offset >= 0 && offset <= Unwrap(opened->GetSize(), ErrorKind::kStorage, what) - size - 8,
            *path + " is cut short");
    const std::string record = Unwrap(opened->ReadAt(offset, int64_t{size} + 8), ErrorKind::kStorage, what)->ToString();
    bytes = record.substr(4, size);
    require(record.starts_with(BigEndian(size)) && record.ends_with(Checksum(bytes)), *path + " fails its checksum");
  }

  require(bytes.starts_with(kVectorMagic), "its format is not known");
  using namespace roaring::api;
  const std::string_view portable = std::string_view(bytes).substr(kVectorMagic.size());
  const Bitmap bitmap(roaring64_bitmap_portable_deserialize_safe(portable.data(), portable.size()),
                      roaring64_bitmap_free);
  const char* reason = nullptr;
  require(bitmap && roaring64_bitmap_internal_validate(bitmap.get(), &reason), "it is not a bitmap");
  const uint64_t count = roaring64_bitmap_get_cardinality(bitmap.get());
  require(std::cmp_equal(count, file.deleted_rows()), "it does not have as many rows as the log says");
  require(count == 0 || std::cmp_less(roaring64_bitmap_maximum(bitmap.get()), rows), "it goes past the file's end");
  DeletedRows deleted(count);
  if (count > 0) roaring64_bitmap_to_uint64_array(bitmap.get(), deleted.data());
  return deleted;
}

DeletionVectorFile::DeletionVectorFile()
    : name_(kDeletionVectorFolder + UuidInZ85(NewUuid())), bytes_(kVectorFileVersion) {}

Json DeletionVectorFile::Add(const DeletedRows& rows) {
  using namespace roaring::api;
  const Bitmap bitmap(roaring64_bitmap_of_ptr(rows.size(), rows.data()), roaring64_bitmap_free);
  roaring64_bitmap_run_optimize(bitmap.get());
  std::string vector(kVectorMagic);
  vector.resize(vector.size() + roaring64_bitmap_portable_size_in_bytes(bitmap.get()));
  roaring64_bitmap_portable_serialize(bitmap.get(), &vector[kVectorMagic.size()]);

  const std::scoped_lock lock(mutex_);
  const size_t offset = bytes_.size();
  bytes_ += BigEndian(vector.size()) + vector + Checksum(vector);
  return {{"storageType", "u"},
          {"pathOrInlineDv", name_},
          {"offset", offset},
          {"sizeInBytes", vector.size()},
          {"cardinality", rows.size()}};
}

void DeletionVectorFile::Write(const Log& log, Drafts& drafts) const {
  if (bytes_ == kVectorFileVersion) return;
  const std::unique_ptr<ObjectWriter> output =
      log.store().Create(log.folder() + "/" + drafts.Add(PathOfName(name_).value()));
  output->Write(bytes_);
  output->Close();
}

}  // namespace lakeload::delta
