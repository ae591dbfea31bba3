#pragma once

#include <functional>
#include <memory>

#include "model/destination.h"
#include "model/options.h"
#include "store/store.h"

namespace lakeload {

// Stands between the program and every store that it opens. Tests inject faults with one.
using StoreWrapper = std::function<std::shared_ptr<Store>(std::shared_ptr<Store>)>;

// Opens what `options.destination` names. `wrap` may be empty.
std::unique_ptr<Destination> OpenDestination(const Options& options, const StoreWrapper& wrap);

// The scheme of a URL such as "s3://bucket" or "jdbc:databricks://host"; empty for a path. A URL can hold a password,
// so messages give this alone.
std::string SchemeOf(std::string_view place);

}  // namespace lakeload
