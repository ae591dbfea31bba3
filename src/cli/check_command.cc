#include "cli/check_command.h"

#include "base/log.h"
#include "model/table_plan.h"
#include "pipeline/load_sources.h"

namespace lakeload {
namespace {

const Names kLevelNames = {"ok", "warning", "problem"};

std::vector<Finding> CheckAll(const Names& sources, const Options& options, Destination& destination) {
  std::vector<Finding> findings;
  std::vector<TableName> tables;
  try {
    if (!sources.empty()) {
      tables = TablesOfSources(sources, destination, options);
      findings.push_back({.text = "the input feeds " + Counted(std::ssize(tables), "table")});
    }
  } catch (const Error& error) {
    findings.push_back({Finding::Level::kProblem, error.what()});
  }
  if (tables.empty()) {
    const std::string schema = options.table.schema.empty() ? destination.default_schema() : options.table.schema;
    tables.push_back(options.table.table.empty() ? TableName{schema} : TableName::Parse(options.table.table, schema));
  }
  for (const TableName& table : std::vector(tables)) {
    if (table.name.empty()) continue;
    if (const std::optional<TableName> landing = LandingTableOf(table, options.table)) tables.push_back(*landing);
  }
  std::ranges::move(destination.Check(tables, sources), std::back_inserter(findings));
  return findings;
}

}  // namespace

bool RunCheck(const LoadRequest& request, const Options& options, Destination& destination) {
  const std::vector<Finding> findings = CheckAll(request.sources, options, destination);
  std::string text;
  Json listed = Json::array();
  Names statements;
  for (const Finding& finding : findings) {
    const std::string& level = kLevelNames[std::to_underlying(finding.level)];
    text += std::format("{:8} {}\n", level, Join(Split(finding.text, '\n'), " "));
    listed.push_back({{"level", level}, {"text", finding.text}});
    for (const std::string& statement : finding.remedy) {
      if (!std::ranges::contains(statements, statement)) statements.push_back(statement);
    }
  }
  if (!statements.empty()) text += std::format("\n-- An admin must run:\n{};\n", Join(statements, ";\n"));
  PrintResult(request.json ? Dump({{"findings", listed}, {"statements", statements}}) + "\n" : text);
  return !std::ranges::contains(findings, Finding::Level::kProblem, &Finding::level);
}

}  // namespace lakeload
