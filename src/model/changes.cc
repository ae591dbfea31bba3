#include "model/changes.h"

#include <format>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace lakeload {
namespace {

constexpr std::pair<const char*, int64_t Counts::*> kCountFields[] = {
    {"read", &Counts::read},       {"inserted", &Counts::inserted}, {"updated", &Counts::updated},
    {"deleted", &Counts::deleted}, {"skipped", &Counts::skipped},   {"rejected", &Counts::rejected},
    {"purged", &Counts::purged},
};

}  // namespace

void NoteFault(RowFaults* faults, int64_t row, std::string reason) {
  if (faults == nullptr) throw Error(ErrorKind::kBadInput, reason);
  if (!faults->contains(row)) (*faults)[row] = std::move(reason);
}

Counts& Counts::operator+=(const Counts& other) {
  for (const auto& [name, field] : kCountFields) this->*field += other.*field;
  purged_is_known &= other.purged_is_known;
  return *this;
}

std::string Counts::ToString() const {
  Names parts;
  for (const auto& [name, field] : kCountFields) {
    if (this->*field != 0 || field == &Counts::read)
      parts.push_back(std::format("{} {}", WithCommas(this->*field), name));
  }
  return Join(parts);
}

Json Counts::ToJson() const {
  Json json;
  for (const auto& [name, field] : kCountFields) json[name] = this->*field;
  if (!purged_is_known) json["purged"] = nullptr;
  return json;
}

Counts Counts::FromJson(const Json& json) {
  Counts counts{.purged_is_known = !json.at("purged").is_null()};
  for (const auto& [name, field] : kCountFields)
    counts.*field = json.at(name).is_null() ? 0 : json.at(name).get<int64_t>();
  return counts;
}

}  // namespace lakeload
