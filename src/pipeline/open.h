#pragma once

#include <functional>
#include <memory>

#include "model/destination.h"
#include "model/options.h"
#include "store/store.h"

namespace lakeload {

// Opens what `options.destination` names. `options` must outlive it. `wrap` may be empty.
std::unique_ptr<Destination> OpenDestination(const Options& options, const StoreWrapper& wrap);

// The scheme of a URL such as "s3://bucket" or "jdbc:databricks://host"; empty for a path. A URL can hold a password,
// so messages give this alone.
std::string SchemeOf(std::string_view place);

}  // namespace lakeload
