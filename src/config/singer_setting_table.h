#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace lakeload {

// A setting of the Singer target.
struct SingerSetting {
  enum class Numbers : uint8_t { kNone, kWhole, kAny };

  std::string name;
  std::string type;  // As JSON Schema names it.
  std::string description;
  Json fallback;
  std::string option;  // The entry of the option table that it sets, if it is one of those.
  Names choices;
  bool is_secret = false;
  Numbers numbers = Numbers::kNone;  // Those that a string takes too.
};

const std::vector<SingerSetting>& SingerSettingTable();

std::string VariableOf(const SingerSetting& setting);

}  // namespace lakeload
