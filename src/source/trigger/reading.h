#pragma once

#include <string>
#include <vector>

#include "source/capture/feed.h"
#include "source/trigger/claims.h"

namespace lakeload::trigger {

std::string SubscriberName(const TableName& table, const LoadRunner& runner);

// Why a table that goes on from its bookmark would lose changes. Empty if it would not.
std::string GapOf(const capture::Target& target, const Installation& installation, const Claims& claims);

// Makes one load: all rows for the targets that start afresh, and for the others their changes. Once it is done, the
// changes that no subscriber needs are purged.
void ReadInto(LoadSink& sink, ChangeTable& changes, const capture::Relation& described,
              const std::vector<capture::Target>& targets, const Options& options, LoadRunner& runner);

}  // namespace lakeload::trigger
