#pragma once

#include <map>
#include <string>

#include "source/postgres_log/log_mark.h"

namespace lakeload::postgres_log {

// The tables that one slot feeds.
struct Roll {
  std::string destination;
  Followers followers;

  bool operator==(const Roll&) const = default;
};

using Rolls = std::map<std::string, Roll>;  // By slot.

// A publication, which need not exist. One that lakeload has made keeps the rolls of its slots in its comment, and has
// just their tables. Any other is never changed. The connection must outlive it.
class Publication {
 public:
  // Throws if its comment is of a newer format, as ListOwn does if any publication's is.
  Publication(Connection& connection, std::string name);

  // The rolls of each publication that lakeload has made.
  static std::map<std::string, Rolls> ListOwn(Connection& connection);

  const std::string& name() const { return name_; }
  bool exists() const { return !row_.is_null(); }
  bool is_anothers() const { return exists() && !rolls_; }
  Roll RollOf(const std::string& slot) const;
  bool ServesOnly(const std::string& slot) const { return rolls_ && rolls_->size() == rolls_->count(slot); }

  // The statements that would make this the slot's roll and publish the `joining` tables, and those run as one. A roll
  // of no tables is removed, and the publication goes with its last.
  Names PlanRoll(const std::string& slot, const Roll& roll, const Followers& joining) const;
  void SetRoll(const std::string& slot, const Roll& roll, const Followers& joining = {});

  // Whether the log has the values of a column that is generated.
  bool HasGenerated(const SourceTable& table, const Attribute& column) const;
  // Whether it has every change to these columns.
  Findings Check(const SourceTable& table, const Names& columns) const;
  // Changes whenever the table leaves the publication and comes back, as what happened in between is lost.
  std::string Membership(Oid table) const;
  // Changes whenever its options or its owner are set.
  std::string Edition() const;

 private:
  void Read();
  void CheckNoTableIsPartOfAnother() const;
  // The table's row of pg_publication_tables, or null.
  Json EntryOf(const capture::SourceName& table) const;

  Connection& connection_;
  std::string name_;
  Json row_;
  std::optional<Rolls> rolls_;
};

}  // namespace lakeload::postgres_log
