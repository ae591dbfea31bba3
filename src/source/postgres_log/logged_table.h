#pragma once

#include <optional>
#include <string>

#include "source/capture/target.h"
#include "source/postgres_log/publication.h"

namespace lakeload::postgres_log {

// What the parts of one run share.
struct Session {
  const std::string& url;
  capture::Database& database;
  LoadRunner& runner;
  Connection control{url};
};

// A table of the destination, and the source's table whose log feeds it.
class LoggedTable {
 public:
  // Reads the catalog and the ledger. The session must outlive it.
  LoggedTable(Session& session, const capture::Selection& selection, Options options);

  const SourceTable& source() const { return source_; }
  // With only the columns that the log has, once the publication is set.
  const capture::Relation& relation() const { return relation_; }
  Names column_names() const { return relation_.ColumnNames(); }
  const capture::Target& target() const { return *target_; }
  const std::optional<LogMark>& mark() const { return mark_; }
  Follower follower() const { return {target_->table().ToString(), target_->source(), source_.oid}; }
  // One that has only ever been overwritten is read whole each time.
  bool needs_slot() const { return !overwrites_ || mark_; }
  // The key as far as it is known before the table is opened, in the source's names.
  Names ExpectedKey() const;

  void SetPublication(const Publication& publication);
  // Reads the ledger again.
  void Look();
  // The same, now that the table has had the full refresh that was asked for.
  void LookAfterSnapshot();
  // Waits for the catalog to show a transaction that the log has brought.
  void AwaitCatalog(Xid transaction) const { AwaitVisible(session_.control, transaction); }
  // Reads the catalog again. Throws unless the log still tells all that has happened to the table since its mark, whose
  // columns and files then become the catalog's. Warns where that is only in doubt.
  void CheckUnbroken();
  // As a table would land that had such a column.
  capture::Column Describe(const Shape::Column& column) const;
  // As the catalog is now.
  bool HasPartition(Oid oid) const;

  LogMark NewMark(const std::string& slot, Lsn floor) const;
  [[noreturn]] void FailBroken(const std::string& why) const;

 private:
  void KeepLoggedColumns();
  void CheckColumn(const Attribute& column) const;
  bool HasNewFile(const Part& part) const;
  void WarnOfPartitions() const;
  void WarnOfUnlogged(const std::string& what) const;

  Session& session_;
  Options options_;
  capture::Relation relation_;
  SourceTable source_;
  const Publication* publication_ = nullptr;
  std::optional<capture::Target> target_;
  std::optional<LogMark> mark_;
  Names remembered_key_;
  bool overwrites_ = false;
};

}  // namespace lakeload::postgres_log
