#include "source/capture/target.h"

#include "base/ids.h"
#include "base/log.h"
#include "transform/map_rules.h"

namespace lakeload::capture {
namespace {

std::string DigestOfSelection(const Selection& selection, const std::string& cursor) {
  Names columns = selection.columns;
  std::ranges::sort(columns);
  return DigestOf(Dump({selection.query, selection.filter, columns, Lower(cursor)}));
}

// stream_map_config is left out, as it may hold secrets.
std::string DigestOfMaps(const TransformOptions& options, const std::string& stream) {
  const std::vector<MapTarget> targets = MapRules(options).TargetsOf(stream);
  if (targets.empty() || !targets[0].rule || !targets[0].rule->changes_records()) return "";
  const StreamRule& rule = *targets[0].rule;
  std::map<std::string, std::string> texts;
  for (const PropertyRule& property : rule.properties) texts[property.property] = property.text;
  return DigestOf(Dump({texts, rule.filter ? rule.filter->text : "", rule.keeps_others}));
}

void CheckContinuable(const std::string& table, const Bookmark& stored, const Bookmark& asked) {
  if (stored.capture == Capture::kFull) return;
  if (stored.capture != asked.capture) {
    Fail(ErrorKind::kRefused,
         "{} has been loaded with --capture {}, but this run has {}. Keep the table's, or add --full-refresh", table,
         CaptureName(stored.capture), CaptureName(asked.capture));
  }
  if (stored.selection != asked.selection && stored.capture != Capture::kDiff) {
    Fail(ErrorKind::kRefused,
         "{} has been loaded with another --cursor, --columns, --where or --query, so rows that have not changed would "
         "be left as they are. Keep those, or add --full-refresh",
         table);
  }
  if (stored.maps != asked.maps && stored.capture != Capture::kDiff) {
    Warn(
        "{} has been loaded with other stream maps. These reach only the rows that change from now on; --full-refresh "
        "takes every row through them",
        table);
  }
}

// A database that was moved or restored is a new source, although its rows are old.
void CheckNotAppendedBefore(const std::string& table, const Relation& relation, const std::string& latest_source) {
  if (!latest_source.starts_with(kCapturePrefix) || !latest_source.ends_with("/" + relation.Name())) return;
  Fail(ErrorKind::kRefused,
       "{} has been appended to from {} of another database, so if that has only moved, every row would land twice. "
       "Add --full-refresh to replace the table's rows, or --force if these are other rows",
       table, relation.Name());
}

// A log orders all of a database's changes, but each table's triggers count their own.
std::string OrderingOf(Capture capture, const Database& database, const Relation& relation) {
  if (capture == Capture::kLog) return "the log of " + database.identity();
  return capture == Capture::kTrigger ? std::format("the triggers of {} in {}", relation.Name(), database.identity())
                                      : "";
}

void WarnOfWhatIsLeft(const std::string& table, Capture before, Capture now) {
  if (before == now || (before != Capture::kLog && before != Capture::kTrigger)) return;
  Warn(
      "{} is leaving --capture {}, but the database goes on keeping changes for it. Once no other table needs them, "
      "remove its {}",
      table, CaptureName(before), before == Capture::kLog ? "slot" : "triggers with --capture trigger --uninstall");
}

}  // namespace

Target::Target(LoadRunner& runner, const Database& database, const Relation& relation, Options options)
    : source_(std::format("{}{}/{}", kCapturePrefix, database.identity(), relation.Name())) {
  const Selection& selection = relation.selection;
  const Capture capture = options.capture.chosen();
  const TableName name = TableName::Parse(options.table.table);
  const TableName own{name.schema, selection.query.empty() ? Conform(selection.table.name) : name.name};
  blank_ = {.capture = capture,
            .address = database.address(),
            .selection = DigestOfSelection(selection, options.capture.cursor),
            .maps = DigestOfMaps(options.transform, own.name)};

  const Recollection recalled = runner.Recall(name, source_);
  stored_ = recalled.checkpoint.transform(Bookmark::Parse);
  options.run.full_refresh |= stored_ && stored_->is_reset;
  const Mode mode = options.table.mode.value_or(recalled.memory ? recalled.memory->mode : Mode::kAppend);
  const bool overwrites = mode == Mode::kOverwrite;
  if (stored_ && !options.run.full_refresh) CheckContinuable(name.ToString(), *stored_, blank_);
  const bool appends_once = mode == Mode::kAppend && capture != Capture::kFull;
  if (!stored_ && appends_once && !options.run.full_refresh && !options.run.force)
    CheckNotAppendedBefore(name.ToString(), relation, recalled.latest_source);
  if (stored_) WarnOfWhatIsLeft(name.ToString(), stored_->capture, capture);
  // Then nothing but the table's own keys can tell which rows have gone.
  const bool was_whole =
      stored_ && (stored_->capture == Capture::kFull || (stored_->capture == Capture::kDiff && !stored_->has_digests));
  is_latest_ = recalled.is_latest;
  starts_afresh_ = !stored_ || was_whole || overwrites || options.run.full_refresh;

  const bool has_events = capture == Capture::kLog || capture == Capture::kTrigger || capture == Capture::kDiff;
  if (has_events && !stored_ && recalled.may_have_rows && !overwrites && !options.run.full_refresh) {
    Warn(
        "{} has not been captured from {} before, so it keeps rows that the source lacks. `lakeload reconcile` finds "
        "them",
        name.ToString(), relation.Name());
  }
  header_ = {.name = name.ToString(),
             .table = own,
             .key = relation.key,
             .source_schema = Conform(selection.table.schema),
             .has_events = has_events,
             .ordering = OrderingOf(capture, database, relation),
             .options = std::make_shared<const Options>(std::move(options)),
             .is_whole = capture == Capture::kFull || was_whole,
             .appends_events = has_events};
}

std::vector<Target> TargetsOf(const Subject& subject, LoadRunner& runner, const Database& database,
                              const Relation& relation) {
  std::vector<Target> targets;
  targets.reserve(subject.tables.size());
  for (const Options& options : subject.tables) targets.emplace_back(runner, database, relation, options);
  return targets;
}

void LoadSubject(const Job& job, Database& database, LoadRunner& runner, const ReadSubject& read) {
  const Subject& subject = job.subjects.front();
  const Relation described = database.Describe(subject.selection);
  const std::vector<Target> targets = TargetsOf(subject, runner, database, described);
  FunctionSource source(/*is_pipe=*/false, [&](LoadSink& sink) { read(sink, described, targets); });
  runner.Load(source);
}

}  // namespace lakeload::capture
