#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/progress.h"
#include "columnar/type_guess.h"
#include "model/options.h"
#include "model/source.h"
#include "source/file/json_shape.h"
#include "source/text/input_file.h"

namespace lakeload {

struct SurveyedColumn {
  std::string name;
  TypePtr type;               // Set when the file itself says.
  TypeGuess guess;            // Otherwise, what its values allow.
  bool is_null_free = false;  // As far as is known.
  JsonShape json;             // Only for JSON that is to be mapped or flattened.
};

struct FileSurvey {
  std::vector<SurveyedColumn> columns;
  bool is_blank = false;  // It has neither rows nor types to offer.
  SchemaPtr stored;       // These three are from a Parquet file's footer.
  int64_t rows = 0;
  bool may_hold_early_times = false;
};

// Reads the rows of one file. It holds nothing open between calls.
class RowReader {
 public:
  using Emit = std::function<void(ChangeBatch changes)>;

  virtual ~RowReader() = default;

  // Finds the columns. A text file is read through if that is needed to type a column that `table` has not settled.
  // From then on the reader may give `table` the rows that are bad.
  virtual FileSurvey Survey(TableSink& table) = 0;

  // `layout` has the surveyed columns, in order.
  virtual void Read(const Layout& layout, Progress& progress, const Emit& emit) = 0;
};

std::unique_ptr<RowReader> NewCsvReader(InputFile& file, const Options& options);
std::unique_ptr<RowReader> NewJsonLinesReader(InputFile& file, const Options& options);
// For Parquet, and for Arrow IPC in its file and stream forms.
std::unique_ptr<RowReader> NewColumnarReader(InputFile& file, Format format, const Options& options);

}  // namespace lakeload
