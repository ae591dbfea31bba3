#pragma once

#include <string>

#include "base/json.h"

namespace lakeload {

// From now on, no error message holds this text. Safe from any thread.
void RegisterSecret(const std::string& secret);

// The text with every registered secret, and the value of any password setting of a URL, masked.
std::string Redact(std::string text);

// Does that to every string in the value.
void MaskSecrets(Json& json);

}  // namespace lakeload
