#pragma once

#include <span>
#include <string>
#include <vector>

#include "destination/lake/merge_job.h"
#include "model/manifest.h"

namespace lakeload {

// The rows of some keys, from every place that has any, with all their columns. Folding them is pure: it says which
// rows the table and the hidden changes gain, and which stored rows go.

enum class Place : int8_t { kTruncation, kHidden, kStored, kStaged };  // In their order at equal positions.

// A group's batch has the table's columns, and then these.
inline constexpr const char* kPlaceColumn = "_lakeload_place";
inline constexpr const char* kRefColumn = "_lakeload_ref";  // The file times 2^32, plus the row.
SchemaPtr GroupSchema(const arrow::Schema& table);

struct FoldResult {
  BatchPtr rows;    // With the table's columns.
  BatchPtr hidden;  // With the load's HiddenFields.
  std::vector<RowRef> leaving;
  Counts counts;
  int64_t lost_rows = 0;  // Keys that had a live row, and now have none.
  Names orphans;          // Columns with an unchanged value that had no previous one.
};

class FoldGroup {
 public:
  // A row of the batch, or a delete that stands for a truncation or for the end of a stored version.
  struct Event {
    Place place = Place::kStaged;
    std::string position;
    int32_t row = -1;
    int32_t time = -1;  // In the group's list of times.
    bool deletes = false;
    std::span<int32_t> cells;  // For each value column, the row that has its value, or -1 for NULL.
  };
  using Events = std::vector<Event>;

  // `load` must outlive it.
  FoldGroup(const Manifest& load, BatchPtr batch);

  const Manifest& load() const { return load_; }
  // Calls `fold` with each key's events, in the order of the keys.
  void ForEachKey(const std::function<void(Events&)>& fold);
  // Puts the events in order, and works out their cells.
  void Arrange(Events& events);

  const Events& truncations() const { return truncations_; }
  int32_t purge_time() const { return purge_time_; }
  // A stored version's end, or -1 while it is open.
  int32_t EndOf(const Event& version) const;
  // The lowest position of a change at this time.
  std::string PositionAt(int32_t time, const Event& neighbour) const;
  std::strong_ordering CompareTimes(int32_t a, int32_t b) const;

  // The load id is left out of both, except that it tells events apart where it orders them.
  bool AreAlike(const Event& a, const Event& b) const;
  bool TrackAlike(const Event& a, const Event& b) const;
  // Whether the event's values are more than what a bare delete brought.
  bool HasImage(const Event& event) const;

  // The table gains the event's row. It keeps the table's own columns of the row of `stored`, which may be null.
  void Show(const Event& event, const Event* stored, bool flag, int32_t time, int32_t end = -1);
  void Hide(const Event& event);
  void Remove(const Event& stored);
  Counts& counts() { return result_.counts; }
  void NoteLostRow() { ++result_.lost_rows; }
  FoldResult Finish();

 private:
  struct Value {
    std::string name;
    std::string tag;
    ArrayPtr column;
    bool identifies;
    bool is_compared;
    bool is_tracked;
    std::vector<bool> in_staged_file;
  };
  struct Output {
    std::vector<std::vector<int32_t>> cells;  // By value column.
    std::vector<int32_t> own_rows;
    std::vector<int32_t> times;
    std::vector<int32_t> ends;
    std::vector<bool> flags;

    void Add(const Event& event, int32_t own_row, bool flag, int32_t time, int32_t end);
  };

  void GatherTimes();
  Event EventAt(int32_t row) const;
  std::string PositionOf(int32_t row, Place place) const;
  RowRef RefOf(int32_t row) const;
  Op OpOf(int32_t row) const;
  void Inherit(Event& event, const Event* previous);
  bool Agree(const Event& a, const Event& b, bool Value::* which) const;
  BatchPtr Build(const Output& output, const arrow::FieldVector& fields) const;

  const Manifest& load_;
  const FoldRule& rule_;
  BatchPtr batch_;
  std::vector<Value> values_;
  arrow::ArrayVector order_;
  const Place* places_;
  const int64_t* refs_;
  arrow::Int64Array load_numbers_;
  arrow::Int64Array sealed_times_;
  arrow::Int8Array ops_;
  arrow::StringArray unchanged_;
  std::optional<arrow::BooleanArray> flags_;
  ArrayPtr times_;  // Each row's time, then each row's end, then the others that the load names.
  Events truncations_;
  int32_t purge_time_ = -1;
  int32_t delete_time_ = -1;
  int32_t first_order_time_ = -1;  // Where the values of the rule's delete_time_column start.
  std::vector<int32_t> cells_;
  Output shown_;
  Output hidden_;
  FoldResult result_;
};

void FoldUpsert(FoldGroup& group, FoldGroup::Events& events);
void FoldHistory(FoldGroup& group, FoldGroup::Events& events);

}  // namespace lakeload
