#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "json/parser.h"
#include "json/scanner.h"
#include "source/file/row_reader.h"
#include "transform/member_tools.h"

namespace lakeload {

// Objects that use ids as keys would otherwise make a column of each.
inline constexpr size_t kMaxJsonColumns = 10'000;

// The columns of JSON objects, in the order in which they first appear, and what their values allow.
class JsonCensus {
 public:
  struct Settings {
    std::string unchanged_marker;
    std::optional<int64_t> shape_depth;  // Set if maps or flattening need the values' shapes.
    // Whether a column's type is known, so that its values are only checked to be JSON.
    std::function<bool(const std::string&)> is_settled;
  };

  // The settings must outlive the census.
  explicit JsonCensus(const Settings& settings) : settings_(&settings) {}

  // Takes a padded line. If it is no JSON object, throws and has noted nothing of it.
  void See(std::string_view line);

  SurveyedColumn& ColumnNamed(std::string_view name);
  const std::vector<SurveyedColumn>& columns() const { return columns_; }

 private:
  struct Member {
    ExpectedKey key;
    bool is_watched;  // A further value could change what is known of it.
  };

  bool TryToScanKnown(std::string_view line);
  void SeeValue(const JsonToken& value, size_t column);
  size_t IndexOf(std::string_view name);

  const Settings* settings_;
  std::vector<SurveyedColumn> columns_;
  std::vector<Member> members_;  // One for each column.
  NameIndex names_;
  size_t next_ = 0;  // The column that is likeliest to be named.
  LineParser parser_;
  JsonScanner scanner_;
  JsonTokens tokens_;
  std::vector<std::pair<size_t, size_t>> watched_;  // The line's tokens that matter, each with its column.
};

}  // namespace lakeload
