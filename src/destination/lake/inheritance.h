#pragma once

#include <vector>

#include "destination/lake/merge_job.h"

namespace lakeload {

// Carries the columns that only the table has from each replaced row over to the staged row that replaces it.
class Inheritance {
 public:
  // Reads those columns from the stored files.
  Inheritance(const MergeJob& job, MergeVerdicts& verdicts);

  // What the rows of one staged file inherit.
  class Share {
   public:
    bool empty() const { return !values_; }
    // The batch with the inherited columns added; they are null in rows that replace nothing.
    BatchPtr Extend(const arrow::RecordBatch& batch, int64_t first_row) const;

   private:
    friend class Inheritance;
    BatchPtr values_;
    std::vector<int32_t> source_of_row_;  // A row of `values_`, or -1.
  };

  // Once for each file. Safe from any thread.
  Share Take(size_t staged_file, int64_t rows);

 private:
  void Collect(const arrow::RecordBatch& batch, int64_t first_row, std::span<const RowPair> pairs);

  SchemaPtr columns_;
  SchemaPtr parcel_schema_;  // The same, after the number of the staged row.
  Buckets parcels_;
};

}  // namespace lakeload
