#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/text.h"

// What lets a record's members be looked up and rewritten without hashing or allocating, as a rule.
namespace lakeload {

// Numbers names in the order that they are expected in.
class NameIndex {
 public:
  const Names& names() const { return names_; }
  size_t size() const { return names_.size(); }

  // Returns the name's number, which it may have had before.
  size_t Add(std::string_view name) {
    const auto [place, is_new] = numbers_.emplace(name, names_.size());
    if (is_new) names_.emplace_back(name);
    return place->second;
  }

  // size() for an unknown name. It is fastest when the name has the number `guess`, or the next.
  size_t Find(std::string_view name, size_t guess) const {
    for (size_t number = guess; number < guess + 2 && number < size(); ++number) {
      if (names_[number] == name) return number;
    }
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? size() : found->second;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Names names_;
  std::unordered_map<std::string, size_t, Hash, std::equal_to<>> numbers_;
};

// Strings that stay where they are, and keep their memory from one record to the next.
class TextPool {
 public:
  // An empty string, which is the caller's until Reset.
  std::string& Take() {
    if (taken_ == strings_.size()) strings_.emplace_back();
    std::string& text = strings_[taken_++];
    text.clear();
    return text;
  }

  void Reset() { taken_ = 0; }

 private:
  std::deque<std::string> strings_;
  size_t taken_ = 0;
};

}  // namespace lakeload
