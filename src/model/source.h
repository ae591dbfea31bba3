#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "base/error.h"
#include "base/posix_file.h"
#include "base/text.h"
#include "model/changes.h"
#include "model/manifest.h"
#include "model/names.h"
#include "model/options.h"

// A source pushes changes into sinks, from one thread, and knows no destination.
namespace lakeload {

// A file whose loads the ledger remembers.
class Input {
 public:
  virtual ~Input() = default;
  // The same for every way of spelling the file's path.
  virtual const std::string& identity() const = 0;
  // A digest of the content. Reads the file, unless it has been read through already.
  virtual const std::string& Digest() = 0;
};

struct StreamHeader {
  std::string name;  // Tells the source's streams apart.
  TableName table;   // Where it lands unless the user says otherwise.
  Names key;         // In the source's spelling.
  SchemaPolicy schema_policy = SchemaPolicy::kFreeze;
  std::vector<Input*> inputs;  // Every file that may feed it in this load. Empty for a pipe.
  std::string source_schema;   // In the source's database, if it has one.
  bool has_events = false;     // Its batches say which changes are deletes.
  std::string ordering;        // The kind of its positions, if it has any. Those of two kinds do not compare.
  // The column in which a row says when it was deleted, for a source that has no other deletes. The table gets no
  // bookkeeping for these: a load folds only if it has any.
  std::string deleted_at;
  Names untracked;            // Columns that are no reason for a new version.
  bool is_mapped = false;     // The source has applied the maps and the flattening.
  std::string naming_advice;  // How to give the stream a table of its own.
  // The table's own, which outrank the run's.
  std::shared_ptr<const Options> options;
  // The load has every row of the source: a table with a key loses the others, and one without is overwritten unless it
  // is to be appended to.
  bool is_whole = false;
  bool appends_events = false;  // An append takes each change as a row, with columns that say what it is.
  bool inputs_are_one = false;  // Its files are parts of one copy of a table, so all are read or none.
  bool is_diffed = false;       // The source sends a delete for each row that it no longer finds.
  std::string version_column;   // The one that a purge may go by, in the source's spelling.
};

struct SourceColumn {
  std::string name;
  TypePtr type;                                // Null when the source has no opinion.
  bool was_expected = false;                   // The source has always had it, so a frozen table may gain it.
  std::function<std::string()> naming_advice;  // How to give it another name, where the source has a way of its own.
  bool is_from_text = false;  // Its values have no type of their own, so a decimal's scale says nothing of them.
};

// How a source's columns land, in the source's order.
struct Layout {
  struct Role {
    bool is_key = false;
    bool type_is_declared = false;  // The user named this very type.
    bool cuts_nanoseconds = false;
  };
  SchemaPtr schema;  // The table's names and types. The source converts its values to these, exactly.
  std::vector<Role> roles;
};

// A Parquet file that lies where the destination may be able to read it.
struct PlacedFile {
  StagedFile file;
  SchemaPtr stored;  // The file's own columns, which land as the first of `landing`.
  SchemaPtr landing;
  Names null_free;                    // Of `landing`'s columns, those that are known to hold no NULL.
  bool may_hold_early_times = false;  // As ParquetReader::LeavesCalendarInDoubt has it.
};

// Takes the changes of one table.
class TableSink {
 public:
  virtual ~TableSink() = default;

  // False when the table already has this input's rows (or a pipe's, for null), which must then not be written.
  virtual bool Wants(Input* input) = 0;

  // The type that a source column must take, because the table or the user says so. Null leaves it to the source.
  virtual TypePtr SettledType(const std::string& column) = 0;

  // Announces the columns of the batches to come. Throws, starting its message with `where`, if they cannot land.
  // Columns `for_deletes` need not be all that the source has.
  virtual Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where,
                         bool for_deletes = false) = 0;

  virtual void Write(const ChangeBatch& changes) = 0;
  // Counts changes that a filter has left out.
  virtual void Skip(int64_t changes) = 0;
  // Whether the user wants bad rows set aside. If not, a source need not read on past the first.
  virtual bool rejects_bad_rows() const = 0;
  // Sets aside a row that is not written, in the load that has the changes written around it. Call it once for each
  // such row, and before any checkpoint that covers it. Throws the row's reason as bad input if bad rows are not
  // rejected, if there are too many, or if the load would take the row's absence for a delete.
  virtual void Reject(const BadRow& row) = 0;
  // The changes that have been written or rejected since the last commit.
  virtual int64_t rows() const = 0;
  // Offers all of a load's files, whose columns have been declared. False if their rows must be written after all.
  virtual bool TakeInPlace(std::vector<PlacedFile> files) = 0;
  virtual void Truncate(const TruncateEvent& event) = 0;
  // Asks that, at the end of input, the rows go that have an older version in this column. The last call counts.
  virtual void Purge(const std::string& column, int64_t version) = 0;
  // Whether the end of input will take away rows that no change names, so that it must be the true end.
  virtual bool destroys_rows() const = 0;
  // What the table goes by in this load.
  virtual const TableMemory& settings() const = 0;
  virtual const WriteRule& rule() const = 0;
  // The last checkpoint that `source` left with the table. From then on, a load fails if another run moves it.
  virtual std::optional<std::string> Resume(const std::string& source) = 0;
  // The value of that source's checkpoint that covers the changes written so far.
  virtual void Advance(std::string checkpoint) = 0;
  // Stores a file with that checkpoint, until the source leaves another.
  virtual void Attach(std::shared_ptr<const PosixFile> content) = 0;
  // The file of the checkpoint that was resumed from. Null if there is none.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachment() = 0;
};

// What opening a stream throws when its mode needs a key that nothing gives.
class KeyIsNeeded : public Error {
 public:
  explicit KeyIsNeeded(const std::string& message) : Error(ErrorKind::kUsage, message) {}
};

class LoadSink {
 public:
  virtual ~LoadSink() = default;

  // The sink lives as long as this one. Opening a stream again gives the same sink.
  virtual TableSink& Open(const StreamHeader& stream) = 0;

  // Says that whoever runs the source expects to be told its checkpoints, as a Singer tap's runner does.
  virtual void ExpectCheckpoints() = 0;
  virtual void Reach(Checkpoint checkpoint) = 0;
  // Runs `action` once all that has been written is committed, and the source has been told what it may be.
  virtual void AfterCommit(std::function<void()> action) = 0;
  // Looks up a table's checkpoint without opening the stream.
  virtual std::optional<std::string> CheckpointOf(const StreamHeader& stream, const std::string& source) = 0;
  // Those of all the tables that lakeload has made. This is slow.
  virtual Names AllCheckpoints(const std::string& source) = 0;
  // Takes the place of Tick for a source that knows where a commit may fall.
  virtual void Pause(bool may_commit) = 0;

  // To be called every so often, even when no input comes, so that what has been written can be committed.
  virtual void Tick() = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // A pipe can be read once only, and may never end.
  virtual bool is_pipe() const = 0;

  virtual void Read(LoadSink& sink) = 0;
};

class FunctionSource : public Source {
 public:
  FunctionSource(bool is_pipe, std::function<void(LoadSink&)> read) : is_pipe_(is_pipe), read_(std::move(read)) {}

  bool is_pipe() const override { return is_pipe_; }
  void Read(LoadSink& sink) override { read_(sink); }

 private:
  bool is_pipe_;
  std::function<void(LoadSink&)> read_;
};

// Starts the names of the sources of the checkpoints that captures keep.
inline constexpr std::string_view kCapturePrefix = "capture:";

// What a table's ledger holds for one source. A load that is sealed but not done counts.
struct Recollection {
  std::optional<std::string> checkpoint;
  std::optional<TableMemory> memory;
  bool may_have_rows = false;
  bool is_latest = false;     // The table has had no load since the one that left the checkpoint.
  std::string latest_source;  // Of the checkpoint that the table's latest load left, if it left one.
};

// For a source that decides, from what its tables have had, which loads to make.
class LoadRunner {
 public:
  virtual ~LoadRunner() = default;

  // Writes nothing.
  virtual Recollection Recall(const TableName& table, const std::string& source) = 0;
  // Reads the source to its end, and commits. A pipe also commits along the way, where it pauses.
  virtual void Load(Source& source) = 0;
  // For messages; holds no secret, and is the same from one run to the next.
  virtual std::string destination() const = 0;
};

}  // namespace lakeload
