#include "pipeline/check.h"

#include "load/rejected_rows.h"
#include "model/table_plan.h"
#include "pipeline/databases.h"
#include "pipeline/load_sources.h"
#include "pipeline/tasks.h"
#include "source/capture/feed.h"
#include "source/postgres_log/log_capture.h"
#include "source/trigger/trigger_capture.h"

namespace lakeload {
namespace {

void MakeDry(Options& options) {
  options.run.dry_run = true;
  options.run.follow = false;
}

class PipelineCheck {
 public:
  explicit PipelineCheck(Destination& destination) : destination_(destination), planner_(destination) {}

  std::vector<Finding> Run(const Pipeline& pipeline) {
    if (pipeline.sources.empty()) NoteUnknownTables(pipeline.options.table);
    for (const SourceEntries& source : pipeline.sources) {
      const size_t known = tables_.size();
      Attempt(source.places.front(), [&] { source.is_database() ? CheckDatabase(source) : CheckInput(source); });
      if (tables_.size() == known) {
        for (const Options& entry : source.entries) NoteUnknownTables(entry.table);
      }
    }
    Add(destination_.Check(tables_, paths_));
    return std::move(findings_);
  }

  std::vector<Finding> RunOnNewcomer(const capture::Job& job, capture::Database& database) {
    const capture::Subject& subject = job.subjects.front();
    Attempt(subject.tables.front().table.table, [&] {
      Progress progress;
      Loader loader(destination_, job.options, progress, [](const LoadReport& /*report*/) {});
      const capture::Target target(loader, database, database.Describe(subject.selection), subject.tables.front());
      if (target.starts_afresh()) CheckJob(job, database);
    });
    return std::move(findings_);
  }

 private:
  void Add(const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      if (!std::ranges::contains(findings_, finding.text, &Finding::text)) findings_.push_back(finding);
    }
  }

  void Attempt(const std::string& subject, const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      const std::string why = error.what();
      Add({{Finding::Level::kProblem, why.starts_with(subject) ? why : subject + ": " + why}});
    }
  }

  void NoteTable(const TableName& table, const TableOptions& options) {
    if (std::ranges::contains(tables_, table)) return;
    tables_.push_back(table);
    if (table.name.empty()) return;
    if (const std::optional<TableName> landing = LandingTableOf(table, options)) tables_.push_back(*landing);
    if (options.on_error == OnError::kReject) tables_.push_back(RejectsTableOf(table));
  }

  // Where the source does not say, the options are all that there is to go by.
  void NoteUnknownTables(const TableOptions& options) {
    const std::string schema = options.schema.empty() ? destination_.default_schema() : options.schema;
    TableName table = options.table.empty() ? TableName{schema} : TableName::Parse(options.table, schema);
    if (table.name.contains('*')) table.name.clear();
    if (table.schema.contains('*')) table.schema = destination_.default_schema();
    NoteTable(table, options);
  }

  void CheckInput(const SourceEntries& source) {
    std::ranges::copy(source.sources, std::back_inserter(paths_));
    const Options& options = source.entries.front();
    const std::string& place = source.places.front();
    if (const std::optional<Error> failure = planner_.Plan(source).front().failure) throw Error(*failure);
    const std::vector<TableName> tables = TablesOfSources(source.sources, destination_, options);
    Add({{.text = std::format("the input{} feeds {}", place.empty() ? "" : " of " + place,
                              Counted(std::ssize(tables), "table"))}});
    for (const TableName& table : tables) NoteTable(table, options.table);
  }

  void CheckDatabase(const SourceEntries& source) {
    std::vector<Task> tasks = planner_.Plan(source);
    const std::unique_ptr<capture::Database> database = OpenDatabase(source.sources[0]);
    Add({{.text = "connected to " + database->address()}});
    for (Task& task : tasks) {
      task.Adjust(MakeDry);
      Attempt(task.Name(), [&] {
        if (task.failure) throw Error(*task.failure);
        CheckJob(*task.job, *database);
      });
    }
  }

  void CheckJob(const capture::Job& job, capture::Database& database) {
    Progress progress;
    Loader loader(destination_, job.options, progress, [](const LoadReport& /*report*/) {});
    for (const capture::Subject& subject : job.subjects) {
      for (const Options& options : subject.tables) NoteTable(TableName::Parse(options.table.table), options.table);
      Attempt(subject.tables.front().table.table, [&] { CheckSubject(subject, database, loader); });
    }
    if (job.capture == Capture::kTrigger) Add(trigger::Check(job, database, loader));
    if (job.capture == Capture::kLog) Add(postgres_log::Check(job, database, loader));
  }

  void CheckSubject(const capture::Subject& subject, capture::Database& database, Loader& loader) {
    const capture::Relation relation = database.Describe(subject.selection);
    for (const Options& options : subject.tables)
      Attempt(options.table.table, [&] { CheckTarget({loader, database, relation, options}, relation, loader); });
    const CaptureOptions& asked = subject.tables.front().capture;
    const bool has_cursor = asked.chosen() == Capture::kCursor;
    const std::vector<Finding> access = database.Check(relation, has_cursor);
    Add(access);
    if (has_cursor && !std::ranges::contains(access, Finding::Level::kProblem, &Finding::level))
      database.Begin()->Survey(relation, relation.IndexOf(asked.cursor, "--cursor"));
  }

  // Starts a dry run, which knows every rule for keys, types and drift, and calls it off before the first row.
  void CheckTarget(const capture::Target& target, const capture::Relation& relation, Loader& loader) {
    bool has_passed = false;
    FunctionSource columns(/*is_pipe=*/false, [&](LoadSink& sink) {
      capture::Feeds feeds = capture::OpenFeeds(sink, {target});
      if (capture::AnyIsWanted(feeds)) CheckColumns(feeds, relation);
      has_passed = true;
      Fail(ErrorKind::kInternal, "called off");
    });
    try {
      loader.Load(columns);
    } catch (const Error&) {
      if (!has_passed) throw;
    }
  }

  void CheckColumns(capture::Feeds& feeds, capture::Relation relation) {
    const capture::Feed& feed = feeds.front();
    const std::string table = feed.target().table().ToString();
    for (capture::Column& column : relation.columns) {
      const TypePtr settled = feed.table().SettledType(column.name);
      if (column.is_spelled_out && !settled) {
        Add({{Finding::Level::kWarning,
              std::format(
                  "{}: column {} ({}) lands as text, as no Delta type holds all that it may. --types can give it one",
                  table, column.name, column.declared)}});
      }
      if (column.type || (settled && settled->id() == arrow::Type::STRING)) continue;
      Add({{Finding::Level::kProblem,
            std::format("{}: no Delta type holds every {} of {}, column {}. Load it as text with --types {}=string, or "
                        "leave it out with --columns",
                        table, column.declared, relation.Name(), column.name, column.name)}});
      column.type = arrow::utf8();
    }
    capture::DeclareTo(feeds, relation);
    Names key;
    for (const size_t column : feed.key()) key.push_back(relation.columns[column].name);
    const Options& options = feed.target().options();
    const bool lacks_key = key.empty() && !options.table.mode && feed.table().settings().key.empty();
    Add({{lacks_key ? Finding::Level::kWarning : Finding::Level::kFine,
          std::format("{} feeds {}: capture {}, {}{}{}", relation.Name(), table, CaptureName(options.capture.chosen()),
                      Counted(std::ssize(relation.columns), "column"), key.empty() ? "" : ", key " + Join(key),
                      lacks_key ? ", no key, so a changed row cannot be matched. Name one with --key" : "")}});
  }

  Destination& destination_;
  TaskPlanner planner_;
  std::vector<Finding> findings_;
  std::vector<TableName> tables_;
  Names paths_;
};

}  // namespace

std::vector<Finding> CheckPipeline(const Pipeline& pipeline, Destination& destination) {
  return PipelineCheck(destination).Run(pipeline);
}

Names ObstaclesToJoining(const capture::Job& job, capture::Database& database, Destination& destination) {
  Task trial{.job = job};
  trial.Adjust(MakeDry);
  Names problems;
  for (const Finding& finding : PipelineCheck(destination).RunOnNewcomer(*trial.job, database)) {
    if (finding.level == Finding::Level::kProblem) problems.push_back(finding.text);
  }
  return problems;
}

}  // namespace lakeload
