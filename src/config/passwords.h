#pragma once

#include <string>

namespace lakeload {

// Whether text that was given as a path, or by mistake, could be a database's address with a password, however
// mistyped.
bool MayHoldPassword(const std::string& text);

// For messages: the text, or "***" if it may.
std::string UnlessSecret(const std::string& text);

}  // namespace lakeload
