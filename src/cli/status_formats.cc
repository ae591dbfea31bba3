#include "cli/status_formats.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/clock.h"
#include "base/log.h"
#include "base/time_text.h"
#include "cli/row_printer.h"
#include "columnar/column_builder.h"
#include "load/expectations.h"

namespace lakeload {
namespace {

using ops::TableStatus;

std::string MomentText(int64_t millis) { return FormatDateTime(millis * 1000, 0) + "Z"; }

// A dot is a run that changed nothing.
std::string Sparkline(const std::deque<int64_t>& volumes) {
  static constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (const int64_t volume : volumes)
    line += volume == 0 ? "·" : kBars[(volume * std::ssize(kBars) - 1) / std::ranges::max(volumes)];
  return line;
}

Names CellsOf(const TableStatus& table) {
  const std::optional<TableStatus::Load>& load = table.last_load;
  const Counts counts = load ? load->counts : Counts();
  return {table.name.ToString(),
          std::string(table.state()),
          load ? load->load_id : "",
          load ? AgeText(NowMillis() - load->at_ms) + " ago" : "",
          table.lag_ms ? AgeText(*table.lag_ms) : "",
          load ? WithCommas(counts.read) : "",
          load ? std::format("+{} ~{} -{}", WithCommas(counts.inserted), WithCommas(counts.updated),
                             WithCommas(counts.deleted + counts.purged))
               : "",
          Sparkline(table.activity.recent_changes)};
}

Names RemarksOn(const TableStatus& table) {
  const std::string name = table.name.ToString();
  Names remarks;
  if (table.last_run_failed()) {
    remarks.push_back(std::format("the last run failed {} ago: {}",
                                  AgeText(NowMillis() - table.activity.last_run->at_ms),
                                  Trim(table.activity.last_run->error)));
  }
  if (table.pending) {
    remarks.push_back(std::format("load {} was sealed {} ago, and is pending. The next run completes it",
                                  table.pending->load_id, AgeText(NowMillis() - table.pending->at_ms)));
  }
  if (table.is_stale) {
    remarks.push_back(
        std::format("no row has changed within --expect-fresh {}", AgeText(table.activity.fresh_seconds * 1000)));
  }
  for (const Alert& alert : table.alerts()) {
    if (!table.is_stale || alert.expectation != "fresh") remarks.push_back(alert.message);
  }
  if (table.last_load && table.last_load->counts.rejected > 0)
    remarks.push_back(std::format("the last load rejected {}", Counted(table.last_load->counts.rejected, "row")));
  if (table.maintenance_is_due()) {
    remarks.push_back(std::format("`lakeload maintain {}` is due: {} to compact, {} to delete", name,
                                  Counted(table.files_to_compact, "file"), WithCommas(table.files_to_delete)));
  }
  return remarks;
}

std::string PrometheusLabel(std::string_view name, std::string_view value) {
  std::string label = std::format("{}=\"", name);
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') label += '\\';
    label += c == '\n' ? 'n' : c;
  }
  return label + "\"";
}

}  // namespace

void PrintStatusForPeople(const std::vector<TableStatus>& tables) {
  arrow::FieldVector fields;
  std::vector<ColumnBuilder> builders;
  for (const char* name : {"table", "state", "last load", "landed", "lag", "read", "changed", "recent runs"}) {
    fields.push_back(arrow::field(name, arrow::utf8()));
    builders.emplace_back(arrow::utf8());
  }
  for (const TableStatus& table : tables) {
    const Names cells = CellsOf(table);
    for (size_t column = 0; column < cells.size(); ++column) builders[column].AppendString(cells[column]);
  }
  const auto columns = builders | std::views::transform(&ColumnBuilder::Finish) | std::ranges::to<arrow::ArrayVector>();
  const std::unique_ptr<RowPrinter> printer = NewRowPrinter("table", /*shows_types=*/false);
  printer->Print(*arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(tables), columns));
  printer->Finish();
  for (const TableStatus& table : tables) {
    for (std::string& remark : RemarksOn(table)) {
      // An error quotes input, which must not steer the terminal.
      std::ranges::replace_if(remark, [](unsigned char c) { return c < ' '; }, ' ');
      PrintResult(std::format("{}: {}\n", table.name.ToString(), remark));
    }
  }
}

Json StatusJson(const TableStatus& table) {
  const Activity& activity = table.activity;
  Json json = {{"table", table.name.ToString()},
               {"state", table.state()},
               {"error", table.error ? Json(table.error->what()) : Json()},
               {"loads", table.loads},
               {"last_load", nullptr},
               {"last_run", nullptr},
               {"pending", nullptr},
               {"lag_seconds", JsonOrNull(table.lag_ms.transform([](int64_t millis) { return millis / 1000; }))},
               {"stale", table.is_stale},
               {"recent_changes", activity.recent_changes},
               {"maintenance",
                {{"due", table.maintenance_is_due()},
                 {"files_to_compact", table.files_to_compact},
                 {"files_to_delete", table.files_to_delete}}}};
  if (const std::optional<TableStatus::Load>& load = table.last_load) {
    json["last_load"] = {
        {"load_id", load->load_id}, {"at", MomentText(load->at_ms)}, {"version", JsonOrNull(load->version)}};
    json["last_load"].update(load->counts.ToJson());
  }
  if (const std::optional<Activity::Run>& run = activity.last_run) {
    json["last_run"] = {{"load_id", run->load_id.empty() ? Json() : Json(run->load_id)},
                        {"at", MomentText(run->at_ms)},
                        {"status", run->status},
                        {"error", run->error.empty() ? Json() : Json(run->error)},
                        {"alerts", AlertsToJson(run->alerts)}};
  }
  if (const std::optional<TableStatus::Load>& load = table.pending)
    json["pending"] = {{"load_id", load->load_id}, {"at", MomentText(load->at_ms)}, {"rows", load->counts.read}};
  return json;
}

std::string StatusForPrometheus(const std::vector<TableStatus>& tables, const std::string& destination) {
  using Table = const TableStatus&;
  using Value = std::optional<int64_t>;
  std::string text;
  const auto start = [&](std::string_view name, std::string_view help) {
    text += std::format("# HELP lakeload_{0} {1}\n# TYPE lakeload_{0} gauge\n", name, help);
  };
  const auto sample = [&](std::string_view name, Table table, int64_t value, const std::string& more_labels) {
    text += std::format("lakeload_{}{{{},{}{}}} {}\n", name, PrometheusLabel("destination", destination),
                        PrometheusLabel("table", table.name.ToString()), more_labels, value);
  };
  const auto gauge = [&](std::string_view name, std::string_view help, const std::function<Value(Table)>& value_of) {
    start(name, help);
    for (Table table : tables) {
      if (const Value value = value_of(table); value && !table.error) sample(name, table, *value, "");
    }
  };
  const auto seconds_at = [](const auto& event) { return event ? Value(event->at_ms / 1000) : Value(); };

  start("readable", "Whether the table and its ledger could be read.");
  for (Table table : tables) sample("readable", table, table.error ? 0 : 1, "");
  gauge("last_load_timestamp_seconds", "When the last load landed.",
        [&](Table table) { return seconds_at(table.last_load); });
  gauge("last_run_timestamp_seconds", "When the last run ended, with or without a load.",
        [&](Table table) { return seconds_at(table.activity.last_run); });
  gauge("last_run_failed", "Whether that run failed.", [](Table table) { return table.last_run_failed(); });
  gauge("alerts", "The expectations that it missed.", [](Table table) { return std::ssize(table.alerts()); });
  gauge("lag_seconds", "The time since a load last changed a row.",
        [](Table table) { return table.lag_ms.transform([](int64_t millis) { return millis / 1000; }); });
  gauge("stale", "Whether that is longer than expected.", [](Table table) { return table.is_stale; });
  gauge("pending_loads", "Loads that are sealed but not done.", [](Table table) { return table.pending.has_value(); });
  gauge("maintenance_due", "Whether maintenance is due.", [](Table table) { return table.maintenance_is_due(); });
  start("last_load_rows", "The counts of the last load.");
  for (Table table : tables) {
    const Json counts = table.last_load ? table.last_load->counts.ToJson() : Json::object();
    for (const auto& [kind, count] : counts.items()) {
      if (!count.is_null()) sample("last_load_rows", table, count.get<int64_t>(), "," + PrometheusLabel("kind", kind));
    }
  }
  return text;
}

}  // namespace lakeload
