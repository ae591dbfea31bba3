#include "source/capture/job.h"

#include <map>

#include <fnmatch.h>

#include "base/error.h"
#include "base/log.h"
#include "transform/map_rules.h"

namespace lakeload::capture {
namespace {

void CheckEntry(const Options& entry, Engine engine) {
  const CaptureOptions& asked = entry.capture;
  const Capture capture = asked.chosen();
  const bool follows_writes = capture == Capture::kLog || capture == Capture::kTrigger;
  const auto refuse_if = [](bool is_wrong, std::string_view why) {
    if (is_wrong) Fail(ErrorKind::kUsage, "{}", why);
  };
  refuse_if(entry.source.tables.empty() && asked.query.empty(),
            "say what to read from the database, with --source-table or --query");
  refuse_if(!entry.source.tables.empty() && !asked.query.empty(), "give --source-table or --query, but not both");
  refuse_if(!asked.query.empty() && (entry.table.table.empty() || entry.table.table.contains('*')),
            "a query has no name of its own. Name its table with --table");
  refuse_if(capture == Capture::kCursor && asked.cursor.empty(),
            "--capture cursor needs a column. Name it with --cursor");
  refuse_if(follows_writes && !(asked.query.empty() && asked.filter.empty()),
            "--capture log and trigger follow a whole table, so they take no --query or --where. Filter its rows with "
            "--stream-maps");
  refuse_if(
      capture == Capture::kLog && engine != Engine::kPostgres,
      "--capture log is for PostgreSQL. Another database's log can be loaded from Debezium, or use --capture trigger");
  refuse_if(capture == Capture::kTrigger && engine == Engine::kOdbc,
            "--capture trigger is for postgresql:, mysql: and sqlite: sources. Use --capture cursor or diff");
  refuse_if(asked.installs && asked.uninstalls, "give --install or --uninstall, but not both");
  refuse_if(asked.uninstalls && !follows_writes, "--uninstall is for --capture trigger and log");
  refuse_if(entry.source.format || entry.source.delimiter || !entry.source.since_load.empty(),
            "--format, --delimiter and --since-load are for files, but the source is a database");
  refuse_if(entry.run.replace_load,
            "a load from a database cannot be replaced, as it goes on from its checkpoint. Use --full-refresh");
}

bool Matches(const std::string& pattern, const std::string& name, bool ignores_case) {
  if (!pattern.contains('*')) return ignores_case ? EqualsIgnoringCase(pattern, name) : pattern == name;
  return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE | (ignores_case ? FNM_CASEFOLD : 0)) == 0;
}

// A name with no schema is looked for in the default schemas in turn. Case counts only where it decides.
std::vector<SourceName> FindTables(const std::string& pattern, const std::vector<Database::Listing>& listed,
                                   const Names& default_schemas) {
  const bool is_wild = pattern.contains('*');
  const auto find = [&](const auto& is_match) {
    std::vector<SourceName> found;
    for (const Database::Listing& table : listed) {
      if ((table.matches_wildcards || !is_wild) && is_match(table.name)) found.push_back(table.name);
    }
    return found;
  };
  for (const bool ignores_case : {is_wild, true}) {
    std::vector<SourceName> found;
    for (const std::string& schema : default_schemas) {
      if (found.empty())
        found = find(
            [&](const SourceName& name) { return name.schema == schema && Matches(pattern, name.name, ignores_case); });
    }
    if (found.empty() && (pattern.contains('.') || default_schemas.empty())) {
      found = find([&](const SourceName& name) {
        return Matches(pattern, name.ToString(), ignores_case) || Matches(pattern, name.name, ignores_case);
      });
    }
    if (found.size() > 1 && !is_wild) {
      Fail(ErrorKind::kUsage, "--source-table {} could be {} or {}. Spell it as the database does", pattern,
           found[0].ToString(), found[1].ToString());
    }
    if (!found.empty()) return found;
  }
  const Names names = listed | std::views::transform([](const auto& table) { return table.name.ToString(); }) |
                      std::views::take(20) | std::ranges::to<Names>();
  Fail(ErrorKind::kUsage, "--source-table {} matches no table that this user can see. There {}{}", Excerpt(pattern),
       names.empty() ? "are none" : "are: " + Join(names), listed.size() > names.size() ? " and more" : "");
}

class Planner {
 public:
  Planner(const std::string& url, Database& database, const std::string& default_schema)
      : url_(url), database_(database), default_schema_(default_schema) {}

  void AddEntry(const Options& entry) {
    CheckEntry(entry, database_.engine());
    const MapRules maps(entry.transform);
    const Selection blank{
        .query = entry.capture.query, .columns = entry.capture.columns, .filter = entry.capture.filter};
    if (!blank.query.empty()) return AddTable(entry, blank, "");
    if (!listed_) listed_ = database_.ListTables();
    std::set<SourceName> found;
    for (const std::string& pattern : entry.source.tables)
      std::ranges::copy(FindTables(pattern, *listed_, database_.default_schemas()), std::inserter(found, found.end()));
    for (const SourceName& table : found) {
      const std::vector<MapTarget> mapped = maps.TargetsOf(Conform(table.name));
      if (mapped.empty()) {
        Info("{} is dropped by the stream maps", table.ToString());
        continue;
      }
      Selection selection = blank;
      selection.table = table;
      AddTable(entry, selection, Conform(mapped[0].name));
    }
    maps.WarnOfUnmatched();
  }

  std::vector<Job> Finish() {
    // A column that an option names need not be in each of several tables.
    for (Job& job : jobs_) {
      if (fed_from_.size() > 1) job.options.table = {};
    }
    return std::move(jobs_);
  }

 private:
  void AddTable(Options options, const Selection& selection, const std::string& own_name) {
    const TableOptions& asked = options.table;
    const std::string own_schema = selection.table.schema.empty() ? "" : Conform(selection.table.schema);
    const std::string& schema = asked.schema == "*" ? own_schema : asked.schema;
    TableName table =
        TableName::Parse(asked.table.empty() ? "*" : asked.table, schema.empty() ? default_schema_ : schema);
    if (table.schema.contains('*'))
      table.schema = Join(Split(table.schema, '*'), own_schema.empty() ? default_schema_ : own_schema);
    table.name = Join(Split(table.name, '*'), own_name);
    options.table.table = table.ToString();

    const std::string from = selection.query.empty() ? selection.table.ToString() : "a query";
    if (const auto [first, is_new] = fed_from_.emplace(Lower(table.ToString()), from); !is_new) {
      Fail(ErrorKind::kUsage,
           "{} and {} would both land in {}. Give each a table of its own; in a table's name, * stands for the "
           "source's",
           first->second, from, table.ToString());
    }
    SubjectOf(JobOf(options, selection), options, selection).tables.push_back(std::move(options));
  }

  static bool SharesRead(const Subject& subject, const Options& options, const Selection& selection) {
    const Options& first = subject.tables.front();
    return subject.selection == selection && first.table.key == options.table.key && first.capture == options.capture;
  }

  Job& JobOf(const Options& options, const Selection& selection) {
    const CaptureOptions& asked = options.capture;
    const auto job = std::ranges::find_if(jobs_, [&](const Job& other) {
      if (other.capture != asked.chosen()) return false;
      if (other.capture != Capture::kLog) return SharesRead(other.subjects.front(), options, selection);
      const CaptureOptions& its = other.options.capture;
      return its.slot == asked.slot && its.publication == asked.publication && its.uninstalls == asked.uninstalls;
    });
    return job != jobs_.end() ? *job : jobs_.emplace_back(url_, asked.chosen(), options);
  }

  static Subject& SubjectOf(Job& job, const Options& options, const Selection& selection) {
    const auto subject =
        std::ranges::find_if(job.subjects, [&](const Subject& other) { return SharesRead(other, options, selection); });
    return subject != job.subjects.end() ? *subject : job.subjects.emplace_back(selection);
  }

  const std::string& url_;
  Database& database_;
  const std::string& default_schema_;
  std::optional<std::vector<Database::Listing>> listed_;
  std::map<std::string, std::string> fed_from_;
  std::vector<Job> jobs_;
};

}  // namespace

std::vector<Job> PlanJobs(const std::string& url, const std::vector<Options>& entries, Database& database,
                          const std::string& default_schema) {
  Planner planner(url, database, default_schema);
  for (const Options& entry : entries) planner.AddEntry(entry);
  return planner.Finish();
}

}  // namespace lakeload::capture
