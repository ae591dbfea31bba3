#include "destination/databricks/inline_write.h"

#include <arrow/util/byte_size.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/signals.h"
#include "columnar/parquet_reader.h"
#include "destination/databricks/fold_sql.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/table_sql.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

constexpr int64_t kCellsInAStatement = 20'000;
// Escapes can make the text six times as long, and a statement holds 16 MiB.
constexpr int64_t kBytesInAStatement = 2 << 20;

class InlineWriter {
 public:
  InlineWriter(Catalog& catalog, const Names& path, const Manifest& load, Store& staged)
      : catalog_(catalog), path_(path), load_(load), staged_(staged), name_(Join(path, ".")) {}

  Counts Write() {
    std::vector<BatchPtr> few;
    int pieces = 0;
    if (load_.rule.replaces_table()) {
      ForEachPiece([&](const BatchPtr& rows, int /*part*/, int64_t /*first_row*/) {
        if (++pieces == 1) few.push_back(rows);
      });
      return pieces > 1 ? ReplaceThroughScratch() : Land(ChangesWrittenOut(load_, few), load_.rows);
    }
    Counts counts;
    ForEachPiece([&](const BatchPtr& rows, int /*part*/, int64_t /*first_row*/) {
      counts += Land(ChangesWrittenOut(load_, {rows}), rows->num_rows());
    });
    return counts;
  }

 private:
  // Cuts the load into pieces that fit a statement.
  void ForEachPiece(const std::function<void(const BatchPtr& rows, int part, int64_t first_row)>& take) {
    const arrow::FieldVector fields = StagedFields(load_);
    int64_t first_row = 0;
    for (int part = 0; const std::span<const StagedFile> files : PartsOf(load_.files)) {
      for (const StagedFile& file : files) {
        ParquetReader reader(staged_.Open(file.path), file.path, ErrorKind::kInternal);
        reader.ReadAs(arrow::schema(
            file.columns | std::views::transform([&](const std::string& name) { return FindField(fields, name); }) |
            std::ranges::to<arrow::FieldVector>()));
        while (BatchPtr rest = reader.Next()) {
          while (rest->num_rows() > 0) {
            BatchPtr piece = rest->Slice(0, std::max<int64_t>(kCellsInAStatement / rest->num_columns(), 1));
            while (piece->num_rows() > 1 && Unwrap(arrow::util::ReferencedBufferSize(*piece)) > kBytesInAStatement)
              piece = piece->Slice(0, piece->num_rows() / 2);
            take(piece, part, std::exchange(first_row, first_row + piece->num_rows()));
            rest = rest->Slice(piece->num_rows());
          }
        }
      }
      ++part;
    }
  }

  Statement SendOnce(const std::string& sql) { return catalog_.warehouse().TryOnce(sql, TagsOf(load_, name_)); }

  Statement Send(const std::string& sql, bool is_harmless_to_repeat) {
    Backoff backoff = StatementBackoff();
    Statement statement = SendOnce(sql);
    while ((is_harmless_to_repeat ? statement.is_worth_repeating() : statement.lost_a_race()) && backoff.Wait())
      statement = SendOnce(sql);
    if (statement.may_have_committed() && !is_harmless_to_repeat) {
      Fail(ErrorKind::kStorage,
           "{}: the outcome of an INSERT is unknown, so its rows may or may not have landed, and it is not sent again. "
           "Look for it in DESCRIBE HISTORY before running again; with a volume to stage in, reruns are safe",
           name_);
    }
    if (!statement.succeeded()) catalog_.warehouse().FailFrom(statement, "write " + name_);
    return statement;
  }

  Counts Fold(const Changes& changes, int64_t rows) {
    const bool overwrites = load_.rule.mode == Mode::kOverwrite;
    const FoldStatements fold(load_, {.changes = changes, .stored = overwrites ? "" : QuotePath(path_)});
    Counts counts = FoldStatements::ReadForecast(Send(fold.CountsQuery(), /*is_harmless_to_repeat=*/true), rows).counts;
    counts.purged_is_known = !overwrites;
    Send(fold.WriteStatement(QuotePath(path_)), /*is_harmless_to_repeat=*/true);
    return counts;
  }

  Counts Land(const Changes& changes, int64_t rows) {
    if (load_.rule.fold) return Fold(changes, rows);
    const Statement statement =
        Send(WriteStatement(load_, changes, QuotePath(path_)), load_.rule.mode != Mode::kAppend);
    const Counts counts = CountsOf(load_.rule, rows, statement);
    CheckCounts(load_.rule, counts, name_);
    return counts;
  }

  Counts ReplaceThroughScratch() {
    const Names path = {path_[0], path_[1], "lakeload_scratch_" + NewUuid().substr(0, 8)};
    const std::string table = QuotePath(path);
    catalog_.Create(CreateTableStatement(path, arrow::Schema(LandingFields(load_))), path);
    const auto drop = [&] {
      if (StopWasRequested() || !catalog_.warehouse().Try("DROP TABLE IF EXISTS " + table).succeeded())
        Warn("the scratch table {} is left behind", Join(path, "."));
    };
    Counts counts;
    try {
      ForEachPiece([&](const BatchPtr& rows, int part, int64_t first_row) {
        const Changes piece = ChangesWrittenOut(load_, {rows}, part, first_row);
        Send(std::format("INSERT INTO {} ({}, {}, {}, {})\n{}", table, QuoteNames(piece.columns), kPartColumn,
                         kFileColumn, kRowColumn, piece.query),
             /*is_harmless_to_repeat=*/false);
      });
      counts = Land(ChangesInTable(load_, table, "true"), load_.rows);
    } catch (const Error&) {
      drop();
      throw;
    }
    drop();
    return counts;
  }

  Catalog& catalog_;
  const Names& path_;
  const Manifest& load_;
  Store& staged_;
  std::string name_;
};

}  // namespace

Counts WriteInline(Catalog& catalog, const Names& path, const Manifest& load, Store& staged) {
  const Counts counts = InlineWriter(catalog, path, load, staged).Write();
  for (const StagedFile& file : load.files) staged.Delete(file.path);
  return counts;
}

}  // namespace lakeload::databricks
