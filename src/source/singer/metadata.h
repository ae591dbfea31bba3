#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.h"
#include "model/names.h"
#include "model/types.h"

namespace lakeload {

// The columns that add_record_metadata gives a table, in their order.
enum class Metadata : uint8_t {
  kExtractedAt,
  kReceivedAt,
  kBatchedAt,
  kDeletedAt,
  kSequence,
  kTableVersion,
  kSyncStartedAt
};

inline constexpr const char* kVersionProperty = "_sdc_table_version";
inline const Names kMetadataNames = {"_sdc_extracted_at", "_sdc_received_at", "_sdc_batched_at",     kDeletedAtProperty,
                                     "_sdc_sequence",     kVersionProperty,   "_sdc_sync_started_at"};

inline TypePtr TypeOfMetadata(Metadata column) {
  return column <= Metadata::kDeletedAt ? TimestampType() : arrow::int64();
}

}  // namespace lakeload
