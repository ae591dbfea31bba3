#include "load/ledger_index.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/ids.h"
#include "base/json.h"

namespace lakeload {
namespace {

constexpr int kIndexFormat = 1;
constexpr size_t kKeyBytes = 32;
constexpr size_t kNumberBytes = 12;
constexpr size_t kLineBytes = kKeyBytes + 1 + kNumberBytes + 1;

}  // namespace

std::string LedgerIndex::KeyOf(std::string_view kind, std::string_view value) {
  return DigestOf(std::format("{}:{}", kind, value));
}

std::optional<LedgerIndex> LedgerIndex::Parse(std::string_view text) {
  const size_t header_end = text.find('\n');
  const Json header = Json::parse(text.substr(0, header_end), nullptr, /*allow_exceptions=*/false);
  LedgerIndex index;
  index.lines_ = text.substr(header_end + 1);
  const Json through = MemberOr(header, "through", Json());
  if (!through.is_number_integer()) return std::nullopt;
  index.through_ = through.get<int64_t>();
  return index.Format() == text ? std::optional(std::move(index)) : std::nullopt;
}

std::string LedgerIndex::Format() const {
  const std::string digest = DigestOf(std::to_string(through_) + "\n" + lines_);
  return Dump({{"format", kIndexFormat}, {"through", through_}, {"digest", digest}}) + "\n" + lines_;
}

// The offset of the first line whose key is not below `key`.
size_t LedgerIndex::LowerBound(std::string_view key) const {
  const auto numbers = std::views::iota(size_t{0}, lines_.size() / kLineBytes);
  const auto key_of = [this](size_t line) { return std::string_view(lines_).substr(line * kLineBytes, kKeyBytes); };
  return static_cast<size_t>(std::ranges::lower_bound(numbers, key, {}, key_of) - numbers.begin()) * kLineBytes;
}

int64_t LedgerIndex::Find(const std::string& key) const {
  const size_t at = LowerBound(key);
  return lines_.compare(at, kKeyBytes, key) == 0 ? std::stoll(lines_.substr(at + kKeyBytes + 1, kNumberBytes)) : 0;
}

std::set<int64_t> LedgerIndex::Numbers() const {
  std::set<int64_t> numbers;
  for (size_t at = 0; at < lines_.size(); at += kLineBytes)
    numbers.insert(std::stoll(lines_.substr(at + kKeyBytes + 1, kNumberBytes)));
  return numbers;
}

void LedgerIndex::Extend(const Entries& newer, int64_t through) {
  std::string merged;
  size_t copied = 0;
  for (const auto& [key, number] : newer) {
    const size_t at = LowerBound(key);
    merged.append(lines_, copied, at - copied).append(std::format("{} {:0{}}\n", key, number, kNumberBytes));
    copied = lines_.compare(at, kKeyBytes, key) == 0 ? at + kLineBytes : at;
  }
  lines_ = std::move(merged.append(lines_, copied));
  through_ = through;
}

}  // namespace lakeload
