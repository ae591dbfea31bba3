#include "config/settings_text.h"

#include <array>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "config/passwords.h"

namespace lakeload {

std::string ReadSettingsText(const std::string& path, std::string_view kind, size_t most_mebibytes) {
  std::ifstream file(path);
  if (std::error_code ignored; !file || std::filesystem::is_directory(path, ignored))
    Fail(ErrorKind::kUsage, "the {} file {} cannot be opened. Check its path", kind, UnlessSecret(path));
  std::string text;
  for (std::array<char, 64 << 10> piece{}; file;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), file.gcount());
    if (text.size() > most_mebibytes << 20)
      Fail(ErrorKind::kUsage, "{} is larger than the {} MiB that a {} file may be. Check that it is the right file",
           path, most_mebibytes, kind);
  }
  if (Trim(text).starts_with("```"))
    Fail(ErrorKind::kUsage, "{} starts with Markdown's code fence. Remove the lines that start with ```", path);
  return text;
}

}  // namespace lakeload
