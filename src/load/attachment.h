#pragma once

#include <memory>
#include <string>

#include "base/posix_file.h"
#include "model/destination.h"

// The file that a source keeps with its checkpoint. It lies beside the ledger, under the number and the attempt of the
// load that has the checkpoint, and is whole before that load is sealed.
namespace lakeload {

// Such a file's name, which sorts by the number.
std::string AttachmentName(int64_t number, const std::string& attempt);
void StoreWhole(Store& store, const std::string& path, const PosixFile& content);

void StoreAttachment(const LedgerPlace& place, const Manifest& load, const PosixFile& content);
// Null if the load has none.
std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachmentOf(const LedgerPlace& place, const Manifest& load);
// Those of the source's earlier loads, and of attempts at this one. The load must have landed.
void DeleteEarlierAttachments(const LedgerPlace& place, const Manifest& load);

}  // namespace lakeload
