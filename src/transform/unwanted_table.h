#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/source.h"

namespace lakeload {

// The sink of every stream that lands nowhere. It wants no rows, and keeps nothing.
class UnwantedTable : public TableSink {
 public:
  static TableSink& Get() {
    static UnwantedTable table;
    return table;
  }

  bool Wants(Input* /*input*/) override { return false; }
  TypePtr SettledType(const std::string& /*column*/) override { return nullptr; }
  Layout Declare(const std::vector<SourceColumn>& /*columns*/, const std::string& /*where*/,
                 bool /*for_deletes*/) override {
    return {};
  }
  void Write(const ChangeBatch& /*changes*/) override {}
  void Skip(int64_t /*changes*/) override {}
  bool rejects_bad_rows() const override { return false; }
  void Reject(const BadRow& row) override { throw Error(ErrorKind::kBadInput, row.reason); }
  int64_t rows() const override { return 0; }
  bool TakeInPlace(std::vector<PlacedFile> /*files*/) override { return true; }
  void Truncate(const TruncateEvent& /*event*/) override {}
  void Purge(const std::string& /*column*/, int64_t /*version*/) override {}
  bool destroys_rows() const override { return false; }
  const TableMemory& settings() const override { return settings_; }
  const WriteRule& rule() const override { return rule_; }
  std::optional<std::string> Resume(const std::string& /*source*/) override { return std::nullopt; }
  void Advance(std::string /*checkpoint*/) override {}
  void Attach(std::shared_ptr<const PosixFile> /*content*/) override {}
  std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachment() override { return nullptr; }

 protected:
  UnwantedTable() = default;

 private:
  TableMemory settings_;
  WriteRule rule_;
};

}  // namespace lakeload
