#pragma once

#include <string>

#include "destination/databricks/changes.h"

namespace lakeload::databricks {

// A fold as a chain of common table expressions. It follows the same steps as a lake's, with windows over each key's
// events. Value columns go by the names c0, c1 and so on, which nothing else can clash with.
//
// An event has its `place`, `part`, `seq` (arrival), `op`, `pos`, `t` (time), and for a stored version its `ends` and
// `id`. The last expression, `verdicts`, has the value columns, `part`, `op`, `t` and:
//   writes   the table gains this row, with `flag`, `since` and `till`, in place of the stored one of its key or `id`
//   removes  that stored row goes
//   hides    the hidden changes gain this event
//   outcome  'inserted', 'updated', 'deleted' or NULL, for a staged change
//   purges   a live row went with no change to ask for it
//   orphan   an unchanged value had no previous one
class FoldQuery {
 public:
  struct Sources {
    Changes changes;
    std::string fence;   // If set, the changes are Guarded with it.
    std::string stored;  // A quoted table, or a query in parentheses. Empty if there are no rows.
    std::string hidden;  // A quoted table, or empty.
  };

  // `load` must outlive it.
  FoldQuery(const Manifest& load, Sources sources);

  const std::string& With() const { return with_; }
  const arrow::FieldVector& values() const { return values_; }
  // An expression that follows With, for the number of keys that are left without their live row.
  std::string LostRows() const;
  std::string Alias(const std::string& column) const;
  // What tells a stored version from its key's others. `table` is its table's alias.
  std::string VersionId(const std::string& table) const;

 private:
  // The places of events, in their order at equal positions.
  static constexpr int kTruncation = 0;
  static constexpr int kHidden = 1;
  static constexpr int kStored = 2;
  static constexpr int kStaged = 3;

  struct EventTerms;

  void Define(const std::string& name, const std::string& query);
  std::string Order() const;
  std::string StructOf(const std::function<bool(const std::string&)>& includes) const;

  std::string Keys() const;
  std::string Time(const std::string& text) const;
  std::string Position(const Names& terms, const std::string& time, int after = 0) const;
  std::string PositionOf(const Truncation& truncation) const;
  std::string Select(const EventTerms& terms) const;
  std::string StagedEvents() const;
  std::string OldEvents(int place, const std::string& relation) const;
  std::string Inherited(const FieldPtr& field) const;
  void Inherit();

  void AddInferredEvents();
  void Judge();

  const Manifest& load_;
  const FoldRule& rule_;
  Sources sources_;
  arrow::FieldVector values_;
  std::string time_type_;
  std::string with_;
  std::string last_;
};

}  // namespace lakeload::databricks
