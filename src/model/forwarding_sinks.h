#pragma once

#include "model/source.h"

// Bases for sinks that stand before another, and override only what they change.
namespace lakeload {

class ForwardingTableSink : public TableSink {
 public:
  explicit ForwardingTableSink(TableSink& next) : next_(next) {}

  bool Wants(Input* input) override { return next_.Wants(input); }
  TypePtr SettledType(const std::string& column) override { return next_.SettledType(column); }
  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) override {
    return next_.Declare(columns, where, for_deletes);
  }
  void Write(const ChangeBatch& changes) override { next_.Write(changes); }
  void Skip(int64_t changes) override { next_.Skip(changes); }
  bool rejects_bad_rows() const override { return next_.rejects_bad_rows(); }
  void Reject(const BadRow& row) override { next_.Reject(row); }
  int64_t rows() const override { return next_.rows(); }
  bool TakeInPlace(std::vector<PlacedFile> files) override { return next_.TakeInPlace(std::move(files)); }
  void Truncate(const TruncateEvent& event) override { next_.Truncate(event); }
  void Purge(const std::string& column, int64_t version) override { next_.Purge(column, version); }
  bool destroys_rows() const override { return next_.destroys_rows(); }
  const TableMemory& settings() const override { return next_.settings(); }
  const WriteRule& rule() const override { return next_.rule(); }
  std::optional<std::string> Resume(const std::string& source) override { return next_.Resume(source); }
  void Advance(std::string checkpoint) override { next_.Advance(std::move(checkpoint)); }
  void Attach(std::shared_ptr<const PosixFile> content) override { next_.Attach(std::move(content)); }
  std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachment() override { return next_.OpenAttachment(); }

 protected:
  TableSink& next() const { return next_; }

 private:
  TableSink& next_;
};

class ForwardingLoadSink : public LoadSink {
 public:
  explicit ForwardingLoadSink(LoadSink& next) : next_(next) {}

  TableSink& Open(const StreamHeader& stream) override { return next_.Open(stream); }
  void ExpectCheckpoints() override { next_.ExpectCheckpoints(); }
  void Reach(Checkpoint checkpoint) override { next_.Reach(std::move(checkpoint)); }
  void AfterCommit(std::function<void()> action) override { next_.AfterCommit(std::move(action)); }
  std::optional<std::string> CheckpointOf(const StreamHeader& stream, const std::string& source) override {
    return next_.CheckpointOf(stream, source);
  }
  Names AllCheckpoints(const std::string& source) override { return next_.AllCheckpoints(source); }
  void Pause(bool may_commit) override { next_.Pause(may_commit); }
  void Tick() override { next_.Tick(); }

 protected:
  LoadSink& next() const { return next_; }

 private:
  LoadSink& next_;
};

}  // namespace lakeload
