#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/destination.h"
#include "model/manifest.h"
#include "model/options.h"
#include "model/source.h"

namespace lakeload {

TableName TableOfStream(const StreamHeader& stream, const TableOptions& options, const std::string& default_schema);
// Nothing unless the options name one.
std::optional<TableName> LandingTableOf(const TableName& table, const TableOptions& options);

// Decides, for every destination alike, how a stream lands in a table: the mode, key and order, each column's name
// and type, and what the table must gain. It does no I/O. Every refusal is thrown, and names the table.
class TablePlan {
 public:
  // `options` must outlive the plan. `table` and `remembered` are empty for a table, or a ledger, that is yet to be.
  TablePlan(TableName name, const Options& options, const StreamHeader& stream, std::optional<TableState> table,
            std::optional<TableMemory> remembered);

  const TableName& name() const { return name_; }
  const WriteRule& rule() const { return rule_; }
  const TableMemory& memory() const { return memory_; }

  // Every column declared so far, as it lands; and those of them that the table lacks.
  const arrow::FieldVector& supplied() const { return supplied_; }
  arrow::FieldVector Added() const;

  // Such as "upsert, key order_id, order by updated_at".
  std::string Describe() const;

  // The names in --types and --rename that a declared column has answered to.
  const std::set<std::string>& matched_options() const { return matched_options_; }

  // These two serve TableSink's methods of the same names.
  TypePtr SettledType(const std::string& column) const;
  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes);

  // For a stream that is opened again. Throws if it has changed the key that the table goes by.
  void CheckStream(const StreamHeader& stream) const;

  // For a load that may change rows although it has declared no columns, as by a truncation.
  void DeclareIdentity();
  // Makes the load in hand fold, for the deletes that its stream marks in a column. Does nothing without a key.
  void FoldMarkedDeletes();
  // The purge of older versions, in the table's way of deleting, but with no time yet.
  VersionPurge PurgeBelow(const std::string& column, int64_t version) const;

  // As they land. Each is empty if there is none.
  std::string OpColumn() const;
  std::string DeletedWhenColumn() const;
  // The NOT NULL columns that these lack.
  Names RequiredBeyond(const arrow::Schema& columns) const;

  // Whether the table has the column, or this load supplies it.
  bool Knows(const std::string& column) const { return fields_.contains(Lower(LandingName(column))); }

  // Whether the table's ledger holds this plan's defaults already.
  bool is_remembered() const { return remembered_ == memory_; }

  // Notes that a load has landed, with its columns and defaults.
  void MarkLanded();

  // Takes in what has happened to the table since. False if what was planned no longer suits it.
  bool Rebase(std::optional<TableState> table, const std::optional<TableMemory>& remembered);

 private:
  void SetTable(std::optional<TableState> table);
  void ChooseRule();
  void ChooseKeyAndOrder(const TableMemory& before);
  bool KeepsRule(const TableMemory& before) const;
  void ChooseFold(const TableMemory& before);
  // The column that softly deletes a row, unless the table has a way of its own. Empty if there is none.
  std::string StampColumn() const;
  Names LandingNames(const Names& columns) const;
  std::string LandingName(const std::string& column) const;
  std::string TableSpelling(const std::string& name) const;
  const std::pair<std::string, std::string>* RenameOf(const std::string& column) const;
  const std::pair<std::string, TypePtr>* DeclarationOf(const std::string& column) const;
  FieldPtr Land(const SourceColumn& column, const std::string& where, Names& drift);
  FieldPtr LoadIdField(const arrow::FieldVector& declared, const std::string& where);
  arrow::FieldVector MetaFields(const arrow::FieldVector& declared, const std::string& where);
  void Supply(arrow::FieldVector fields);
  void CheckCoverage(const arrow::FieldVector& fields, const std::string& where, bool for_deletes) const;

  TableName name_;
  const Options& options_;
  StreamHeader stream_;
  SchemaPolicy policy_;
  std::optional<TableState> table_;
  std::optional<TableMemory> remembered_;
  WriteRule rule_;
  TableMemory memory_;
  arrow::FieldVector supplied_;
  std::map<std::string, FieldPtr> fields_;  // The table's and the supplied ones, by lower-case name.
  bool folds_marked_deletes_ = false;
  std::set<std::string> matched_options_;
  std::set<std::string> exempt_;  // Columns that even a frozen table may gain.
};

}  // namespace lakeload
