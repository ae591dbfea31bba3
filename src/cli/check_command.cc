#include "cli/check_command.h"

#include "base/log.h"
#include "pipeline/check.h"

namespace lakeload {
namespace {

const Names kLevelNames = {"ok", "warning", "problem"};

}  // namespace

bool RunCheck(bool json, const Pipeline& pipeline, Destination& destination) {
  const std::vector<Finding> findings = CheckPipeline(pipeline, destination);
  std::string text;
  Json listed = Json::array();
  Names statements;
  for (const Finding& finding : findings) {
    const std::string& level = kLevelNames[std::to_underlying(finding.level)];
    text += std::format("{:8} {}\n", level, Replaced(finding.text, '\n', " "));
    listed.push_back({{"level", level}, {"text", finding.text}});
    for (const std::string& statement : finding.remedy) {
      if (!std::ranges::contains(statements, statement)) statements.push_back(statement);
    }
  }
  if (!statements.empty()) text += std::format("\n-- An admin must run:\n{};\n", Join(statements, ";\n"));
  PrintResult(json ? Dump({{"findings", listed}, {"statements", statements}}) + "\n" : text);
  return !std::ranges::contains(findings, Finding::Level::kProblem, &Finding::level);
}

}  // namespace lakeload
