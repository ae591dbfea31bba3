#include <cstdio>
#include <cstdlib>

#include "cloud/url.h"
#include "destination/databricks/connection.h"
#include "expression/expression.h"
#include "fuzz/targets.h"
#include "json/parser.h"
#include "json/scanner.h"
#include "json/transcriber.h"
#include "json/validate.h"
#include "source/kafka/settings.h"
#include "source/mysql/url.h"
#include "source/odbc/connection_string.h"

namespace lakeload::fuzz {
namespace {

bool IsObjectOfPlainScalars(JsonScanner& scanner) {
  if (!scanner.Take('{')) return false;
  do {
    std::string_view key;
    if (!scanner.TakeKey(key) || !scanner.PassPlainScalar()) return false;
  } while (scanner.Take(','));
  return scanner.Take('}') && scanner.done();
}

}  // namespace

void FuzzJsonScanner(std::string_view bytes) {
  const simdjson::padded_string line(bytes);
  JsonScanner scanner;
  JsonTokens tokens;
  Transcriber transcriber(/*quotes_fractions=*/false);
  if (!bytes.starts_with('{') || !scanner.Start(line)) return;
  const std::string_view transcribed = transcriber.Take(scanner, nullptr);
  const bool is_transcribed = !transcribed.empty() && scanner.done();
  const bool is_scanned = scanner.Start(line) && scanner.TakeValue({}, tokens) && scanner.done();
  if (is_scanned != is_transcribed) std::abort();
  if (!is_scanned && scanner.Start(line) && IsObjectOfPlainScalars(scanner)) std::abort();
  if (!is_scanned) return;
  try {
    if (transcribed == JsonText(tokens.front()) && transcribed == JsonText(JsonDocument(bytes).root())) return;
  } catch (const BadValue& refusal) {
    std::puts(refusal.what());
  }
  std::abort();
}

void FuzzJsonSchema(std::string_view bytes) {
  const auto [schema_text, value_text] = SplitFirstLine(bytes);
  const JsonDocument document(schema_text);
  const CompiledSchema schema(document.root(), "fuzz");
  const JsonDocument value(value_text);
  const bool satisfies = Satisfies(value.root(), schema.root());
  if (satisfies != ExplainViolation(value.root(), schema.root()).empty()) std::abort();
  const simdjson::padded_string line(Trim(value_text));
  JsonScanner scanner;
  Transcriber transcriber(/*quotes_fractions=*/false);
  const std::string_view text = scanner.Start(line) ? transcriber.Take(scanner, &schema.root()) : "";
  if (!text.empty() && (!satisfies || text != JsonText(value.root()))) std::abort();
}

void FuzzExpression(std::string_view bytes) {
  static const JsonDocument record(
      R"({"id": 7, "price": 12.50, "name": " Zoë ß ", "none": null, "tags": ["b", "a"], "user": {"age": 31},
          "huge": 123456789012345678901234567890123456789012345, "at": "2024-03-10T02:30:00.120+05:30"})");
  static const JsonDocument config(R"({"seed": "s", "share": 0.1})");
  // Settings are JSON or YAML, which hold only UTF-8.
  if (!simdjson::validate_utf8(bytes)) return;
  const Expression expression(bytes);
  expression.MayRead("id");
  Evaluator evaluator;
  JsonTokens result;
  evaluator.AppendResult(expression, {&record.root(), &config.root(), "name", "alias", "original"}, "key", result);
  JsonText(result.front());
}

// These only parse. Nothing is connected to.
void FuzzUrl(std::string_view bytes) {
  const std::string url(bytes.substr(0, bytes.find('\0')));
  if (url.starts_with("mysql:")) mysql::Url::Parse(url);
  if (url.starts_with("odbc:")) odbc::ConnectionString::Parse(url);
  if (url.starts_with("kafka://")) kafka::ReadSettings(url, "").Wants("topic");
  if (url.starts_with("s3://") || url.starts_with("abfss://") || url.starts_with("gs://"))
    cloud::Url::Parse(url).Of("key");
  if (url.starts_with("databricks://") || url.starts_with("jdbc:databricks://"))
    databricks::ResolveConnection({.destination = url});
}

}  // namespace lakeload::fuzz
