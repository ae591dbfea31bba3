#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace lakeload {

uint64_t RandomBits();
// A random (version 4) UUID.
std::string NewUuid();
// The version 3 UUID of these bytes alone, as Java's UUID.nameUUIDFromBytes makes it.
std::string UuidOfName(std::string_view name);

// The XXH3-128 of some bytes, as 32 hex digits. Ledgers store it, so it can never change.
class Digester {
 public:
  Digester();
  void Add(std::string_view bytes);
  std::string Hex() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

std::string DigestOf(std::string_view bytes);

}  // namespace lakeload
