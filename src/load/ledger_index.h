#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace lakeload {

// A summary of a ledger's first manifests: for each fact, the number of the last manifest that has it. It is searched
// as it is stored, with no parsing, and can always be made again from the manifests.
class LedgerIndex {
 public:
  // Fixed-size names of facts, mapped to manifest numbers.
  using Entries = std::map<std::string, int64_t>;
  static std::string KeyOf(std::string_view kind, std::string_view value);

  LedgerIndex() = default;
  // Nothing if the text is damaged or of another format.
  static std::optional<LedgerIndex> Parse(std::string_view text);
  std::string Format() const;

  // The number of the last manifest that it covers.
  int64_t through() const { return through_; }

  // Zero when no manifest has the fact.
  int64_t Find(const std::string& key) const;

  // Of every manifest that is the last to have some fact.
  std::set<int64_t> Numbers() const;

  void Extend(const Entries& newer, int64_t through);

 private:
  size_t LowerBound(std::string_view key) const;

  int64_t through_ = 0;
  std::string lines_;  // Of equal length, sorted.
};

}  // namespace lakeload
