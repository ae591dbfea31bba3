#include "base/secrets.h"

#include <algorithm>
#include <mutex>
#include <set>

#include <re2/re2.h>

namespace lakeload {
namespace {

// Masking anything shorter would garble ordinary words, and so give it away.
constexpr size_t kShortestSecret = 6;

// A secret that holds another must be masked before that one is, or the rest of it would show.
struct LongestFirst {
  bool operator()(const std::string& a, const std::string& b) const {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  }
};

struct Secrets {
  std::mutex mutex;
  std::set<std::string, LongestFirst> texts;
};

Secrets& TheSecrets() {
  static Secrets secrets;
  return secrets;
}

}  // namespace

void RegisterSecret(const std::string& secret) {
  const std::scoped_lock lock(TheSecrets().mutex);
  if (secret.size() >= kShortestSecret) TheSecrets().texts.insert(secret);
}

std::string Redact(std::string text) {
  static const re2::RE2 setting(R"((?i)(\b(?:PWD|Password|OAuth2Secret|Auth_AccessToken)\s*=\s*)[^;\s]+)",
                                re2::RE2::Latin1);
  re2::RE2::GlobalReplace(&text, setting, R"(\1***)");
  const std::scoped_lock lock(TheSecrets().mutex);
  for (const std::string& secret : TheSecrets().texts) {
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1))
      text.replace(at, secret.size(), "***");
  }
  return text;
}

void MaskSecrets(Json& json) {
  if (json.is_string()) json = Redact(json.get<std::string>());
  if (json.is_structured()) std::ranges::for_each(json, MaskSecrets);
}

}  // namespace lakeload
