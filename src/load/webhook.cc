#include "load/webhook.h"

#include "base/clock.h"
#include "base/http.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/signals.h"

namespace lakeload {
namespace {

constexpr long kWebhookSeconds = 10;

// Chat services show this member, and take these three characters for markup.
std::string WebhookText(const RunOptions& run, const LoadReport& report) {
  Names lines = {std::format("lakeload: {} {}", run.pipeline, report.error ? "failed" : "missed an expectation")};
  if (report.error) lines.emplace_back(report.error->what());
  for (const TableReport& table : report.tables) {
    for (const Alert& alert : table.alerts) lines.push_back(NamedAlert(table, alert));
  }
  return Replaced(Replaced(Replaced(Join(lines, "\n"), '&', "&amp;"), '<', "&lt;"), '>', "&gt;");
}

}  // namespace

void CheckWebhook(const RunOptions& run) {
  if (run.webhook.starts_with("http://") && !IsLoopback(run.webhook))
    Fail(ErrorKind::kUsage,
         "the webhook would be reached without TLS, which is allowed only for this machine. Use https://");
}

void PostToWebhook(const RunOptions& run, const std::string& destination, const LoadReport& report) {
  Json body = {{"text", WebhookText(run, report)},
               {"event", report.error ? "load_failed" : "expectation_failed"},
               {"pipeline", run.pipeline},
               {"destination", destination.empty() ? Json() : Json(destination)}};
  body.update(ReportToJson(report));
  MaskSecrets(body);
  const HttpRequest request{.method = "POST",
                            .url = run.webhook,
                            .headers = {"Content-Type: application/json"},
                            .body = Dump(body),
                            .most_seconds = kWebhookSeconds};
  try {
    Backoff backoff(3, std::chrono::milliseconds(500), std::chrono::seconds(2));
    const Stopwatch trying;
    HttpReply reply = SendHttp(request);
    while ((reply.status == 0 || reply.status == 429 || reply.status >= 500) &&
           trying.seconds() < kWebhookSeconds / 2.0 && !StopWasRequested() && backoff.Wait()) {
      reply = SendHttp(request);
    }
    if (reply.ok()) return;
    Warn("the webhook did not take the alert ({}). Check its URL",
         reply.status == 0 ? Redact(reply.body) : std::format("HTTP {}", reply.status));
  } catch (const Error& error) {
    Warn("the webhook did not take the alert: {}", error.what());
  }
}

}  // namespace lakeload
