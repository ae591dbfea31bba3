#include "ops/comparison.h"

#include "base/log.h"
#include "base/secrets.h"
#include "columnar/bad_rows.h"
#include "load/change_marks.h"

namespace lakeload::ops {
namespace {

using Standing = RowMatcher::Standing;

// A reset shows as a full refresh, which is for the next load to do.
Options WithoutRefresh(Options options) {
  options.run.full_refresh = false;
  return options;
}

TablePlan PlanComparison(TrackedTable& table, const Options& options, const StreamHeader& stream, bool may_write,
                         const std::string& destination) {
  const std::string name = table.name().ToString();
  if (stream.has_events && !stream.appends_events) FailAsNotWhole("the stream " + stream.name);
  may_write ? table.Recover() : table.Look();
  if (!table.state())
    Fail(ErrorKind::kUsage, "there is no table {} in {} to compare. Load it first, or check --dest", name, destination);
  if (const Manifest* pending = table.ledger()->Pending())
    Warn("{}: load {} is sealed but not finished, so its changes may show as differences", name, pending->load_id);
  TablePlan plan(table.name(), options, stream, table.state(), table.Remembered());
  if (plan.rule().mode == Mode::kAppend && stream.appends_events) {
    throw NotComparable(std::format(
        "{} is a log of events, which is not meant to equal its source. Reconcile a table in upsert or history mode",
        name));
  }
  if (!plan.OpColumn().empty()) FailAsNotWhole(std::format("an input with the --op-column of {}", name));
  return plan;
}

}  // namespace

void FailAsNotWhole(std::string_view what) {
  throw NotComparable(std::format(
      "{} holds changes, which do not say what the whole table should be. Reconcile with the database itself, or with "
      "a file of all its rows",
      what));
}

Comparison::Comparison(Destination& destination, const TableName& name, const StreamHeader& stream, Options options,
                       ReconcileOptions asked, int64_t memory_bytes, Progress& progress)
    : stream_(stream),
      options_(WithoutRefresh(std::move(options))),
      asked_(asked),
      progress_(progress),
      table_(name, destination.OpenTable(name)),
      plan_(PlanComparison(table_, options_, stream_, asked.fixes, destination.Describe())),
      matcher_(plan_.rule().key, plan_.rule().key.empty() ? Names() : plan_.memory().order_by, memory_bytes),
      head_at_start_(table_.ledger()->head()) {
  asked_.compares_rows |= rule().key.empty();
}

Layout Comparison::Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) {
  Layout layout = plan_.Declare(columns, where, for_deletes);
  declarations_.push_back({columns, where});
  for (const FieldPtr& field : layout.schema->fields()) declared_.insert(field->name());
  return layout;
}

std::optional<std::string> Comparison::Resume(const std::string& source) {
  source_ = source;
  return table_.ledger()->CheckpointOf(source);
}

void Comparison::SetReadingPosition(std::string position, int64_t micros) {
  reading_position_ = std::move(position);
  reading_micros_ = micros;
}

Names Comparison::ComparedOf(const arrow::Schema& columns) const {
  Names names = asked_.compares_rows ? columns.field_names() : Names();
  std::erase_if(
      names, [&, meta = meta()](const std::string& name) { return !declared_.contains(name) || meta.IsDerived(name); });
  return names;
}

void Comparison::Reject(const BadRow& row) {
  if (!rejects_bad_rows()) throw Error(ErrorKind::kBadInput, row.reason);
  if (asked_.fixes) {
    Fail(ErrorKind::kBadInput, "{}. --on-error reject cannot set this row aside, as --fix would delete its key from {}",
         row.reason, table_.name().ToString());
  }
  if (bad_rows_++ == 0) first_bad_row_ = Redact(row.reason);
}

void Comparison::Write(const ChangeBatch& changes) {
  RowFaults faults;
  const ChangeMarks marks = MarkChanges(changes, plan_, rejects_bad_rows() ? &faults : nullptr);
  if (!faults.empty()) return Write(RejectFaulty(changes, faults, *this));
  if (!marks.unchanged.empty()) FailAsNotWhole(changes.origin(0) + ": an input with unchanged values");
  const arrow::Schema& schema = *changes.rows->schema();
  RowMatcher::Rows added{.rows = changes.rows,
                         .compared = ComparedOf(schema),
                         .kept = asked_.fixes || rule().key.empty() ? schema.field_names() : rule().key};
  for (int64_t row = 0; row < changes.rows->num_rows(); ++row)
    added.standings.push_back(marks.op(row) == Op::kUpsert ? Standing::kLive : Standing::kDeleted);
  matcher_.Add(RowMatcher::Side::kSource, added);
  progress_.rows += changes.rows->num_rows();
}

// As a fold judges them.
std::vector<Standing> Comparison::StandingsInTable(const arrow::RecordBatch& rows) const {
  const MetaColumns books = meta();
  const bool is_history = !books.valid_to.empty();
  const auto flags = std::static_pointer_cast<arrow::BooleanArray>(rows.GetColumnByName(books.flag()));
  const auto positions = std::static_pointer_cast<arrow::StringArray>(rows.GetColumnByName(books.position));
  const ArrayPtr ends = rows.GetColumnByName(is_history ? books.valid_to : books.deleted_at);
  std::vector<Standing> standings;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const bool has_flag = flags && flags->IsValid(row);
    const bool has_end = ends && ends->IsValid(row);
    const bool is_gone = is_history ? has_end && !(has_flag && flags->Value(row))
                         : has_flag ? flags->Value(row)
                                    : has_end;
    const bool is_newer = positions && positions->IsValid(row) && positions->GetView(row) > reading_position_;
    standings.push_back(is_newer ? Standing::kNewer : is_gone ? Standing::kDeleted : Standing::kLive);
  }
  return standings;
}

RowMatcher::Tally Comparison::Finish() {
  if (bad_rows_ > 0) {
    Warn("{}: the comparison leaves out {} of the source, whose keys may show as extra. The first is {}",
         table_.name().ToString(), Counted(bad_rows_, "bad row"), first_bad_row_);
  }
  const std::string id = table_.state()->id;
  table_.Look();
  if (!table_.state() || table_.state()->id != id)
    Fail(ErrorKind::kRetry, "{} was dropped while its source was read. Run it again", table_.name().ToString());
  const arrow::Schema& stored = *table_.state()->schema;
  Names identifying = rule().key;
  for (const std::string& name : rule().key.empty() ? Names() : settings().order_by) {
    if (!std::ranges::contains(identifying, name)) identifying.push_back(name);
  }
  for (const std::string& name : identifying) {
    if (stored.GetFieldIndex(name) < 0)
      Fail(ErrorKind::kUsage, "{} has no column {} to match rows by. Load it first", table_.name().ToString(), name);
  }

  const Names compared = ComparedOf(stored);
  const MetaColumns books = meta();
  std::set<std::string> needed = {books.flag(), books.deleted_at, books.valid_to};
  if (!reading_position_.empty()) needed.insert(books.position);
  needed.insert(identifying.begin(), identifying.end());
  needed.insert(compared.begin(), compared.end());
  arrow::FieldVector fields = stored.fields();
  // An empty file names no columns, and the rows must still be counted.
  if (!identifying.empty() || !compared.empty())
    std::erase_if(fields, [&](const FieldPtr& field) { return !needed.contains(field->name()); });
  progress_.rows = 0;
  progress_.step = "comparing";
  table_.table().ReadColumns(arrow::schema(std::move(fields)), [&](const BatchPtr& rows) {
    matcher_.Add(RowMatcher::Side::kTable, {rows, StandingsInTable(*rows), compared,
                                            rule().key.empty() ? rows->schema()->field_names() : identifying});
    progress_.rows += rows->num_rows();
  });
  return matcher_.Match();
}

TableSink& ComparingSink::Open(const StreamHeader& stream) {
  for (Comparison& known : comparisons_) {
    if (known.stream().name == stream.name) return known;
  }
  const Options& options = stream.options ? *stream.options : options_;
  const TableName name = TableOfStream(stream, options.table, destination_.default_schema());
  try {
    return comparisons_.emplace_back(destination_, name, stream, options, asked_, memory_bytes_, progress_);
  } catch (const Error&) {
    failures_.emplace(name, std::current_exception());
    return UnwantedTable::Get();
  }
}

void ComparingSink::ExpectCheckpoints() { FailAsNotWhole("a Singer stream"); }

}  // namespace lakeload::ops
