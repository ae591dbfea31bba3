#include "source/kafka/kafka_source.h"

#include "base/error.h"
#include "base/log.h"
#include "base/signals.h"
#include "source/debezium/debezium_reader.h"
#include "source/kafka/batcher.h"

namespace lakeload::kafka {
namespace {

constexpr double kDiscoverySeconds = 5;
constexpr double kSilenceSeconds = 60;
constexpr double kLingerSeconds = 5;

class KafkaSource : public Source {
 public:
  KafkaSource(const std::string& url, const Options& options)
      : options_(options),
        settings_(ReadSettings(url, options.source.kafka_config)),
        consumer_(settings_, options.run.memory_bytes) {
    if (options.source.format.value_or(Format::kDebezium) != Format::kDebezium)
      Fail(ErrorKind::kUsage, "Kafka's messages are read as Debezium's events. Leave out --format");
  }

  bool is_pipe() const override { return true; }

  void Read(LoadSink& sink) override {
    std::optional<WindDown> wind_down;
    if (options_.run.follow) wind_down.emplace();
    Consumer::Listings listed = ListRequired();
    debezium::DebeziumReader reader(sink, options_, {}, "kafka:" + consumer_.ClusterId());
    do {
      ReadTopics(reader, listed);
    } while (options_.run.follow && !WindDown::WasAsked());
    reader.Finish();
  }

  void LookUpTables(LoadSink& sink) {
    const Consumer::Listings listed = ListRequired();
    debezium::DebeziumReader reader(sink, options_, {}, "");
    for (const auto& [name, listing] : listed) {
      const debezium::Topic& topic = topics_[name] = consumer_.Describe(name, listing);
      Sample(topic, [&](const debezium::Message& message) { return reader.FindTableOf(message); });
    }
  }

 private:
  Consumer::Listings ListRequired() {
    Consumer::Listings listed = consumer_.ListTopics();
    for (const std::string& name : settings_.topics) {
      if (Settings::IsPattern(name) ? !listed.empty() : listed.contains(name)) continue;
      const std::string lack = std::format("{} has no topic {}, or none that may be seen", settings_.brokers, name);
      if (!options_.run.follow) Fail(ErrorKind::kRefused, "{}. Check the name, or wait for it with --follow", lack);
      Warn("{}, so it is waited for", lack);
    }
    return listed;
  }

  void FailIfSilent(const Batcher& batcher) {
    if (!batcher.has_caught_up() && batcher.idle_seconds() > kSilenceSeconds)
      consumer_.FailFrom(RD_KAFKA_RESP_ERR__TIMED_OUT, "read from Kafka");
  }

  // Shows `suffices` the topic's oldest messages, until it has seen enough.
  void Sample(const debezium::Topic& topic, const std::function<bool(const debezium::Message&)>& suffices) {
    Batcher batcher(consumer_);
    for (int32_t partition = 0; partition < std::ssize(topic.partitions); ++partition)
      batcher.Add(topic, partition, topic.partitions[partition].first, /*follows=*/false);
    while (!batcher.has_caught_up() && !WindDown::WasAsked()) {
      const debezium::MessageBatch batch = batcher.Next();
      if (std::ranges::any_of(batch.messages, suffices)) break;
      FailIfSilent(batcher);
    }
    consumer_.StopAll();
  }

  void FindTable(debezium::DebeziumReader& reader, const debezium::Topic& topic) {
    if (reader.FindTableByName(topic)) return;
    const auto is_empty = [](const debezium::Topic::Range& range) { return range.first == range.end; };
    if (!std::ranges::all_of(topic.partitions, is_empty)) {
      Sample(topic, [&](const debezium::Message& message) { return reader.FindTableOf(message); });
    } else if (std::ranges::any_of(topic.partitions, &debezium::Topic::Range::end)) {
      reader.FindTableBySearch(topic);
    }
  }

  // Whether the topics are no longer those `listed`, which then has the new ones. Brokers that are away are waited for.
  bool Discover(Consumer::Listings& listed) {
    try {
      Consumer::Listings now = consumer_.ListTopics();
      return std::exchange(listed, now) != now;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kRetry) throw;
      Warn("the brokers at {} do not answer, and are waited for", settings_.brokers);
      return false;
    }
  }

  // Until it has caught up; or, if it follows, until it is to stop or there are other topics.
  void ReadTopics(debezium::DebeziumReader& reader, Consumer::Listings& listed) {
    std::map<const debezium::Topic*, std::vector<int64_t>> starts;
    for (const auto& [name, listing] : listed) {
      const debezium::Topic& topic = topics_[name] = consumer_.Describe(name, listing);
      FindTable(reader, topic);
      starts[&topic] = reader.Join(topic);
    }
    Batcher batcher(consumer_);
    const bool has_backlog = std::ranges::any_of(starts, [](const auto& start) {
      return !std::ranges::equal(start.second, start.first->partitions, {}, {}, &debezium::Topic::Range::end);
    });
    // The other half of a change of key may be in a partition that had nothing new.
    for (const auto& [topic, offsets] : starts) {
      for (int32_t partition = 0; partition < std::ssize(offsets); ++partition)
        batcher.Add(*topic, partition, offsets[partition], options_.run.follow || has_backlog);
    }
    Stopwatch since_discovery;
    std::optional<Stopwatch> ending;
    reader.ReadMessages([&]() -> std::optional<debezium::MessageBatch> {
      if (!ending && (options_.run.follow ? WindDown::WasAsked() : batcher.has_caught_up())) ending.emplace();
      if (!ending && options_.run.follow && since_discovery.seconds() > kDiscoverySeconds) {
        if (Discover(listed)) ending.emplace();
        since_discovery = Stopwatch();
      }
      if (ending && (!batcher.IsAmidKeyChange() || ending->seconds() > kLingerSeconds)) return std::nullopt;
      if (!options_.run.follow) FailIfSilent(batcher);
      return batcher.Next();
    });
    consumer_.StopAll();
  }

  const Options& options_;
  Settings settings_;
  std::map<std::string, debezium::Topic> topics_;
  Consumer consumer_;
};

}  // namespace

std::unique_ptr<Source> Open(const std::string& url, const Options& options) {
  return std::make_unique<KafkaSource>(url, options);
}

void LookUpTables(const std::string& url, const Options& options, LoadSink& sink) {
  KafkaSource(url, options).LookUpTables(sink);
}

}  // namespace lakeload::kafka
