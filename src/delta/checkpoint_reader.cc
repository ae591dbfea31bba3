#include "delta/checkpoint_reader.h"

#include <algorithm>

#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "base/error.h"
#include "delta/typed_values.h"

namespace lakeload::delta {
namespace {

constexpr int64_t kCheckpointRowsAtOnce = 4096;

// Gives the values of a checkpoint's column as JSON, without null members and typed values.
class JsonColumn {
 public:
  JsonColumn(std::string name, ArrayPtr values) : name_(std::move(name)), values_(std::move(values)) {
    if (values_->type_id() == arrow::Type::STRUCT) {
      for (int index = 0; const FieldPtr& field : values_->type()->fields()) {
        const ArrayPtr member = As<arrow::StructArray>().field(index++);
        if (!field->name().ends_with("_parsed") && member->null_count() < member->length())
          children_.emplace_back(field->name(), member);
      }
    } else if (values_->type_id() == arrow::Type::MAP) {
      children_ = {{"", As<arrow::MapArray>().keys()}, {"", As<arrow::MapArray>().items()}};
    } else if (arrow::is_var_length_list(values_->type_id())) {
      children_.emplace_back("", arrow::MakeArray(values_->data()->child_data[0]));
    }
  }

  Json At(int64_t row) const {
    if (values_->IsNull(row)) return nullptr;
    switch (values_->type_id()) {
      case arrow::Type::STRING:
      case arrow::Type::BINARY:
        return As<arrow::BinaryArray>().GetView(row);
      case arrow::Type::LARGE_STRING:
        return As<arrow::LargeStringArray>().GetView(row);
      case arrow::Type::STRING_VIEW:
        return As<arrow::StringViewArray>().GetView(row);
      case arrow::Type::INT64:
        return As<arrow::Int64Array>().Value(row);
      case arrow::Type::INT32:
        return As<arrow::Int32Array>().Value(row);
      case arrow::Type::BOOL:
        return As<arrow::BooleanArray>().Value(row);
      case arrow::Type::STRUCT:
        return MembersAt(row);
      case arrow::Type::MAP:
      case arrow::Type::LIST:
        return ItemsAt(As<arrow::ListArray>(), row);
      case arrow::Type::LARGE_LIST:
        return ItemsAt(As<arrow::LargeListArray>(), row);
      default:  // No field of the protocol's has another type.
        return nullptr;
    }
  }

 private:
  template <typename Array>
  const Array& As() const {
    return static_cast<const Array&>(*values_);
  }

  Json MembersAt(int64_t row) const {
    Json::object_t members;
    // Growing would copy them. Statistics may be added.
    members.reserve(children_.size() + 1);
    for (const JsonColumn& child : children_) {
      if (!child.values_->IsNull(row)) members.emplace_back(child.name_, child.At(row));
    }
    return members;
  }

  template <typename List>
  Json ItemsAt(const List& list, int64_t row) const {
    const bool is_map = children_.size() == 2;
    Json items = is_map ? Json::object() : Json::array();
    for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
      if (is_map) {
        items[children_[0].At(item).template get<std::string>()] = children_[1].At(item);
      } else {
        items.push_back(children_[0].At(item));
      }
    }
    return items;
  }

  std::string name_;
  ArrayPtr values_;
  std::vector<JsonColumn> children_;
};

// One Parquet file of a checkpoint. It has a column for each kind of action.
class CheckpointFile {
 public:
  CheckpointFile(Store& store, const std::string& path) : name_(store.Locate(path)) {
    std::shared_ptr<arrow::io::RandomAccessFile> file = store.Open(path);
    if (!file) Fail(ErrorKind::kCorrupt, "the checkpoint file {} is gone. Restore it from a backup", name_);
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrow_properties;
    arrow_properties.set_batch_size(kCheckpointRowsAtOnce);
    arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    const std::string where = name_ + " is not a whole Parquet file";
    parquet::arrow::FileReaderBuilder builder;
    Check(builder.Open(std::move(file), properties), ErrorKind::kCorrupt, where);
    file_ = Unwrap(builder.properties(arrow_properties)->Build(), ErrorKind::kCorrupt, where);
  }

  // Reads neither the columns nor the row groups that have no such action.
  void Read(const Names& kinds, const std::function<void(const std::string&, const ArrayPtr&)>& take) const {
    const std::shared_ptr<parquet::FileMetaData> footer = file_->parquet_reader()->metadata();
    std::vector<int> leaves;
    for (int leaf = 0; leaf < footer->num_columns(); ++leaf) {
      if (std::ranges::contains(kinds, footer->schema()->GetColumnRoot(leaf)->name())) leaves.push_back(leaf);
    }
    for (int group = 0; group < footer->num_row_groups(); ++group) {
      const auto is_all_null = [&](int leaf) {
        const auto statistics = footer->RowGroup(group)->ColumnChunk(leaf)->statistics();
        return statistics && statistics->HasNullCount() && statistics->num_values() == 0;
      };
      if (std::ranges::all_of(leaves, is_all_null)) continue;
      const auto batches = Unwrap(file_->GetRecordBatchReader({group}, leaves), ErrorKind::kCorrupt, name_);
      int64_t rows = 0;
      try {
        for (BatchPtr batch; (batch = Unwrap(batches->Next(), ErrorKind::kCorrupt, name_)); rows += batch->num_rows()) {
          for (int index = 0; index < batch->num_columns(); ++index) {
            if (batch->column(index)->null_count() < batch->num_rows())
              take(batch->column_name(index), batch->column(index));
          }
        }
      } catch (const Json::exception& error) {
        Fail(ErrorKind::kCorrupt, "{} is damaged ({}). Restore it from a backup", name_, error.what());
      }
      if (rows != footer->RowGroup(group)->num_rows())
        Fail(ErrorKind::kCorrupt, "{} is damaged: rows are missing. Restore it from a backup", name_);
    }
  }

 private:
  std::string name_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
};

std::shared_ptr<arrow::StructArray> StructMember(const ArrayPtr& parent, const char* name) {
  const auto members = std::dynamic_pointer_cast<arrow::StructArray>(parent);
  return members ? std::dynamic_pointer_cast<arrow::StructArray>(members->GetFieldByName(name)) : nullptr;
}

// `typed` is empty unless these are `add` actions.
void ReplayColumn(const std::string& kind, const ArrayPtr& actions, const std::optional<TypedValues>& typed,
                  const TakeAction& take) {
  const JsonColumn column(kind, actions);
  const auto statistics = StructMember(actions, "stats_parsed");
  const auto partition = StructMember(actions, "partitionValues_parsed");
  for (int64_t row = 0; row < actions->length(); ++row) {
    if (actions->IsNull(row)) continue;
    Json body = column.At(row);
    if (typed && statistics && statistics->IsValid(row) && !body.contains("stats"))
      body["stats"] = typed->StatisticsText(*statistics, row);
    if (typed && partition && partition->IsValid(row) && MemberOr(body, "partitionValues", Json()).empty())
      body["partitionValues"] = typed->PartitionValues(*partition, row);
    take(kind, std::move(body));
  }
}

// However its path is given, a sidecar lies in the log's own folder for them.
std::string SidecarName(const Json& sidecar) {
  const auto path = sidecar.at("path").get<std::string>();
  return PercentDecode(path.substr(path.rfind('/') + 1));
}

}  // namespace

void ReadCheckpoint(Store& store, const std::string& log_folder, const Names& parts, CheckpointRows rows,
                    const TakeAction& take) {
  const bool wants_state = rows == CheckpointRows::kState;
  Json metadata;
  Names sidecars;
  const TakeAction take_or_note = [&](const std::string& kind, Json body) {
    if (kind == "sidecar") {
      sidecars.push_back(std::format("{}/_sidecars/{}", log_folder, SidecarName(body)));
    } else if (wants_state != (kind == "remove")) {
      if (kind == "metaData") metadata = body;
      take(kind, std::move(body));
    }
  };

  // The files come last, since their typed values depend on the schema, which may be in any part.
  std::vector<CheckpointFile> files;
  const Names first_kinds =
      wants_state ? Names{"protocol", "metaData", "txn", "domainMetadata", "sidecar"} : Names{"sidecar"};
  for (const std::string& part : parts) {
    const std::string path = std::format("{}/{}", log_folder, part);
    if (part.ends_with(".json")) {
      ReplayActions(store.Get(path).value_or(""), store.Locate(path), take_or_note);
      continue;
    }
    files.emplace_back(store, path).Read(first_kinds, [&](const std::string& kind, const ArrayPtr& actions) {
      ReplayColumn(kind, actions, std::nullopt, take_or_note);
    });
  }
  std::optional<TypedValues> typed;
  const auto read_files = [&](const CheckpointFile& file) {
    file.Read({wants_state ? "add" : "remove"}, [&](const std::string& kind, const ArrayPtr& actions) {
      if (wants_state && !typed) typed.emplace(metadata);
      ReplayColumn(kind, actions, typed, take);
    });
  };
  std::ranges::for_each(files, read_files);
  for (const std::string& path : sidecars) read_files(CheckpointFile(store, path));
}

Names SidecarsOf(Store& store, const std::string& path) {
  Names names;
  const TakeAction note = [&](const std::string& kind, const Json& body) {
    if (kind == "sidecar") names.push_back(SidecarName(body));
  };
  if (path.ends_with(".json")) {
    if (const std::optional<std::string> text = store.Get(path)) ReplayActions(*text, store.Locate(path), note);
  } else if (store.Open(path)) {
    CheckpointFile(store, path).Read({"sidecar"}, [&](const std::string& kind, const ArrayPtr& actions) {
      ReplayColumn(kind, actions, std::nullopt, note);
    });
  }
  return names;
}

}  // namespace lakeload::delta
