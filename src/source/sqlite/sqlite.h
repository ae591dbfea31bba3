#pragma once

#include <memory>
#include <string>

#include "source/capture/database.h"

namespace lakeload::sqlite {

std::unique_ptr<capture::Database> Open(const std::string& url);

}  // namespace lakeload::sqlite
