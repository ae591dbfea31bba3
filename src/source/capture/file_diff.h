#pragma once

#include <memory>
#include <string>

#include "model/source.h"

namespace lakeload::capture {

// With --capture diff, the source's files are each table's whole content, and only the changes since the last copy
// are loaded. Otherwise gives the source as it is. The references must outlive the result.
std::unique_ptr<Source> WithDiff(std::unique_ptr<Source> files, const Options& options, LoadRunner& runner,
                                 const std::string& default_schema);

}  // namespace lakeload::capture
