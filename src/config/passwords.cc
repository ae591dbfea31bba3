#include "config/passwords.h"

#include <filesystem>

#include <re2/re2.h>

namespace lakeload {

bool MayHoldPassword(const std::string& text) {
  static const re2::RE2 sign(R"((?is)(?:pwd|passw\w*|secret|token)\s*=|//.*:)", re2::RE2::Latin1);
  if (re2::RE2::PartialMatch(text, sign)) return true;
  const size_t at = text.rfind('@');
  std::error_code ignored;
  return at != std::string::npos && text.find_first_of(":/") < at && !text.starts_with("/Volumes/") &&
         !std::filesystem::exists(text.substr(0, text.find('/', at)), ignored);
}

std::string UnlessSecret(const std::string& text) { return MayHoldPassword(text) ? "***" : text; }

}  // namespace lakeload
