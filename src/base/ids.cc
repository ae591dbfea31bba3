#include "base/ids.h"

#include <cstdint>
#include <format>
#include <random>

#include <openssl/evp.h>
#include <xxhash.h>

#include "base/replaceable.h"

namespace lakeload {
namespace {

std::string HashHex(XXH128_hash_t hash) { return std::format("{:016x}{:016x}", hash.high64, hash.low64); }

}  // namespace

LAKELOAD_REPLACEABLE uint64_t RandomBits() {
  thread_local std::random_device device("/dev/urandom");
  return std::uniform_int_distribution<uint64_t>()(device);
}

std::string NewUuid() {
  const auto bits = [](int count) { return RandomBits() >> (64 - count); };
  return std::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", bits(32), bits(16), bits(12), 0x8000 | bits(14), bits(48));
}

std::string UuidOfName(std::string_view name) {
  unsigned char bytes[EVP_MAX_MD_SIZE] = {};
  EVP_Digest(name.data(), name.size(), bytes, nullptr, EVP_md5(), nullptr);
  bytes[6] = (bytes[6] & 0x0F) | 0x30;
  bytes[8] = (bytes[8] & 0x3F) | 0x80;
  std::string text;
  for (int index = 0; index < 16; ++index)
    text += std::format("{}{:02x}", index >= 4 && index <= 10 && index % 2 == 0 ? "-" : "", bytes[index]);
  return text;
}

Digester::Digester() : state_(XXH3_createState(), XXH3_freeState) { XXH3_128bits_reset(state_.get()); }

void Digester::Add(std::string_view bytes) { XXH3_128bits_update(state_.get(), bytes.data(), bytes.size()); }

std::string Digester::Hex() const { return HashHex(XXH3_128bits_digest(state_.get())); }

std::string DigestOf(std::string_view bytes) { return HashHex(XXH3_128bits(bytes.data(), bytes.size())); }

}  // namespace lakeload
