#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/source.h"
#include "source/capture/bookmark.h"
#include "source/capture/database.h"
#include "source/capture/job.h"

namespace lakeload::capture {

// A table that a relation feeds, and where its capture stands. It serves one load: make it anew for the next.
class Target {
 public:
  // Looks at the table's ledger. Throws if the table was captured in another way, or with another selection, and is
  // not to be refreshed.
  Target(LoadRunner& runner, const Database& database, const Relation& relation, Options options);

  const Options& options() const { return *header_.options; }
  TableName table() const { return TableName::Parse(options().table.table); }
  // What the source's checkpoints go by.
  const std::string& source() const { return source_; }
  const StreamHeader& header() const { return header_; }

  // The checkpoint as it is stored, even if it is not to be gone on from.
  const std::optional<Bookmark>& stored() const { return stored_; }
  // Whether it needs every row: it is new to this source, was reset, or is to be refreshed or overwritten.
  bool starts_afresh() const { return starts_afresh_; }
  bool is_latest() const { return is_latest_; }
  // With the members set that every capture has alike.
  Bookmark NewBookmark() const { return blank_; }

 private:
  std::string source_;
  StreamHeader header_;
  Bookmark blank_;
  std::optional<Bookmark> stored_;
  bool starts_afresh_ = true;
  bool is_latest_ = true;
};

std::vector<Target> TargetsOf(const Subject& subject, LoadRunner& runner, const Database& database,
                              const Relation& relation);

// Makes one load of a job that has one subject, which `read` writes to the sink.
using ReadSubject = std::function<void(LoadSink& sink, const Relation& described, const std::vector<Target>& targets)>;
void LoadSubject(const Job& job, Database& database, LoadRunner& runner, const ReadSubject& read);

}  // namespace lakeload::capture
