#pragma once

#include <string>

#include "base/json.h"

namespace lakeload::delta {

// Throws Json::exception unless the members that are read later are there where they must be, and of the protocol's
// types. So damage is reported while its file is known. Other kinds and members pass.
void CheckActionShape(const std::string& kind, const Json& body);

}  // namespace lakeload::delta
