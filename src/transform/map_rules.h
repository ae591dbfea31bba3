#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "expression/expression.h"
#include "json/parser.h"
#include "model/options.h"

namespace re2 {
class RE2;
}

namespace lakeload {

inline constexpr std::string_view kSpellingAdvice = "Maps take the input's own spelling, and come before flattening";

// A filter, or what a map says of one property.
struct PropertyRule {
  std::string property;  // Empty for a filter.
  std::string text;
  std::optional<Expression> expression;  // None removes the property.

  bool MayRead(std::string_view name) const;
  // Whether the expression is this column and no more.
  bool IsCopyOf(const std::string& column) const;
  // A problem of this rule's, with the rule in it.
  BadValue Explain(const std::exception& problem) const;
  // The problem that it cannot do without an input that is unchanged.
  BadValue ExplainUnchanged(const std::string& input) const;
};

// What one entry of stream_maps does to a stream's records.
struct StreamRule {
  std::vector<PropertyRule> properties;
  std::optional<PropertyRule> filter;
  std::optional<Names> key;
  bool keeps_others = true;

  const PropertyRule* Find(std::string_view property) const;
  bool changes_records() const { return !properties.empty() || filter || !keeps_others; }
};

// One of the streams that a source's stream becomes.
struct MapTarget {
  std::string name;
  std::string source;
  std::shared_ptr<const StreamRule> rule;
  std::shared_ptr<const JsonDocument> config;

  ExpressionScope ScopeOf(const JsonToken& record, std::string_view property) const {
    return {&record, &config->root(), property, name, source};
  }

  // The key after the map. Throws a usage error unless it is among `properties`, the names after the map.
  Names KeyAmong(const Names& properties, const Names& source_key) const;
  // For an upsert that has unchanged values, and meets a filter that reads more than the key.
  void WarnOfFilteringUnchanged() const;
};

// The setting stream_maps, checked and compiled. Threads can share it.
class MapRules {
 public:
  // Throws a usage error that names the entry and the property.
  explicit MapRules(const TransformOptions& options);

  // The stream itself, unless it is dropped, and then those that have it as their `__source__`.
  std::vector<MapTarget> TargetsOf(const std::string& stream) const;

  // Whether an entry names this stream in full, and not by a glob.
  bool HasEntryNamed(std::string_view stream) const;
  // Whether there are entries, and yet every stream so far has passed untouched by them.
  bool WasIgnored() const { return unmatched_rule_ && !entries_.empty() && Unmatched().size() == entries_.size(); }
  // The names and globs that have matched no stream so far.
  Names Unmatched() const;
  void WarnOfUnmatched() const;

 private:
  struct Entry {
    std::string name;
    std::string pattern;
    std::shared_ptr<const re2::RE2> glob;
    bool is_additional = false;
    std::string alias;
    std::optional<Expression> alias_expression;
    std::shared_ptr<const StreamRule> rule;  // Null drops the stream.
    mutable std::atomic<bool> has_matched = false;

    void Read(const Json& map);
    std::string NameFor(const std::string& stream) const;
  };

  std::deque<Entry> entries_;
  std::shared_ptr<const StreamRule> unmatched_rule_;  // Null drops those streams.
  std::shared_ptr<const JsonDocument> config_;
};

}  // namespace lakeload
