#include "source/kafka/settings.h"

#include <fstream>

#include <fnmatch.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/secrets.h"

namespace lakeload::kafka {
namespace {

void Set(Settings& settings, const std::string& name, const std::string& value) {
  static const Names ours = {
      "auto.offset.reset",    "enable.auto.commit", "auto.commit.enable",       "enable.auto.offset.store",
      "enable.partition.eof", "isolation.level",    "allow.auto.create.topics", "group.id"};
  static const re2::RE2 secret("password|secret|passphrase|\\.key\\.pem|jaas|oauthbearer\\.config");
  if (re2::RE2::PartialMatch(name, secret)) RegisterSecret(value);
  if (std::ranges::contains(ours, name)) {
    Fail(ErrorKind::kUsage,
         "the Kafka setting {} is lakeload's own to make, as it keeps offsets with each table. Remove it", name);
  }
  settings.properties[name] = value;
}

void ReadFile(const std::string& path, Settings& settings) {
  std::ifstream file(path);
  if (!file) Fail(ErrorKind::kUsage, "the Kafka settings file {} cannot be opened. Check --kafka-config", path);
  int number = 0;
  for (std::string text; std::getline(file, text);) {
    std::string_view line = text;
    if (++number == 1 && line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    line = Trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos)
      Fail(ErrorKind::kUsage, "{}, line {}: this is not of the form SETTING=VALUE", path, number);
    Set(settings, std::string(Trim(line.substr(0, equals))), std::string(Trim(line.substr(equals + 1))));
  }
}

}  // namespace

bool Settings::Wants(const std::string& topic) const {
  return std::ranges::any_of(topics, [&](const std::string& wanted) {
    // A pattern never takes in Kafka's own topics.
    if (IsPattern(wanted) && (topic == "__consumer_offsets" || topic == "__transaction_state")) return false;
    return wanted.starts_with('^') ? re2::RE2::PartialMatch(topic, re2::RE2(wanted))
                                   : fnmatch(wanted.c_str(), topic.c_str(), 0) == 0;
  });
}

Settings ReadSettings(std::string_view url, const std::string& file) {
  Settings settings;
  if (!file.empty()) ReadFile(file, settings);
  url = url.substr(std::string_view("kafka://").size());
  if (const size_t query = url.find('?'); query != std::string_view::npos) {
    for (const std::string& pair : Split(url.substr(query + 1), '&')) {
      const size_t equals = pair.find('=');
      if (equals == std::string::npos)
        Fail(ErrorKind::kUsage,
             "the Kafka URL's settings must be SETTING=VALUE, with & between. Write ? and & in a topic or value as %3F "
             "and %26");
      Set(settings, PercentDecode(pair.substr(0, equals)), PercentDecode(pair.substr(equals + 1)));
    }
    url = url.substr(0, query);
  }
  if (url.contains('@'))
    Fail(ErrorKind::kUsage, "the Kafka URL has a user in it. Give sasl.username and sasl.password in --kafka-config");
  const size_t slash = std::min(url.find('/'), url.size());
  settings.brokers = url.substr(0, slash);
  if (settings.brokers.empty() && settings.properties.contains("bootstrap.servers"))
    settings.brokers = settings.properties["bootstrap.servers"];
  const std::string path = PercentDecode(url.substr(std::min(slash + 1, url.size())));
  settings.topics = path.starts_with('^') ? Names{path} : Split(path, ',');
  if (settings.brokers.empty() || path.empty() || std::ranges::any_of(settings.topics, &std::string::empty))
    Fail(ErrorKind::kUsage, "a Kafka source is kafka://HOST:PORT/TOPIC[,TOPIC], where a topic may hold *");
  if (const re2::RE2 pattern(path, re2::RE2::Quiet); path.starts_with('^') && !pattern.ok())
    Fail(ErrorKind::kUsage, "the topic pattern {} is not a regular expression: {}", Excerpt(path), pattern.error());
  return settings;
}

}  // namespace lakeload::kafka
