// The part of the log capture that says what a job lacks.

#include "source/postgres_log/log_capture.h"
#include "source/postgres_log/subscription.h"

namespace lakeload::postgres_log {
namespace {

class LogCheck {
 public:
  explicit LogCheck(Session& session)
      : session_(session),
        server_(RowsOf(session.control,
                       "SELECT quote_ident(current_user) AS role, quote_ident(current_database()) AS database, "
                       "has_database_privilege(current_database(), 'CREATE') AS may_create, "
                       "current_setting('max_slot_wal_keep_size') AS keep_size, "
                       "current_setting('max_replication_slots')::int AS slots, "
                       "current_setting('max_wal_senders')::int AS senders, "
                       "(SELECT count(*) FROM pg_replication_slots) AS used_slots, "
                       "(SELECT count(*) FROM pg_stat_replication) AS used_senders")[0]),
        role_(server_["role"].get<std::string>()) {}

  Findings Of(const std::vector<Group>& groups) {
    findings_ = CheckServer(session_.control);
    if (findings_.empty()) Note(Finding::Level::kFine, "the server has a logical log");
    CheckReplication();
    if (PQserverVersion(session_.control.get()) < kOldestServerVersion) return findings_;
    for (const Group& group : groups) Attempt([&] { CheckGroup(group); });
    if (server_["keep_size"] == "-1") {
      Note(Finding::Level::kWarning, "a slot that is not read keeps log until the server's disk is full. Set a limit",
           {"ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'", "SELECT pg_reload_conf()"});
    }
    return findings_;
  }

 private:
  void Note(Finding::Level level, std::string text, Names remedy = {}) {
    findings_.emplace_back(level, std::move(text), std::move(remedy));
  }

  void Add(const Findings& found) {
    for (const Finding& finding : found) {
      if (!std::ranges::contains(findings_, finding.text, &Finding::text)) findings_.push_back(finding);
    }
  }

  void Attempt(const std::function<void()>& step, const Names& remedy = {}) {
    try {
      step();
    } catch (const Error& error) {
      Note(Finding::Level::kProblem, error.what(), remedy);
    }
  }

  void CheckRoom(const std::string& setting, const std::string& what, int needed) {
    const int used = server_["used_" + what].get<int>();
    if (used + needed <= server_[what].get<int>()) return;
    Add({{Finding::Level::kProblem,
          std::format("{} leaves no room for {} more. Raise it, and restart the server", setting, needed),
          {std::format("ALTER SYSTEM SET {} = {}", setting, used + needed)}}});
  }

  void CheckReplication() {
    CheckRoom("max_wal_senders", "senders", 1);
    Attempt(
        [this] {
          Connection(session_.url, Connection::Kind::kReplication).Execute("IDENTIFY_SYSTEM");
          Note(Finding::Level::kFine, role_ + " may read the log");
        },
        {std::format("ALTER ROLE {} REPLICATION", role_)});
  }

  void CheckMayPublish(const LoggedTable& table, const Publication& publication) {
    if (!publication.exists() && server_["may_create"] == false) {
      Add({{Finding::Level::kProblem,
            role_ + " may not make a publication. Allow that, or name one that a DBA has made, with --publication",
            {std::format("GRANT CREATE ON DATABASE {} TO {}", server_["database"].get<std::string>(), role_)}}});
    }
    const auto row = session_.control.Run(
        std::format("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = {}", table.source().oid))[0];
    if (row[0] == "t") return;
    Add({{Finding::Level::kProblem,
          std::format("only its owner may publish {}. Have a DBA do so, and name the publication with --publication",
                      table.relation().Name()),
          {std::format("CREATE PUBLICATION {} WITH (publish_via_partition_root = true)",
                       Connection::QuoteName(publication.name())),
           std::format("ALTER PUBLICATION {} ADD TABLE {}", Connection::QuoteName(publication.name()),
                       Connection::QuoteName(table.source().name))}}});
  }

  void CheckGroup(const Group& group) {
    const Slot slot(session_.control, group.slot);
    const Publication publication(session_.control, group.publication);
    const std::optional<Slot::State> state = slot.Look();
    const Lsn end = ParseLsn(*session_.control.Run("SELECT pg_current_wal_insert_lsn()")[0][0]);
    for (LoggedTable* table : group.tables) {
      if (!table->needs_slot()) continue;
      table->SetPublication(publication);
      Add(CheckIdentity(session_.control, table->source(), table->ExpectedKey()));
      if (!table->target().starts_afresh()) {
        Attempt([&] { CheckCanGoOn(*table, slot, publication, end); });
        continue;
      }
      // A snapshot has a temporary slot, of which the first one makes a copy.
      CheckRoom("max_replication_slots", "slots", state ? 1 : 2);
      if (publication.is_anothers()) {
        Add(publication.Check(table->source(), table->column_names()));
      } else {
        CheckMayPublish(*table, publication);
      }
    }
    if (state && !state->is_lost)
      Note(Finding::Level::kFine,
           std::format("the slot {} keeps {} of log", slot.name(), Counted(state->held_bytes, "byte")));
  }

  Session& session_;
  const Json server_;
  const std::string role_;
  Findings findings_;
};

}  // namespace

std::vector<Finding> Check(const capture::Job& job, capture::Database& database, LoadRunner& runner) {
  Session session{job.url, database, runner};
  std::deque<LoggedTable> tables = TablesOf(session, job);
  if (std::ranges::none_of(tables, &LoggedTable::needs_slot)) return {};
  return LogCheck(session).Of(GroupBySlot(session, job.options.capture, tables));
}

}  // namespace lakeload::postgres_log
