#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/io/interfaces.h>

#include "base/text.h"

namespace lakeload {

enum class PutOutcome : uint8_t {
  kCreated,
  kAlreadyExists,
  kUnknown,  // The reply was lost. Read the object back before retrying or deleting anything that it names.
};

// A new object, written piece by piece. Dropping the writer before Close leaves a partial object, or none.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;
  virtual void Write(std::string_view bytes) = 0;
  // The object is whole and durable once this returns.
  virtual void Close() = 0;
};

// Objects under one root, named by paths with "/" between folders. Folders come into being as they are needed.
// Every call is safe from any thread. A write that throws may have taken effect all the same.
class Store {
 public:
  virtual ~Store() = default;

  // The path as the user knows it, for messages.
  virtual std::string Locate(const std::string& path) const = 0;

  // Nothing when there is no such object.
  virtual std::optional<std::string> Get(const std::string& path) = 0;

  // Null when there is no such object.
  virtual std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) = 0;

  // The names directly inside a folder, sorted. Empty when there is no such folder.
  virtual Names List(const std::string& folder) = 0;

  // Those of the names that sort after `name`. A bucket does not page through the others.
  virtual Names ListAfter(const std::string& folder, const std::string& name);

  struct Object {
    std::string path;
    int64_t bytes = 0;
    int64_t modified_ms = 0;
  };
  // Every object at any depth under a folder, in no order. Links to folders are not followed.
  virtual std::vector<Object> Walk(const std::string& folder);

  // For large objects, under a path that was never used before.
  virtual std::unique_ptr<ObjectWriter> Create(const std::string& path) = 0;

  // Readers see the old object or the whole new one.
  virtual void Put(const std::string& path, std::string_view bytes) = 0;

  // Creates the object, whole and durable, only if nothing is there. Of racing callers exactly one creates it.
  virtual PutOutcome PutIfAbsent(const std::string& path, std::string_view bytes) = 0;

  // Makes durable what can be seen in a folder, which a writer that died may not have done.
  virtual void Sync(const std::string& folder) = 0;

  // An object that is not there counts as deleted.
  virtual void Delete(const std::string& path) = 0;
};

// Stands between the program and every store that it opens. Tests inject faults with one.
using StoreWrapper = std::function<std::shared_ptr<Store>(std::shared_ptr<Store>)>;

// PutIfAbsent with the outcome settled by reading back: true if the object holds these bytes, which must therefore
// be unique to the caller.
bool Claim(Store& store, const std::string& path, std::string_view bytes);

// For clean-up, where a failure costs only space and must not hide the error that led there.
void DeleteQuietly(Store& store, const std::string& path) noexcept;

}  // namespace lakeload
