#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <librdkafka/rdkafka.h>

#include "source/debezium/message.h"
#include "source/kafka/settings.h"

namespace lakeload::kafka {

// Reads partitions from given offsets, with no consumer group. For one thread at a time.
class Consumer {
 public:
  // `settings` must outlive it. Throws a usage error for a setting that librdkafka refuses.
  Consumer(const Settings& settings, int64_t memory_bytes);
  Consumer(const Consumer&) = delete;
  ~Consumer();

  struct Listing {
    int partitions = 0;
    std::string id;

    bool operator==(const Listing&) const = default;
  };
  using Listings = std::map<std::string, Listing>;  // By name.

  // These three throw if the brokers do not answer or let us in. The topics are those that the settings name.
  Listings ListTopics();
  std::string ClusterId();
  debezium::Topic Describe(const std::string& name, const Listing& listing);

  // Throws if one of them has been made anew, as fetching then goes on from the old offset without a word.
  void CheckIds(const std::set<const debezium::Topic*>& topics);

  // `topic` must outlive it.
  void Start(const debezium::Topic& topic, int32_t partition, int64_t offset);
  // Drops what has been fetched.
  void StopAll();

  // A message, which is good until the next call, or the end of a partition.
  struct Delivery {
    debezium::Message message;
    std::string_view later_key;  // From the header of a delete that is a change of key.
    bool is_end = false;
    int64_t next_offset = 0;
  };
  // Throws if the partition cannot be read on.
  std::optional<Delivery> Poll(int patience_ms);

  // Throws what the brokers' silence, or a failure of `action`, stands for.
  [[noreturn]] void FailFrom(rd_kafka_resp_err_t code, const std::string& action);

 private:
  static void OnError(rd_kafka_t* handle, int code, const char* reason, void* self);
  void FindIds(Listings& topics);

  const Settings& settings_;
  rd_kafka_resp_err_t refusal_ = RD_KAFKA_RESP_ERR_NO_ERROR;  // Of our credentials or of the broker's certificate.
  std::string last_reason_;
  rd_kafka_t* handle_ = nullptr;
  rd_kafka_queue_t* queue_ = nullptr;
  rd_kafka_message_t* message_ = nullptr;
  std::map<rd_kafka_topic_t*, const debezium::Topic*> topics_;
  std::vector<std::pair<rd_kafka_topic_t*, int32_t>> started_;
};

}  // namespace lakeload::kafka
