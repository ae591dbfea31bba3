#pragma once

#include <string>

#include "model/options.h"

namespace lakeload::databricks {

// Where the workspace is and who we are to it. Either `token` is set, or `client_id` and `client_secret` are.
struct Connection {
  std::string host;  // Such as "https://example.cloud.databricks.com".
  std::string workspace_id;
  std::string warehouse_id;  // Empty when none is given, since not every command needs one.
  std::string catalog;       // Empty for the warehouse's own default.
  std::string schema;
  std::string token;
  std::string client_id;
  std::string client_secret;
  std::string discovery_url;
};

// Takes each setting from the first that has it of: the options, the destination's URL, the DATABRICKS_* variables and
// the profile. Registers the secrets among them.
Connection ResolveConnection(const Options& options);

}  // namespace lakeload::databricks
