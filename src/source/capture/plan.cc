#include "source/capture/plan.h"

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
  refuse_if(!entry.source.encoding.empty() || entry.source.csv != CsvOptions(),
            "--encoding and the options for CSV are for files, but the source is a database");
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

// In a table's name, * stands for the source's schema or name.
TableName TableOf(const TableOptions& asked, const SourceName& own, const std::string& default_schema) {
  const std::string& schema = asked.schema == "*" ? own.schema : asked.schema;
  TableName table = TableName::Parse(asked.table.empty() ? "*" : asked.table, schema.empty() ? default_schema : schema);
  table.schema = Replaced(table.schema, '*', own.schema.empty() ? default_schema : own.schema);
  table.name = Replaced(table.name, '*', own.name);
  return table;
}

// Like Conform, but leaves wildcards, and a schema that is none.
std::string ConformPattern(const std::string& pattern) {
  Names parts = Split(pattern, '*');
  for (std::string& part : parts) part = part.empty() ? "" : Conform(part);
  return Join(parts, "*");
}

TableName TableOfPattern(const Options& entry, const std::string& pattern, const std::string& default_schema) {
  const size_t dot = pattern.find('.');
  const std::string schema = dot == std::string::npos ? "" : pattern.substr(0, dot);
  return TableOf(entry.table, {ConformPattern(schema), ConformPattern(pattern.substr(dot + 1))}, default_schema);
}

bool IsSameTable(const TableName& a, const TableName& b) {
  return EqualsIgnoringCase(a.schema, b.schema) && EqualsIgnoringCase(a.name, b.name);
}

class Planner {
 public:
  Planner(const std::string& url, const std::vector<Options>& entries, Database& database,
          const std::string& default_schema)
      : url_(url), entries_(entries), database_(database), default_schema_(default_schema) {
    if (std::ranges::any_of(entries, [](const Options& entry) { return !entry.source.tables.empty(); }))
      listed_ = database.ListTables();
  }

  Plan Run() {
    for (size_t entry = 0; entry < entries_.size(); ++entry) {
      try {
        AddEntry(entry);
      } catch (const Error& error) {
        std::erase_if(routes_, [&](const Route& route) { return route.entry == entry; });
        for (const TableName& table : TablesNamedBy(entries_[entry], default_schema_))
          unplanned_.push_back({entry, table, error});
      }
    }
    DropOverridden();
    SetAsideClashes();
    for (const Route& route : routes_) {
      Options options = entries_[route.entry];
      options.table.table = route.table.ToString();
      SubjectOf(JobOf(options, route.selection), options, route.selection).tables.push_back(std::move(options));
    }
    // A column that an option names need not be in each of several tables.
    for (Job& job : jobs_) {
      if (routes_.size() > 1) job.options.table = {};
    }
    return {std::move(jobs_), std::move(unplanned_)};
  }

 private:
  // From a source table or a query to one table.
  struct Route {
    size_t entry = 0;
    Selection selection;
    TableName table;
    bool is_from_wildcard = false;

    std::string From() const { return selection.query.empty() ? selection.table.ToString() : "a query"; }
  };

  void AddEntry(size_t index) {
    const Options& entry = entries_[index];
    CheckEntry(entry, database_.engine());
    const MapRules maps(entry.transform);
    Selection selection{.query = entry.capture.query, .columns = entry.capture.columns, .filter = entry.capture.filter};
    if (!selection.query.empty())
      return routes_.push_back({index, selection, TableOf(entry.table, {}, default_schema_)});
    for (const auto& [table, is_named] : FindTablesOf(index)) {
      const std::vector<MapTarget> mapped = maps.TargetsOf(Conform(table.name));
      if (mapped.empty()) {
        Info("{} is dropped by the stream maps", table.ToString());
        continue;
      }
      selection.table = table;
      const SourceName own{table.schema.empty() ? "" : Conform(table.schema), Conform(mapped[0].name)};
      routes_.push_back({index, selection, TableOf(entry.table, own, default_schema_), !is_named});
    }
    maps.WarnOfUnmatched();
  }

  // With whether each was named in full.
  std::map<SourceName, bool> FindTablesOf(size_t index) {
    const Options& entry = entries_[index];
    std::map<SourceName, bool> found;
    for (const std::string& pattern : entry.source.tables) {
      try {
        for (const SourceName& table : FindTables(pattern, listed_, database_.default_schemas()))
          found[table] |= !pattern.contains('*');
      } catch (const Error& error) {
        unplanned_.push_back({index, TableOfPattern(entry, pattern, default_schema_), error});
      }
    }
    const std::map<SourceName, bool> all = found;
    for (const std::string& pattern : entry.source.excluded_tables) {
      const auto is_excluded = [&](const auto& table) {
        return Matches(pattern, table.first.ToString(), true) || Matches(pattern, table.first.name, true);
      };
      std::erase_if(found, is_excluded);
      if (std::ranges::none_of(all, is_excluded))
        Warn("--exclude-table {} matches none of the tables of {}", Excerpt(pattern), Join(entry.source.tables));
    }
    if (found.empty() && !all.empty()) Warn("--exclude-table leaves no table of {}", Join(entry.source.tables));
    return found;
  }

  // An entry that names a table takes a wildcard's place for it, even if the entry fails.
  void DropOverridden() {
    std::vector<Route> named = routes_;
    std::erase_if(named, [](const Route& route) { return route.is_from_wildcard; });
    std::erase_if(routes_, [&](const Route& route) {
      const auto overrides = [&](const Route& other) {
        return other.selection.table == route.selection.table && IsSameTable(other.table, route.table);
      };
      const auto has_failed = [&](const Unplanned& other) { return IsSameTable(other.table, route.table); };
      return route.is_from_wildcard &&
             (std::ranges::any_of(named, overrides) || std::ranges::any_of(unplanned_, has_failed));
    });
  }

  void SetAsideClashes() {
    std::map<std::string, std::vector<Route>> by_table;
    for (const Route& route : routes_) by_table[Lower(route.table.ToString())].push_back(route);
    for (const auto& [name, routes] : by_table) {
      if (routes.size() == 1) continue;
      const Error clash(ErrorKind::kUsage,
                        std::format("{} and {} would both land in {}. Give each a table of its own; in a table's name, "
                                    "* stands for the source's",
                                    routes[0].From(), routes[1].From(), routes[1].table.ToString()));
      unplanned_.push_back({routes[1].entry, routes[1].table, clash});
      std::erase_if(routes_, [&](const Route& route) { return IsSameTable(route.table, routes[0].table); });
    }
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
  const std::vector<Options>& entries_;
  Database& database_;
  const std::string& default_schema_;
  std::vector<Database::Listing> listed_;
  std::vector<Route> routes_;
  std::vector<Unplanned> unplanned_;
  std::vector<Job> jobs_;
};

}  // namespace

std::vector<TableName> TablesNamedBy(const Options& entry, const std::string& default_schema) {
  std::vector<TableName> tables;
  for (const std::string& pattern : entry.source.tables.empty() ? Names{"*"} : entry.source.tables)
    tables.push_back(TableOfPattern(entry, pattern, default_schema));
  return tables;
}

Plan PlanJobs(const std::string& url, const std::vector<Options>& entries, Database& database,
              const std::string& default_schema) {
  return Planner(url, entries, database, default_schema).Run();
}

}  // namespace lakeload::capture
