#pragma once

#include <vector>

#include "load/change_marks.h"

namespace lakeload {

// Gives the changes of a load that folds the form in which they are staged: that of the table's rows, so that one that
// meets no other can land as it is. Truncations are not staged but gathered here.
class FoldStaging {
 public:
  // `plan` must outlive it. `latest` is the table's last load, or null.
  FoldStaging(const TablePlan& plan, const Manifest* latest);

  // `rows_before` is the number of the load's rows so far.
  BatchPtr Shape(const ChangeBatch& changes, const ChangeMarks& marks, int64_t rows_before);
  void Truncate(const TruncateEvent& event, int64_t rows_before);

  bool truncates() const { return !truncations_.empty(); }
  // Adds this load's part to what the manifest has been handed.
  void Describe(Manifest& load) const;
  void StartNextLoad();

 private:
  FieldPtr TimeField() const;
  ArrayPtr TimesOf(const ChangeBatch& changes, const ChangeMarks& marks);
  void NoteLatest(const arrow::Array& times);

  const TablePlan& plan_;
  int64_t last_read_micros_;
  bool has_ops_ = false;
  bool has_unchanged_ = false;
  std::vector<Truncation> truncations_;
  std::string latest_order_;  // Of the first --order-by column, encoded and as text, where a purge needs it.
  std::string latest_time_;
};

// Adds a load's own truncations to those that it has been handed.
void BringTruncations(Manifest& load, std::vector<Truncation> brought);

}  // namespace lakeload
