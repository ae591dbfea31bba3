#include "source/kafka/consumer.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/http.h"

namespace lakeload::kafka {
namespace {

constexpr int kRequestMillis = 10'000;
constexpr double kFirstContactSeconds = 5;

template <typename Object>
std::unique_ptr<Object, void (*)(Object*)> Own(Object* object, void (*destroy)(Object*)) {
  return {object, destroy};
}

[[noreturn]] void FailAsLost(const std::string& why) {
  Fail(ErrorKind::kRefused,
       "{}, so changes are lost. Have Debezium take a new snapshot, and run with --full-refresh; or go on from "
       "what there is with --force",
       why);
}

std::string_view HeaderOf(const rd_kafka_message_t* message, const char* name) {
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  if (rd_kafka_message_headers(message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_header_get_last(headers, name, &value, &size) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return {};
  }
  return {static_cast<const char*>(value), size};
}

}  // namespace

Consumer::Consumer(const Settings& settings, int64_t memory_bytes) : settings_(settings) {
  std::map<std::string, std::string> properties = settings.properties;
  properties["bootstrap.servers"] = settings.brokers;
  properties.insert(
      {{"client.id", "lakeload"},
       {"auto.offset.reset", "error"},
       {"auto.commit.enable", "false"},
       {"enable.auto.offset.store", "false"},
       {"enable.partition.eof", "true"},
       {"isolation.level", "read_committed"},
       {"enable.metrics.push", "false"},
       {"log_level", "0"},
       {"fetch.wait.max.ms", "100"},
       {"fetch.queue.backoff.ms", "10"},
       {"queued.max.messages.kbytes", std::to_string(std::min<int64_t>(memory_bytes / 16 >> 10, 1 << 20))}});
  if (!TrustedCertificates().empty() && !properties.contains("ssl.ca.pem"))
    properties.emplace("ssl.ca.location", TrustedCertificates());
  if (!TrustedCertificates().empty() && !properties.contains("https.ca.pem"))
    properties.emplace("https.ca.location", TrustedCertificates());
  auto configuration = Own(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  char reason[512] = "";
  for (const auto& [name, value] : properties) {
    if (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), reason, sizeof(reason)) != RD_KAFKA_CONF_OK)
      Fail(ErrorKind::kUsage,
           "the Kafka setting {}: {}. lakeload takes librdkafka's settings, not those of the Java client",
           Excerpt(name), reason);
  }
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), OnError);
  handle_ = rd_kafka_new(RD_KAFKA_CONSUMER, configuration.get(), reason, sizeof(reason));
  if (handle_ == nullptr) Fail(ErrorKind::kUsage, "the Kafka settings cannot be used: {}", reason);
  // The handle has taken it over.
  static_cast<void>(configuration.release());  // NOLINT(bugprone-unused-return-value)
  queue_ = rd_kafka_queue_new(handle_);
}

Consumer::~Consumer() {
  StopAll();
  rd_kafka_queue_destroy(queue_);
  for (rd_kafka_topic_t* topic : topics_ | std::views::keys) rd_kafka_topic_destroy(topic);
  rd_kafka_destroy(handle_);
}

void Consumer::OnError(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  auto& consumer = *static_cast<Consumer*>(self);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || consumer.refusal_ != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  consumer.last_reason_ = reason;
  // A handshake also fails when its broker goes away.
  const bool is_untrusted = code == RD_KAFKA_RESP_ERR__SSL && consumer.last_reason_.contains("certificate");
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || is_untrusted)
    consumer.refusal_ = static_cast<rd_kafka_resp_err_t>(code);
}

void Consumer::FailFrom(rd_kafka_resp_err_t code, const std::string& action) {
  rd_kafka_poll(handle_, 0);
  if (refusal_ != RD_KAFKA_RESP_ERR_NO_ERROR) {
    Fail(ErrorKind::kDenied, "cannot {} at {}: {}. Check {}", action, settings_.brokers, last_reason_,
         refusal_ == RD_KAFKA_RESP_ERR__SSL ? "ssl.ca.location and the other ssl settings"
                                            : "sasl.mechanism and the credentials");
  }
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
    Fail(ErrorKind::kDenied, "cannot {} at {}: it is not allowed. Have an admin grant READ and DESCRIBE on the topic",
         action, settings_.brokers);
  Fail(ErrorKind::kRetry, "cannot {} at {}: {}. Check the address and security.protocol, and run again", action,
       settings_.brokers, last_reason_.empty() ? rd_kafka_err2str(code) : last_reason_);
}

Consumer::Listings Consumer::ListTopics() {
  const rd_kafka_metadata_t* reply = nullptr;
  // Short waits at first, so that a refusal is reported as soon as it comes.
  int patience_ms = 500;
  for (const Stopwatch waited; true; patience_ms *= 2) {
    const rd_kafka_resp_err_t code = rd_kafka_metadata(handle_, /*all_topics=*/1, nullptr, &reply, patience_ms);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    rd_kafka_poll(handle_, 100);
    if (refusal_ != RD_KAFKA_RESP_ERR_NO_ERROR || waited.seconds() > kFirstContactSeconds)
      FailFrom(code, "reach Kafka");
  }
  const auto metadata = Own(reply, rd_kafka_metadata_destroy);
  Listings topics;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (!settings_.Wants(topic.topic)) continue;
    if (topic.err != RD_KAFKA_RESP_ERR_NO_ERROR) FailFrom(topic.err, std::format("read topic {}", topic.topic));
    topics[topic.topic].partitions = topic.partition_cnt;
  }
  if (!topics.empty()) FindIds(topics);
  return topics;
}

std::string Consumer::ClusterId() {
  char* id = rd_kafka_clusterid(handle_, kRequestMillis);
  if (id == nullptr) FailFrom(RD_KAFKA_RESP_ERR__TIMED_OUT, "find the id of the Kafka cluster");
  std::string text = id;
  rd_kafka_mem_free(handle_, id);
  return text;
}

void Consumer::FindIds(Listings& topics) {
  std::vector<const char*> names =
      topics | std::views::keys | std::views::transform(&std::string::c_str) | std::ranges::to<std::vector>();
  const auto asked =
      Own(rd_kafka_TopicCollection_of_topic_names(names.data(), names.size()), rd_kafka_TopicCollection_destroy);
  const auto replies = Own(rd_kafka_queue_new(handle_), rd_kafka_queue_destroy);
  rd_kafka_DescribeTopics(handle_, asked.get(), nullptr, replies.get());
  const auto reply = Own(rd_kafka_queue_poll(replies.get(), kRequestMillis), rd_kafka_event_destroy);
  const rd_kafka_resp_err_t code = reply ? rd_kafka_event_error(reply.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) FailFrom(code, "describe the topics");
  size_t count = 0;
  const rd_kafka_TopicDescription_t** described =
      rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(reply.get()), &count);
  for (const rd_kafka_TopicDescription_t* topic : std::span(described, count)) {
    const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(topic);
    if (id != nullptr &&
        (rd_kafka_Uuid_most_significant_bits(id) != 0 || rd_kafka_Uuid_least_significant_bits(id) != 0))
      topics.at(rd_kafka_TopicDescription_name(topic)).id = rd_kafka_Uuid_base64str(id);
  }
}

debezium::Topic Consumer::Describe(const std::string& name, const Listing& listing) {
  debezium::Topic topic{name, listing.id};
  for (int partition = 0; partition < listing.partitions; ++partition) {
    debezium::Topic::Range& range = topic.partitions.emplace_back();
    // A partition that has just been made, or has just moved, has no leader for a moment.
    for (Backoff backoff(5, std::chrono::milliseconds(100), std::chrono::seconds(2)); true;) {
      const rd_kafka_resp_err_t code =
          rd_kafka_query_watermark_offsets(handle_, name.c_str(), partition, &range.first, &range.end, kRequestMillis);
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
      if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || !backoff.Wait()) FailFrom(code, "find the offsets of topic " + name);
    }
  }
  return topic;
}

void Consumer::CheckIds(const std::set<const debezium::Topic*>& topics) {
  Listings now;
  for (const debezium::Topic* topic : topics) now[topic->name];
  if (!now.empty()) FindIds(now);
  for (const debezium::Topic* topic : topics) {
    if (now[topic->name].id != topic->id) FailAsLost(std::format("topic {} has been made anew", topic->name));
  }
}

void Consumer::Start(const debezium::Topic& topic, int32_t partition, int64_t offset) {
  const auto known = std::ranges::find(topics_, &topic, [](const auto& entry) { return entry.second; });
  rd_kafka_topic_t* handle =
      known != topics_.end() ? known->first : rd_kafka_topic_new(handle_, topic.name.c_str(), nullptr);
  if (handle != nullptr) topics_[handle] = &topic;
  if (handle == nullptr || rd_kafka_consume_start_queue(handle, partition, offset, queue_) != 0)
    FailFrom(rd_kafka_last_error(), "read topic " + topic.name);
  started_.emplace_back(handle, partition);
}

void Consumer::StopAll() {
  if (message_ != nullptr) rd_kafka_message_destroy(std::exchange(message_, nullptr));
  for (const auto& [topic, partition] : std::exchange(started_, {})) rd_kafka_consume_stop(topic, partition);
  while (rd_kafka_message_t* stale = rd_kafka_consume_queue(queue_, 0)) rd_kafka_message_destroy(stale);
}

std::optional<Consumer::Delivery> Consumer::Poll(int patience_ms) {
  if (message_ != nullptr) rd_kafka_message_destroy(message_);
  message_ = rd_kafka_consume_queue(queue_, patience_ms);
  if (message_ == nullptr) {
    rd_kafka_poll(handle_, 0);
    if (refusal_ != RD_KAFKA_RESP_ERR_NO_ERROR) FailFrom(refusal_, "read from Kafka");
    return std::nullopt;
  }
  const debezium::Topic* topic = topics_.at(message_->rkt);
  const debezium::Message place{.number = message_->offset, .topic = topic, .partition = message_->partition};
  if (message_->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
    return Delivery{.message = place, .is_end = true, .next_offset = message_->offset};
  if (message_->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET || message_->err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
    FailAsLost(std::format("the next offset of topic {}, partition {}, has expired, or the topic has been made anew",
                           topic->name, message_->partition));
  }
  if (message_->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    last_reason_ = rd_kafka_message_errstr(message_);
    FailFrom(message_->err, std::format("read topic {}, partition {}", topic->name, message_->partition));
  }
  Delivery delivery{place, HeaderOf(message_, "__debezium.newkey"), false, message_->offset + 1};
  delivery.message.value = {static_cast<const char*>(message_->payload), message_->len};
  delivery.message.key = {static_cast<const char*>(message_->key), message_->key_len};
  delivery.message.former_key = HeaderOf(message_, "__debezium.oldkey");
  return delivery;
}

}  // namespace lakeload::kafka
